"""Puts a table's rows together, and a label beside its value, in whatever order they were drawn."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from statistics import median

from hf_mrc.documents.document import LONGEST_CELL
from hf_mrc.documents.formats.pdf_columns import has_label, is_address, is_figure, prose_margin
from hf_mrc.documents.formats.pdf_lines import LEVEL, Line, Run, spelled

# In font sizes:
_CELL_STEP = 1.55  # Between the baselines of one cell.
_STACK_STEP = 4.0
_NEAR_LEVEL = 0.5  # What is typed onto a form is seldom on its label's baseline.


def with_whole_rows(lines: list[Line]) -> Iterator[Line]:
    """Most programs draw a row cell by cell: down through one, and then right and up to the next."""
    taken: list[Line] = []
    cells: list[list[Run]] = []
    level = defaultdict(list)
    for line in lines:
        level[round(line.baseline)].append(line)
    for line in lines:
        run = line.cells[0]
        if cells and not line.is_column and _is_below(cells, run):
            cells[-1].append(run)
        elif cells and not line.is_column and _is_beside(cells[-1][-1], run):
            cells.append([run])
        else:
            yield from _as_row(taken, cells, level)
            taken, cells = [], [[run]]
        taken.append(line)
        cells += [[other] for other in line.cells[1:]]
    yield from _as_row(taken, cells, level)


def _is_below(cells: list[list[Run]], run: Run) -> bool:
    """A short cell is not taken to wrap before a capital or a figure, which may be the next row's only cell."""
    above, word = cells[-1][-1], run[0]
    may_wrap = (
        len(above) > 2
        or word.text[0].islower()
        or abs(above[0].baseline - cells[0][0][0].baseline) > 0.1 * word.size
        or word.baseline > cells[0][-1][0].baseline - LEVEL * word.size
    )
    return (
        0 < above[0].baseline - word.baseline < _CELL_STEP * word.size
        and max(above[0].left, word.left) < min(above[-1].right, run[-1].right)
        and (len(cells) == 1 or (may_wrap and word.left > cells[-2][-1][-1].right))
    )


def _is_beside(before: Run, run: Run) -> bool:
    return run[0].left > before[-1].right and run[0].baseline > before[0].baseline - LEVEL * run[0].size


def _as_row(lines: list[Line], cells: list[list[Run]], level: dict[int, list[Line]]) -> list[Line]:
    """Columns of text stay: they are long or justified, or the second ends above the first's last paragraph."""
    if len(lines) < 2 or len(cells) < 2 or _flows_on(cells[0], cells[1]):
        return lines
    start = _first_line_of_row(cells)
    if cells[1][-1][0].baseline > cells[0][start][0].baseline + LEVEL * lines[0].size:
        return lines
    cells = [cells[0][start:], *cells[1:]]
    joined = [[word for run in cell for word in run] for cell in cells]
    if any(len(spelled(words)) > LONGEST_CELL for words in joined) or _are_lists(cells):
        return lines
    others = {line for run in cells[0][1:] for line in level.get(round(run[0].baseline), ())} - set(lines)
    if len(cells[1]) == 1 and any(
        line.left < cells[1][0][-1].right and cells[1][0][0].left < line.right for line in others
    ):
        return lines  # The first cell's later lines have values of their own.
    lines[start].cells, lines[start].right = joined, max(line.right for line in lines[start:])
    return lines[: start + 1]


def _are_lists(cells: list[list[Run]]) -> bool:
    """Whether these are no wrapped cells, but a table's whole columns, or labels and their values."""
    first, second = ([spelled(run) for run in cell] for cell in cells[:2])
    if min(map(len, cells)) < 2:
        return False
    if all(text.endswith(":") for text in first) or is_address(first) and is_address(second):
        return True
    if len(first) != len(second):
        return False
    goes_on = any(text[0].islower() for text in first[1:]) and not first[0][0].islower()
    return all(map(is_figure, second)) or (len(first) > 2 and not goes_on)


