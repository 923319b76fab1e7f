"""Makes one line of a table's row whose cells wrap, and finds its empty cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hf_mrc.documents.document import LONGEST_CELL
from hf_mrc.documents.formats.layout.columns import has_label, is_address, is_figure
from hf_mrc.documents.formats.layout.lines import LEVEL, Line, Run, spelled

# In font sizes:
_CELL_STEP = 1.55  # Between the baselines of one cell.
_TABLE_STEP = 6.0  # Between those of two rows.

_TALLEST_ROW = 1000  # Points.
_MOST_COLUMNS = 30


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
    rises = [(cell[-1][0].baseline - cells[0][start][0].baseline) / lines[0].size for cell in cells]
    if rises[1] > LEVEL or max(rises) > 2 * _CELL_STEP:
        return lines
    cells = [cells[0][start:], *cells[1:]]
    joined = [[word for run in cell for word in run] for cell in cells]
    if any(len(spelled(words)) > LONGEST_CELL for words in joined) or _are_lists(cells):
        return lines
    top, bottom = (round(cells[0][at][0].baseline) for at in (0, -1))
    others = {line for height in range(max(bottom, top - _TALLEST_ROW), top) for line in level.get(height, ())} - set(
        lines
    )
    if len(cells[1]) == 1 and any(
        line.left < cells[1][0][-1].right and cells[1][0][0].left < line.right for line in others
    ):
        return lines  # Other rows stand beside the first cell's later lines.
    lines[start].recut(joined)
    lines[start].right = max(line.right for line in lines[start:])
    return lines[: start + 1]


def _are_lists(cells: list[list[Run]]) -> bool:
    """Whether these are no wrapped cells, but a table's whole columns, labels and their values, or a letterhead."""
    texts = [[spelled(run) for run in cell] for cell in cells]
    first, second = texts[:2]
    if len(first) > 2 and cells[0][0][0].size > 1.5 * cells[0][-1][0].size:
        return True
    if any(len(one) == len(two) > 2 and all(map(is_figure, two)) for one, two in pairwise(texts)):
        return True
    if min(map(len, cells)) < 2:
        return False
    if all(text.endswith(":") for text in first) or (is_address(first) and is_address(second)):
        return True
    if len(second) > 2 and all(has_label(text[:-1]) for text in second) and is_address(first):
        return True
    goes_on = any(text[0].islower() for text in first[1:]) and not first[0][0].islower()
    return len(first) == len(second) and (all(map(is_figure, second)) or (len(first) > 2 and not goes_on))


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
    row, ends = lines[0], list(lines[0].cells)
    for line in lines[1:]:
        places: Sequence[int] = ()
        if len(ends) == len(line.cells) > 1 and all(map(_continues, ends, line.cells)):
            places = range(len(ends))
        elif row.is_row and not line.is_row and line.first.text[0].islower():
            room = [at for at in range(len(ends)) if at + 1 == len(ends) or line.right < ends[at + 1][0].left]
            places = [at for at in room if _continues(ends[at], line.words)][:1]
        for at, cell in zip(places, line.cells, strict=False):
            row.cells[at] += cell
            row.recut(row.cells)
            ends[at] = cell
        if not places:
            yield row
            row, ends = line, list(line.cells)
    yield row


def _continues(above: Run, run: Run) -> bool:
    last, word = above[-1], run[0]
    step = (last.baseline - word.baseline) / word.size
    if abs(above[0].left - word.left) > word.size or step < LEVEL:
        return False
    if last.text.endswith(":"):
        return step < 1.5 * _CELL_STEP and not has_label(spelled(run))
    return step < _CELL_STEP and len(above) > 3 and word.text[0].islower() and not last.text.endswith(".")


def mark_empty_cells(lines: list[Line]) -> None:
    """Without them, a statement's "Paid in" could not be told from its "Paid out"."""
    header: list[tuple[float, float]] = []  # Where each name starts and ends.
    for above, line in pairwise([lines[0], *lines]):
        if not 0 <= above.baseline - line.baseline < _TABLE_STEP * line.size:
            header = []
        if not line.is_row:
            continue
        spans = [(min(word.left for word in cell), max(word.right for word in cell)) for cell in line.cells]
        if len(spans) > max(len(header), 2):
            is_header = len(spans) <= _MOST_COLUMNS and not any(map(is_figure, line.text.split("\t")))
            header = spans if is_header else []
        elif len(spans) < len(header):
            under = [
                [at for at, (start, end) in enumerate(header) if start < right and left < end] for left, right in spans
            ]
            columns = [found[0] for found in under if len(found) == 1]
            if columns == sorted(set(columns)) and len(columns) == len(spans):
                line.spread(columns)
