"""Adds columns to a workbook's XML, and leaves its other parts as they are.

A save by openpyxl would drop the values of formulas, and whatever it has no model of, such as shapes.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from lxml import etree
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import get_column_letter
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from hf_mrc.files.tables.table import Added, is_answers
from hf_mrc.writing import whole_binary_file

_STYLES = "xl/styles.xml"
_TEXT_FORMAT = "49"  # What is typed in such a cell stays text.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass
class Extent:
    """Where a sheet's table is. Rows count from 1."""

    width: int
    headers: list[int]
    rows: dict[int, int]  # For each row of the sheet, that of the table.


def escaped(text: str) -> str:
    """As Excel stores it."""
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def copy_workbook(content: bytes, extents: dict[str, Extent], path: Path, added: Added) -> None:
    """`extents` goes by the names of the sheets' files."""
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        changed: dict[str, etree._Element] = {}

        def part(name: str) -> etree._Element:
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
            return changed.setdefault(name, etree.fromstring(source.read(name), parser))

        style = _add_text_style(part(_STYLES)) if _STYLES in source.namelist() else None
        for name, extent in extents.items():
            _add_cells(sheet := part(name), extent, added, style)
            _widen(sheet, extent, len(added))
            links = get_rels_path(name)
            for link in get_dependents(source, links) if links in source.namelist() else []:
                if posixpath.basename(link.Type) == "table":
                    _add_to_table(part(link.target), extent, list(added))
        with whole_binary_file(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as copy:
            for name in dict.fromkeys(source.namelist()):
                if name in changed:
                    copy.writestr(name, etree.tostring(changed[name], xml_declaration=True, encoding="UTF-8"))
                else:
                    copy.writestr(name, source.read(name))


def _child(parent: etree._Element, tag: str, **attributes: str | None) -> etree._Element:
    given = {name: value for name, value in attributes.items() if value is not None}
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), given)


def _add_text_style(styles: etree._Element) -> str | None:
    if (formats := styles.find("{*}cellXfs")) is None or not len(formats):
        return None
    _child(formats, "xf", **{**formats[0].attrib, "numFmtId": _TEXT_FORMAT, "applyNumberFormat": "1"})
    formats.set("count", str(len(formats)))
    return str(len(formats) - 1)


def _add_cells(sheet: etree._Element, extent: Extent, added: Added, text_style: str | None) -> None:
    number, headers = 0, set(extent.headers)
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(float(row.get("r", number + 1)))
        if number not in headers and number not in extent.rows:
            continue
        row.attrib.pop("spans", None)
        column, last_style = 0, None
        for cell in row.findall("{*}c"):
            column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
            if column <= extent.width:
                last_style = cell.get("s")
            else:  # It shows nothing.
                row.remove(cell)
        for place, (name, values) in enumerate(added.items()):
            value = name if number in headers else values[extent.rows[number]]
            style = last_style if number in headers else text_style if is_answers(place) else None
            cell = _child(row, "c", r=f"{get_column_letter(extent.width + 1 + place)}{number}", s=style)
            if isinstance(value, float):
                _child(cell, "v").text = repr(value)
            elif value:
                cell.set("t", "inlineStr")
                _child(_child(cell, "is"), "t").text = escaped(value)


def _widen(parent: etree._Element, extent: Extent, count: int) -> None:
    """A filter that left the new columns out would sort the rows away from their answers."""
    for element in [parent, *parent.findall("{*}dimension"), *parent.findall("{*}autoFilter")]:
        if re.fullmatch(r"[A-Z]+\d+:[A-Z]+\d+", element.get("ref", "")):
            left, top, right, bottom = range_boundaries(element.get("ref"))
            right = max(right, extent.width + count)
            element.set("ref", f"{get_column_letter(left)}{top}:{get_column_letter(right)}{bottom}")


def _add_to_table(table: etree._Element, extent: Extent, names: list[str]) -> None:
    """For a range that was formatted as a table, if the new columns adjoin it."""
    _, top, right, _ = range_boundaries(table.get("ref"))
    if (top, right) == (extent.headers[0], extent.width):
        _widen(table, extent, len(names))
        columns = table.find("{*}tableColumns")
        for number, name in enumerate(names, start=max(int(one.get("id")) for one in columns) + 1):
            _child(columns, "tableColumn", id=str(number), name=escaped(name))
        columns.set("count", str(len(columns)))
