"""The options of question answering, which the pipeline, the trainer and the commands share."""

import warnings
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from hf_mrc.errors import InputError

_LOWEST = {
    "top_k": 1,
    "max_answer_len": 1,
    "max_seq_len": 1,
    "doc_stride": 0,
    "max_question_len": 1,
    "batch_size": 1,
    "num_workers": 0,
    "passages": 1,
}
_SWITCHES = (
    "handle_impossible_answer",
    "whole_sentences",
    "align_to_words",
    "allow_overlap",
    "rerank",
    "show_features",
)
_OLD_NAMES = {"topk": "top_k"}
# What callers took over from tokenizers and training scripts, and the removed pipeline let pass. Each has the option
# that does what it seems to do.
_WITHOUT_EFFECT = {
    "max_seq_length": "max_seq_len",
    "max_length": "max_seq_len",
    "max_query_length": "max_question_len",
    "max_answer_length": "max_answer_len",
    "stride": "doc_stride",
    "n_best_size": "top_k",
    "truncation": None,
}


@dataclass(frozen=True)
class Options:
    """`QuestionAnsweringPipeline` documents each field."""

    top_k: int = 1
    max_answer_len: int = 15
    max_seq_len: int | None = None
    doc_stride: int | None = None
    max_question_len: int = 64
    handle_impossible_answer: bool | None = None  # None where nobody has said, which is yes for documents alone.
    align_to_words: bool = True
    allow_overlap: bool = True
    batch_size: int | None = None
    num_workers: int = 0
    rerank: bool = True
    show_features: bool = False
    min_score: float = 0.0
    passages: int = 24
    second_below: float = 0.25
    whole_sentences: bool | None = None  # None as for `handle_impossible_answer`.

    def __post_init__(self) -> None:
        for name, lowest in _LOWEST.items():
            value = getattr(self, name)
            if value is not None and (
                not isinstance(value, Integral) or isinstance(value, bool) or int(value) < lowest
            ):
                raise InputError(f"{name} must be a whole number of at least {lowest}, not {value!r}.")
        for name in ("min_score", "second_below"):
            value = getattr(self, name)
            if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
                raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")
        for name in _SWITCHES:
            if getattr(self, name) not in (True, False, None):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}.")

    @classmethod
    def of(cls, config: object) -> "Options":
        """The defaults for a model, whose config may hold an answer length that suits its training data."""
        return cls().updated(max_answer_len=getattr(config, "max_answer_len", None))

    def free_to_abstain(self) -> "Options":
        """A copy that lets the empty answer compete, unless somebody has said how to abstain, or not to."""
        is_open = self.handle_impossible_answer is None and not self.min_score
        return self.updated(handle_impossible_answer=True) if is_open else self

    def updated(self, **changes: Any) -> "Options":
        """A copy with the changes that are not None."""
        if not changes:
            return self
        changes = {_OLD_NAMES.get(name, name): value for name, value in changes.items()}
        changes.pop("padding", None)  # Old callers pass it, and it cannot change an answer.
        for name in [name for name in changes if name in _WITHOUT_EFFECT]:
            if changes.pop(name) is not None:
                meant = _WITHOUT_EFFECT[name]
                advice = f"Use {meant}." if meant else "A long context is read whole, in windows."
                warnings.warn(f"{name} has no effect, and had none in transformers' pipeline. {advice}", stacklevel=3)
        if unknown := [name for name in changes if name not in NAMES]:
            raise InputError(f"Unknown option {', '.join(unknown)}. The options are {', '.join(NAMES)}.")
        given = {name: value for name, value in changes.items() if value is not None}
        return Options(**{**vars(self), **given}) if given else self


NAMES = tuple(field.name for field in fields(Options))
