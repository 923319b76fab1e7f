"""Finds paragraphs, headings and running heads among a PDF's lines."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from statistics import median

from hf_mrc.documents.document import Block
from hf_mrc.documents.formats.common.headers import with_headers
from hf_mrc.documents.formats.layout.lines import Line
from hf_mrc.documents.formats.layout.scripts import HYPHEN, is_unspaced

_BREAKS = (HYPHEN, "\u2010", "\xad")  # Browsers and word processors break a word with the other two.
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*+)(?:{HYPHEN}\s?|[\u2010\xad]\s)(?=(\w++))")
_COMPOUND = re.compile(r"(?<!\w)(?=(\w++)[-\u2010](\w++))")
_ADDRESS = re.compile(r"[\w.+-]+@|www\.|https?:")  # Is in lower case wherever it stands.
_UNFINISHED = re.compile(r"[\w,\u2010\xad-]")
# In font sizes:
_PARAGRAPH_GAP = 1.6  # Between two baselines.
_HEADING, _TITLE = 1.12, 1.5
_FULL_LINE = 20
_MOST_HEADING_WORDS = 20
_MARGIN = 0.08  # Of a page's height.


@dataclass
class Page:
    number: int
    height: float
    lines: list[Line]

    @cached_property
    def in_margins(self) -> dict[Line, tuple[str, int]]:
        """What each such line has in common with its like on another page: the place, and all but the page's number."""
        number = re.compile(rf"(?i)\bpage \d+|(?:^|\t|- ){self.number}(?=$|\t| -| ?/ ?\d+$| of \d)")
        return {
            line: (number.sub("#", line.text), round(line.baseline))
            for line in self.lines
            if 0.5 - _MARGIN < abs(line.baseline / self.height - 0.5) < 0.5
        }


def page_blocks(pages: Iterable[Page]) -> Iterator[Block]:
    return with_headers(_continued(pages))


def _continued(pages: Iterable[Page]) -> Iterator[Block]:
    """A sentence or a word goes on past the end of a column or a page."""
    for (before, _, last_size), (block, starts_column, size) in pairwise(
        chain(_blocks(pages), [(Block(""), False, 0)])
    ):
        block.goes_on = starts_column and abs(size - last_size) < 0.1 * size and _is_one_sentence(before, block)
        if block.goes_on and before.text.endswith(("-", *_BREAKS)):
            ending = block.text.split(maxsplit=1)[0]
            before.text, block.text = before.text.rstrip("\u2010\xad") + ending, block.text.removeprefix(ending)
        yield before


def _blocks(pages: Iterable[Page]) -> Iterator[tuple[Block, bool, float]]:
    """Each with whether it starts a column, and its size. A running head or foot comes once, atop its first page."""
    running: set[tuple[str, int]] = set()
    for page, following in pairwise(chain(pages, [Page(0, 1, [])])):
        margins, coming = page.in_margins, set(following.in_margins.values())
        for line, key in margins.items():
            if key in coming and key not in running:
                running.add(key)
                yield Block(line.text.replace(HYPHEN, "-"), page=page.number), False, line.size
        yield from _paragraphs([line for line in page.lines if margins.get(line) not in running], page.number)


def _is_one_sentence(before: Block, block: Block) -> bool:
    is_prose = not any(one.level or "\t" in one.text for one in (before, block)) and not block.tight
    return is_prose and block.text[0].islower() and bool(_UNFINISHED.match(before.text[-1:]))


def _paragraphs(lines: list[Line], page: int) -> Iterator[tuple[Block, bool, float]]:
    if not lines:
        return
    usual, bottom = median(word.size for line in lines for word in line.words), -math.inf
    compounds = set(_COMPOUND.findall(" ".join(line.text for line in lines).lower()))

    def mended(parts: re.Match[str]) -> str:
        """The hyphen belongs to the word before a capital or a digit, or if the page spells it so elsewhere."""
        is_own = not parts[2][0].islower() or parts[1][-1:].isdigit() or (parts[1].lower(), parts[2]) in compounds
        return f"{parts[1]}-" if is_own else parts[1]

    for group in _groups(lines):
        first, margin = group[0], max(line.right for line in group)
        parts, lower = [first.text], sum(_goes_on(before, line) for before, line in pairwise(group))
        is_prose = lower > max(1, (len(group) - 1) / 2)  # However narrow its column.
        for before, line in pairwise(group):
            is_wrapped = _is_wrapped(before, line, margin, is_prose)
            if is_wrapped and parts[-1].endswith("-") and parts[-1][-2:-1].isalpha():
                parts[-1] = parts[-1][:-1] + HYPHEN
            space = "" if is_unspaced(parts[-1][-1]) and is_unspaced(line.text) else " "
            parts += space if is_wrapped or parts[-1].endswith(_BREAKS) else "\n", line.text
        text, size = _BROKEN_WORD.sub(mended, "".join(parts)).replace(HYPHEN, "-"), first.size / usual
        is_heading = size > _HEADING and not first.is_row and len(text.split()) <= _MOST_HEADING_WORDS
        level = 0 if not is_heading else 1 if size > _TITLE else 2
        yield Block(text, level, first.is_row or first.is_item, page), first.baseline > bottom, first.size
        bottom = group[-1].baseline


def _groups(lines: list[Line]) -> list[list[Line]]:
    """Lines of one size that follow each other closely, for this page's spacing."""
    steps = [(one.baseline - two.baseline) / two.size for one, two in pairwise(lines)]
    # Text may be double-spaced. A line that starts in lower case shows how far apart a paragraph's lines are.
    inner = [step for step, pair in zip(steps, pairwise(lines), strict=True) if _goes_on(*pair) and 1 < step < 3]
    widest = 1.15 * median(inner) if inner else _PARAGRAPH_GAP
    groups = [lines[:1]] if lines else []
    for step, (before, line) in zip(steps, pairwise(lines), strict=True):
        if 0 < step < widest and abs(before.size - line.size) < 0.05 * line.size:
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _goes_on(before: Line, line: Line) -> bool:
    """In a script without capitals, a long line that has no full stop is the only sign."""
    start = line.text[0]
    if start.islower() or start.isupper() or not start.isalpha():
        return start.islower()
    is_long = before.right - before.left > 0.6 * _FULL_LINE * line.size and not before.is_row
    return is_long and before.text[-1] not in ".!?:。！？："


def _is_wrapped(before: Line, line: Line, margin: float, is_prose: bool) -> bool:
    """Whether a line ended only because the next word did not fit."""
    if before.is_row or line.is_row or line.is_item or line.first.text.endswith(":"):
        return False
    needed = 2 * line.size if is_unspaced(line.first.text) else line.first.right - line.first.left
    is_full = before.right + 0.5 * line.size + needed > margin
    goes_on = _goes_on(before, line) and not _ADDRESS.match(line.first.text)
    return is_full and (is_prose or goes_on or before.right - before.first.left > _FULL_LINE * line.size)
