"""A sheet as text, in which every passage has the names of its columns."""

import io
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby, takewhile
from pathlib import Path
from statistics import median_low

from hf_mrc.documents.document import LONGEST_CELL, Block, Document, assembled
from hf_mrc.documents.formats.common.headers import ROOM
from hf_mrc.documents.passages import LONGEST_PASSAGE
from hf_mrc.errors import InputError
from hf_mrc.files.tables.header import SAMPLE

Row = dict[int, str]  # The cells that show something, by their columns.

_MOST_HEADER_ROWS, _LONGEST_NAME = 5, 150
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[\W_]*\d[\W\d]*")  # A year may name a column.
_MOST_COLUMNS = 8  # In a wider table, a reader cannot tell which name a value is under.


@dataclass
class SheetCells:
    """Rows and columns count from 0."""

    title: str
    is_hidden: bool = False
    rows: dict[int, Row] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # A first row, the first below, and a column.
    remarks: list[Block] = field(default_factory=list)  # In text boxes.


def sheet_document(sheet: SheetCells, name: object) -> tuple[str, Document]:
    """The name of its place, and its text."""
    rows = {
        number: {at: " ".join(text.split()) for at, text in row.items() if text.strip()}
        for number, row in sheet.rows.items()
    }
    covered: dict[int, int] = {}  # By column, so that merges which overlap cost nothing.
    for first, end, column in sorted(sheet.merged):
        if 0 < len(label := rows.get(first, {}).get(column, "")) <= LONGEST_CELL and first >= covered.get(column, 0):
            covered[column] = end
            for number in range(first + 1, min(end, first + 1 + len(rows))):
                if rows.get(number):
                    rows[number][column] = label
    hidden = sorted(sheet.hidden_rows)
    shown = {
        number - bisect_left(hidden, number): cells
        for number, row in sorted(rows.items())
        if not sheet.is_hidden and number not in sheet.hidden_rows
        if (cells := {at: row[at] for at in sorted(row) if at not in sheet.hidden_columns})
    }
    blocks = chain([Block(sheet.title, level=1)], _blocks(shown), sheet.remarks)
    document = assembled(blocks if shown or (sheet.remarks and not sheet.is_hidden) else [], name)
    if sum(map(len, shown.values())) < sum(map(len, rows.values())):
        document.unread = "the hidden cells"
    return f"sheet {sheet.title}", document


def csv_document(text: str, path: Path) -> Document:
    """A file that is no table, or too long with its header repeated, stays as it is."""
    from hf_mrc.files.tables.delimited import csv, delimited_sheet

    with suppress(InputError, csv.Error):
        dialect = delimited_sheet(io.StringIO(text, newline=""), str(path), None, len(text)).dialect
        rows = (dict(enumerate(row)) for row in csv.reader(io.StringIO(text, newline=""), strict=True, **dialect))
        return sheet_document(SheetCells("", rows=dict(enumerate(rows))), path)[1]
    return Document(text)


def _blocks(rows: dict[int, Row]) -> Iterator[Block]:
    """Empty rows divide a sheet into parts. One without a header goes on under the last, if it has the same columns."""
    header: Row = {}
    for _, numbered in groupby(enumerate(rows.items()), key=lambda one: one[1][0] - one[0]):
        part = [row for _, (_, row) in numbered]
        usual = median_low(len(row) for row in part[len(part) // 2 :])
        first = next((at for at, row in enumerate(part) if len(row) > 1 and 2 * len(row) >= usual), len(part))
        names = list(takewhile(_is_names, part[first : first + _MOST_HEADER_ROWS]))
        while len(names) > 1 and not _is_above(names[0], names[1:], part[first + len(names) :]):
            names.pop()
        is_under = len(header) > 2 and usual > 2 and all(len(row.keys() - header.keys()) < 2 for row in part)
        if names and not (is_under and all(map(_is_names, part[:SAMPLE]))):
            yield from _table({}, part[:first])
            header = {at: " ".join(dict.fromkeys(row[at] for row in names if at in row)) for at in _columns(names)}
            part = part[first + len(names) :]
        elif first == len(part):  # A title or a remark, which may stand inside a table.
            yield from _table({}, part)
            continue
        elif not is_under:
            header = {}
        yield from _table(header, part)


def _columns(rows: list[Row]) -> list[int]:
    return sorted({at for row in rows for at in row})


def _is_names(row: Row) -> bool:
    """A row of a form, such as "Name:" and "Ida", is not."""
    texts = list(row.values())
    is_form = len(texts) < 2 or (texts[0].endswith(":") and not texts[1].endswith(":"))
    return not is_form and all(len(text) <= _LONGEST_NAME and not _FIGURE.fullmatch(text) for text in texts)


def _is_above(top: Row, names: list[Row], rest: list[Row]) -> bool:
    """Whether these are all one header: the first names groups of columns, and figures follow."""
    return len(top) < len(_columns([top, *names])) and not (rest and _is_names(rest[0]))


def _table(header: Row, rows: list[Row]) -> Iterator[Block]:
    """A narrow table repeats its header. In a wide one, each value has its name before it."""
    columns = _columns([header, *rows])

    def line(row: Row) -> str:
        return "\t".join([row.get(at, "") for at in columns] if header else row.values()).rstrip("\t")

    is_wide = len(columns) > _MOST_COLUMNS
    lines, size = list[str](), 0
    for row in rows:
        is_labelled = header and (is_wide or len(line(header)) + len(line(row)) >= LONGEST_PASSAGE)
        if lines and (is_labelled or size + len(line(row)) > ROOM):
            yield Block("\n".join(lines))
            lines = []
        if is_labelled:
            yield from _labelled(header, row)
            continue
        if not lines:
            lines = [line(header)] if header else []
            size = sum(map(len, lines))
        lines.append(line(row))
        size += len(lines[-1]) + 1
    yield Block("\n".join(lines) if rows else line(header))


def _labelled(header: Row, row: Row) -> Iterator[Block]:
    """A row that fills several passages starts each with its first two cells, which say what it is about."""
    lines = [f"{header[at].rstrip(':')}: {text}" if at in header else text for at, text in row.items()]
    about = lines[:2] if sum(map(len, lines[:2])) < ROOM / 4 else []
    part, size = list(about), sum(map(len, about))
    for text in lines[len(about) :]:
        if len(part) > len(about) and size + len(text) > ROOM:
            yield Block("\n".join(part))
            part, size = list(about), sum(map(len, about))
        part.append(text)
        size += len(text) + 1
    yield Block("\n".join(part))