def _flows_on(column: list[Run], following: list[Run]) -> bool:
    """A cell's last line falls short of its margin, but a justified column's is full if its sentence goes on."""
    ends = [run[-1].right for run in column[-3:]]
    return len(ends) == 3 and max(ends) - min(ends) < 0.1 * column[-1][0].size and following[0][0].text[0].islower()


def _first_line_of_row(cells: list[list[Run]]) -> int:
    """What seems to be the first cell may begin with text that stands above the table."""
    first, start = cells[0], len(cells[0]) - 1
    centred = cells[1][0][0].baseline + cells[1][-1][0].baseline - first[-1][0].baseline
    top = max(centred, *(cell[0][0].baseline for cell in cells[1:])) + LEVEL * first[-1][0].size
    while start:
        above = first[start - 1]
        goes_on = first[start][0].text[0].islower() and above[-1].text[-1] not in ".:"
        if above[0].baseline > top and not (goes_on and above[-1].right < cells[1][0][0].left):
            break
        start -= 1
    return start


def with_cells_continued(lines: list[Line]) -> Iterator[Line]:
    """A scan has a row line by line. The next line may go on with its cells' sentences, or give its labels' values."""
    row, ends = lines[0], lines[0].cells
    for line in lines[1:]:
        if len(ends) == len(line.cells) > 1 and all(map(_continues, ends, line.cells)):
            row.cells = [cell + more for cell, more in zip(row.cells, line.cells, strict=True)]
        else:
            yield row
            row = line
        ends = line.cells
    yield row


def _continues(above: Run, run: Run) -> bool:
    last, word = above[-1], run[0]
    step = (last.baseline - word.baseline) / word.size
    if abs(above[0].left - word.left) > word.size or step < LEVEL:
        return False
    if last.text.endswith(":"):
        return step < 1.5 * _CELL_STEP and not has_label(spelled(run))
    return step < _CELL_STEP and len(above) > 3 and word.text[0].islower() and not last.text.endswith(".")


