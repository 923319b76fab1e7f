"""The characters that a PDF's page draws, and where. A page has thousands, so they are kept as one array."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
import pypdfium2
from pypdfium2 import raw

from hf_mrc.documents.formats.common.symbols import AS_RAISED, EMPTY, TICKED, in_font
from hf_mrc.documents.formats.layout.scripts import HYPHEN, UNKNOWN, is_unspaced

Box = tuple[float, float, float, float]  # Left, bottom, right and top.
Glyphs: TypeAlias = np.ndarray  # With these fields:
_FIELDS = np.dtype(
    [
        ("text", object),  # Several letters for a ligature, in the order in which they stand from the left.
        ("owner", np.uintp),  # The address of its text object.
        ("index", int),  # Among the page's characters.
        *((name, float) for name in ("x", "y", "size", "angle")),
        ("box", float, 4),
        ("space", int),  # Before it: 0, GUESSED or TYPED.
        ("skipped", float),  # The length of the hidden text before it.
        ("is_scanned", bool),  # Put by OCR on or under a picture of it.
    ],
    align=True,
)
GUESSED, TYPED = 1, 2  # PDFium guesses a space where it finds a gap.
_SPACES = [code for code in range(0x3001) if chr(code).isspace()]
_LINE_END_HYPHEN = 0x110000  # No character has this code.
_DIRECTIONS = 24
_SAME = {"☑": TICKED, "🗹": TICKED, "❏": EMPTY, "❑": EMPTY} | {chr(0xF730 + at): str(at) for at in range(10)}
_SYMBOL_FONTS = ("wingdings 2", "wingdings", "webdings", "symbol")
_ALWAYS_AT_HAND = ("helvetica", "times", "courier", "symbol")


@dataclass(frozen=True)
class Frame:
    """Measures places along a line of writing, and across it."""

    cos: float = 1
    sin: float = 0

    def point(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Of numbers, or of arrays."""
        return x * self.cos + y * self.sin, y * self.cos - x * self.sin

    def box(self, box: Box) -> Box:
        if not self.sin:
            return box
        along, across = zip(*(self.point(x, y) for x in box[::2] for y in box[1::2]), strict=True)
        return min(along), min(across), max(along), max(across)

    def places(self, glyphs: Glyphs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each glyph's left, baseline and right."""
        boxes = glyphs["box"]
        right = (boxes[:, ::2] * self.cos).max(axis=1) + (boxes[:, 1::2] * self.sin).max(axis=1)
        return *self.point(glyphs["x"], glyphs["y"]), right


def no_glyphs() -> Glyphs:
    return np.zeros(0, _FIELDS)


@cache
def _by_address(name: str) -> Any:
    """PDFium's function, with plain numbers for its pointers."""

    def plain(kind: Any) -> Any:
        return ctypes.c_void_p if issubclass(kind, ctypes._Pointer) else kind

    function = getattr(raw, name)
    return ctypes.cast(function, ctypes.PYFUNCTYPE(plain(function.restype), *map(plain, function.argtypes)))


def _each(name: str, page: pypdfium2.PdfTextPage, indexes: np.ndarray, *outputs: np.ndarray) -> list[Any]:
    """Calls a function for each of these characters, with a pointer to its row in each of `outputs`."""
    rows = (range(one.ctypes.data, one.ctypes.data + len(one) * one.strides[0], one.strides[0] or 1) for one in outputs)
    return list(map(_by_address(name), repeat(ctypes.addressof(page.raw.contents)), indexes.tolist(), *rows))


def outlines(page: pypdfium2.PdfTextPage, indexes: np.ndarray) -> np.ndarray:
    """The boxes of what these characters really draw. A glyph's `box` is as high as its line."""
    left, bottom, right, top = (boxes := np.zeros((len(indexes), 4))).T
    _each("FPDFText_GetCharBox", page, indexes, left, right, bottom, top)
    return boxes


def page_glyphs(page: pypdfium2.PdfTextPage) -> Glyphs:
    every = np.arange(page.count_chars())
    codes = np.array(_each("FPDFText_GetUnicode", page, every), np.int64).clip(0, 0x10FFFF)
    spaces, is_space = np.zeros(len(codes), int), np.isin(codes, _SPACES)
    spaces[is_space] = np.where(_each("FPDFText_IsGenerated", page, every[is_space]), GUESSED, TYPED)
    hyphens = every[codes == ord(HYPHEN)]
    codes[hyphens[np.array(_each("FPDFText_IsHyphen", page, hyphens), bool)]] = _LINE_END_HYPHEN

    glyphs = np.zeros(len(codes) - is_space.sum(), _FIELDS)
    glyphs["index"] = every[~is_space]
    glyphs["owner"] = [address or 0 for address in _each("FPDFText_GetTextObject", page, glyphs["index"])]
    if not len(glyphs := kept(glyphs, glyphs["owner"] != 0)):
        return glyphs
    _each("FPDFText_GetCharOrigin", page, glyphs["index"], glyphs["x"], glyphs["y"])
    _each("FPDFText_GetLooseCharBox", page, glyphs["index"], boxes := np.zeros((len(glyphs), 4), np.float32))
    glyphs["box"] = boxes[:, [0, 3, 2, 1]]
    _spell(page, glyphs, codes[glyphs["index"]])

    spaces[glyphs["index"][is_blank := glyphs["text"] == ""]] = TYPED
    glyphs = kept(glyphs, ~is_blank & np.isfinite(glyphs["box"].sum(axis=1) + glyphs["x"] + glyphs["y"]))
    if len(indexes := glyphs["index"]):
        glyphs["space"] = np.maximum.reduceat(spaces[: indexes[-1] + 1], np.r_[0, indexes[:-1] + 1])
        glyphs = _with_ligatures(glyphs)
        _measure_odd_fonts(glyphs)
        _turn_columns(glyphs)
    return glyphs


def kept(glyphs: Glyphs, mask: np.ndarray) -> Glyphs:
    """Most pages keep all, and copying them is slow."""
    return glyphs if mask.all() else glyphs[mask]


def _spell(page: pypdfium2.PdfTextPage, glyphs: Glyphs, codes: np.ndarray) -> None:
    """Fills in the size, the angle and the text."""
    addresses, firsts, owners = np.unique(glyphs["owner"], return_index=True, return_inverse=True)
    sizes = np.array(_each("FPDFText_GetFontSize", page, glyphs["index"][firsts]))
    _each("FPDFText_GetMatrix", page, glyphs["index"][firsts], matrices := np.zeros((len(firsts), 6), np.float32))
    a, b, c, d = matrices[:, :4].astype(float).T
    glyphs["angle"] = (np.arctan2(b, a) + np.pi * (sizes < 0))[owners]
    sizes = abs(sizes) * np.hypot(c, d)
    glyphs["size"] = np.where(sizes == 0, 1, sizes)[owners]

    handles = [one or 0 for one in map(_by_address("FPDFTextObj_GetFont"), addresses.tolist())]
    distinct, fonts = np.unique(handles, return_inverse=True)
    names, is_own = zip(*map(_font, distinct.tolist()), strict=True)
    fonts = fonts[owners]
    has_true_shapes = np.array(is_own)[fonts] & (glyphs["angle"] == 0)

    _, firsts, kinds = np.unique(fonts * 2**21 + codes, return_index=True, return_inverse=True)
    boxes = outlines(page, glyphs["index"][firsts])
    width, height = (boxes[:, 2:] - boxes[:, :2]).T / glyphs["size"][firsts]
    is_bar = (height > 0.01) & (height < 0.13) & (width > 0.4) & has_true_shapes[firsts]
    is_drawn = np.minimum(width, height) > 0.01
    their_fonts = (names[at] for at in fonts[firsts].tolist())
    texts = list(map(_meaning, codes[firsts].tolist(), their_fonts, is_bar.tolist(), is_drawn.tolist()))
    glyphs["text"] = np.array(texts, object)[kinds]

    # A font may have raised figures of its own.
    digits = np.flatnonzero(np.array([text.isdecimal() for text in texts])[kinds] & has_true_shapes)
    _, bottom, _, top = outlines(page, glyphs["index"][digits]).T
    rise, height = np.array([bottom - glyphs["y"][digits], top - bottom]) / glyphs["size"][digits]
    for at in digits[(rise > 0.25) & (rise < 0.6) & (height < 0.6)]:
        glyphs["text"][at] = glyphs["text"][at].translate(AS_RAISED)


def _font(address: int) -> tuple[str, bool]:
    """Its name, and whether it is drawn as itself, with no other font standing in. A Type 3 font has no name."""
    font = ctypes.cast(address, raw.FPDF_FONT)
    raw.FPDFFont_GetBaseFontName(font, stored := ctypes.create_string_buffer(256), len(stored))
    name = stored.value.decode("latin-1").lower()
    return name, raw.FPDFFont_GetIsEmbedded(font) > 0 or not name or name.startswith(_ALWAYS_AT_HAND)


@lru_cache(4096)
def _meaning(code: int, font: str, is_bar: bool, is_drawn: bool) -> str:
    """Fonts for mathematics give their minus any code, even that of a figure, so its shape decides."""
    if code == _LINE_END_HYPHEN:
        return HYPHEN
    text = chr(code)
    if is_bar and (text < " " or (text < "\u0100" and text.isalnum())):
        return "−"
    if text < " ":
        return UNKNOWN if is_drawn else ""
    if "\uf020" <= text <= "\uf0ff" or ("dings" in font and text <= "\xff"):
        return _symbol(code & 0xFF, re.sub(r"\W|#20", "", font))
    return _SAME.get(text, text)


def _symbol(code: int, font: str) -> str:
    """Fonts of symbols use the codes of letters, or those codes moved to Unicode's private area."""
    for family in _SYMBOL_FONTS:
        if family.replace(" ", "") in font:
            return in_font(chr(code), family).strip().replace("♣", "•")  # Word's square bullet has the code of clubs.
    return chr(code) if code < 0x7F else "•"


def _with_ligatures(glyphs: Glyphs) -> Glyphs:
    """PDFium gives each of a ligature's letters the same box."""
    boxes, owners, texts = glyphs["box"], glyphs["owner"], glyphs["text"]
    is_same = np.r_[False, (boxes[1:] == boxes[:-1]).all(axis=1) & (owners[1:] == owners[:-1])]
    firsts = np.maximum.accumulate(np.where(is_same, 0, np.arange(len(glyphs))))
    for at in np.flatnonzero(is_same):
        texts[firsts[at]] += f" {texts[at]}" if glyphs["space"][at] else texts[at]
    return kept(glyphs, ~is_same)


def _measure_odd_fonts(glyphs: Glyphs) -> None:
    """A Type 3 font may have a scale of its own, and a size of 1."""
    sizes, heights = glyphs["size"], glyphs["box"][:, 3] - glyphs["box"][:, 1]
    small = np.flatnonzero(sizes < 2)
    small = small[np.argsort(sizes[small])]
    for alike in np.split(small, np.flatnonzero(np.diff(sizes[small])) + 1) if len(small) else ():
        if (height := np.median(heights[alike])) > 3 * sizes[alike[0]]:
            sizes[alike] = 1.5 * height


def _turn_columns(glyphs: Glyphs) -> None:
    """Chinese and Japanese may run down the page, in upright characters."""
    across, down = np.array([np.diff(glyphs["x"]), -np.diff(glyphs["y"])]) / glyphs["size"][:-1]
    steps = np.flatnonzero((abs(across) < 0.2) & (down > 0.2) & (down < 1.3))
    steps = steps[np.array([is_unspaced(text) for text in glyphs["text"][steps]], bool)]
    if len(steps) > len(glyphs) / 2:
        glyphs["angle"][np.isin(glyphs["owner"], glyphs["owner"][np.r_[steps, steps + 1]])] = -math.pi / 2
        glyphs["y"] = np.where(glyphs["angle"] == -math.pi / 2, glyphs["box"][:, 3], glyphs["y"])


def is_garbled(page: pypdfium2.PdfTextPage, glyphs: Glyphs) -> bool:
    """Whether the fonts do not say which letters they draw. The codes of such a font may happen to be right."""
    sample = glyphs[:: len(glyphs) // 200 + 1]
    odd = sum(text == UNKNOWN or unicodedata.category(text[0]) in ("Co", "Cc") for text in sample["text"])
    if len(sample) <= 10 or odd <= len(sample) / 100:
        return False
    unmapped = sample["text"][np.array(_each("FPDFText_HasUnicodeMapError", page, sample["index"]), bool)]
    return odd > len(sample) / 3 or sum(not (text.islower() or text.isdigit()) for text in unmapped) > 0.7 * len(sample)


def by_direction(glyphs: Glyphs) -> list[tuple[Frame, Glyphs]]:
    """The commonest direction of writing comes first."""
    directions = np.nan_to_num(glyphs["angle"] / math.tau * _DIRECTIONS).round() % _DIRECTIONS
    found = []
    for direction, _ in Counter(directions.tolist()).most_common():
        angles = (group := kept(glyphs, directions == direction))["angle"]
        angle = angles[0] + np.median((angles - angles[0] + math.pi) % math.tau - math.pi)
        found.append((Frame(math.cos(angle), math.sin(angle)), group))
    return found
