"""Reads the cells of an xlsx workbook from its XML, whichever program wrote it, and in the Strict variant too.

openpyxl refuses a workbook over styles and views that do not matter here, and it and calamine both make a value for
each empty cell up to the farthest one.
"""

import math
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from lxml import etree

from hf_mrc.errors import InputError
from hf_mrc.files.tables.cells import SHEET_COLUMNS, UNCALCULATED, unescaped
from hf_mrc.files.tables.number_formats import shown_number
from hf_mrc.files.tables.sheet import Line, Tab
from hf_mrc.files.tables.zipped_xml import ZippedXml

_ASIAN_DATES = {*range(27, 32), 36, *range(50, 59)}  # Built-in formats that openpyxl does not list.


def column_of(reference: str) -> int:
    """From 0, for a reference such as B7."""
    column = 0
    for letter in reference.upper():
        if letter.isalpha():
            column = column * 26 + ord(letter) - ord("A") + 1
    return column - 1


def links(book: ZippedXml, name: str) -> dict[str, tuple[str, str]]:
    """The files that one file refers to, by their ids: each one's kind and name."""
    folder, base = posixpath.split(name)
    if not book.entry(listing := posixpath.join(folder, "_rels", f"{base}.rels")):
        return {}
    found = {}
    for _, link in book.elements(listing, "Relationship"):
        target = posixpath.normpath(posixpath.join(folder, link.get("Target", "").replace("\\", "/"))).lstrip("/")
        found[link.get("Id")] = posixpath.basename(link.get("Type", "")), target
    return found


def linked(book: ZippedXml, name: str, kind: str) -> list[str]:
    return [target for its_kind, target in links(book, name).values() if its_kind == kind and book.entry(target)]


def main_part(book: ZippedXml) -> str:
    return next(iter(linked(book, "", "officeDocument")), "xl/workbook.xml")


def is_from_1904(workbook: etree._Element) -> bool:
    return any(one.get("date1904") in ("1", "true") for one in workbook.iter("{*}workbookPr"))


def read_sheets(stream: IO[bytes], path: Path, packed: int) -> list[Tab]:
    book = ZippedXml(stream, path, packed)
    if (main := main_part(book)).endswith(".bin"):
        raise InputError(f"{path} is a binary workbook (xlsb). Save it as xlsx or CSV.")
    workbook, parts, tabs = book.tree(main), links(book, main), []
    values = _Values(book, main, is_from_1904(workbook))
    for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
        kind, part = parts.get(next((value for key, value in sheet.items() if key.endswith("}id")), ""), ("", ""))
        if kind == "worksheet":
            hidden: set[int] = set()
            lines = _lines(book, part, values, hidden)
            tabs.append(Tab(sheet.get("name"), lines, sheet.get("state", "visible") != "visible", hidden, part))
    return tabs


def _lines(book: ZippedXml, part: str, values: "_Values", hidden: set[int]) -> Iterator[Line]:
    line, column = Line(1), -1
    for tag, element in book.elements(part, "col", "c", "row"):
        if tag == "c":
            column = column_of(element.get("r")) if element.get("r") else column + 1
            if len(element):
                line.put(column, *values.of(element))
        elif tag == "row":
            line.number = int(float(element.get("r", line.number)))
            yield line
            line, column = Line(line.number + 1), -1
        elif element.get("hidden") in ("1", "true"):
            hidden.update(range(max(int(element.get("min")) - 1, 0), min(int(element.get("max")), SHEET_COLUMNS)))


def _text(element: etree._Element) -> str:
    """Without the phonetic guides of Japanese."""
    runs = (run for run in element.iter("{*}t") if next(run.iterancestors("{*}rPh"), None) is None)
    return unescaped("".join(run.text or "" for run in runs))


class _Values:
    """What a workbook's cells refer to: its texts and its number formats."""

    def __init__(self, book: ZippedXml, main: str, from_1904: bool) -> None:
        self._from_1904 = from_1904
        names = linked(book, main, "sharedStrings")
        self._texts = [_text(text) for name in names for _, text in book.elements(name, "si")]
        self._formats: dict[str, str | int] = {}  # By a style's number: a code, or the number of a built-in one.
        for styles in map(book.tree, linked(book, main, "styles")):
            codes = {one.get("numFmtId"): one.get("formatCode") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                self._formats[str(at)] = codes.get(number := style.get("numFmtId", "0")) or int(number)

    def of(self, cell: etree._Element) -> tuple[object, str | None]:
        """Its value, and for a number how it is shown."""
        kind, stored = cell.get("t", "n"), cell.findtext("{*}v")
        if kind == "inlineStr":
            return _text(cell) or unescaped(stored or ""), None
        if not stored:  # A formula that gave empty text is marked as text.
            was_run = kind == "str" and stored is not None
            return UNCALCULATED if not was_run and cell.find("{*}f") is not None else "", None
        if kind == "s":
            return self._texts[int(stored)], None
        if kind == "b":
            return stored in ("1", "true"), None
        if kind == "d":
            from openpyxl.utils.datetime import from_ISO8601

            return from_ISO8601(stored), None
        if kind == "n":
            with suppress(ValueError):
                number = int(stored) if stored.isdigit() else float(stored)
                code = self._formats.get(cell.get("s", "0"), 0)
                return self._formatted(number, code) if code and math.isfinite(number) else (number, None)
        return unescaped(stored), None

    def _formatted(self, number: float, code: str | int) -> tuple[object, str | None]:
        from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
        from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

        if isinstance(code, int):
            code = "yyyy-mm-dd" if code in _ASIAN_DATES else BUILTIN_FORMATS.get(code, "General")
        if not is_date_format(code):
            return number, shown_number(number, code)
        with suppress(OverflowError, ValueError):  # A number that is not a valid date stays a number.
            return from_excel(number, MAC_EPOCH if self._from_1904 else WINDOWS_EPOCH, is_timedelta_format(code)), None
        return number, None