class Stack:
    """Lines that were drawn one below the other, from the top or from the bottom."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = sorted(lines, key=lambda line: -line.baseline)
        self._depths = [-line.baseline for line in self.lines]

    @cached_property
    def margin(self) -> float | None:
        return prose_margin([line.cells[0] for line in self.lines], least_share=0.15)

    @cached_property
    def width(self) -> float:
        return max(line.right - line.left for line in self.lines)

    def beside(self, other: "Stack") -> list[Line]:
        slack = _NEAR_LEVEL * other.lines[0].size
        start, end = (
            bisect_left(self._depths, depth) for depth in (other._depths[0] - slack, other._depths[-1] + slack)
        )
        return self.lines[start:end]


def stacks(lines: list[Line]) -> dict[Line, Stack]:
    groups: list[list[Line]] = []
    left = right = direction = 0.0
    for line in lines:
        step = (groups[-1][-1].baseline - line.baseline) / line.size if groups else 0
        if LEVEL < abs(step) < _STACK_STEP and step * direction >= 0 and line.left < right and line.right > left:
            groups[-1].append(line)
            left, right, direction = min(left, line.left), max(right, line.right), step
        else:
            groups.append([line])
            left, right, direction = line.left, line.right, 0
    return {line: stack for stack in map(Stack, groups) for line in stack.lines}


def with_level_joined(lines: list[Line]) -> list[Line]:
    """Lines that stand side by side become one, where the first of them was, unless each is of a text of its own."""
    stack_of, pairs = stacks(lines), defaultdict(list)
    for before, cell, line, other in _neighbours(lines):
        pairs[stack_of[line], stack_of[other]].append((before, cell, line, other))
    heads = {line: line for line in lines}

    def head(line: Line) -> Line:
        while heads[line] is not line:
            heads[line] = line = heads[heads[line]]
        return line

    for (left, right), found in pairs.items():
        is_table = _is_table(left, right, [(line, other) for _, _, line, other in found])
        for before, cell, line, other in found:
            is_near = cell[0].left - before[-1].right < 0.6 * line.size
            is_labelled = before[-1].text.endswith(":") and not has_label(spelled(cell))
            is_prose = left.margin is not None and (
                right.margin is not None or cell[0].left > left.margin and len(before) > 4
            )
            if (
                is_table
                or is_near
                or (is_labelled and not is_prose)
                or other.left < line.left
                or other.right < line.right
            ):
                heads[head(other)] = head(line)
    rows = defaultdict(list)
    for line in lines:
        rows[head(line)].append(line)
    joined = {min(row, key=lambda line: line.left): _joined(row) for row in rows.values()}
    return [joined[line] for line in lines if line in joined]


def _neighbours(lines: list[Line]) -> Iterator[tuple[Run, Run, Line, Line]]:
    """Cells of two lines that are level, and have nothing between them."""
    unit = median(line.size for line in lines) / 4
    last: dict[int, tuple[Run, Line]] = {}
    cells = [(cell, line) for line in lines for cell in line.cells]
    for cell, line in sorted(cells, key=lambda one: one[0][0].left):
        band, reach = round(line.baseline / unit), min(round(_NEAR_LEVEL * line.size / unit) + 1, 12)
        level = [
            last[at]
            for at in range(band - reach, band + reach + 1)
            if at in last and abs(last[at][1].baseline - line.baseline) < _NEAR_LEVEL * max(line.size, last[at][1].size)
        ]
        last[band] = cell, line
        if level:
            before, owner = max(level, key=lambda one: one[0][-1].right)
            is_clear = before[-1].right < cell[0].left + 0.5 * line.size or _fits(cell, before)
            is_alike = 0.4 < owner.size / line.size < 2.5
            if owner is not line and is_clear and is_alike and not (owner.is_column and line.is_column):
                yield before, cell, owner, line


def _fits(cell: Run, around: Run) -> bool:
    slack = 0.3 * cell[0].size
    return any(one.right < cell[0].left + slack and cell[-1].right < two.left + slack for one, two in pairwise(around))


def _is_table(left: Stack, right: Stack, pairs: list[tuple[Line, Line]]) -> bool:
    """Whether two stacks are columns of one table. They are not if either makes sense alone."""
    lines, others = [line for line, _ in pairs], [other for _, other in pairs]
    if right.margin is not None or (left.margin is not None and min(one.left for one in others) > left.margin):
        return False
    shifts = [(line.baseline - other.baseline) / line.size for line, other in pairs]
    shift = median(shifts)
    if sum(abs(one - shift) < 0.25 for one in shifts) < 0.75 * min(len(left.beside(right)), len(right.beside(left))):
        return False
    is_left_address, is_right_address = (
        any(len(some) < 12 and is_address([line.text for line in some]) for some in (one.lines, one.beside(other)))
        for one, other in ((left, right), (right, left))
    )
    if _is_labelled_above(left) and _is_labelled_above(right):
        return False
    if sum(is_figure(spelled(one.cells[0])) for one in others) > len(others) / 2:
        return not is_left_address or len(others) > 1
    has_own_labels = (
        sum(has_label(one.text) or one.is_item for one in others) >= len(others) / 2
        or sum(has_label(one.text[:-1]) for one in lines) > len(lines) / 2
        or all(one.is_row for one in lines + others)
    )
    starts_level = right.lines[0] in others or ((len(pairs) > 2 or abs(shift) < 0.01) and not is_right_address)
    is_alike = abs(shift) < LEVEL and (
        len(left.lines) == len(right.lines) or 0.8 < lines[0].size / others[0].size < 1.25
    )
    return starts_level and is_alike and not has_own_labels and not is_left_address


def _is_labelled_above(stack: Stack) -> bool:
    return len(stack.lines) == 2 and [any(map(str.isdigit, line.text)) for line in stack.lines] == [False, True]


def _joined(row: list[Line]) -> Line:
    if len(row) == 1:
        return row[0]
    line = Line([word for one in row for word in one.words])
    if any(sum(map(len, one.cells)) > len(one.words) for one in row):  # Some cells wrap.
        line.cells = sorted((cell for one in row for cell in one.cells), key=lambda cell: cell[0].left)
    return line
