"""What a checkpoint's copy of the code has in place of the parts that stay in the package."""

import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


def run_reader_batches(calls: Iterable[Callable[[], None]], tokens: int) -> None:
    for call in calls:
        call()


def engine_for(model: "PreTrainedModel", inputs: object, contextual: bool) -> None:
    return None


def load_checkpoint(name: str | os.PathLike[str]) -> "tuple[PreTrainedModel, PreTrainedTokenizerBase]":
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    return AutoModelForQuestionAnswering.from_pretrained(name), AutoTokenizer.from_pretrained(name)


def reranker_of(model: "PreTrainedModel") -> None:
    if getattr(model.config, "has_reranker", False):
        warnings.warn("Re-ranking needs the hf-mrc package. Without it, the reader answers alone.", stacklevel=2)
