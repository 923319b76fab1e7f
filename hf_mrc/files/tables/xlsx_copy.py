"""Adds columns to a workbook's XML, and leaves its other parts as they are.

A save by openpyxl would drop the values of formulas, and whatever it has no model of, such as shapes.
"""

import io
import zipfile
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

from lxml import etree

from hf_mrc.errors import InputError
from hf_mrc.files.streams import parsing
from hf_mrc.files.tables.cells import SHEET_COLUMNS, escaped
from hf_mrc.files.tables.sheet import Line, Sheet
from hf_mrc.files.tables.xlsx import column_of, linked, main_part
from hf_mrc.files.tables.zipped_xml import ZippedXml
from hf_mrc.writing import whole_binary_file

_TEXT_FORMAT = "49"  # What is typed in such a cell stays text.
_COLUMN_WIDTH = "20"
_STRAY_GAP = 100  # A name after so many empty columns is no part of the header.


class WorkbookCopy:
    """Finds room for the new columns when it is made, so that a sheet without any is refused before the work."""

    def __init__(
        self, content: bytes, path: Path, packed: int, filled: list[tuple[Sheet, list[Line]]], names: list[str]
    ) -> None:
        """`filled` has each sheet with its rows. `write` takes a value for each of those, in this order."""
        self._filled, self._firsts = filled, list[int]()
        self._changed: dict[object, etree._Element] = {}
        self.notes: list[str] = []
        with parsing(path, "an xlsx workbook"):
            self._book = book = ZippedXml(io.BytesIO(content), path, packed)
            if damaged := book.archive.testzip():
                raise InputError(f"Cannot read {path}: its part {damaged} is damaged.")
            styles = linked(book, main_part(book), "styles")
            self._text_style = _add_text_style(self._part(styles[0])) if styles else None
            for sheet, _ in filled:
                self._firsts.append(self._make_room(sheet, names))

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

    def write(self, path: Path, added: Mapping[str, list[Any]], private: bool) -> None:
        values = zip(*added.values(), strict=True)
        for (sheet, lines), first in zip(self._filled, self._firsts, strict=True):
            assert sheet.header is not None
            new = {line.number: next(values) for line in lines}
            headers = {line.number for line in [sheet.header, *sheet.others] if not line.is_empty}
            for number, row in _rows(self._part(sheet.part)):
                if number in headers:
                    _add_cells(row, number, first, tuple(added), None)
                elif number in new:
                    _add_cells(row, number, first, new[number], self._text_style, like_neighbour=False)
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


def _add_text_style(styles: etree._Element) -> str | None:
    if (formats := styles.find("{*}cellXfs")) is None or not len(formats):
        return None
    _child(formats, "xf", **{**formats[0].attrib, "numFmtId": _TEXT_FORMAT, "applyNumberFormat": "1"})
    formats.set("count", str(len(formats)))
    return str(len(formats) - 1)


def _add_cells(
    row: etree._Element,
    number: int,
    first: int,
    values: tuple[Any, ...],
    style: str | None,
    like_neighbour: bool = True,
) -> None:
    row.attrib.pop("spans", None)
    place = 0
    for column, cell in _cells(row):
        cell.set("r", f"{_letters(column)}{number}")
        if column < first:
            place, style = place + 1, cell.get("s") if like_neighbour else style
        elif column < first + len(values):  # It has a style, and nothing else.
            row.remove(cell)
    for at, value in enumerate(values):
        row.insert(place + at, cell := _child(row, "c", r=f"{_letters(first + at)}{number}"))
        if isinstance(value, float):
            _child(cell, "v").text = repr(value)
            continue
        if style:
            cell.set("s", style)
        if value:
            cell.set("t", "inlineStr")
            _child(_child(cell, "is"), "t").text = escaped(value)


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
