"""What the library tells its user: notes, and the one exception for bad input."""

from collections.abc import Callable, Iterable
from typing import Literal

Setting = Literal["column", "encoding"]


class Note(str):
    """A message that keeps its `cause` apart from its `advice`, which is for a command or a call.

    The advice tells how to give `setting`, for which `choices` may hold the likely values. A page has its own way.
    """

    cause: str
    advice: str
    setting: Setting | None
    choices: tuple[str, ...]

    def __new__(
        cls, cause: str, advice: str = "", setting: Setting | None = None, choices: Iterable[str] = ()
    ) -> "Note":
        note = super().__new__(cls, f"{cause} {advice}" if advice else cause)
        note.cause, note.advice, note.setting, note.choices = cause, advice, setting, tuple(choices)
        return note

    @classmethod
    def of(cls, text: str) -> "Note":
        return text if isinstance(text, Note) else cls(text)

    def with_cause(self, cause: str) -> "Note":
        return Note(cause, self.advice, self.setting, self.choices)


OnNote = Callable[[str], object]  # Is given each note: a plain text, or a `Note` if it has advice.


class InputError(ValueError):
    """A text, file, option or checkpoint that cannot be used. The message names the cause."""

    @property
    def note(self) -> Note:
        return self.args[0] if self.args and isinstance(self.args[0], Note) else Note(str(self))
