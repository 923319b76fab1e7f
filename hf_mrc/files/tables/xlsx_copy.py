"""Writes columns into a workbook's XML, and leaves its other parts as they are.

A save by openpyxl would drop the values of formulas, and whatever it has no model of, such as shapes.
"""

import datetime
import io
import zipfile
from collections.abc import Iterator
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

from lxml import etree

from hf_mrc.errors import InputError
from hf_mrc.files.streams import parsing
from hf_mrc.files.tables.cells import SHEET_COLUMNS, escaped, unescaped
from hf_mrc.files.tables.columns import DOUBT_COLOUR, Added, Headers
from hf_mrc.files.tables.sheet import Line, Sheet
from hf_mrc.files.tables.xlsx import column_of, is_from_1904, linked, main_part
from hf_mrc.files.tables.zipped_xml import ZippedXml
from hf_mrc.writing import whole_binary_file

_BUILT_IN_FORMATS = {"General": "0", "@": "49"}
_FIRST_OWN_FORMAT = 164
_COLUMN_WIDTH = "20"
_STRAY_GAP = 100  # A name after so many empty columns is no part of the header.


class WorkbookCopy:
    """Finds room for the new columns when it is made, so that a sheet without any is refused before the work."""

    def __init__(
        self, content: bytes, path: Path, packed: int, filled: list[tuple[Sheet, list[Line]]], headers: Headers
    ) -> None:
        """`filled` has each sheet with its rows. `write`, called once, takes a value for each of those, in order."""
        self._filled, self._places = filled, list[dict[str, int]]()
        self._changed: dict[object, etree._Element] = {}
        self.notes: list[str] = []
        with parsing(path, "an xlsx workbook"):
            self._book = book = ZippedXml(io.BytesIO(content), path, packed)
            if damaged := book.archive.testzip():
                raise InputError(f"Cannot read {path}: its part {damaged} is damaged.")
            styles = linked(book, main_part(book), "styles")
            self._styles = _Styles(self._part(styles[0]) if styles else None)
            self._from_1904 = is_from_1904(book.tree(main_part(book)))
            for sheet, _ in filled:
                self._places.append(self._columns(sheet, headers))

    def _columns(self, sheet: Sheet, headers: Headers) -> dict[str, int]:
        """Where each goes in this sheet."""
        own = {name: at for at, name in sheet.names.items()}
        places = {name: own[old] for name, old in headers.items() if old in own}
        renamed = {old: name for name, old in headers.items() if old in own}
        for table in map(self._part, linked(self._book, sheet.part, "table")):
            for column in table.iterfind("{*}tableColumns/{*}tableColumn"):  # Its names must be those in the cells.
                if name := renamed.get(unescaped(column.get("name", ""))):
                    column.set("name", escaped(name))
        if new := [name for name in headers if name not in places]:
            places |= {name: at for at, name in enumerate(new, start=self._make_room(sheet, new))}
        return places

    def _part(self, name: str) -> etree._Element:
        if (entry := self._book.entry(name)) not in self._changed:
            self._changed[entry] = self._book.tree(name)
        return self._changed[entry]

    def _make_room(self, sheet: Sheet, names: list[str]) -> int:
        """Returns the first of the new columns."""
        assert sheet.header is not None
        root, top = self._part(sheet.part), sheet.header.number
        tables = list(map(self._part, linked(self._book, sheet.part, "table")))
        named = sorted(sheet.header.cells)
        edge = next((left for left, right in pairwise(named) if right - left > _STRAY_GAP), named[-1])
        taken = _taken_columns(root, tables, top, sheet.hidden_columns)
        starts = range(edge + 1, SHEET_COLUMNS - len(names) + 1)
        if (first := next((at for at in starts if taken.isdisjoint(range(at, at + len(names)))), None)) is None:
            raise InputError(f"{sheet.name}, has no {len(names)} free columns to the right. Write another format.")
        last = first + len(names) - 1
        _show_columns(root, first, last)
        for element in root.iterfind("{*}dimension"):
            _widen(element, last)
        for element in [*root.iterfind("{*}autoFilter"), *tables]:  # Sorting moves only what is inside them.
            left, its_top, right, bottom = _bounds(element.get("ref", "A1"))
            if left > edge or bottom < top or (element in tables and its_top > top + 1):
                continue
            if element not in tables:
                _widen(element, last)
            elif (its_top, right + 1) == (top, first) and element.get("tableType", "worksheet") == "worksheet":
                _add_to_table(element, last, names)
            else:
                self.notes.append(
                    f"{sheet.name}: the answers, from column {_letters(first)}, are outside the table "
                    f"{element.get('displayName')} and will not sort with it. Resize the table before you sort."
                )
        return first

    def _stored(self, value: object) -> object:
        if not isinstance(value, datetime.date):
            return value
        days = (value - (datetime.date(1904, 1, 1) if self._from_1904 else datetime.date(1899, 12, 30))).days
        return days if days > 0 and self._styles.can_format else str(value)

    def write(self, path: Path, added: Added, private: bool) -> None:
        done = 0
        for (sheet, lines), places in zip(self._filled, self._places, strict=True):
            assert sheet.header is not None
            rows = {line.number: at for at, line in enumerate(lines, start=done)}
            done += len(lines)
            headers = {line.number for line in [sheet.header, *sheet.others] if not line.is_empty}
            for number, row in _rows(self._part(sheet.part)):
                if number in headers:
                    _put_cells(row, number, {place: (name, None) for name, place in places.items()})
                elif (at := rows.get(number)) is not None:
                    cells = {}
                    for name, place in places.items():
                        style = self._styles.of(added[name].excel_format(), at in added[name].doubtful)
                        cells[place] = self._stored(added[name].cell(at)), style
                    _put_cells(row, number, cells)
        source = self._book.archive
        with (
            whole_binary_file(path, new=True, private=private) as stream,
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as copy,
        ):
            for name, entry in {entry.filename.replace("\\", "/"): entry for entry in source.infolist()}.items():
                if entry in self._changed:
                    copy.writestr(name, etree.tostring(self._changed[entry], xml_declaration=True, encoding="UTF-8"))
                else:
                    copy.writestr(name, source.read(entry))


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _bounds(reference: str) -> tuple[int, int, int, int]:
    """The left column, top row, right column and bottom row of a range such as A1:C9."""
    first, last = reference.split(":")[0], reference.split(":")[-1]
    top, bottom = (int("".join(filter(str.isdigit, corner)) or 0) for corner in (first, last))
    return max(column_of(first), 0), top, column_of(last), bottom


