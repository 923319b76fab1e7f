"""Tells columns of text from a table's, and parts those that were drawn, or scanned, line by line."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import regex

from hf_mrc.documents.formats.layout.lines import Line, Run, spelled
from hf_mrc.documents.formats.layout.scripts import is_unspaced

# In font sizes:
_GUTTER = 0.7
_WIDEST_STEP = 4.0  # Between two baselines of a set of columns.
_BLOCK_STEP = 1.8
_MOST_COLUMNS = 6
_ENDED = regex.compile(r"[.!?:。！？：][\"'”’)]?$")
_PUNCTUATED = regex.compile(r"\p{L}[.,;!?،](?:\s|$)|[。，、]")
_LABEL = regex.compile(r"\p{L}[\p{L}.#) ]{0,3}[:：](?!//)")
_FIGURE = regex.compile(r"(?:\p{Lu}{2,3} ?|Rs\.? ?)?[^\p{L}]*\d[^\p{L}]*(?:\p{L}{1,3}\.?)?")
_ADDRESSEE = regex.compile(r"(?i)(?:bill|ship|sold|deliver|invoic|remit)\w* (?:to|address):?")
_POSTCODE = regex.compile(
    r"(?!(?:19|20)\d\d\b)(?<![\w.,/#-])\d{4,6}(?:-\d{4})?(?![\w/-]|[.,]\d)|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d]\b"
)


def is_figure(text: str) -> bool:
    return len(text) < 30 and bool(_FIGURE.fullmatch(text))


def has_label(text: str) -> bool:
    return bool(_LABEL.search(text))


def is_address(lines: list[str]) -> bool:
    """A few short lines, of which the first says so, or a later one has a town and its code."""
    if not 2 < len(lines) < 12 or any(len(text) > 60 or "\t" in text for text in lines):
        return False
    towns = [at for at, text in enumerate(lines) if _POSTCODE.search(text) and not is_figure(text)]
    has_town = 0 < len(towns) < 3 and towns[-1] > 1 and any(map(str.isdigit, "".join(lines[: towns[-1]])))
    return has_town or (bool(_ADDRESSEE.fullmatch(lines[0])) and not has_label(lines[1]))


def prose_margin(runs: list[Run], least_share: float) -> float | None:
    """Where the lines end, if enough of them end only for want of room."""
    ends, texts = [], [spelled(run) for run in runs]
    for (above, run), (before, text) in zip(pairwise(runs), pairwise(texts), strict=True):
        word = run[0]
        needed = word.size if is_unspaced(text) else word.right - word.left + word.size
        is_wordy = len(above) > 2 or (is_unspaced(before[-1]) and len(before) > 9)
        goes_on = text[0].isalpha() and not text[0].isupper() and not _ENDED.search(before)
        is_next = 0 < above[0].baseline - word.baseline < 2.5 * word.size
        if is_wordy and goes_on and is_next and above[-1].right + needed > run[-1].right:
            ends.append(above[-1].right)
    if len(ends) < max(2, least_share * len(runs)):
        return None
    is_justified = len(ends) > 2 and max(ends) - min(ends) < 0.1 * runs[0][0].size
    return sorted(ends)[len(ends) // 2] if is_justified or any(map(_PUNCTUATED.search, texts)) else None


def with_columns_parted(lines: list[Line], most: int = _MOST_COLUMNS) -> list[Line]:
    """Where lines go across a gutter between two texts, all on its left comes before all on its right."""
    parted: dict[int, list[Line]] = {}
    for start, end, gutter in sorted(_gutters(lines), key=lambda one: one[0] - one[1]) if most else ():
        if any(at in parted for at in range(start, end)):
            continue
        halves = [
            [
                Line(words)
                for line in lines[start:end]
                if (words := [one for one in line.words if (one.left < gutter) == side])
            ]
            for side in (True, False)
        ]
        if not all(halves):
            continue
        slack = 2 * lines[start].size
        top, bottom = min(half[0].baseline for half in halves), max(half[-1].baseline for half in halves)
        facing = [
            [line.cells[at] for line in half if bottom - slack < line.baseline < top + slack]
            for at, half in zip((-1, 0), halves, strict=True)
        ]
        if all(prose_margin(runs, 0.3) is not None for runs in facing) or _are_blocks(*halves):
            parted |= {at: [] for at in range(start, end)}
            for half in halves:
                parted[start] += with_columns_parted(half, most - 1)
            for line in parted[start]:
                line.is_column = True
    return [one for at, line in enumerate(lines) for one in parted.get(at, [line])]


def _are_blocks(left: list[Line], right: list[Line]) -> bool:
    """An address beside another, or beside labels that have their values."""
    if max(len(left), len(right)) > 12:
        return False
    sides = [[line.text for line in side] for side in (left, right)]
    addresses = [is_address(texts) for texts in sides]
    labelled = [sum(has_label(text[:-1]) for text in texts) > len(texts) / 2 for texts in sides]
    return any(addresses) and all(map(max, addresses, labelled))


def _gutters(lines: list[Line]) -> Iterator[tuple[int, int, float]]:
    """Ranges of lines that go down the page, each with a place that no word of theirs covers, and their blocks."""
    tried: dict[int, list[float]] = defaultdict(list)
    for at, line in enumerate(lines):
        words = line.words
        if at and abs(lines[at - 1].baseline - line.baseline) < line.size:
            words = sorted(words + lines[at - 1].words, key=lambda one: one.left)
        gaps = [(one.right, two.left) for one, two in pairwise(words) if two.left - one.right > _GUTTER * line.size]
        for left, right in gaps if len(gaps) < _MOST_COLUMNS else ():
            if any(left < one < right for one in tried[at]):
                continue
            gutter, start, end = right - _GUTTER * line.size * 0.9, at, at + 1
            while start and _follows(lines[start - 1], lines[start]) and _is_clear(lines[start - 1], gutter):
                start -= 1
            while end < len(lines) and _follows(lines[end - 1], lines[end]) and _is_clear(lines[end], gutter):
                end += 1
            for index in range(start, end):
                tried[index].append(gutter)
            gaps_down = [one for one in range(start + 1, end) if _step(lines[one - 1], lines[one]) > _BLOCK_STEP]
            for first, last in dict.fromkeys([(start, end), *pairwise([start, *gaps_down, end])]):
                if last - first > 2:
                    yield first, last, gutter


def _step(above: Line, line: Line) -> float:
    return (above.baseline - line.baseline) / min(line.size, above.size)


def _follows(above: Line, line: Line) -> bool:
    return -1 < _step(above, line) < _WIDEST_STEP


def _is_clear(line: Line, gutter: float) -> bool:
    """A space between two words is no gutter."""
    before = max((word.right for word in line.words if word.left < gutter), default=None)
    after = min((word.left for word in line.words if word.left >= gutter), default=None)
    return before is None or (before <= gutter and (after is None or after - before > _GUTTER * line.size))
