"""Joins the glyphs of one direction into words."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import regex

from hf_mrc.documents.formats.common.symbols import AS_LOWERED, AS_RAISED
from hf_mrc.documents.formats.layout.lines import PlacedWord
from hf_mrc.documents.formats.layout.scripts import HYPHEN, RIGHT_TO_LEFT, UNKNOWN, as_it_stands, is_unspaced
from hf_mrc.documents.formats.pdf.glyphs import GUESSED, TYPED, Frame, Glyphs, kept

# In font sizes:
_OVERPRINT = 0.12  # How far apart the copies are that make type bold, or give it a shadow.
_SHIFT = 0.2  # Of a raised or lowered figure.
_SPACE = 0.19
_TOUCHING, _CLOSE, _WIDE = 0.02, 0.25, 0.5  # Gaps between two glyphs.
_BLANK = regex.compile(r"_{3,}|\.{7,}|…{2,}")  # A line to write on, or one that leads the eye.
_SOFT_MINUS = regex.compile(r"\xad(?=[\d\p{Sc}])")


@dataclass(slots=True)
class _Piece:
    """A glyph, or several that are plainly of one word."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    drawn: int
    space: int
    skipped: float
    first: str  # The text of its first glyph.
    last: str
    last_left: float
    last_gap: float  # NaN if it is one glyph.


def placed_words(glyphs: Glyphs, frame: Frame) -> list[PlacedWord]:
    glyphs = _without_blanks(_printed_once(glyphs, frame))
    if not len(glyphs):
        return []
    is_mixed = not (text := "".join(glyphs["text"])).isascii() and bool(RIGHT_TO_LEFT.search(text))
    pieces = _pieces(glyphs, frame, may_join=not is_mixed)
    if is_mixed:
        pieces = [piece for line in _lines(pieces) for piece in _from_the_left(line)]
    words = list(_words(pieces))
    for word in words:
        if not word.text.isascii():
            text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            word.text = "•" if text == UNKNOWN else _SOFT_MINUS.sub("-", text)
    return words


def _printed_once(glyphs: Glyphs, frame: Frame) -> Glyphs:
    texts = np.fromiter(map(hash, glyphs["text"]), np.int64, len(glyphs))
    (x, y), sizes, owners = frame.point(glyphs["x"], glyphs["y"]), glyphs["size"].round(1), glyphs["owner"]
    near, is_copy = _OVERPRINT * glyphs["size"], np.zeros(len(glyphs), bool)
    alike = np.lexsort((x, sizes, texts))
    for phase in (0, 0.5):  # Two near baselines share a band in one of these.
        bands = np.floor(y / near / 2 + phase)
        order = alike[np.argsort(bands[alike], kind="stable")]
        one, two = order[:-1], order[1:]
        same = (texts[one] == texts[two]) & (sizes[one] == sizes[two]) & (bands[one] == bands[two])
        same &= (x[two] - x[one] < near[one]) & ((owners[one] != owners[two]) | (x[one] != x[two]))
        is_copy[np.maximum(one, two)[same]] = True
    return kept(glyphs, ~is_copy)


def _without_blanks(glyphs: Glyphs) -> Glyphs:
    is_kept = np.ones(len(glyphs), bool)
    for found in _BLANK.finditer("".join([text[0] for text in glyphs["text"]])):
        is_kept[found.start() : found.end()] = False
    return kept(glyphs, is_kept)


def _pieces(glyphs: Glyphs, frame: Frame, may_join: bool) -> list[_Piece]:
    """Most glyphs only go on with a word. Joining these at once leaves `_words` a fifth of the steps."""
    (left, baseline, right), size, texts = frame.places(glyphs), glyphs["size"], glyphs["text"]
    gaps = np.r_[np.nan, (left[1:] - right[:-1]) / size[1:]]  # Before each, if it is level with the last.
    gaps[1:][(abs(np.diff(baseline)) > 0.001) | (np.diff(size) != 0)] = np.nan
    spaces = _without_tracking(glyphs, gaps)
    goes_on = (abs(gaps) < _CLOSE) & (spaces == 0) & (glyphs["skipped"] == 0) & may_join
    goes_on[1:] &= (texts[:-1] != HYPHEN) & (texts[1:] != HYPHEN)
    firsts = np.flatnonzero(~goes_on)
    lasts, letters = np.r_[firsts[1:], len(glyphs)] - 1, texts.tolist()
    joined = ["".join(letters[first : last + 1]) for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)]
    columns = (
        *(left[firsts], np.maximum.reduceat(right, firsts), baseline[firsts], size[firsts], glyphs["index"][firsts]),
        *(spaces[firsts], glyphs["skipped"][firsts], texts[firsts], texts[lasts], left[lasts]),
        np.where(lasts > firsts, gaps[lasts], np.nan),
    )
    return list(map(_Piece, joined, *(one.tolist() for one in columns)))


