"""Reads the cells of an OpenDocument workbook, as LibreOffice saves it."""

import datetime
import re
from pathlib import Path
from typing import IO

from lxml import etree

from hf_mrc.files import limits
from hf_mrc.files.tables.cells import SHEET_COLUMNS
from hf_mrc.files.tables.sheet import Line, Tab
from hf_mrc.files.tables.zipped_xml import ZippedXml

_OFFICE, _TABLE, _STYLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "style", "text")
)
_TAGS = ("table-properties", "table-column", "table-cell", "covered-table-cell", "table-row", "table")
_MOST_SPACES = 1000  # For one element. The file gives only their number.


def read_sheets(stream: IO[bytes], path: Path, packed: int) -> list[Tab]:
    tabs, hidden_styles, size = [], set(), 0
    lines, line, column, described, hidden = list[Line](), Line(1), 0, 0, set[int]()
    for tag, element in ZippedXml(stream, path, packed).elements("content.xml", *_TAGS):
        columns = int(element.get(f"{_TABLE}number-columns-repeated", 1))
        if tag == "table-properties" and element.get(f"{_TABLE}display") == "false":
            hidden_styles.add(element.getparent().get(f"{_STYLE}name"))
        elif tag == "table-column":
            if element.get(f"{_TABLE}visibility") == "collapse":
                hidden.update(range(described, min(described + columns, SHEET_COLUMNS)))
            described += columns
        elif tag.endswith("table-cell"):
            value, shown = _value(element)
            for at in range(column, min(column + columns, SHEET_COLUMNS)) if value != "" else ():
                line.put(at, value, shown)
            column += columns
        elif tag == "table-row":
            rows = int(element.get(f"{_TABLE}number-rows-repeated", 1))
            if line.cells:
                size += rows * sum(limits.VALUE_BYTES + len(str(cell)) for cell in line.cells.values())
                limits.check_proportion(size, "bytes of cells", packed, path)
                limits.check_proportion(len(lines) + rows, "rows", packed, path)
                lines += (Line(line.number + at, line.cells, line.shown) for at in range(rows))
            line, column = Line(line.number + rows), 0
        elif tag == "table":
            is_hidden = element.get(f"{_TABLE}style-name") in hidden_styles
            tabs.append(Tab(element.get(f"{_TABLE}name", ""), iter(lines), is_hidden, hidden))
            lines, line, described, hidden = [], Line(1), 0, set()
    return tabs


def _value(cell: etree._Element) -> tuple[object, str | None]:
    kind, shown = cell.get(f"{_OFFICE}value-type"), "\n".join(map(_text, cell.iterfind(f"{_TEXT}p")))
    if kind in ("float", "percentage", "currency"):
        number = float(cell.get(f"{_OFFICE}value"))
        is_rounded = re.sub(r"\D", "", shown).strip("0") != re.sub(r"\D", "", f"{number:.15g}").strip("0")
        return number, None if is_rounded else shown
    if kind == "date":
        return datetime.datetime.fromisoformat(cell.get(f"{_OFFICE}date-value")), None
    if kind == "boolean":
        return cell.get(f"{_OFFICE}boolean-value") == "true", None
    return shown or cell.get(f"{_OFFICE}string-value", ""), None


def _text(element: etree._Element) -> str:
    if element.tag == f"{_TEXT}s":
        return " " * min(int(element.get(f"{_TEXT}c", 1)), _MOST_SPACES)
    own = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(element.tag, element.text or "")
    return own + "".join(_text(child) + (child.tail or "") for child in element)
