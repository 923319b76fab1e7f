"""A Word document from 1997 to 2003, with its tracked changes accepted.

The libraries for it that install everywhere read hidden and deleted text, and make $5001 of $500¹.
"""

import re
from collections.abc import Iterator
from itertools import accumulate

from olefile import OleFileIO

from hf_mrc.documents.document import Block, Document, assembled, check_length
from hf_mrc.documents.formats.common.numbering import Numbers
from hf_mrc.documents.formats.common.runs import LOWERED, RAISED, field_text
from hf_mrc.documents.formats.common.symbols import BOXES, in_font
from hf_mrc.documents.formats.office.flow import Flow
from hf_mrc.documents.formats.office.word97_file import TABLE_CELLS, Properties, WordFile, number, string
from hf_mrc.documents.formats.origin import Origin

_PIECE = re.compile(r"[\x01\x07\x0c\r\x13-\x15]|[^\x01\x07\x0c\r\x13-\x15]+")
_MARKS = str.maketrans({"\x0b": "\n", "\x0e": "\n", "\x1e": "-"})
_DELETED, _HIDING = 0x0800, (0x0800, 0x0837, 0x083C, 0x2A53)  # Then struck out, hidden, and struck out twice.
_SHIFT, _SYMBOL, _STYLE, _FONT, _IS_DATA, _DATA = 0x2A48, 0x6A09, 0x4A30, 0x4A4F, 0x0806, 0x6A03
_IN_TABLE, _ENDS_ROW, _ENDS_INNER_CELL, _ENDS_INNER_ROW, _LIST, _DEPTH = 0x2416, 0x2417, 0x244B, 0x244C, 0x460B, 0x260A
_COLOUR, _OLD_COLOUR, _WHITE = 0x6870, 0x2A42, (b"\xff\xff\xff\0", b"\x08")
_BEHIND = (0x2A0C, 0x4866, 0xCA71, 0x442D, 0xC64D, _IN_TABLE)  # A highlight, shadings, and a cell that may have one.


def read_doc(file: OleFileIO, origin: Origin) -> Document:
    source = WordFile(file)
    check_length(sum(source.lengths), origin.path)
    word, starts = _Word(source), [0, *accumulate(source.lengths)]
    margins: dict[bool, dict[str, Block]] = {True: {}, False: {}}
    for is_header, first, last in source.margins():
        margins[is_header] |= {block.text: block for block in word.blocks(starts[2] + first, starts[2] + last)}
    parts = (block for part in (0, 6, 1, 5) for block in word.blocks(starts[part], starts[part + 1]))
    document = assembled([*margins[True].values(), *parts, *margins[False].values()], origin.path)
    document.unread = "its embedded objects" if word.has_objects else ""
    return document


class _Word:
    def __init__(self, source: WordFile) -> None:
        self._source, self._numbers = source, Numbers()
        self._begun: set[tuple[int, int]] = set()
        self.has_objects = False

    def blocks(self, first: int, last: int) -> list[Block]:
        flow = Flow()
        codes: list[list[str] | None] = []  # Of each open field, until its result starts.
        in_code = 0
        for run, own, style, around in self._source.runs(first, last):
            level, inherited = self._source.style(style)
            look = inherited | (self._source.style(number(own[_STYLE]))[1] if _STYLE in own else {})
            is_hidden = any(_is_on(key, own, look) for key in _HIDING)
            look |= own
            is_hidden |= not self._source.has_shapes and _is_white_on_paper(look | around)
            for text in _PIECE.findall(run):
                if text == "\x13":
                    codes.append([])
                    in_code += 1
                elif text in "\x14\x15":
                    if codes and (code := codes[-1]) is not None:
                        codes[-1], in_code = None, in_code - 1
                        self.has_objects |= "".join(code).lstrip().startswith("EMBED")
                        flow.add(field_text("".join(code)), 0, is_hidden or in_code > 0)
                    if text == "\x15":
                        del codes[-1:]
                elif text == "\x01":
                    flow.add(self._form_value(own), 0, is_hidden and _is_on(_DELETED, own, {}))
                elif text in "\x07\x0c\r":
                    self._end(flow, text, level, inherited | around, is_hidden)
                elif in_code:
                    (codes[-1] if codes[-1] is not None else []).append(text)
                else:
                    flow.add(
                        self._drawn(text, look),
                        {1: RAISED, 2: LOWERED}.get(number(look.get(_SHIFT, b"")), 0),
                        is_hidden,
                    )
        return flow.blocks()

    def _drawn(self, text: str, look: Properties) -> str:
        if _SYMBOL in look:
            text = chr(number(look[_SYMBOL], 2)) * len(text)
        font = number(look.get(_SYMBOL) or look.get(_FONT, b""))
        return in_font(text.translate(_MARKS), "".join(self._source.fonts[font : font + 1]))

    def _end(self, flow: Flow, mark: str, level: int, around: Properties, is_hidden: bool) -> None:
        def setting(key: int) -> int:
            return number(around.get(key, b""))

        if setting(_ENDS_ROW):
            flow.end_row(_covered(around.get(TABLE_CELLS, b"")))
        elif setting(_ENDS_INNER_CELL) and not setting(_ENDS_INNER_ROW):
            flow.add("\t")
        else:
            use, depth, label = setting(_LIST), setting(_DEPTH), ""
            if is_listed := 0 < use <= len(self._source.lists) and mark != "\x0c" and not is_hidden:
                name, levels, restarts = self._source.lists[use - 1]
                label = self._numbers.label(
                    name, levels, depth, None if (use, depth) in self._begun else restarts.get(depth)
                )
                self._begun.add((use, depth))
            flow.end_paragraph(mark == "\x07" or bool(setting(_IN_TABLE)), label, level, is_listed)
            if mark == "\x07":
                flow.end_cell()

    def _form_value(self, own: Properties) -> str:
        """Of a check box or a drop-down list, from its FFData."""
        data, at = self._source.data, number(own.get(_DATA, b""), 0, 4) + 68
        kind, chosen = number(data, at + 4) & 3, number(data, at + 4) >> 2 & 31
        if not _is_on(_IS_DATA, own, {}) or data[at : at + 4] != b"\xff" * 4 or not kind:
            return ""
        at = string(data, at + 10)[1] + 2
        chosen, at = number(data, at) if chosen == 25 else chosen, at + 2  # 25: as it was when the form was made.
        if kind == 1:
            return BOXES[bool(chosen)]
        for _ in range(5):
            at = string(data, at)[1] + 2
        text, count, at = "", number(data, at + 2), at + 6
        for _ in range(chosen + 1 if chosen < count else 0):
            text, at = string(data, at)
        return text


def _is_on(key: int, own: Properties, inherited: Properties) -> bool:
    """A switch may also be 0x80, for "as in the style", or 0x81 for the opposite."""
    value, usual = number(own.get(key, b"\x80")), bool(number(inherited.get(key, b"")) & 1)
    return bool(value & 1) != (usual and value >= 0x80)


def _is_white_on_paper(look: Properties) -> bool:
    return look.get(_COLOUR, look.get(_OLD_COLOUR)) in _WHITE and not any(key in look for key in _BEHIND)


def _covered(cells: bytes) -> Iterator[bool]:
    count = number(cells, 0, 1)
    return (number(cells, 3 + 2 * count + 20 * at) >> 5 & 3 == 1 for at in range(count))
