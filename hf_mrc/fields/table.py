"""The user's table, in one shape for every format, and the choice of its column of text."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hf_mrc.data.columns import describe_keys, how_to_name, plain_name
from hf_mrc.data.layouts.filled import filled_fields
from hf_mrc.errors import InputError, Note
from hf_mrc.files.tables.columns import Added, Headers, merged
from hf_mrc.files.tables.header import PROSE_WORDS, count_words
from hf_mrc.files.tables.sheet import Row

Write = Callable[[Path, Added, bool], str | None]  # The flag keeps the file private. It may return a note.
IN_MEMORY = "the data"  # The name of a table that is in memory.
_USUAL = ("context", "text")


@dataclass
class Table:
    name: str
    rows: list[Row]
    column: str  # That holds the text.
    # By the output's ending, what prepares a copy of the original for the new columns' names. It may refuse.
    copiers: dict[str, Callable[[Headers], Write]] = field(default_factory=dict)
    # For a table in memory that is more than its rows, what gives one of its own type with the new columns.
    extend: Callable[[Headers, Added], Any] | None = None
    is_of_files: bool = False  # Each row is a document.
    is_private: bool = False  # Not everyone may read its files.
    notes: list[str] = field(default_factory=list)
    conversion_notes: list[str] = field(default_factory=list)  # What differs in any output but a copy.
    order: list[str] = field(default_factory=list)  # Of the columns, where the rows do not show it.
    sheets: dict[str, list[str]] = field(default_factory=dict)  # A workbook's visible ones, with their columns.

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.order, *column_names(self.rows)]))

    def for_job(self) -> "Table":
        """With rows of its own, since a job notes its problems in them."""
        return replace(self, rows=[replace(row) for row in self.rows])

    def by_column(self, as_shown: bool) -> dict[str, list[Any]]:
        rows = [row.cells | row.shown if as_shown else row.cells for row in self.rows]
        return {str(name): [cells.get(name) for cells in rows] for name in self.columns}

    def records(self, headers: Headers, added: Added) -> list[dict[str, Any]]:
        return [
            merged(row.cells, headers, {name: column.values[at] for name, column in added.items()})
            for at, row in enumerate(self.rows)
        ]


def filled_from(names: Iterable[object]) -> str | None:
    """The column of text that a filled table's headers name, if they agree and it is there."""
    names = list(names)
    texts = {one.text for one in filled_fields(names)}
    return texts.pop() if len(texts) == 1 and texts.issubset(names) else None


def column_names(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def matching(name: str, cells: Iterable[object]) -> list[Any]:
    cells, wanted = list(cells), plain_name(name)
    return [cell for cell in cells if str(cell) == name] or [
        cell for cell in cells if wanted and plain_name(cell) == wanted
    ]


def lacks(name: str, column: str, found: Iterable[object]) -> InputError:
    return InputError(f"{name} has no column {column}, only {describe_keys(found)}.")


def could_be_the_text(name: str, described: str, choices: list[str]) -> InputError:
    cause = f"In {name}, each of {described} could be the text."
    return InputError(Note(cause, how_to_name("context", choices[0]), "column", choices))


class Words:
    """How many words each column has, from one pass over the cells."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.total, self._cells = Counter[str](), Counter[str]()
        for row in rows:
            for name, cell in () if row.problem else row.cells.items():
                if words := count_words(cell):
                    self.total[name] += words
                    self._cells[name] += 1

    def is_prose(self, name: str) -> bool:
        return self.total[name] >= PROSE_WORDS * max(self._cells[name], 1)


def text_column(name: str, rows: list[Row], column: str | None, words: Words | None = None) -> str:
    """The one named, also by a filled table, or else one called context or text, or else one with far more words."""
    if not rows:
        raise InputError(f"{name} has no rows.")
    if not (columns := column_names(row for row in rows if not row.problem)) and rows[0].problem:
        raise InputError(f"No row of {name} can be read. {rows[0].problem}")
    if (column := column or filled_from(columns)) is not None:
        if found := matching(column, columns):
            return found[0]
        raise lacks(name, column, columns)
    words = words or Words(rows)
    ranked, total = [one for one, _ in words.total.most_common()], words.total
    usual = [one for wanted in _USUAL for one in matching(wanted, columns)[:1]]
    for one in usual:  # A column of that name may also hold a label, beside the real text.
        if (
            not ranked
            or not words.is_prose(ranked[0])
            or (4 if words.is_prose(one) else 2) * total[one] > total[ranked[0]]
        ):
            return one
    if not ranked:
        raise InputError(f"{name} has no column of text, only {describe_keys(columns) or 'empty rows'}.")
    rivals = [one for one in ranked if 2 * total[one] > total[ranked[0]] or (one in usual and words.is_prose(one))]
    if len(rivals) > 1:
        raise could_be_the_text(name, describe_keys(rivals), rivals)
    return ranked[0]
