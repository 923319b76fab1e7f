"""Finds paragraphs, headings and table rows among a page's words, of which a PDF holds only the places."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from hf_mrc.documents.document import Block

HYPHEN = "\x02"  # What PDFium makes of a hyphen at a line's end.
# In font sizes:
_CELL_GAP = 1.0  # Between two words.
_PARAGRAPH_GAP = 1.6  # Between two baselines.
_HEADING, _TITLE = 1.12, 1.5
_FULL_LINE = 20
_MOST_HEADING_WORDS = 20
_MARKER = re.compile(r"[^\w\s\"'(“‘$€£]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z])[.)]")  # Of a list's item.


@dataclass
class PlacedWord:
    text: str
    left: float
    right: float
    baseline: float
    size: float


class _Line:
    def __init__(self, words: list[PlacedWord]) -> None:
        self.words, self.first, self.right = words, words[0], words[-1].right
        self.size = median(word.size for word in words)
        gaps = [after.left - before.right for before, after in pairwise(words)]
        # A justified line's spaces are wide, but there are several and all alike.
        justified = len(gaps) > 2 and max(gaps) - min(gaps) < 0.1 * self.size and max(gaps) < 2 * self.size
        marks = ["\t" if gap > _CELL_GAP * self.size and not justified else " " for gap in gaps]
        self.is_item = bool(_MARKER.fullmatch(self.first.text))
        if self.is_item and marks:
            marks[0] = " "
        self.text = "".join(mark + word.text for mark, word in zip(["", *marks], words, strict=True))
        self.is_row = "\t" in marks


def page_blocks(words: list[PlacedWord], page: int) -> Iterator[Block]:
    usual = median(word.size for word in words) if words else 0.0
    for lines in _groups(_lines(words)):
        margin, text = max(line.right for line in lines), lines[0].text
        for before, line in pairwise(lines):
            if text.endswith(HYPHEN):  # Before a capital or a digit, it belongs to the word.
                text = text[:-1] + "-" * (not line.text[0].islower()) + line.text
            else:
                text += (" " if _is_wrapped(before, line, margin) else "\n") + line.text
        size, is_row = lines[0].size / usual, lines[0].is_row
        is_heading = size > _HEADING and not is_row and len(text.split()) <= _MOST_HEADING_WORDS
        level = 0 if not is_heading else 1 if size > _TITLE else 2
        yield Block(text.replace(HYPHEN, "-"), level, is_row or lines[0].is_item, page)


def _lines(words: list[PlacedWord]) -> list[_Line]:
    lines: list[list[PlacedWord]] = []
    for word in words:
        if lines and abs(lines[-1][-1].baseline - word.baseline) < 0.6 * max(word.size, lines[-1][-1].size):
            lines[-1].append(word)
        else:
            lines.append([word])
    return list(map(_Line, lines))


def _groups(lines: list[_Line]) -> list[list[_Line]]:
    """Lines of one size that follow each other closely, for this page's spacing."""
    steps = [(one.first.baseline - two.first.baseline) / two.size for one, two in pairwise(lines)]
    # Text may be double-spaced. A line that starts in lower case shows how far apart a paragraph's lines are.
    inner = [step for step, line in zip(steps, lines[1:], strict=True) if line.text[0].islower() and 1 < step < 3]
    widest = 1.15 * median(inner) if inner else _PARAGRAPH_GAP
    groups = [lines[:1]] if lines else []
    for step, (before, line) in zip(steps, pairwise(lines), strict=True):
        if 0 < step < widest and abs(before.size - line.size) < 0.05 * line.size:
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _is_wrapped(before: _Line, line: _Line, margin: float) -> bool:
    """Whether a line ended only because the next word did not fit."""
    if before.is_row or line.is_row or line.is_item or line.first.text.endswith(":"):
        return False
    is_full = before.right + 0.5 * line.size + line.first.right - line.first.left > margin
    return is_full and (line.text[0].islower() or before.right - before.first.left > _FULL_LINE * line.size)
