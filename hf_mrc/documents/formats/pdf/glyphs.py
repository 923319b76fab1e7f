"""The characters that a PDF's page draws, and where."""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any, Literal

import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.formats.common.symbols import AS_RAISED, EMPTY, TICKED, in_font
from hf_mrc.documents.formats.layout.scripts import HYPHEN, UNKNOWN, is_unspaced

Box = tuple[float, float, float, float]  # Left, bottom, right and top.
Space = Literal["", "guessed", "typed"]  # PDFium guesses one where it finds a gap.
_DIRECTIONS = 24
_SAME = {"☑": TICKED, "🗹": TICKED, "❏": EMPTY, "❑": EMPTY} | {chr(0xF730 + at): str(at) for at in range(10)}
_ALWAYS_AT_HAND = ("helvetica", "times", "courier", "symbol", " ")  # A Type 3 font has no name.


@dataclass(slots=True)
class Text:
    """One of the page's text objects."""

    handle: Any
    font: str  # Its name, and a number of its own.
    size: float
    angle: float
    has_true_shapes: bool  # It is upright, and no other font stands in for its own.


@dataclass(slots=True)
class Glyph:
    text: str  # Several letters for a ligature, in the order in which they stand from the left.
    owner: Text
    index: int
    x: float
    y: float
    box: Box
    space: Space  # Before it.
    skipped: float = 0  # The length of the hidden text before it.
    is_scanned: bool = False  # Put by OCR on or under a picture of it.


@dataclass(frozen=True)
class Frame:
    """Measures places along a line of writing, and across it."""

    cos: float = 1
    sin: float = 0

    def point(self, x: float, y: float) -> tuple[float, float]:
        return x * self.cos + y * self.sin, y * self.cos - x * self.sin

    def box(self, box: Box) -> Box:
        if not self.sin:
            return box
        along, across = zip(*(self.point(x, y) for x in box[::2] for y in box[1::2]), strict=True)
        return min(along), min(across), max(along), max(across)


def page_glyphs(page: pypdfium2.PdfTextPage) -> list[Glyph]:
    handle, rect, x, y = page.raw, raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    owners: dict[bytes, Text] = {}
    fonts: dict[bytes, str] = {}
    meanings: dict[tuple[str, str], str] = {}
    glyphs: list[Glyph] = []
    space: Space = ""
    for at in range(page.count_chars()):
        text = chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF))
        if text.isspace():
            space = "typed" if not raw.FPDFText_IsGenerated(handle, at) else space or "guessed"
            continue
        if not (drawn := raw.FPDFText_GetTextObject(handle, at)):
            continue
        if (owner := owners.get(bytes(drawn))) is None:
            owner = owners[bytes(drawn)] = _owner(handle, at, drawn, fonts)
        if text != HYPHEN or not raw.FPDFText_IsHyphen(handle, at):
            if (owner.font, text) not in meanings:
                meanings[owner.font, text] = _meaning(text, owner, page.get_charbox(at))
            if not (text := meanings[owner.font, text]):
                space = "typed"
                continue
        raw.FPDFText_GetCharOrigin(handle, at, x, y)
        if text.isdecimal() and owner.has_true_shapes:  # A font may have raised figures of its own.
            _, bottom, _, top = page.get_charbox(at)
            if 0.25 * owner.size < bottom - y.value < 0.6 * owner.size > top - bottom:
                text = text.translate(AS_RAISED)
        raw.FPDFText_GetLooseCharBox(handle, at, rect)
        box = rect.left, rect.bottom, rect.right, rect.top
        if glyphs and glyphs[-1].box == box and glyphs[-1].owner is owner:
            glyphs[-1].text += f" {text}" if space else text
        elif math.isfinite(sum(box) + x.value + y.value):
            glyphs.append(Glyph(text, owner, at, x.value, y.value, box, space))
        space = ""
    _measure_odd_fonts(glyphs)
    _turn_columns(glyphs)
    return glyphs


