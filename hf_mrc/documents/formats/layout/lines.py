"""Finds lines and their cells among a page's words, of which a PDF holds only the places."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from hf_mrc.documents.formats.common.symbols import EMPTY, TICKED
from hf_mrc.documents.formats.layout.scripts import in_reading_order, is_unspaced

# In font sizes:
LEVEL = 0.3  # Baselines that are nearer are one.
_CELL_GAP = 1.0  # Between two words.
_PHRASE_GAP = 0.5
_WIDEST_SPACE = 8.0  # In a narrow, justified column.
_MARKER = re.compile(r"[^\w\s\"'(“‘$€£]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z])[.)]")  # Of a list's item.


@dataclass(slots=True)
class PlacedWord:
    text: str  # As it stands from left to right.
    left: float
    right: float
    baseline: float
    size: float
    drawn: int = 0  # Higher if later.
    follows_space: bool = True
    skipped: float = 0  # The length of the hidden text before it.
    is_typed: bool = False  # A field's value, which is in reading order already.
    is_mirrored: bool = False  # On a page that is read from the right, where `left` is minus the right edge.


Run = list[PlacedWord]  # On one baseline, and in one cell.


class Line:
    def __init__(self, words: list[PlacedWord]) -> None:
        as_drawn = words
        self.words = words = _in_place(words)
        self.first, self.left, self.right = words[0], words[0].left, max(word.right for word in words)
        self.size = median(word.size for word in words)
        self.baseline = median(word.baseline for word in words)
        self.is_item = bool(_MARKER.fullmatch(self.first.text))
        self.is_column = False  # Known to be no part of a row with the text beside it.
        gaps = [(after.left - after.skipped - before.right) / self.size for before, after in pairwise(words)]
        # A justified line's spaces are wide, but all alike.
        self.is_even = not gaps or (max(gaps) - min(gaps) < 0.1 and max(gaps) < _WIDEST_SPACE)
        justified = self.is_even and len(gaps) > 2 and max(gaps) < 2
        self._text: str | None = None
        self.cells: list[Run] = [[self.first]]
        if justified or not gaps or max(gaps) <= _PHRASE_GAP:
            self.cells[0] += words[1:]
            return
        drawn = {id(word): at for at, word in enumerate(as_drawn)}
        for gap, word in zip(gaps, words[1:], strict=True):
            is_marked = (self.is_item and word is words[1]) or (self.cells[-1][-1].text in (TICKED, EMPTY) and gap < 2)
            is_next = abs(drawn[id(word)] - drawn[id(self.cells[-1][-1])]) == 1 or word.is_mirrored
            if gap > (_CELL_GAP if is_next else _PHRASE_GAP) and not justified and not is_marked:
                self.cells.append([])
            self.cells[-1].append(word)

    @property
    def is_row(self) -> bool:
        return len(self.cells) > 1

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = "\t".join(map(spelled, self.cells))
        return self._text

    def spread(self, columns: list[int]) -> None:
        """Gives each cell the number of its column, so that the text has the empty cells between them."""
        texts = dict(zip(columns, map(spelled, self.cells), strict=True))
        self._text = "\t".join(texts.get(at, "") for at in range(columns[0], columns[-1] + 1))

    def recut(self, cells: list[Run]) -> None:
        self.cells, self._text = cells, None


def _in_place(words: Run) -> Run:
    """From the left. Texts that overlap are not shuffled together."""
    phrases = [[words[0]]]
    for before, word in pairwise(words):
        is_apart = word.left < before.left or word.left - before.right > _PHRASE_GAP * word.size
        if is_apart or word.is_typed or before.is_typed or word.skipped:
            phrases.append([])
        phrases[-1].append(word)
    return [word for phrase in sorted(phrases, key=lambda one: one[0].left) for word in phrase]


def spelled(cell: Run) -> str:
    """A cell's text, which may have several lines."""
    parts = [[cell[0]]]
    for before, word in pairwise(cell):
        if word.is_typed or before.is_typed or not is_level(before, word):
            parts.append([])
        parts[-1].append(word)
    if len(parts) == 1:
        return _spelled_run(cell)
    texts = [_spelled_run(run) for run in parts]
    gaps = ("" if is_unspaced(one[-1]) and is_unspaced(two) else " " for one, two in pairwise(texts))
    return texts[0] + "".join(gap + text for gap, text in zip(gaps, texts[1:], strict=True))


def _spelled_run(words: Run) -> str:
    if words[0].is_typed:
        return words[0].text
    parts = [words[0].text]
    for before, word in pairwise(words):
        parts += "" if _touches(before, word) else " ", word.text
    return in_reading_order("".join(parts[::-1] if words[0].is_mirrored else parts), words[0].is_mirrored)


def _touches(before: PlacedWord, word: PlacedWord) -> bool:
    """One word may be drawn in parts, as when its figure was corrected. Two numbers are never joined."""
    gap = (word.left - before.right) / word.size
    if word.is_mirrored or not -0.2 < gap < 0.2:
        return False
    if word.text[0] in ".,;:)":
        return not word.text[1:2].isdecimal() and (abs(gap) < 0.05 or (gap < 0.1 and not word.follows_space))
    return (
        before.text in ("$", "€", "£", "-", "−", "(")
        and (not word.follows_space or word.drawn > before.drawn + 2)
        and gap < 0.1
    )


def drawn_lines(words: list[PlacedWord]) -> list[Line]:
    """Of the words that are drawn one after the other on one baseline."""
    runs: list[Run] = []
    for word in words:
        if runs and is_level(runs[-1][-1], word) and not _starts_again(runs[-1][-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    return list(map(Line, runs))


def _starts_again(before: PlacedWord, word: PlacedWord) -> bool:
    """Next to large type, the line below may be nearly level."""
    return word.right < before.left - 3 * word.size and abs(word.baseline - before.baseline) > 0.1 * word.size


def is_level(one: PlacedWord, other: PlacedWord) -> bool:
    """Smaller type may be raised or lowered."""
    if one.baseline == other.baseline:
        return True
    most = LEVEL if one.size == other.size else 2 * LEVEL
    return abs(one.baseline - other.baseline) < min(most * max(one.size, other.size), min(one.size, other.size))


def close_justified(lines: list[Line]) -> None:
    """Wide spaces part no cells in a line that fills the same column as its neighbour."""
    for prose, line in [*pairwise(lines), *pairwise(reversed(lines))]:
        sides = max(abs(prose.right - line.right), abs(prose.left - line.left))
        is_next = abs(prose.baseline - line.baseline) < 2 * prose.size
        if line.is_even and not prose.is_row and sides < 0.1 * prose.size and is_next:
            line.recut([line.words])
