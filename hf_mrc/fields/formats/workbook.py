"""The rows of every sheet of a workbook that has the column of text."""

import io
from functools import partial
from itertools import zip_longest
from pathlib import Path

from hf_mrc.data.schema import UNCALCULATED
from hf_mrc.data.workbooks import open_sheets, sheet_cells
from hf_mrc.fields.header import (
    Cells,
    count_words,
    filled_width,
    find_header,
    matching,
    no_header,
    text_column,
    unique_names,
)
from hf_mrc.files import limits
from hf_mrc.files.tables.table import Row, Table
from hf_mrc.files.tables.workbook_copy import Extent, copy_workbook


def read_workbook(content: bytes, path: Path, packed: int, column: str | None) -> Table:
    grids, parts, size = {}, {}, 0
    with open_sheets(io.BytesIO(content), path, packed) as sheets:
        for sheet, formulas in sheets:
            grid = grids[sheet.title] = list[Cells]()
            parts[sheet.title] = sheet._worksheet_path  # openpyxl has no public name for a sheet's file.
            for cells in sheet_cells(sheet, formulas):
                size += sum(len(cell) for cell in cells if isinstance(cell, str))
                limits.check_unpacked(size, packed, path, "bytes of cells")
                grid.append(cells[: filled_width(cells)])
        shown = [sheet.title for sheet, _ in sheets if sheet.sheet_state == "visible"] or list(grids)
    ranked = sorted(shown, key=lambda title: -sum(map(count_words, grids[title])))
    if column is None:
        headed = ((title, at) for title in ranked if (at := find_header(grids[title], None)) is not None)
        if not (first := next(headed, None)):
            raise no_header(str(path), grids[ranked[0]], None)
        column = text_column(str(path), list(_rows(grids[first[0]], first[1], "", None).values()), None)
    else:  # As the workbook spells it.
        headers = (grids[title][at] for title in ranked if (at := find_header(grids[title], column)) is not None)
        column = str(matching(column, next(headers, [column]))[0])
    rows, extents, others = list[Row](), {}, []
    for title, grid in grids.items():
        if title in shown and (at := find_header(grid, column)) is not None:
            if own := _rows(grid, at, f"{path}, sheet {title}", column):
                numbers = {number: len(rows) + offset for offset, number in enumerate(own)}
                repeats = [number for number, cells in enumerate(grid, start=1) if cells == grid[at]]
                extents[parts[title]] = Extent(max(map(len, grid[at:])), repeats, numbers)
                rows += own.values()
        elif any(grid):
            others.append(title)
    if not rows and (others or not any(grids[ranked[0]])):
        raise no_header(str(path), grids[ranked[0]], column)
    suffix = ".xlsm" if path.suffix.lower() == ".xlsm" else ".xlsx"
    table = Table(
        str(path), rows, text_column(str(path), rows, column), {suffix: partial(copy_workbook, content, extents)}
    )
    table.not_in_rows = f"its sheets {', '.join(others)}" * bool(others)
    return table


def _rows(grid: list[Cells], at: int, name: str, column: str | None) -> dict[int, Row]:
    """Those below the header, by their numbers. Each sheet may spell `column` in its own way."""
    names = unique_names(grid[at], max(map(len, grid[at:])))
    if column is not None:
        names[names.index(matching(column, names)[0])] = column
    rows = {}
    for number, cells in enumerate(grid[at + 1 :], start=at + 2):
        if cells and cells != grid[at]:
            typed, place = dict(zip_longest(names, cells)), f"{name}, row {number}"
            rows[number] = Row(
                place, {key: None if cell in ("", UNCALCULATED) else cell for key, cell in typed.items()}
            )
            if typed.get(column) is UNCALCULATED:
                rows[number].problem = f"{place}, has a formula without a saved value. Open and save the workbook."
    return rows
