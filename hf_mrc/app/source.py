"""What was dropped to be filled: one table, or documents with a row each."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath

from hf_mrc.app.task import Task
from hf_mrc.errors import InputError, OnNote
from hf_mrc.fields.sources import open_table
from hf_mrc.fields.table import Table
from hf_mrc.files.tables.writers import WRITERS

_LONGEST_ID = 60


@dataclass(frozen=True)
class Source:
    files: list[Path]
    table: Table
    sheet: str | None = None  # None for all that have the column of text.

    @cached_property
    def fingerprint(self) -> bytes:
        """Tells a table from another of the same name. A document's row has its whole text to go by."""
        if self.table.is_of_files:
            return b""
        with open(self.files[0], "rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()

    @cached_property
    def id_column(self) -> str | None:
        """The first whose values are short, and mostly differ from row to row."""
        for name in self.table.columns if not self.table.is_of_files else ():
            values = {str(row.cells.get(name) or "") for row in self.table.rows} - {""}
            is_key = 2 * len(values) > len(self.table.rows) and max(map(len, values)) <= _LONGEST_ID
            if is_key and name != self.table.column:
                return name
        return "file" if self.table.is_of_files else None

    @property
    def columns(self) -> list[str]:
        """To choose the text from. Another sheet's column leads to that sheet."""
        others = () if self.sheet else self.table.sheets.values()
        return list(dict.fromkeys(chain(self.table.columns, *others)))

    @property
    def stem(self) -> str:
        """For the names of downloads."""
        return PurePosixPath(str(self.files[0])).stem.removesuffix("-filled") if len(self.files) == 1 else "documents"

    @property
    def endings(self) -> list[str]:
        """Of the formats that it can be downloaded in, with its own first."""
        own = self.files[0].suffix.lower()
        return list(dict.fromkeys([*self.table.copiers, own if own in WRITERS else ".xlsx", *WRITERS]))

    def plus(self, other: "Source") -> "Source":
        """Both are documents, and none is read again."""
        table = replace(self.table, name="the files", rows=self.table.rows + other.table.rows)
        return Source(self.files + other.files, table)

    def without(self, name: str) -> "Source":
        rows = [row for row in self.table.rows if row.cells["file"] != name]
        return Source([file for file in self.files if str(file) != name], replace(self.table, rows=rows))

    def id_of(self, at: int) -> str:
        row = self.table.rows[at]
        value = row.shown.get(self.id_column, row.cells.get(self.id_column)) if self.id_column else None
        return f"row {row.line.number if row.line else at + 1}" if value in (None, "") else str(value)

    def text_of(self, at: int) -> str:
        value = self.table.rows[at].cells.get(self.table.column)
        return "" if value is None else str(value)


def open_source(files: list[Path], sheet: str | None, column: str | None, on_note: OnNote, task: Task) -> Source:
    """Where several columns could be the text, the first is shown, with a note."""

    def on_file(done: int, total: int) -> None:
        task.advance(done, total)
        task.end_if_stopped()

    try:
        table = open_table(files, column, None, on_note, sheet, on_file)
    except InputError as error:
        if not error.note.choices:
            raise
        on_note(error.note)
        table = open_table(files, error.note.choices[0], None, on_note, sheet)
    while table.notes:
        on_note(table.notes.pop(0))
    return Source(files, table, sheet)
