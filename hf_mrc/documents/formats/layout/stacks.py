"""Joins what stands side by side and was drawn apart: a label and its value, or a table's columns."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from statistics import median

from hf_mrc.documents.formats.layout.columns import has_label, is_address, is_figure, prose_margin
from hf_mrc.documents.formats.layout.lines import LEVEL, Line, Run, spelled

# In font sizes:
_STACK_STEP = 4.0  # Between two baselines.
_SPACED = 1.6
_NEAR_LEVEL = 0.5  # What is typed onto a form is seldom on its label's baseline.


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

    @cached_property
    def is_spaced(self) -> bool:
        """As a form's labels are."""
        return all(one.baseline - two.baseline > _SPACED * two.size for one, two in pairwise(self.lines))

    @cached_property
    def has_headings(self) -> bool:
        return any(one.size > 1.1 * two.size for one, two in pairwise(self.lines[1:]))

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
            is_within = other.left < line.left or other.right < line.right
            is_near = cell[0].left - before[-1].right < 0.6 * line.size
            if is_table or is_within or is_near or _is_labelled(before, cell, left, right):
                heads[head(other)] = head(line)
    rows = defaultdict(list)
    for line in lines:
        rows[head(line)].append(line)
    joined = {min(row, key=lambda line: line.left): _joined(row) for row in rows.values()}
    return [joined[line] for line in lines if line in joined]


def _is_labelled(before: Run, cell: Run, left: Stack, right: Stack) -> bool:
    """A line in a column of text may end in a colon too."""
    is_long = left.margin is not None and (right.margin is not None or (cell[0].left > left.margin and len(before) > 4))
    return before[-1].text.endswith(":") and not has_label(spelled(cell)) and not is_long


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
    is_level = abs(shift) < LEVEL or left.is_spaced
    is_alike = len(left.lines) == len(right.lines) or 0.8 < lines[0].size / others[0].size < 1.25
    return starts_level and is_level and is_alike and not (has_own_labels or right.has_headings or is_left_address)


def _is_labelled_above(stack: Stack) -> bool:
    return len(stack.lines) == 2 and [any(map(str.isdigit, line.text)) for line in stack.lines] == [False, True]


def _joined(row: list[Line]) -> Line:
    if len(row) == 1:
        return row[0]
    line = Line([word for one in row for word in one.words])
    if any(sum(map(len, one.cells)) > len(one.words) for one in row):  # Some cells wrap.
        line.recut(sorted((cell for one in row for cell in one.cells), key=lambda cell: cell[0].left))
    return line
