"""Reads the rows of an xlsx workbook."""

import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING
from xml.parsers import expat

from hf_mrc.data.columns import Named, lacks_columns
from hf_mrc.data.layouts import header_columns, is_known_header
from hf_mrc.data.schema import UNCALCULATED, Row
from hf_mrc.data.tables import MOST_ROWS_ABOVE_HEADER, named_rows
from hf_mrc.errors import InputError
from hf_mrc.files import limits
from hf_mrc.files.streams import parsing
from hf_mrc.terminal import shown

if TYPE_CHECKING:
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

logger = logging.getLogger(__name__)

_PARTS_READ = re.compile(r"worksheets/|sharedStrings|styles|workbook", re.IGNORECASE)
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_")  # How Excel stores a control character, or the _ of such a text.


@contextmanager
def open_sheets(stream: IO[bytes], path: Path, packed: int) -> Iterator[list[tuple["ReadOnlyWorksheet", ...]]]:
    """Each sheet twice: with its values, and with its formulas."""
    import openpyxl

    with parsing(path, "an xlsx workbook"):
        _check_size(stream, path, packed)
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which do not matter here.
            workbook, formulas = (
                openpyxl.load_workbook(stream, True, data_only=only, keep_links=False) for only in (True, False)
            )
        with closing(workbook), closing(formulas):
            yield [(sheet, formulas[sheet.title]) for sheet in workbook.worksheets]


def workbook_rows(stream: IO[bytes], path: Path, packed: int, named: Named) -> Iterator[Row]:
    """The rows of every sheet that has a header."""
    with open_sheets(stream, path, packed) as sheets:
        skipped, size = {}, 0
        for sheet, formulas in sheets:
            number, header = _find_header(sheet, formulas, named)
            if not number:
                skipped[sheet.title] = header
                continue
            name = f"{path}, sheet {sheet.title}"
            if max(header_columns(header, named).values(), default=0) >= limits.SHEET_COLUMNS:
                raise _too_wide(name)
            width = max(at for at, cell in enumerate(header[: limits.SHEET_COLUMNS], start=1) if cell != "")
            rows = enumerate(sheet_cells(sheet, formulas, number + 1, width), start=number + 1)
            for row in named_rows(header[:width], rows, name, named, whole=True):
                if isinstance(row, dict):
                    size += sum(len(cell) for cell in row.values() if isinstance(cell, str))
                    limits.check_unpacked(size, packed, path, "bytes of cells")
                yield row
        if len(skipped) == len(sheets):
            found = dict.fromkeys(cell for top in skipped.values() for cell in top)
            raise lacks_columns(str(path), found, named, "columns")
        if titles := [title for title, top in skipped.items() if top]:
            names = shown(", ".join(titles))
            logger.warning("%s: skipped the sheets without a question and a context: %s.", shown(path), names)


def _check_size(stream: IO[bytes], path: Path, packed: int) -> None:
    """openpyxl builds a whole row before it shows any of it, so the XML is counted first."""
    elements = cells = rows = lines = last_row = 0
    most_elements = limits.allowed("XML elements", packed)

    def count(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements, cells, rows, last_row
        if (elements := elements + 1) > most_elements:
            limits.check_proportion(elements, "XML elements", packed, path)
        tag = tag.rpartition(":")[2]
        if tag == "row":
            rows, last_row = rows + 1, max(last_row, int(float(attributes.get("r", last_row + 1))))
        elif tag == "c" and (cells := cells + 1) > max(limits.SHEET_COLUMNS_APPLY_FROM, rows * limits.SHEET_COLUMNS):
            raise _too_wide(path)

    with zipfile.ZipFile(stream) as archive:
        limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), packed, path)
        for name in filter(_PARTS_READ.search, archive.namelist()):
            parser, rows, cells, last_row = expat.ParserCreate(), 0, 0, 0
            parser.StartElementHandler = count
            # openpyxl reports any damage, if it needs the part.
            with suppress(expat.ExpatError), archive.open(name) as part:
                while chunk := part.read(2**20):
                    parser.Parse(chunk)
            lines += last_row
            limits.check_proportion(lines, "lines", packed, path)


def _too_wide(name: object) -> InputError:
    return InputError(f"{name} is wider than the limit of {limits.SHEET_COLUMNS:,} columns. Delete those not needed.")


def _find_header(sheet: "ReadOnlyWorksheet", formulas: "ReadOnlyWorksheet", named: Named) -> tuple[int, list[object]]:
    """The header's row number and cells. Without one, 0 and the filled cells of the row that has most."""
    fullest: list[object] = []
    for number, cells in enumerate(islice(sheet_cells(sheet, formulas), MOST_ROWS_ABOVE_HEADER), start=1):
        filled = [cell for cell in cells if cell != ""]
        if is_known_header(filled, named):
            return number, cells
        fullest = max(fullest, filled, key=len)
    return 0, fullest


def sheet_cells(
    sheet: "ReadOnlyWorksheet", formulas: "ReadOnlyWorksheet", first: int = 1, width: int | None = None
) -> Iterator[list[object]]:
    """Values alone cannot tell an empty cell from a formula that was never run."""
    for one in (sheet, formulas):
        one.reset_dimensions()  # Some writers state them wrongly.
    rows = sheet.iter_rows(min_row=first, max_col=width)
    for values, typed in zip(rows, formulas.iter_rows(min_row=first, max_col=width, values_only=True), strict=True):
        yield list(map(_cell, values, typed)) if typed.count(None) < len(typed) else []


def _cell(cell: "ReadOnlyCell", formula: object) -> object:
    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), cell.value)
    if cell.value is None:  # A formula that gave empty text is marked as text.
        return UNCALCULATED if formula and cell.data_type == "n" else ""
    return cell.value
