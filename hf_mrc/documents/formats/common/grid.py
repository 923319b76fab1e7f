"""A table's rows as lines, with tabs between the cells."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hf_mrc.documents.document import LONGEST_CELL, Block
from hf_mrc.documents.formats.common.headers import with_headers

_AMOUNT = re.compile(r"\W*+(?:(?:[A-Z]{3} ?)?\d[\d\W]*+(?:[A-Z]{3})?)?")
_MOST_MERGED = 30  # Columns, from the left, whose merged cells are repeated.


@dataclass
class Cell:
    blocks: list[Block]
    columns: int = 1
    rows: int = 1
    is_covered: bool = False  # By the cell above. Other formats count `rows`, and leave such a cell out.


def table_blocks(rows: Iterable[list[Cell]]) -> Iterator[Block]:
    return with_headers(_row_blocks(_with_panels_apart(one for row in rows for one in _as_lines(row))))


def _as_lines(row: list[Cell]) -> list[list[Cell]]:
    """One cell may list labels, such as Net, Tax and Total, and the next their figures. Each line is then a row."""
    filled = [cell for cell in row if cell.blocks]
    if len(filled) < 2 or any(cell.rows > 1 for cell in row) or not all(_is_short(cell.blocks) for cell in filled):
        return [row]
    labels, *others = ([line for block in cell.blocks for line in block.text.split("\n")] for cell in filled)
    if all(lines[0].strip() in "$€£¥%" for lines in others):  # A unit above each column.
        labels = ["", *labels]
    if len(labels) < 2 or not all(len(lines) == len(labels) and all(map(_AMOUNT.fullmatch, lines)) for lines in others):
        return [row]
    return [[Cell([Block(text)] if text else []) for text in texts] for texts in zip(labels, *others, strict=True)]


def _with_panels_apart(rows: Iterable[list[Cell]]) -> Iterator[list[Cell]]:
    """A table may only set texts side by side, as two addresses. Each becomes a row, with the caption above it."""
    above: list[Cell] | None = None
    for row in rows:
        panels = [cell for cell in row if cell.blocks]
        if not _are_panels(panels):
            yield from [] if above is None else [above]
            above = row
            continue
        captions = [cell for cell in above or () if cell.blocks]
        if len(captions) != len(panels) or not all(map(_is_caption, captions)):
            yield from [] if above is None else [above]
            captions = [Cell([]) for _ in panels]
        for caption, panel in zip(captions, panels, strict=True):
            yield [Cell(caption.blocks + panel.blocks)]
        above = None
    yield from [] if above is None else [above]


def _are_panels(cells: list[Cell]) -> bool:
    lines = (sum(block.text.count("\n") + 1 for block in cell.blocks) for cell in cells)
    return 1 < len(cells) < 4 and all(count > 2 for count in lines) and all(cell.rows == 1 for cell in cells)


def _is_caption(cell: Cell) -> bool:
    text = cell.blocks[0].text
    return len(cell.blocks) == cell.rows == 1 and len(text) < 40 and not any(map(str.isdigit, text))


def _row_blocks(rows: Iterable[list[Cell]]) -> Iterator[Block]:
    """A cell that is merged over several rows is repeated in each."""
    above: dict[int, tuple[Cell, int]] = {}  # By column: a cell, and the number of the first row below it.
    for number, row in enumerate(rows):
        cells: list[tuple[Cell, bool]] = []  # With whether it is a repeat.
        column = 0
        for cell in row:
            while column in above and above[column][1] > number:
                cells.append((above[column][0], True))
                column += max(above[column][0].columns, 1)
            if cell.is_covered and column in above:
                cells.append((above[column][0], True))
            else:
                cells.append((cell, False))
                if column < _MOST_MERGED:
                    above[column] = cell, number + cell.rows
            column += max(cell.columns, 1)
        cells += [(cell, True) for at, (cell, end) in sorted(above.items()) if at >= column and end > number]
        own = [cell.blocks for cell, is_repeat in cells if not is_repeat and cell.blocks]
        texts = [cell.blocks if not is_repeat or _is_short(cell.blocks) else [] for cell, is_repeat in cells]
        if not own or sum(map(bool, texts)) < 2 or any(map(_is_layout, own)):
            yield from (block for blocks in own for block in blocks)
        else:
            yield Block("\t".join(" ".join(" ".join(b.text for b in blocks).split()) for blocks in texts), tight=True)


def _is_short(blocks: list[Block]) -> bool:
    return len(blocks) <= LONGEST_CELL and sum(len(block.text) + 1 for block in blocks) <= LONGEST_CELL + 1


def _is_layout(blocks: list[Block]) -> bool:
    """Whether a cell holds a part of a page, or a table of its own."""
    if len(blocks) == 1:
        return blocks[0].tight and not _is_short(blocks) and "\t" in blocks[0].text
    return not _is_short(blocks) or any("\t" in block.text for block in blocks)
