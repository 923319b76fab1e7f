"""Puts a page's lines in the order in which they are read. That in which they were drawn is only a hint."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, takewhile
from statistics import median

from hf_mrc.documents.formats.layout.columns import with_columns_parted
from hf_mrc.documents.formats.layout.lines import Line, PlacedWord, close_justified, drawn_lines
from hf_mrc.documents.formats.layout.rows import mark_empty_cells, with_cells_continued, with_whole_rows
from hf_mrc.documents.formats.layout.scripts import LEFT_TO_RIGHT, RIGHT_TO_LEFT
from hf_mrc.documents.formats.layout.stacks import Stack, stacks, with_level_joined

_STRIPS = 200  # Across a page.
_NEAR = 4.0  # In font sizes, between two baselines.
_LONGEST_BLOCKS = 30  # Lines, under one row of captions.
_WATERMARK = 3.0  # Times the usual size.


def page_lines(words: list[PlacedWord]) -> list[Line]:
    """A row whose cells wrap is one line."""
    if not words:
        return []
    text = "".join(word.text for word in words)
    if (right := len(RIGHT_TO_LEFT.findall(text))) and right > len(LEFT_TO_RIGHT.findall(text)):
        words = [replace(word, left=-word.right, right=-word.left, is_mirrored=True) for word in words]
    lines = with_columns_parted(drawn_lines(words))
    close_justified(lines)
    lines = list(with_cells_continued(_in_order(with_level_joined(list(with_whole_rows(lines))))))
    lines = _with_captions_apart(lines)
    mark_empty_cells(lines)
    return lines


def with_asides(lines: list[Line], asides: list[Line]) -> list[Line]:
    """Lines that run in another direction follow the line that was drawn before them."""
    drawn, added = sorted(lines, key=lambda line: line.first.drawn), defaultdict(list)
    for aside in asides:
        at = bisect_right(drawn, aside.first.drawn, key=lambda line: line.first.drawn)
        added[drawn[at - 1] if at else None].append(aside)
    return added[None] + [one for line in lines for one in (line, *added.get(line, ()))]


def _with_captions_apart(lines: list[Line]) -> list[Line]:
    """A row such as "From" and "To" may head blocks that are read one after the other. Each word goes to its own."""
    captions: dict[Line, Line] = {}  # By the first line of the block.
    parted = set()
    for at, row in enumerate(lines):
        if not 1 < len(row.cells) < 4 or any(len(cell) > 4 for cell in row.cells) or any(map(str.isdigit, row.text)):
            continue
        firsts, below = [], lines[at + 1 : at + _LONGEST_BLOCKS]
        for before, line in pairwise([row, *takewhile(lambda one: not one.is_row, below)]):
            is_start = before is row or line.baseline > before.baseline
            if is_start and 0 < row.baseline - line.baseline < _NEAR * line.size:
                firsts.append(line)
        pairs = list(zip(firsts, row.cells, strict=False))
        if len(firsts) == len(row.cells) and all(abs(line.left - cell[0].left) < line.size for line, cell in pairs):
            captions |= {line: Line(cell) for line, cell in pairs}
            parted.add(row)
    return [one for line in lines if line not in parted for one in (captions.get(line), line) if one]


def _in_order(lines: list[Line]) -> list[Line]:
    """A line comes after all that stand above it. Of those that may come next, the next drawn does if it is near."""
    below, waiting = _below(lines)
    stack_of, following = stacks(lines), dict(zip(lines, lines[1:], strict=False))
    drawn = {line: at for at, line in enumerate(lines)}
    ready = dict.fromkeys(line for line in lines if not waiting[line])
    ordered: list[Line] = []
    while ready:
        line = following.get(ordered[-1]) if ordered else None
        if line is None or line not in ready or not _goes_on(ordered[-1], line):
            line = _first(list(ready), stack_of, drawn)
        ordered.append(line)
        del ready[line]
        for other in below[line]:
            waiting[other] -= 1
            if not waiting[other]:
                ready[other] = None
    return ordered


def _first(ready: list[Line], stack_of: dict[Line, Stack], drawn: dict[Line, int]) -> Line:
    """The leftmost of the texts at the top, unless that is a note in the margin of one that was drawn before it."""
    top = max(ready, key=lambda one: one.baseline)
    beside = [one for one in ready if one.baseline >= stack_of[top].lines[-1].baseline - top.size / 2]
    leftmost, earliest = min(beside, key=lambda one: one.left), min(beside, key=drawn.__getitem__)
    is_note = earliest.left - leftmost.left < stack_of[earliest].width / 2 and stack_of[earliest].margin is not None
    return earliest if is_note else leftmost


def _below(lines: list[Line]) -> tuple[dict[Line, list[Line]], dict[Line, int]]:
    """The lines that are next under each, and how many each is next under."""
    start, usual = min(line.left for line in lines), median(line.size for line in lines)
    scale = _STRIPS / max(max(line.right for line in lines) - start, 1)
    lowest: list[Line | None] = [None] * (_STRIPS + 1)
    below, waiting, large = defaultdict(list), {}, 0
    for line in sorted(lines, key=lambda one: -one.baseline):
        overhang = min(2 * line.size, (line.right - line.left) / 5)  # A line may stick out of its column.
        first = min(int((line.left - start) * scale), _STRIPS)
        strips = slice(first, max(int((line.right - overhang - start) * scale), first) + 1)
        above = {one for one in lowest[strips] if one}
        for one in above:
            below[one].append(line)
        waiting[line] = len(above)
        large += line.size > _WATERMARK * usual
        if line.size <= _WATERMARK * usual or large > _STRIPS or not above:
            lowest[strips] = [line] * len(lowest[strips])
    return below, waiting


def _goes_on(before: Line, line: Line) -> bool:
    """Down a column, or up to the next one."""
    step = (before.baseline - line.baseline) / before.size
    if step < 0.5:
        return line.left > before.left
    return step < _NEAR or (line.left < before.right and before.left < line.right)
