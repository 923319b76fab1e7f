"""The structures of a Word file from 1997 to 2003, as Microsoft's specification [MS-DOC] names them."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from struct import unpack_from

from olefile import OleFileIO

from hf_mrc.documents.formats.common.numbering import Level

Properties = dict[int, bytes]  # Operands, by their Sprm.

_SIZES = (1, 1, 2, 4, 2, 2, None, 3)  # Of an operand, by the top bits of its Sprm.
TABLE_CELLS, _MORE_PROPERTIES = 0xD608, 0x6646
# Places in the Fib's list of structures.
_STYLES, _SECTIONS, _MARGINS, _CHARACTERS, _PARAGRAPHS, _FONTS, _DOP, _PIECES = 1, 6, 11, 12, 13, 15, 31, 33
_LISTS, _LIST_USES, _SHAPES = 73, 74, (40, 41)
_KINDS = {1: "I", 2: "i", 3: "A", 4: "a", 22: "01"}
_BULLET, _UNNUMBERED, _TITLE = 23, 255, 62


def number(data: bytes, at: int = 0, size: int = 2) -> int:
    return int.from_bytes(data[at : at + size], "little")


def string(data: bytes, at: int) -> tuple[str, int]:
    """An Xst, and where it ends."""
    end = at + 2 + 2 * number(data, at)
    return data[at + 2 : end].decode("utf-16-le", "replace"), end


def properties(data: bytes) -> Properties:
    found, at = {}, 0
    while at + 2 < len(data):
        sprm, at = number(data, at), at + 2
        if (size := _SIZES[sprm >> 13]) is None:
            size, at = (max(number(data, at) - 1, 0), at + 2) if sprm == TABLE_CELLS else (data[at], at + 1)
        found[sprm], at = data[at : at + size], at + size
    return found


def _plc(data: bytes, size: int) -> Iterator[tuple[int, int, bytes]]:
    """Ranges, each with its entry of `size` bytes."""
    count = (len(data) - 4) // (4 + size)
    for at, (start, end) in enumerate(pairwise(unpack_from(f"<{count + 1}I", data)) if count > 0 else ()):
        first = 4 * count + 4 + at * size
        yield start, end, data[first : first + size]


@dataclass
class Style:
    level: int
    base: int
    own: Properties


class WordFile:
    def __init__(self, file: OleFileIO) -> None:
        self._main = file.openstream("WordDocument").read()
        flags = number(self._main, 10)
        if flags & 0x100:
            raise ValueError("it is locked with a password. Save it without one.")
        if number(self._main, 2) < 0xC0:
            raise ValueError("it is from before Word 97. Save it as DOCX.")
        self._table = file.openstream("1Table" if flags & 0x200 else "0Table").read()
        self.data = file.openstream("Data").read() if file.exists("Data") else b""
        # Of the body, footnotes, headers, macros, comments, endnotes, text boxes, and the headers' text boxes.
        self.lengths = unpack_from("<8I", self._main, 76)
        self._pieces = list(self._read_pieces())
        self._runs, self._paragraphs = self._formatting(_CHARACTERS), self._formatting(_PARAGRAPHS)
        self._styles = dict(self._read_styles())
        self.style = cache(self._style)
        self.fonts = list(self._read_fonts())
        self.lists = list(self._read_lists())
        self.has_shapes = any(map(self._part, _SHAPES))

    def _part(self, index: int) -> bytes:
        start, size = unpack_from("<2I", self._main, 154 + 8 * index)
        return self._table[start : start + size]

    def _read_pieces(self) -> Iterator[tuple[int, int, int, int]]:
        """The first and last character of each, its offset in the file, and the bytes of a character."""
        clx, at = self._part(_PIECES), 0
        while clx[at] == 1:
            at += 3 + number(clx, at + 1)
        for start, end, entry in _plc(clx[at + 5 :], 8):
            offset = number(entry, 2, 4)
            yield (start, end, (offset & 0x3FFFFFFF) // 2, 1) if offset & 0x40000000 else (start, end, offset, 2)

    def _formatting(self, index: int) -> list[tuple[int, bytes]]:
        """The offset at which each run or paragraph ends, and its properties. A paragraph's follow its style."""
        found = []
        for page_number in dict.fromkeys(number(entry, 0, 4) & 0x3FFFFF for _, _, entry in _plc(self._part(index), 4)):
            page = self._main[512 * page_number : 512 * page_number + 512]
            for at in range(count := page[511]):
                start = 2 * page[4 * count + 4 + at * (1 if index == _CHARACTERS else 13)]
                size = page[start]
                if index == _PARAGRAPHS:
                    start, size = (start, 2 * size - 1) if size else (start + 1, 2 * page[start + 1])
                found.append((number(page, 4 * at + 4, 4), page[start + 1 : start + 1 + size] if start > 1 else b""))
        return sorted(found)

    def runs(self, first: int, last: int) -> Iterator[tuple[str, Properties, int, Properties]]:
        """Characters that look alike: with their properties, and the style and properties of what holds them.

        Those two are sure to be the paragraph's only for the run that has the paragraph's end.
        """
        for at in range(bisect_right(self._pieces, first, key=lambda piece: piece[1]), len(self._pieces)):
            start, end, offset, width = self._pieces[at]
            if start >= last:
                break
            here, stop = offset + width * (max(first, start) - start), offset + width * (min(last, end) - start)
            while here < min(stop, len(self._main)):
                (run_end, run), (paragraph_end, paragraph) = (
                    next(
                        iter(known[(index := bisect_right(known, here, key=lambda one: one[0])) : index + 1]),
                        (stop, b""),
                    )
                    for known in (self._runs, self._paragraphs)
                )
                data, around = self._main[here : (here := min(stop, run_end, paragraph_end))], properties(paragraph[2:])
                if _MORE_PROPERTIES in around:
                    more = number(around[_MORE_PROPERTIES], 0, 4)
                    around |= properties(self.data[more + 2 : more + 2 + number(self.data, more)])
                yield (
                    data.decode("cp1252" if width == 1 else "utf-16-le", "replace"),
                    properties(run),
                    number(paragraph),
                    around,
                )

    def _read_styles(self) -> Iterator[tuple[int, Style]]:
        sheet = self._part(_STYLES)
        at = 2 + number(sheet)
        for index in range(number(sheet, 2)):
            entry, at = sheet[at + 2 : at + 2 + number(sheet, at)], at + 2 + number(sheet, at)
            builtin, kind, own = number(entry) & 0xFFF, number(entry, 2) & 0xF, Properties()
            start = string(entry, number(sheet, 4))[1] + 2
            for skipped in {1: (2, 0), 2: (0,)}.get(kind, ()):  # A paragraph's style has both kinds of properties.
                size = number(entry, start)
                own |= properties(entry[start + 2 + skipped : start + 2 + size])
                start += 2 + size + size % 2
            yield index, Style(builtin if builtin <= 9 else int(builtin == _TITLE), number(entry, 2) >> 4, own)

    def _style(self, index: int) -> tuple[int, Properties]:
        """Its level as a heading, and its properties with those that it inherits."""
        chain: list[Style] = []
        while index in self._styles and len(chain) < 20:
            chain.append(self._styles[index])
            index = chain[-1].base
        return chain[0].level if chain else 0, {key: one for style in chain[::-1] for key, one in style.own.items()}

    def _read_fonts(self) -> Iterator[str]:
        fonts, at = self._part(_FONTS), 4
        while at < len(fonts):
            yield fonts[at + 40 : at + 1 + fonts[at]].decode("utf-16-le", "replace").partition("\0")[0]
            at += 1 + fonts[at]

    def _read_lists(self) -> Iterator[tuple[int, dict[int, Level], dict[int, int]]]:
        """For each use of a list: the list's id, its levels, and the numbers at which some start again."""
        lists, uses, known = self._part(_LISTS), self._part(_LIST_USES), dict[int, dict[int, Level]]()
        at = number(self._main, 154 + 8 * _LISTS, 4) + len(lists)  # The levels follow the structure.
        for start in range(2, len(lists) - 27, 28):
            levels = known[number(lists, start, 4)] = {}
            for depth in range(1 if lists[start + 26] & 1 else 9):
                levels[depth], at = _level(self._table, at)
        count = min(number(uses, 0, 4), len(uses) // 16)
        at = 4 + 16 * count
        for start in range(4, 4 + 16 * count, 16):
            name, restarts, at = number(uses, start, 4), {}, at + 4
            levels = dict(known.get(name, {}))
            for _ in range(min(uses[start + 12], 9)):
                first, flags, at = number(uses, at, 4), number(uses, at + 4, 1), at + 8
                if flags & 0x20:
                    levels[flags & 0xF], at = _level(uses, at)
                    first = levels[flags & 0xF].start
                if flags & 0x10:
                    restarts[flags & 0xF] = first
            yield name, levels, restarts

    def margins(self) -> Iterator[tuple[bool, int, int]]:
        """Those that are switched on: whether each is a header, and its first and last character among them."""
        stories, has_even = list(_plc(self._part(_MARGINS), 0))[6:], number(self._part(_DOP), 0, 1) & 1
        kept: dict[int, tuple[int, int]] = {}  # A section keeps those of the one before.
        for section, (_, _, entry) in enumerate(_plc(self._part(_SECTIONS), 12)):
            at = number(entry, 2, 4)
            has_first = number(properties(self._main[at + 2 : at + 2 + number(self._main, at)]).get(0x300A, b""))
            kept |= {
                kind: story[:2]
                for kind, story in enumerate(stories[6 * section : 6 * section + 6])
                if story[1] > story[0]
            }
            for kind, is_used in ((4, has_first), (1, True), (0, has_even), (5, has_first), (3, True), (2, has_even)):
                if is_used and kind in kept:
                    yield kind in (0, 1, 4), *kept.pop(kind)


def _level(data: bytes, at: int) -> tuple[Level, int]:
    kind = number(data, at + 4, 1)
    text, end = string(data, at + 28 + number(data, at + 24, 1) + number(data, at + 25, 1))
    pattern = (
        "" if kind in (_BULLET, _UNNUMBERED) else text[:100].translate({depth: f"%{depth + 1}" for depth in range(9)})
    )
    return Level(pattern, _KINDS.get(kind, "1"), number(data, at, 4)), end
