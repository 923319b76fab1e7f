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
EDITED = "changed by hand, but not marked"
_YES = re.compile(
    r"(?i)x(?:[\s,;:.!(].*)?|(?:xx|[×✓✔☑☒✅✗✘]\ufe0f?|y|yes|ja|oui|true|wahr|vrai|1|1\.0|ok|done|checked)[.!]?", re.S
)
_TICK_AT_END = re.compile(r"\s[xX]\s*$")
_NO = {"", "no", "n", "false", "0", "0.0", "-", "'-", "nein", "non", "falsch", "faux", "☐", "todo", "<na>"}


def marks_column(keys: Iterable[object]) -> str | None:
    return next((str(key) for key in keys if plain_name(key) == plain_name(CHECKED)), None)


def stray(where: str, remark: str) -> str:
    return f"{where} has {remark[:40]!r} in the column {CHECKED}. A row counts as checked only with an x."


@dataclass(frozen=True)
class Mark:
    tick: str  # What the person typed, if it says yes.
    doubts: Mapping[str, str]  # By a field's name.
    remark: str = ""  # What the person typed, if it says neither yes nor no.

    @classmethod
    def of(cls, cell: object, names: list[str]) -> "Mark":
        words = "" if plain(cell) is None else str(cell)
        start = re.search(rf"(?<!\S)\?+|\?\??(?= ?(?:{'|'.join(map(re.escape, names))}): )", words)
        tick, rest = (words[: start.start()].strip(), words[start.end() :]) if start else (words.strip(), "")
        if not tick and _TICK_AT_END.search(rest):  # Typed after the notes.
            tick, rest = "x", rest.rstrip()[:-1]
        notes = [note.strip() for note in rest.split(" | ")]
        doubts = {name: note[len(name) + 2 :] for name in names for note in notes if note.startswith(f"{name}: ")}
        return cls(tick, doubts) if _YES.fullmatch(tick) else cls("", doubts, "" if tick.lower() in _NO else tick)

    def checks(self, name: str) -> bool:
        return bool(self.tick) and self.doubts.get(name) not in (NOT_CHECKED, NOT_FILLED)

    def has_answer(self, name: str, is_filled: bool) -> bool:
        """Not if the cell is empty only because it was never asked, or because the quoted words have no value."""
        doubt = self.doubts.get(name, "")
        return is_filled or (doubt != NOT_FILLED and (bool(self.tick) or not doubt.startswith("'")))

    def spelled(self, is_urgent: bool = False) -> str:
        notes = " | ".join(f"{name}: {doubt.replace('|', '/')}" for name, doubt in self.doubts.items())
        if _TICK_AT_END.search(notes):  # "could be Model X" must not read as a tick.
            notes += "."
        own = f"{self.tick} {self.remark}".strip()
        return f"{own} {'??' if is_urgent else '?'} {notes}".lstrip() if notes else own