def _without_tracking(glyphs: Glyphs, gaps: np.ndarray) -> np.ndarray:
    """The glyphs' spaces, but for those that were guessed in a heading whose letters are all set wide apart."""
    spaces, is_tight = glyphs["space"].copy(), np.r_[abs(gaps) <= _TOUCHING, False]
    is_break = ((spaces == TYPED) & (gaps > _TOUCHING)) | ((gaps >= _WIDE) & (gaps < 1))  # Between two words.
    is_wide = is_break | ((gaps > _TOUCHING) & (gaps < _WIDE))
    ranges = np.flatnonzero(np.diff(is_wide, prepend=False, append=False)).reshape(-1, 2)
    for start, end in ranges[ranges[:, 1] - ranges[:, 0] > 2].tolist():
        inner = start + np.flatnonzero(~is_break[start:end])
        touches_word = (is_tight[start - 1] and not is_break[start]) or (is_tight[end] and not is_break[end - 1])
        letters = sum(text.isupper() or text.islower() for text in glyphs["text"][inner])  # A syllable may be a word.
        if letters > max(2, 0.7 * len(inner)) and not touches_word:
            usual = np.median(gaps[inner])
            spaces[inner[(gaps[inner] < usual + 0.12) & (usual > 0.08)]] = 0
    return spaces


def _lines(letters: list[_Piece]) -> Iterator[list[_Piece]]:
    start = 0
    for at, letter in enumerate(letters):
        if abs(letter.baseline - letters[start].baseline) > 0.6 * letter.size and not _is_mark(letter):
            yield letters[start:at]
            start = at
    yield letters[start:]


def _is_mark(letter: _Piece) -> bool:
    return letter.text >= "\u0300" and unicodedata.category(letter.text[0]) == "Mn"


def _from_the_left(line: list[_Piece]) -> list[_Piece]:
    """PDFium turns some such words round and not others, so only the places are trusted. A mark precedes its letter."""
    if not any(RIGHT_TO_LEFT.search(one.text) for one in line):
        return line
    placed: list[_Piece] = []
    right = -np.inf
    for letter in sorted(line, key=lambda one: (one.left, one.right, one.text.isascii())):
        letter.text = letter.first = letter.last = as_it_stands(letter.text)
        is_shared = placed and placed[-1].left == letter.left and letter.space  # A glyph may stand for two words.
        letter.space = TYPED if is_shared or letter.left - right > _SPACE * letter.size else 0
        if _is_mark(letter) and placed and not _is_mark(placed[-1]) and letter.right <= right + 0.05 * letter.size:
            placed[-1].text = placed[-1].first = placed[-1].last = letter.text + placed[-1].text
        else:
            placed.append(letter)
            right = max(right, letter.right)
    return placed


def _words(pieces: list[_Piece]) -> Iterator[PlacedWord]:
    """`base` is the last piece that is neither raised nor lowered, and `tracking` the last gap within a word."""
    word = last = base = None
    tracking = 0.0
    for piece in pieces:
        text, gap = piece.text, 0.0
        if word and last and base:
            gap, rise = (piece.left - word.right) / base.size, (piece.baseline - base.baseline) / base.size
            is_small = abs(rise) > _SHIFT / 2 and piece.size < 1.01 * base.size and -0.3 < gap < 0.35
            if is_small and _SHIFT < rise < 0.75:
                text = text.translate(AS_RAISED)
            elif is_small and -0.5 < rise < 0 and piece.size < 0.9 * base.size and base.last.isdigit():
                text = text.translate(AS_LOWERED)
            is_changed = text[0] != piece.text[0]
            is_apart = (
                (piece.space and _is_space(piece, last, gap, tracking, is_changed))
                or not (piece.left - last.last_left) / base.size > -_WIDE
                or gap > _WIDE
                or piece.skipped
                or abs(rise) > 0.75
                or last.last == HYPHEN
                or (
                    text[0].isdecimal()
                    and word.text[-1].isdecimal()
                    and abs(piece.baseline - last.baseline) > _SHIFT / 2 * base.size
                )
            )
            if not is_apart or (_is_mark(piece) and abs(gap) < 1):
                word.text += text
                word.right, last, base = max(word.right, piece.right), piece, base if is_small else piece
                tracking = gap if math.isnan(piece.last_gap) else piece.last_gap
                if piece.size > 1.1 * word.size:
                    word.baseline, word.size = piece.baseline, piece.size
                continue
            yield word
            base, text = (base, text) if is_changed else (None, piece.text)
        word = PlacedWord(
            text, piece.left, piece.right, piece.baseline, piece.size, piece.drawn, piece.space == TYPED, piece.skipped
        )
        last, base = piece, base or piece
        tracking = tracking if math.isnan(piece.last_gap) else piece.last_gap
    if word:
        yield word


def _is_space(piece: _Piece, before: _Piece, gap: float, tracking: float, is_raised: bool) -> bool:
    """A space is none within a ligature, nor where it was guessed and the letters are no wider apart than others."""
    last, first = before.last, piece.first
    if len(last) > 1 and last.isalpha() and abs(gap) < 0.03:
        return False
    if piece.space != GUESSED:
        return True
    is_tracked = 0.08 < tracking < 0.3 and gap < tracking + 0.08 and first.isalpha()
    is_closed = abs(gap) < 0.05 and first.islower() and last.islower() and last != "f"
    return not (is_tracked or is_closed or is_raised or (is_unspaced(first) and is_unspaced(last)))
