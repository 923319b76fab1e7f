"""Reads the cells of a workbook from before Excel 2007."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import xlrd

from hf_mrc.errors import InputError
from hf_mrc.files.tables.number_formats import shown_number
from hf_mrc.files.tables.sheet import Line, Tab


def read_sheets(stream: IO[bytes], path: Path, packed: int) -> list[Tab]:
    stream.seek(0)
    try:
        book = xlrd.open_workbook(
            file_contents=stream.read(), logfile=io.StringIO(), formatting_info=True, ragged_rows=True
        )
    except Exception as error:  # xlrd has no common error class for a damaged file.
        raise InputError(
            f"{path} is locked with a password, damaged, or not a workbook ({error}). Save it as plain xlsx or CSV."
        ) from error
    return [
        Tab(one.name, _lines(book, one), bool(one.visibility), {at for at, of in one.colinfo_map.items() if of.hidden})
        for one in book.sheets()
    ]


def _lines(book: Any, sheet: Any) -> Iterator[Line]:
    for number, cells in enumerate(sheet.get_rows(), start=1):
        line = Line(number)
        for column, cell in enumerate(cells):
            line.put(column, *_value(book, cell))
        yield line


def _value(book: Any, cell: Any) -> tuple[object, str | None]:
    if cell.ctype == xlrd.XL_CELL_NUMBER:
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return cell.value, shown_number(cell.value, getattr(style, "format_str", None) or "General")
    if cell.ctype == xlrd.XL_CELL_DATE:
        with suppress(OverflowError):  # A number that is not a valid date stays a number.
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if 0 <= cell.value < 1 else moment, None
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value, "#N/A"), None
    return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value, None
