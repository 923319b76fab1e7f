"""Writes a table in another format than it came in."""

import csv
import datetime
import json
import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from hf_mrc.files.tables.cells import escaped, guarded, plain, spelled
from hf_mrc.files.tables.columns import DOUBT_COLOUR, Column
from hf_mrc.writing import whole_binary_file, whole_file

Columns = dict[str, list[Any] | Column]  # A list is one of the table's own.
_CELL_CHARACTERS, _EXACT_DIGITS = 32_767, 15  # Excel's limits.


def _spelled(value: Any) -> str:
    if isinstance(value, datetime.date):
        return spelled(value)
    if isinstance(value := plain(value), dict | list | tuple):
        return to_json(value)
    return "" if value is None else str(value)


def _lists(columns: Columns, cell: Callable[[Column, int], Any]) -> list[list[Any]]:
    return [
        [cell(one, at) for at in range(len(one.values))] if isinstance(one, Column) else one for one in columns.values()
    ]


def to_json(value: Any, ensure_ascii: bool = False) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, default=_listed)


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else _spelled(value)


def _write_delimited(path: Path, columns: Columns, private: bool = False, *, delimiter: str) -> None:
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    with whole_file(path, "utf-8-sig", new=True, private=private) as stream:
        csv.writer(stream, delimiter=delimiter).writerows(
            [guarded(cell) if isinstance(cell, str) else _spelled(cell) for cell in row]
            for row in [columns, *zip(*_lists(columns, Column.text), strict=True)]
        )


def _write_json_lines(path: Path, columns: Columns, private: bool = False) -> None:
    with whole_file(path, new=True, private=private) as stream:
        for row in zip(*_lists(columns, lambda one, at: one.values[at]), strict=True):
            stream.write(to_json(dict(zip(columns, map(plain, row), strict=True))) + "\n")


def _write_parquet(path: Path, columns: Columns, private: bool = False) -> None:
    import pyarrow
    from pyarrow import parquet

    def array(values: list[Any] | Column) -> pyarrow.Array:
        """A column that no one type of Parquet holds becomes text."""
        if isinstance(values, Column):
            return values.array()
        kinds = {type(value) for value in values if value is not None}
        try:
            if len(kinds) < 2 or kinds == {int, float}:
                typed = pyarrow.array(values)
                parquet.write_table(pyarrow.table([typed[:0]], ["trial"]), pyarrow.BufferOutputStream())
                return typed
        except (pyarrow.ArrowException, OverflowError, UnicodeError):
            pass
        texts = [None if value is None else _spelled(value).encode(errors="backslashreplace") for value in values]
        return pyarrow.array(texts, pyarrow.string())

    with whole_binary_file(path, new=True, private=private) as stream:
        names = [name.encode(errors="backslashreplace").decode() for name in columns]
        parquet.write_table(pyarrow.table(list(map(array, columns.values())), names), stream)


def _write_workbook(path: Path, columns: Columns, private: bool = False) -> str | None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)
    sheet, cut = book.create_sheet(), list[int]()
    sheet.freeze_panes = "A2"
    lists, colour = _lists(columns, Column.cell), PatternFill("solid", DOUBT_COLOUR)
    for number, values in enumerate(lists, start=1):
        longest = max((len(_spelled(value)) for value in values[:200]), default=0)
        sheet.column_dimensions[get_column_letter(number)].width = min(max(longest + 2, 14), 60)

    def cell(value: Any, row: int, column: list[Any] | Column) -> Any:
        if not _has_a_type_in_excel(value):
            text = escaped(_spelled(value))
            if len(text) > _CELL_CHARACTERS:  # openpyxl cuts it.
                cut.append(row)
            made = WriteOnlyCell(sheet, text or None)
            made.data_type, made.number_format = "s" if text else "n", "@"
        elif isinstance(column, Column):
            made = WriteOnlyCell(sheet, value)
        else:
            return value
        if row == 1:
            made.font = Font(bold=True)
        elif isinstance(column, Column):
            made.number_format = column.excel_format()
            if row - 2 in column.doubtful:
                made.fill = colour
        return made

    with whole_binary_file(path, new=True, private=private) as stream:
        for number, row in enumerate([columns, *zip(*lists, strict=True)], start=1):
            sheet.append([cell(value, number, column) for value, column in zip(row, columns.values(), strict=True)])
        book.save(stream)
    if not cut:
        return None
    return (
        f"{path}: a cell holds {_CELL_CHARACTERS:,} characters, so longer texts are cut: {len(cut):,}, "
        f"from row {cut[0]}. They were read whole, and .jsonl or .parquet would keep them whole."
    )


def _has_a_type_in_excel(value: Any) -> bool:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= _EXACT_DIGITS
    return isinstance(value, float) and math.isfinite(value)


# Each takes the path of a new file, the columns, and whether the file is to be private. It may return a note.
WRITERS: dict[str, Callable[..., str | None]] = {
    ".xlsx": _write_workbook,
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