def _owner(page: Any, at: int, drawn: Any, fonts: dict[bytes, str]) -> Text:
    matrix, font, size = raw.FS_MATRIX(), raw.FPDFTextObj_GetFont(drawn), raw.FPDFText_GetFontSize(page, at)
    if bytes(font) not in fonts:
        raw.FPDFFont_GetBaseFontName(font, name := ctypes.create_string_buffer(256), len(name))
        fonts[bytes(font)] = f"{name.value.decode('latin-1').lower()} {len(fonts)}"
    raw.FPDFText_GetMatrix(page, at, matrix)
    angle = math.atan2(matrix.b, matrix.a) + math.pi * (size < 0)
    is_own = raw.FPDFFont_GetIsEmbedded(font) > 0 or fonts[bytes(font)].startswith(_ALWAYS_AT_HAND)
    size = abs(size) * math.hypot(matrix.c, matrix.d) or 1.0
    return Text(drawn, fonts[bytes(font)], size, angle, is_own and not angle)


def _meaning(code: str, owner: Text, outline: Box) -> str:
    """Fonts for mathematics give their minus any code, even that of a figure. Its shape tells."""
    width, height = (outline[2] - outline[0]) / owner.size, (outline[3] - outline[1]) / owner.size
    is_bar = 0.01 < height < 0.13 and width > 0.4 and owner.has_true_shapes
    if is_bar and (code < " " or (code < "\u0100" and code.isalnum())):
        return "−"
    if code < " ":
        return UNKNOWN if min(width, height) > 0.01 else ""
    return _symbol(code, owner.font)


def _symbol(code: str, font: str) -> str:
    """Fonts of symbols use the codes of letters, or those codes moved to Unicode's private area."""
    if not "\uf020" <= code <= "\uf0ff" and ("dings" not in font or code > "\xff"):
        return _SAME.get(code, code)
    name = re.sub(r"\W|#20", "", font.rpartition(" ")[0])
    if family := next(
        (one for one in ("wingdings 2", "wingdings", "webdings", "symbol") if one.replace(" ", "") in name), None
    ):
        return in_font(code, family).strip().replace("♣", "•")  # Word's square bullet has the code of clubs.
    return chr(ord(code) & 0xFF) if ord(code) & 0xFF < 0x7F else "•"


def _measure_odd_fonts(glyphs: list[Glyph]) -> None:
    """A Type 3 font may have a scale of its own, and a size of 1."""
    small = defaultdict(list)
    for glyph in glyphs:
        if glyph.owner.size < 2:
            small[glyph.owner.size].append(glyph)
    for size, found in small.items():
        if (height := median(one.box[3] - one.box[1] for one in found)) > 3 * size:
            for glyph in found:
                glyph.owner.size = 1.5 * height


def _turn_columns(glyphs: list[Glyph]) -> None:
    """Chinese and Japanese may run down the page, in upright characters."""
    down = [
        (one, two)
        for one, two in pairwise(glyphs)
        if abs(one.x - two.x) < 0.2 * one.owner.size < one.y - two.y < 1.3 * one.owner.size and is_unspaced(one.text)
    ]
    if len(down) > len(glyphs) / 2:
        for glyph in (glyph for pair in down for glyph in pair):
            glyph.owner.angle = -math.pi / 2
        for glyph in glyphs:
            if glyph.owner.angle == -math.pi / 2:
                glyph.y = glyph.box[3]


def is_garbled(page: pypdfium2.PdfTextPage, glyphs: list[Glyph]) -> bool:
    """Whether the fonts do not say which letters they draw. The codes of such a font may happen to be right."""
    sample = glyphs[:: len(glyphs) // 200 + 1]
    unmapped = [one for one in sample if raw.FPDFText_HasUnicodeMapError(page.raw, one.index)]
    odd = sum(one.text == UNKNOWN or unicodedata.category(one.text[0]) in ("Co", "Cc") for one in sample)
    shifted = sum(not (one.text.islower() or one.text.isdigit()) for one in unmapped)
    return len(sample) > 10 and (odd > len(sample) / 3 or (odd > len(sample) / 100 and shifted > 0.7 * len(sample)))


def by_direction(glyphs: list[Glyph]) -> list[tuple[Frame, list[Glyph]]]:
    """The commonest direction of writing comes first."""
    groups = defaultdict(list)
    for glyph in glyphs:
        groups[round(glyph.owner.angle / math.tau * _DIRECTIONS) % _DIRECTIONS].append(glyph)
    found = []
    for group in sorted(groups.values(), key=len, reverse=True):
        first = group[0].owner.angle
        angle = first + median(math.remainder(one.owner.angle - first, math.tau) for one in group)
        found.append((Frame(math.cos(angle), math.sin(angle)), group))
    return found
