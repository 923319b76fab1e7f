"""What only the first of a run's processes does."""

from collections.abc import Callable
from typing import TypeVar

from accelerate.utils import broadcast_object_list
from transformers import TrainingArguments

from hf_mrc import terminal
from hf_mrc.errors import InputError

Result = TypeVar("Result")


class Processes:
    def __init__(self, arguments: TrainingArguments) -> None:
        self.count, self.is_first = arguments.world_size, arguments.process_index == 0

    def note(self, text: str) -> None:
        if self.is_first:
            terminal.note(text)

    def once(self, work: Callable[[], Result]) -> Result:
        """The first process does the work, and all get its result or its error."""
        if self.count == 1:
            return work()
        outcome: Result | InputError | None
        try:
            outcome = work() if self.is_first else None
        except InputError as error:
            outcome = error
        (shared,) = broadcast_object_list([outcome])
        if isinstance(shared, InputError):
            raise shared
        return shared
