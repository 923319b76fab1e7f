"""CSV and TSV. A copy keeps each line as it was typed, and adds cells at its end."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from hf_mrc.data.tables import DELIMITERS, csv, dialect_of, row_cells, too_many_cells
from hf_mrc.errors import InputError
from hf_mrc.fields.header import SAMPLE, filled_width, find_header, no_header, text_column, unique_names
from hf_mrc.files.tables.cells import guarded
from hf_mrc.files.tables.table import UNREAD, Added, Row, Table
from hf_mrc.writing import whole_file

_DECIMAL_COMMA = re.compile(r"-?[0-9.]+,[0-9]{1,2}")


@dataclass
class _Typed:
    text: str
    cells: list[str] | None = None  # None if nothing is to be added.
    row: int | None = None  # None for the header.


def read_delimited(lines: list[str], name: str, column: str | None, encoding: str) -> Table:
    delimiter, above = _find_table(lines, name, column)
    dialect = dialect_of(lambda: islice(lines, above, None), delimiter)
    taken: list[str] = []
    found = row_cells(islice(lines, above, None), name, above, dialect, taken)
    if isinstance(header := next(found), InputError):
        raise header
    typed, rows = [_Typed("".join(lines[:above])), _Typed("".join(taken), header)], list[Row]()
    names = unique_names(header, len(header))
    for number, cells in enumerate(found, start=above + 2):
        text, place = "".join(taken), f"{name}, row {number}"
        if isinstance(cells, InputError):
            typed.append(_Typed(text))
            rows.append(Row(place, {UNREAD: text.rstrip("\r\n")}, str(cells)))
        elif cells == header or not filled_width(cells):
            typed.append(_Typed(text, header if cells == header else None))
        else:
            typed.append(_Typed(text, cells, len(rows)))
            if filled_width(cells) > len(header):
                problem = too_many_cells(f"{place},", len(cells), len(header))
                rows.append(Row(place, {UNREAD: text.rstrip("\r\n")}, problem))
            else:
                rows.append(Row(place, dict(zip_longest(names, cells[: len(names)], fillvalue=""))))
    copy = partial(_copy, typed, len(header), dialect, encoding)
    copiers: dict[str, Any] = {".tsv" if delimiter == "\t" else ".csv": copy}
    if delimiter == "\t" and name.lower().endswith(".csv"):
        copiers[".csv"] = copy
    return Table(
        name, rows, text_column(name, rows, column), copiers, not_in_rows="its title" * bool(typed[0].text.strip())
    )


def _find_table(lines: list[str], name: str, column: str | None) -> tuple[str, int]:
    """The delimiter that makes most rows as wide as a header, and the number of lines above that."""
    tables, samples = [], []
    for delimiter in sorted(DELIMITERS, key=",;".__contains__, reverse=True):  # For one column, what Excel reads.
        reader, rows, ends = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], [0]
        for cells in islice(reader, SAMPLE):
            rows.append(cells)
            ends.append(reader.line_num)
        samples.append(rows)
        if (at := find_header(rows, column)) is not None:
            width = len(rows[at])
            if at and column is None and f"{delimiter} " in lines[ends[at]]:  # A sentence under a header of one name.
                continue
            if width > 1 or column is not None or not set(rows[at][0]) & set(DELIMITERS):
                fitting = sum(len(cells) == width for cells in rows[at:]) / sum(map(bool, rows))
                tables.append((width > 1, fitting, width, delimiter, ends[at]))
    if not tables:
        raise no_header(name, max(samples, key=lambda rows: max(map(len, rows[:1]), default=0)), column)
    return max(tables, key=lambda table: table[:3])[3:]


def _copy(typed: list[_Typed], width: int, dialect: dict[str, Any], encoding: str, path: Path, added: Added) -> None:
    mark, is_quoted = dialect["delimiter"], dialect.get("quoting") != csv.QUOTE_NONE
    gap = mark + " " * dialect.get("skipinitialspace", False)
    own = (cell for one in typed for cell in one.cells or [])
    point = "," if mark != "," and any(map(_DECIMAL_COMMA.fullmatch, own)) else "."

    def quoted(text: str) -> str:
        return '"' + text.replace('"', '""') + '"' if is_quoted and set(text) & set(f'{mark}"\r\n') else text

    def spelled(value: str | float | None) -> str:
        return f"{value:.4f}".replace(".", point) if isinstance(value, float) else quoted(guarded(value or ""))

    names = "".join(added)
    if encoding == "ascii" or names.encode(encoding, "replace").decode(encoding) != names:
        encoding = "utf-8" if names.isascii() else "utf-8-sig"
    with whole_file(path, encoding) as stream:
        for one in typed:
            if one.cells is None:
                stream.write(one.text)
                continue
            line = one.text.rstrip("\r\n")
            new = list(map(spelled, added if one.row is None else (values[one.row] for values in added.values())))
            if len(one.cells) > width:  # What is past the header must not land under a field's name.
                parts = [*map(quoted, one.cells[:width]), *new, *map(quoted, one.cells[width:])]
            else:
                parts = [line, *[""] * (width - len(one.cells)), *new]
            stream.write(gap.join(parts) + one.text[len(line) :])
