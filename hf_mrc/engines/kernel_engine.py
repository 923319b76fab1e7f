"""Runs an R-Net on the CPU kernels, and its contextual encoder in ONNX Runtime. Importing this imports Numba."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from hf_mrc.engines.engine import Rated
from hf_mrc.graphs.session import Arrays, Session
from hf_mrc.kernels.cpu import rnet_inference
from hf_mrc.kernels.cpu.host_batch import HostBatch
from hf_mrc.kernels.cpu.rnet_weights import PackedRNet
from hf_mrc.kernels.threads import run_all
from hf_mrc.modeling.shapes import EncoderShape, Weights


class KernelEngine:
    def __init__(self, weights: Weights, config: Any) -> None:
        self._weights, self._config, self._packed = weights, config, PackedRNet(weights, config)

    def read(self, inputs: Arrays, contextual: bool) -> Rated | None:
        """None for a batch on which the attention kernel would not be exact."""
        ids, real = inputs["input_ids"], inputs["attention_mask"] != 0
        separators = (ids == self._config.sep_token_id) & real
        batch = HostBatch(ids, real, separators, inputs["char_ids"], inputs["word_identity"])
        added, ratings = None, None
        if contextual and "piece_ids" in inputs:
            added, ratings = self._contextual_vectors(batch, inputs["piece_ids"])
        logits = rnet_inference.logits(self._packed, batch, added)
        return None if logits is None else Rated(logits, ratings)

    @cached_property
    def _encoder(self) -> Session:
        from hf_mrc.graphs.encoder import vectors_graph

        return vectors_graph(self._weights / "rnet.contextual", EncoderShape(**self._config.contextual_shape)).session()

    def _contextual_vectors(self, batch: HostBatch, piece_ids: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """What `ContextualVectors` gives, for the tokens in the batch's order, and each passage's rating."""
        pieces = piece_ids.reshape(-1, piece_ids.shape[-1]).take(batch.places, 0).astype(np.int32, copy=False)
        parts, count, encoder = np.split(pieces, batch.both.starts[1:]), len(batch.passages), self._encoder
        found: list[list[np.ndarray]] = [[]] * count

        def read(at: int) -> None:
            found[at] = encoder({"question": parts[at], "passage": parts[count + at]})

        run_all(partial(read, at) for at in range(count))
        asked, (*steps, ratings) = batch.questions.lengths.tolist(), zip(*found, strict=True)
        vectors = [
            np.concatenate([*(own[:n] for own, n in pairs), *(own[n:] for own, n in pairs)])
            for pairs in (list(zip(step, asked, strict=True)) for step in steps)
        ]
        return vectors, np.array(ratings)
