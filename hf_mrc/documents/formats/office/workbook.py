"""An Excel workbook as a document. `files.tables` reads the values, and this adds how they are seen."""

import datetime
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from hf_mrc.documents.document import Document, check_length, joined
from hf_mrc.documents.formats.common.colours import PAPER, blends_in, colour
from hf_mrc.documents.formats.common.numbering import whole_number
from hf_mrc.documents.formats.common.runs import LOWERED, RAISED, Runs
from hf_mrc.documents.formats.common.sheet_layout import SheetCells, sheet_document
from hf_mrc.documents.formats.office.drawing import rounded, text_blocks
from hf_mrc.documents.formats.office.package import Element, Package, attribute, children, find, nearest
from hf_mrc.documents.formats.office.word_styles import is_on
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.files.streams import packed_size, parsing
from hf_mrc.files.tables import xlsx
from hf_mrc.files.tables.cells import UNCALCULATED, unescaped
from hf_mrc.files.tables.sheet import Tab

_BLANK = ";;;"  # The format that shows nothing. A cell that is struck out, or white on white, counts as such.


def read_workbook(stream: IO[bytes], origin: Origin, is_old: bool) -> Document:
    with parsing(origin.path, "a workbook"):
        return joined((_xls if is_old else _xlsx)(stream, origin), origin.path)


