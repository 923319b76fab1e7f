"""The column of a filled table in which a person marks the checked rows, and `fill` names the cells to check.

A cell holds `x`, or `? total: could be 109.70 | date: '3 May' has no year`, or both: `x ? tax: not checked`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hf_mrc.data.columns import plain_name
from hf_mrc.files.tables.cells import plain

CHECKED = "checked (put x)"
NOT_CHECKED = "not checked"  # Of one cell in a row whose others are.
NOT_FILLED = "not filled"  # By a run that was stopped.
_NO = {"", "no", "n", "false", "0", "0.0", "-", "'-", "nein", "non", "falsch", "faux", "☐", "todo", "<na>"}


def marks_column(keys: Iterable[object]) -> str | None:
    return next((str(key) for key in keys if plain_name(key) == plain_name(CHECKED)), None)


@dataclass(frozen=True)
class Mark:
    tick: str  # What the person typed, if it says yes.
    doubts: Mapping[str, str]  # By a field's name.

    @classmethod
    def of(cls, cell: object, names: Iterable[str]) -> "Mark":
        tick, _, rest = ("" if plain(cell) is None else str(cell)).partition("?")
        if not tick.strip() and re.search(r"\s[xX]\s*$", rest):  # Typed after the note.
            tick, rest = "x", rest.rstrip()[:-1]
        notes = [note.strip() for note in rest.lstrip("?").split(" | ")]
        doubts = {name: note[len(name) + 2 :] for name in names for note in notes if note.startswith(f"{name}: ")}
        return cls("" if tick.strip().lower() in _NO else tick.strip(), doubts)

    def checks(self, name: str) -> bool:
        return bool(self.tick) and self.doubts.get(name) not in (NOT_CHECKED, NOT_FILLED)

    def has_answer(self, name: str, is_filled: bool) -> bool:
        """Not if the cell is empty only because it was never asked, or because the quoted words have no value."""
        doubt = self.doubts.get(name, "")
        return is_filled or (doubt != NOT_FILLED and (bool(self.tick) or not doubt.startswith("'")))

    def spelled(self, is_urgent: bool = False) -> str:
        notes = " | ".join(f"{name}: {doubt.replace('|', '/')}" for name, doubt in self.doubts.items())
        return f"{self.tick} {'??' if is_urgent else '?'} {notes}".lstrip() if notes else self.tick