def _rows(root: etree._Element) -> Iterator[tuple[int, etree._Element]]:
    number = 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        yield (number := int(float(row.get("r", number + 1)))), row


def _cells(row: etree._Element) -> Iterator[tuple[int, etree._Element]]:
    column = -1
    for cell in row.findall("{*}c"):
        yield (column := column_of(cell.get("r")) if cell.get("r") else column + 1), cell


def _taken_columns(root: etree._Element, tables: list[etree._Element], top: int, hidden: set[int]) -> set[int]:
    """Those with a value, a formula, a merge or a table from the header down, and hidden ones with a value anywhere."""
    taken = {
        column
        for number, row in _rows(root)
        for column, cell in _cells(row)
        if (number >= top or column in hidden) and (any(cell.itertext()) or cell.find("{*}f") is not None)
    }
    ranges = [*root.iterfind("{*}mergeCells/{*}mergeCell"), *root.iterfind(".//{*}f[@t='array']"), *tables]
    bounds = (_bounds(one.get("ref", "A1")) for one in ranges)
    for left, right in {(left, right) for left, _, right, bottom in bounds if bottom >= top}:
        taken.update(range(left, min(right + 1, SHEET_COLUMNS)))
    return taken


def _child(parent: etree._Element, tag: str, **attributes: str | None) -> etree._Element:
    given = {name: value for name, value in attributes.items() if value is not None}
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), given)