def _spelled(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(value.replace(microsecond=0)).removesuffix(" 00:00:00")
    return (
        f"{value:.15g}" if isinstance(value, float) else str(value).upper() if isinstance(value, bool) else str(value)
    )


def _cells(tab: Tab, origin: Origin) -> tuple[SheetCells, bool]:
    """Its cells, and whether there are formulas without a value."""
    sheet, size, has_formulas = SheetCells(tab.title, tab.is_hidden, hidden_columns=tab.hidden_columns), 0, False
    for line in tab.lines:
        row = {
            at: line.shown.get(at) or _spelled(value) for at, value in line.cells.items() if value is not UNCALCULATED
        }
        has_formulas |= len(row) < len(line.cells)
        if row:
            sheet.rows[line.number - 1] = row
            check_length(size := size + sum(map(len, row.values())) + len(row), origin.path)
    return sheet, has_formulas


def _xls(stream: IO[bytes], origin: Origin) -> Iterator[tuple[str, Document]]:
    import xlrd

    from hf_mrc.files.tables.xls import read_sheets

    tabs = read_sheets(stream, origin.path, packed_size(origin.path))
    stream.seek(0)
    book = xlrd.open_workbook(
        file_contents=stream.read(), logfile=io.StringIO(), formatting_info=True, ragged_rows=True
    )
    for tab, source in zip(tabs, book.sheets(), strict=True):
        sheet, _ = _cells(tab, origin)
        sheet.hidden_rows = {number for number, row in source.rowinfo_map.items() if row.hidden}
        sheet.merged = [merge[:3] for merge in source.merged_cells]
        for number, row in sheet.rows.items():
            for at, text in row.items():
                look, cell = book.xf_list[source.cell_xf_index(number, at)], source.cell(number, at)
                if cell.ctype == xlrd.XL_CELL_NUMBER and (form := book.format_map.get(look.format_key)):
                    text = rounded(cell.value, form.format_str or "General") or text
                changes, runs = [(0, look.font_index), *source.rich_text_runlist_map.get((number, at), ())], Runs()
                for (start, index), (end, _) in zip(changes, [*changes[1:], (None, 0)], strict=True):
                    font = book.font_list[index] if index < len(book.font_list) else book.font_list[0]
                    runs.add(text[start:end], {1: RAISED, 2: LOWERED}.get(font.escapement, 0), font.struck_out)
                row[at] = runs.take()
        yield sheet_document(sheet, origin.path)


def _xlsx(stream: IO[bytes], origin: Origin) -> Iterator[tuple[str, Document]]:
    tabs, package = xlsx.read_sheets(stream, origin.path, packed_size(origin.path)), Package(stream, origin)
    looks = _Looks(package)
    for tab in tabs:
        sheet, has_formulas = _cells(tab, origin)
        number, column, changed = 0, -1, dict[int, str]()
        for name, element in package.elements(tab.part, "c", "row", "mergeCell"):
            if name == "c":
                column = xlsx.column_of(element.get("r")) if element.get("r") else column + 1
                if len(element) and (seen := looks.seen(element)) is not None:
                    changed[column] = seen
            elif name == "row":
                number = whole_number(element.get("r"), number + 1)
                sheet.rows.get(number - 1, {}).update(changed)
                sheet.hidden_rows.update([number - 1] if element.get("hidden") in ("1", "true") else [])
                column, changed = -1, {}
            else:
                corners = element.get("ref", "").split(":")
                first, last = (whole_number("".join(filter(str.isdigit, one)), 1) for one in (corners[0], corners[-1]))
                sheet.merged.append((first - 1, last, xlsx.column_of(corners[0])))
        for drawing in map(package.tree, filter(package.is_new, package.linked(tab.part, "drawing"))):
            sheet.remarks += (block for _, box in nearest(drawing, "txBody") for block in text_blocks(box))
        place, document = sheet_document(sheet, origin.path)
        if has_formulas and not sheet.is_hidden:
            document.unread = " and ".join(filter(None, (document.unread, "the formulas that have no saved value")))
        yield place, document


class _Looks:
    def __init__(self, package: Package) -> None:
        from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format

        main = xlsx.main_part(package)
        self._codes: dict[str, str] = {}  # Of the styles that show a number, by their own numbers.
        for styles in map(package.tree, package.linked(main, "styles")):
            fonts = {at for at, (_, font) in enumerate(children(find(styles, "fonts"))) if is_on(find(font, "strike"))}
            # A table's style or a conditional format may fill a cell that has no fill of its own.
            may_be_filled = (
                any("tables/" in name for name in package.archive.namelist()) or find(styles, "dxfs", "dxf") is not None
            )
            whites = {at for at, (_, font) in enumerate(children(find(styles, "fonts"))) if _is_white(font)}
            own = {one.get("numFmtId"): one.get("formatCode") for _, one in children(find(styles, "numFmts"))}
            for at, (_, style) in enumerate(children(find(styles, "cellXfs"))):
                code = own.get(key := style.get("numFmtId")) or BUILTIN_FORMATS.get(whole_number(key, 0))
                font, is_bare = whole_number(style.get("fontId"), 0), style.get("fillId", "0") == "0"
                if font in fonts or (font in whites and is_bare and not may_be_filled):
                    self._codes[str(at)] = _BLANK
                elif code and code != "General" and not is_date_format(code):
                    self._codes[str(at)] = code
        shared = (text for name in package.linked(main, "sharedStrings") for _, text in package.elements(name, "si"))
        self._mixed = {str(at): seen for at, text in enumerate(shared) if (seen := _mixed(text)) is not None}

    def seen(self, cell: Element) -> str | None:
        """None where that is the cell's plain value."""
        kind, code, stored = cell.get("t", "n"), self._codes.get(cell.get("s")), cell.findtext("{*}v")
        if (text := self._mixed.get(stored) if kind == "s" else _mixed(find(cell, "is"))) is not None:
            return text
        with suppress(ValueError):
            return "" if code == _BLANK else rounded(float(stored), code) if kind == "n" and code and stored else None
        return None


def _is_white(font: Element) -> bool:
    ink = find(font, "color")
    is_first_of_theme = attribute(ink, "theme") == "0" and not float(attribute(ink, "tint") or 0)
    return is_first_of_theme or blends_in(colour((attribute(ink, "rgb") or "")[-6:]), PAPER)


def _mixed(text: Element | None) -> str | None:
    """What is seen of a cell's text, if some of it is raised or struck out."""
    if text is None or next(text.iter("{*}strike", "{*}vertAlign"), None) is None:
        return None
    runs = Runs()
    for run in text.iterchildren("{*}r"):
        shift = {"superscript": RAISED, "subscript": LOWERED}.get(attribute(find(run, "rPr", "vertAlign")) or "", 0)
        runs.add(unescaped(run.findtext("{*}t") or ""), shift, is_on(find(run, "rPr", "strike")))
    return runs.take()
