"""Finds lines and table rows among a page's words, of which a PDF holds only the places."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from hf_mrc.documents.document import LONGEST_CELL

# In font sizes:
_CELL_GAP = 1.0  # Between two words.
_WIDEST_SPACE = 8.0  # In a narrow, justified column.
_CELL_STEP = 1.55  # Between the baselines of one cell.
_LEVEL = 0.3  # Baselines that are nearer are one.
_MARKER = re.compile(r"[^\w\s\"'(“‘$€£]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z])[.)]")  # Of a list's item.


@dataclass
class PlacedWord:
    text: str
    left: float
    right: float
    baseline: float
    size: float


Run = list[PlacedWord]  # On one baseline, and in one cell.


class Line:
    def __init__(self, words: list[PlacedWord]) -> None:
        self.words, self.first, self.right = words, words[0], words[-1].right
        self.size = median(word.size for word in words)
        self.is_item = bool(_MARKER.fullmatch(self.first.text))
        gaps = [(after.left - before.right) / self.size for before, after in pairwise(words)]
        # A justified line's spaces are wide, but all alike.
        self.is_even = not gaps or (max(gaps) - min(gaps) < 0.1 and max(gaps) < _WIDEST_SPACE)
        justified = self.is_even and len(gaps) > 2 and max(gaps) < 2
        self.cells: list[Run] = [[self.first]]
        for gap, word in zip(gaps, words[1:], strict=True):
            if gap > _CELL_GAP and not justified and not (self.is_item and word is words[1]):
                self.cells.append([])
            self.cells[-1].append(word)

    @property
    def is_row(self) -> bool:
        return len(self.cells) > 1

    @property
    def text(self) -> str:
        return "\t".join(map(_spelled, self.cells))


def _spelled(words: Run) -> str:
    """PDFium puts a space wherever the baseline moves, as between a raised 2 and its comma."""
    text = words[0].text
    for before, word in pairwise(words):
        touches = word.text[0] in ".,;:)" and abs(word.left - before.right) < 0.05 * word.size
        text += word.text if touches else f" {word.text}"
    return text


def page_lines(words: list[PlacedWord]) -> list[Line]:
    """A row whose cells wrap is one line."""
    runs: list[Run] = []
    for word in words:
        if runs and _is_level(runs[-1][-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    lines = list(map(Line, runs))
    for prose, line in [*pairwise(lines), *pairwise(reversed(lines))]:
        if line.is_even and not prose.is_row and _fill_one_column(prose, line):
            line.cells = [line.words]
    return list(_with_whole_rows(lines))


def _is_level(one: PlacedWord, other: PlacedWord) -> bool:
    """Smaller type may be raised or lowered."""
    most = _LEVEL if one.size == other.size else 2 * _LEVEL
    return abs(one.baseline - other.baseline) < most * max(one.size, other.size)


def _fill_one_column(one: Line, other: Line) -> bool:
    sides = max(abs(one.right - other.right), abs(one.first.left - other.first.left))
    return sides < 0.1 * one.size and abs(one.first.baseline - other.first.baseline) < 2 * one.size


def _with_whole_rows(lines: list[Line]) -> Iterator[Line]:
    """Most programs draw a row cell by cell: down through one, and then right and up to the next."""
    taken: list[Line] = []
    cells: list[list[Run]] = []
    for line in lines:
        run = line.cells[0]
        if cells and _is_below(cells, run):
            cells[-1].append(run)
        elif cells and _is_beside(cells[-1][-1], run):
            cells.append([run])
        else:
            yield from _as_row(taken, cells)
            taken, cells = [], [[run]]
        taken.append(line)
        cells += [[other] for other in line.cells[1:]]
    yield from _as_row(taken, cells)


def _is_below(cells: list[list[Run]], run: Run) -> bool:
    """A short cell is not taken to wrap before a capital or a figure, which may be the next row's only cell."""
    above, word = cells[-1][-1], run[0]
    may_wrap = len(above) > 2 or word.text[0].islower() or above[0].baseline != cells[0][0][0].baseline
    return (
        0 < above[0].baseline - word.baseline < _CELL_STEP * word.size
        and max(above[0].left, word.left) < min(above[-1].right, run[-1].right)
        and (len(cells) == 1 or (may_wrap and word.left > cells[-2][-1][-1].right))
    )


def _is_beside(before: Run, run: Run) -> bool:
    return run[0].left > before[-1].right and run[0].baseline > before[0].baseline - _LEVEL * run[0].size


def _as_row(lines: list[Line], cells: list[list[Run]]) -> list[Line]:
    """Columns of text stay: they are long or justified, or the second ends above the first's last paragraph."""
    if len(lines) < 2 or len(cells) < 2 or _flows_on(cells[0], cells[1]):
        return lines
    start = _first_line_of_row(cells)
    if cells[1][-1][0].baseline > cells[0][start][0].baseline + _LEVEL * lines[0].size:
        return lines
    joined = [[word for run in cell for word in run] for cell in [cells[0][start:], *cells[1:]]]
    if any(len(_spelled(words)) > LONGEST_CELL for words in joined):
        return lines
    lines[start].cells = joined
    return lines[: start + 1]


def _flows_on(column: list[Run], following: list[Run]) -> bool:
    """A cell's last line falls short of its margin, but a justified column's is full if its sentence goes on."""
    ends = [run[-1].right for run in column[-3:]]
    return len(ends) == 3 and max(ends) - min(ends) < 0.1 * column[-1][0].size and following[0][0].text[0].islower()


def _first_line_of_row(cells: list[list[Run]]) -> int:
    """What seems to be the first cell may begin with text that stands above the table."""
    first, start = cells[0], len(cells[0]) - 1
    centred = cells[1][0][0].baseline + cells[1][-1][0].baseline - first[-1][0].baseline
    top = max(centred, *(cell[0][0].baseline for cell in cells[1:])) + _LEVEL * first[-1][0].size
    while start:
        above = first[start - 1]
        goes_on = first[start][0].text[0].islower() and above[-1].text[-1] not in ".:"
        if above[0].baseline > top and not (goes_on and above[-1].right < cells[1][0][0].left):
            break
        start -= 1
    return start
