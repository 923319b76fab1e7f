"""The trainer's settings for how windows are chosen and ordered."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING

from hf_mrc.errors import InputError

if TYPE_CHECKING:
    from transformers import TrainingArguments

VARIATIONS = ("negatives", "snippets", "omissions", "crop_epochs", "replay")


@dataclass(frozen=True)
class TrainingOptions:
    """`QuestionAnsweringTrainer` documents each field."""

    questions_together: int = 1
    negatives: float = 0.0
    snippets: float = 0.0
    omissions: float = 0.0
    replay: float = 0.0
    any_occurrence: bool = False
    crop_epochs: int = 0
    crop_len: int = 48
    teacher_questions: int | None = None

    def __post_init__(self) -> None:
        for name, lowest in (("questions_together", 1), ("crop_epochs", 0), ("crop_len", 1), ("teacher_questions", 1)):
            value = getattr(self, name)
            if value is None and name == "teacher_questions":
                continue
            if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < lowest:
                raise InputError(f"{name} must be a whole number of at least {lowest}, not {value!r}.")
        for name, highest in (("negatives", 10), ("snippets", 1), ("omissions", 1), ("replay", 10)):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 <= float(value) <= highest:
                raise InputError(f"{name} must be a number from 0 to {highest}, not {value!r}.")
        if not isinstance(self.any_occurrence, bool):
            raise InputError(f"any_occurrence must be true or false, not {self.any_occurrence!r}.")

    @property
    def varies_windows(self) -> bool:
        return any(getattr(self, name) for name in VARIATIONS)


def can_vary_windows(arguments: "TrainingArguments") -> bool:
    """Varied windows follow the epoch, which reaches the data set through the sampler and not in live workers."""
    return not arguments.dataloader_persistent_workers and arguments.train_sampling_strategy != "sequential"


NAMES = tuple(field.name for field in fields(TrainingOptions))