def _show_columns(root: etree._Element, first: int, last: int) -> None:
    """Gives the new columns a width of their own, and cuts them out of any range that hides them."""
    if (columns := root.find("{*}cols")) is None:
        root.find("{*}sheetData").addprevious(columns := _child(root, "cols"))
    low, high = first + 1, last + 1  # The XML counts from 1.
    kept = [_child(columns, "col", min=str(low), max=str(high), width=_COLUMN_WIDTH, customWidth="1")]
    for old in columns.findall("{*}col")[:-1]:
        start, end = int(old.get("min")), int(old.get("max"))
        for left, right in ((start, min(end, low - 1)), (max(start, high + 1), end)):
            if left <= right:
                kept.append(piece := deepcopy(old))
                piece.attrib.update({"min": str(left), "max": str(right)})
    columns[:] = sorted(kept, key=lambda one: int(one.get("min")))


class _Styles:
    """Adds the styles of the new cells to a workbook's."""

    def __init__(self, root: etree._Element | None) -> None:
        self._root: Any = root
        self.can_format = root is not None and root.find("{*}cellXfs/{*}xf") is not None
        self._made: dict[tuple[str, bool], str] = {}

    def of(self, code: str, is_doubtful: bool) -> str | None:
        if self.can_format and (code, is_doubtful) not in self._made:
            formats = self._root.find("{*}cellXfs")
            style = {**formats[0].attrib, "numFmtId": self._number_format(code), "applyNumberFormat": "1"}
            if is_doubtful and (fills := self._root.find("{*}fills")) is not None:
                pattern = _child(_child(fills, "fill"), "patternFill", patternType="solid")
                _child(pattern, "fgColor", rgb=DOUBT_COLOUR)
                style |= {"fillId": _counted(fills), "applyFill": "1"}
            _child(formats, "xf", **style)
            self._made[code, is_doubtful] = _counted(formats)
        return self._made.get((code, is_doubtful))

    def _number_format(self, code: str) -> str:
        if code in _BUILT_IN_FORMATS:
            return _BUILT_IN_FORMATS[code]
        if (formats := self._root.find("{*}numFmts")) is None:
            self._root.insert(0, formats := _child(self._root, "numFmts"))
        if (same := next((one for one in formats if one.get("formatCode") == code), None)) is None:
            taken = (int(one.get("numFmtId")) + 1 for one in self._root.iter("{*}numFmt"))
            same = _child(formats, "numFmt", numFmtId=str(max([_FIRST_OWN_FORMAT, *taken])), formatCode=code)
            _counted(formats)
        return same.get("numFmtId")


def _counted(listing: etree._Element) -> str:
    """Brings its count up to date, and returns the number of its last entry."""
    listing.set("count", str(len(listing)))
    return str(len(listing) - 1)


def _put_cells(row: etree._Element, number: int, new: dict[int, tuple[object, str | None]]) -> None:
    """`new` has a value and a style by column. A cell without a style keeps its own, or takes its left neighbour's."""
    row.attrib.pop("spans", None)
    cells = dict(_cells(row))
    for cell in cells.values():
        row.remove(cell)
    for column, (value, style) in sorted(new.items()):
        like = (
            max((at for at, cell in cells.items() if at <= column and len(cell)), default=None) if not style else None
        )
        cells[column] = cell = _child(row, "c", s=style if like is None else cells[like].get("s"))
        if isinstance(value, int | float):
            _child(cell, "v").text = repr(value)
        elif value:
            cell.set("t", "inlineStr")
            _child(_child(cell, "is"), "t").text = escaped(str(value))
    for place, (column, cell) in enumerate(sorted(cells.items())):
        cell.set("r", f"{_letters(column)}{number}")
        row.insert(place, cell)


def _widen(element: etree._Element, last: int) -> None:
    left, top, right, bottom = _bounds(element.get("ref", "A1"))
    if top:
        element.set("ref", f"{_letters(left)}{top}:{_letters(max(right, last))}{bottom}")


def _add_to_table(table: etree._Element, last: int, names: list[str]) -> None:
    for element in [table, *table.iterfind("{*}autoFilter")]:
        _widen(element, last)
    columns = table.find("{*}tableColumns")
    for number, name in enumerate(names, start=max(int(one.get("id")) for one in columns) + 1):
        _child(columns, "tableColumn", id=str(number), name=escaped(name))
    columns.set("count", str(len(columns)))
