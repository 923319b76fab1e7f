"""Joins the glyphs of one direction into words."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import regex

from hf_mrc.documents.formats.common.symbols import AS_LOWERED, AS_RAISED
from hf_mrc.documents.formats.layout.lines import PlacedWord
from hf_mrc.documents.formats.layout.scripts import HYPHEN, RIGHT_TO_LEFT, UNKNOWN, as_it_stands, is_unspaced
from hf_mrc.documents.formats.pdf.glyphs import Frame, Glyph

# In font sizes:
_OVERPRINT = 0.12  # How far apart the copies are that make type bold, or give it a shadow.
_SHIFT = 0.2  # Of a raised or lowered figure.
_SPACE = 0.19
_WIDE = 0.5
_BLANK = regex.compile(r"_{3,}|\.{7,}|…{2,}")  # A line to write on, or one that leads the eye.
_SOFT_MINUS = regex.compile(r"\xad(?=[\d\p{Sc}])")


@dataclass(slots=True)
class _Letter(PlacedWord):
    space: str = ""


def placed_words(glyphs: list[Glyph], frame: Frame) -> list[PlacedWord]:
    letters = []
    for glyph in _printed_once(glyphs, frame):
        (left, baseline), box = frame.point(glyph.x, glyph.y), frame.box(glyph.box)
        letter = _Letter(glyph.text, left, box[2], baseline, glyph.owner.size, glyph.index)
        letter.space, letter.skipped = glyph.space, glyph.skipped
        letters.append(letter)
    text = "".join(one.text for one in letters)
    if RIGHT_TO_LEFT.search(text):
        letters = [letter for line in _lines(letters) for letter in _from_the_left(line)]
    if blanks := [found.span() for found in _BLANK.finditer("".join(one.text[0] for one in letters))]:
        dropped = {at for start, end in blanks for at in range(start, end)}
        letters = [one for at, one in enumerate(letters) if at not in dropped]
    words = list(_words(letters))
    for word in words:
        if not word.text.isascii():
            text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            word.text = "•" if text == UNKNOWN else _SOFT_MINUS.sub("-", text)
    return words


def _printed_once(glyphs: list[Glyph], frame: Frame) -> list[Glyph]:
    codes: dict[tuple[str, float], int] = {}
    kinds = np.array([codes.setdefault((one.text, round(one.owner.size, 1)), len(codes)) for one in glyphs])
    x, y, near, owners = np.array([(one.x, one.y, _OVERPRINT * one.owner.size, id(one.owner)) for one in glyphs]).T
    x, y = x * frame.cos + y * frame.sin, y * frame.cos - x * frame.sin
    copies: set[int] = set()
    for phase in (0, 0.5):  # Two near baselines share a band in one of these.
        bands = np.floor(y / near / 2 + phase)
        order = np.lexsort((x, bands, kinds))
        one, two = order[:-1], order[1:]
        same = (kinds[one] == kinds[two]) & (bands[one] == bands[two]) & (x[two] - x[one] < near[one])
        same &= (owners[one] != owners[two]) | (x[one] != x[two])
        copies.update(np.maximum(one, two)[same].tolist())
    return [one for at, one in enumerate(glyphs) if at not in copies]


def _lines(letters: list[_Letter]) -> Iterator[list[_Letter]]:
    start = 0
    for at, letter in enumerate(letters):
        if abs(letter.baseline - letters[start].baseline) > 0.6 * letter.size and not _is_mark(letter):
            yield letters[start:at]
            start = at
    yield letters[start:]


def _is_mark(letter: _Letter) -> bool:
    return letter.text >= "\u0300" and unicodedata.category(letter.text[0]) == "Mn"


def _from_the_left(line: list[_Letter]) -> list[_Letter]:
    """PDFium turns some such words round and not others, so only the places are trusted. A mark precedes its letter."""
    if not any(RIGHT_TO_LEFT.search(one.text) for one in line):
        return line
    placed: list[_Letter] = []
    right = -np.inf
    for letter in sorted(line, key=lambda one: (one.left, one.right, one.text.isascii())):
        letter.text = as_it_stands(letter.text)
        is_shared = placed and placed[-1].left == letter.left and letter.space  # A glyph may stand for two words.
        letter.space = "typed" if is_shared or letter.left - right > _SPACE * letter.size else ""
        if _is_mark(letter) and placed and not _is_mark(placed[-1]) and letter.right <= right + 0.05 * letter.size:
            placed[-1].text = letter.text + placed[-1].text
        else:
            placed.append(letter)
            right = max(right, letter.right)
    return placed


def _words(letters: list[_Letter]) -> Iterator[PlacedWord]:
    parts: list[str] = []
    word = last = base = None
    tracking = 0.0
    for letter in letters:
        text, gap = letter.text, 0.0
        if word and last and base:
            gap, rise = (letter.left - word.right) / base.size, (letter.baseline - base.baseline) / base.size
            is_small = letter.size < 1.01 * base.size and abs(rise) > _SHIFT / 2 and -0.3 < gap < 0.35
            if is_small and _SHIFT < rise < 0.75:
                text = text.translate(AS_RAISED)
            elif is_small and -0.5 < rise < 0 and letter.size < 0.9 * base.size and base.text.isdigit():
                text = text.translate(AS_LOWERED)
            is_shifted = abs(letter.baseline - last.baseline) > _SHIFT / 2 * base.size
            is_apart = (
                not (letter.left - last.left) / base.size > -_WIDE
                or gap > _WIDE
                or letter.skipped
                or abs(rise) > 0.75
                or parts[-1] == HYPHEN
                or (is_shifted and text.isdecimal() and parts[-1].isdecimal())
                or (letter.space and _is_space(letter, last, gap, tracking, text != letter.text))
            )
            if not is_apart or (_is_mark(letter) and abs(gap) < 1):
                parts.append(text)
                word.right, last, tracking = max(word.right, letter.right), letter, gap
                base = base if is_small else letter
                if letter.size > 1.1 * word.size:
                    word.baseline, word.size = letter.baseline, letter.size
                continue
            word.text = "".join(parts)
            yield word
            base = base if is_small and text != letter.text else None
        word = PlacedWord("", letter.left, letter.right, letter.baseline, letter.size, letter.drawn)
        word.follows_space, word.skipped = letter.space == "typed", letter.skipped
        parts, last, base = [text], letter, base or letter
    if word:
        word.text = "".join(parts)
        yield word


def _is_space(letter: _Letter, last: _Letter, gap: float, tracking: float, is_raised: bool) -> bool:
    """A space is none within a ligature, nor where it was guessed and the letters are no wider apart than others."""
    if len(last.text) > 1 and last.text.isalpha() and abs(gap) < 0.03:
        return False
    if letter.space == "typed":
        return True
    is_tracked = 0.08 < tracking < 0.3 and gap < tracking + 0.08 and letter.text.isalpha()
    is_closed = abs(gap) < 0.05 and letter.text.islower() and last.text.islower() and last.text != "f"
    return not (is_tracked or is_closed or is_raised or (is_unspaced(letter.text) and is_unspaced(last.text)))
