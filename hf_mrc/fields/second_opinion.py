"""The same reader without its contextual encoder. Where the two disagree, an answer is often wrong."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from hf_mrc.answering.reader import Reader
from hf_mrc.engines.engine import Engine
from hf_mrc.graphs.session import Arrays


class _WithoutEncoder(Engine):
    def __init__(self, engine: Engine) -> None:
        self._engine, self.config = engine, copy.copy(engine.config)
        self.config.contextual_below = 0

    def logits(self, inputs: Arrays, contextual: bool) -> np.ndarray:
        return self._engine.logits(inputs, contextual=False)

    def run_batches(self, calls: Sequence[Callable[[], None]], tokens: int) -> None:
        self._engine.run_batches(calls, tokens)


def without_encoder(reader: Reader) -> Reader | None:
    """None unless the reader always uses its encoder, as a fine-tuned one does. It would only slow others down."""
    if not getattr(reader.engine.config, "contextual_shape", None) or reader.first_reading_below < 1:
        return None
    return Reader(_WithoutEncoder(reader.engine), reader.encoder.tokenizer, reader.options).noting(lambda note: None)
