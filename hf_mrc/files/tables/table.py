"""The user's table, in one shape for every format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Added = Mapping[str, list[Any]]  # The new columns, with a value for each row: an answer and a score by turns.
IN_MEMORY = "the data"  # The name of a table that is no file.
UNREAD = "unread line"  # The column that keeps a line which has no cells.


@dataclass
class Row:
    place: str  # As a message names it.
    cells: dict[str, Any]
    problem: str | None = None  # Why it cannot be asked.


@dataclass
class Table:
    name: str
    rows: list[Row]
    column: str  # That holds the text.
    # By the output's ending, what writes the original file again with the new columns.
    copiers: dict[str, Callable[[Path, Added], None]] = field(default_factory=dict)
    # For a table in memory that is more than its rows, what gives one of its own type with the new columns.
    extend: Callable[[Added], Any] | None = None
    is_of_files: bool = False  # Each row is a document.
    not_in_rows: str = ""  # What only a copier keeps.

    @property
    def columns(self) -> list[str]:
        return column_names(self.rows)

    def by_column(self) -> dict[str, list[Any]]:
        return {str(name): [row.cells.get(name) for row in self.rows] for name in self.columns}

    def records(self, added: Added) -> list[dict[str, Any]]:
        return [row.cells | {name: values[at] for name, values in added.items()} for at, row in enumerate(self.rows)]


def column_names(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def is_answers(place: int) -> bool:
    """Whether the new column at this place holds answers, and not scores."""
    return place % 2 == 0
