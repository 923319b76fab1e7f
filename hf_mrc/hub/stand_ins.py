"""What this file has in place of the package's definitions of the same names."""

import os
import warnings
from collections.abc import Callable, Iterable
from typing import IO, TYPE_CHECKING

from hf_mrc.errors import InputError

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


class LeftOut:
    """A class or function that this reader does not need in order to answer from a text."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise InputError("This needs the hf-mrc package. Install it, and `import hf_mrc` before loading the model.")


Searchable = LeftOut  # `Documents` as a context.
_from_documents = LeftOut
SpanTask = LeftOut
ClozeTask = LeftOut
old_outputs = LeftOut  # A subclass of the pipeline with its own `postprocess`.
from_old_output = LeftOut


def whole_file(path: os.PathLike[str]) -> IO[str]:
    return open(path, "w", encoding="utf-8", newline="")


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
