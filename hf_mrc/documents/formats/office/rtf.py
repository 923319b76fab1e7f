"""Rich Text Format. The libraries for it read hidden and deleted text, and make $5001 of $500¹."""

import re
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field

from hf_mrc.documents.document import Block
from hf_mrc.documents.formats.common.charsets import code_page
from hf_mrc.documents.formats.common.colours import PAPER, blends_in
from hf_mrc.documents.formats.common.runs import LOWERED, RAISED, field_text
from hf_mrc.documents.formats.common.symbols import BOXES, in_font, is_symbol_font
from hf_mrc.documents.formats.office.flow import Flow

_TOKEN = re.compile(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\[\\{}])++)|\\?(.)", re.S)
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[\r\n]")
_DEEPEST = 1000  # Groups.
_MARKS = {"line": "\n", "tab": "\t", "emdash": "—", "endash": "–", "emspace": " ", "enspace": " ", "qmspace": " "}
_MARKS |= {"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”", "bullet": "•", "~": "\xa0", "_": "-"}
_MARKS |= {"nestcell": "\t", "page": "\n", "column": "\n"}
_UNSEEN = {"colortbl", "info", "pict", "nonesttables", "shprslt", "sp", "annotation", "listtable", "xe", "tc", "pn"}
_UNSEEN |= {"objdata", "ftnsep", "ftnsepc", "aftnsep", "aftnsepc", "revtbl", "template", "NeXTGraphic"}
_WRAPPERS = {"shpinst", "do", "nesttableprops", "moMath"}  # A reader may pass over these, but they hold text.
_HIDING = {"v", "strike", "striked", "deleted"}
_SHIFTS = {
    "super": RAISED,
    "up": RAISED,
    "sub": LOWERED,
    "dn": LOWERED,
    "nosupersub": 0,
    "msup": RAISED,
    "msub": LOWERED,
}
_COLOURS = re.compile(rb"\\colortbl([^{}]*)")
_RGB = re.compile(rb"\\red(\d{1,3}) ?\\green(\d{1,3}) ?\\blue(\d{1,3})")
_BACKDROP = re.compile(rb"\\(?:shpfblwtxt1|viewbksp1)")  # A shape behind the text, or a coloured page.
_RUN_SHADING, _PARAGRAPH_SHADING = {"highlight", "chcbpat", "chshdng"}, {"cbpat", "shading"}
_MARGIN = re.compile(r"(header|footer)([lrf]?)")
_HEADING = re.compile(r"\s*(?:heading ([1-9])|title);", re.IGNORECASE)
# The code pages of fonts' character sets.
_PAGES = {77: 10000, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256}
_PAGES |= {186: 1257, 204: 1251, 222: 874, 238: 1250}


@dataclass
class _Group:
    """The settings between two braces."""

    flow: Flow
    kept: list[str] | None = None  # Takes the text in place of `flow`, where that is not shown.
    table: str = ""  # "fonttbl" or "stylesheet", inside those.
    font: int = 0
    hiding: frozenset[str] = frozenset()
    is_white: bool = False
    shading: frozenset[str] = frozenset()
    shift: int = 0
    fallback: int = 1  # How many bytes stand for each \u in older programs.
    style: int = 0
    in_table: bool = False
    on_close: Callable[[], object] | None = None


@dataclass
class _Form:
    settings: dict[str, int] = field(default_factory=dict)
    choices: list[list[str]] = field(default_factory=list)

    def value(self) -> str:
        chosen = self.settings.get("ffres", 25)
        chosen = self.settings.get("ffdefres", 0) if chosen == 25 else chosen  # As it was when the form was made.
        if self.settings.get("fftype") == 1:
            return BOXES[bool(chosen)]
        return "".join(piece for choice in self.choices[chosen : chosen + 1] for piece in choice)


def rtf_blocks(data: bytes) -> list[Block]:
    return _Rtf().read(data)


class _Rtf:
    def __init__(self) -> None:
        self._body = Flow()
        self._group = _Group(self._body)
        self._aside: list[tuple[str, Flow]] = []  # Headers, text boxes, footnotes and footers.
        self._settings: dict[str, int] = {}
        self._fonts: dict[int, str] = {}
        self._pages: dict[int, int | None] = {}  # By font.
        self._levels: dict[int, int] = {}  # By style.
        self._whites: set[int] = set()  # In the table of colours, if the paper is white too.
        self._covered: list[bool] = []
        self._label: list[str] = []
        self._form = _Form()
        self._half = self._skipped = 0  # The first half of an emoji; the bytes that are still to be passed over.

    def read(self, data: bytes) -> list[Block]:
        if (table := _COLOURS.search(data)) and not _BACKDROP.search(data):
            for index, entry in enumerate(map(_RGB.search, table[1].split(b";"))):
                if entry and blends_in(bytes(min(int(one), 255) for one in entry.groups()).hex(), PAPER):
                    self._whites.add(index)
        outer: list[_Group] = []
        at, is_optional = 0, False
        while token := _TOKEN.match(data, at):
            at, (word, number, text, mark) = token.end(), token.groups()
            if text:
                self._text(text)
                continue
            self._skipped = 0
            if mark == b"{":
                outer.append(self._group)
                self._group = copy(self._group)
                self._group.on_close = None
                if len(outer) > _DEEPEST:
                    raise ValueError(f"its groups are nested more than the limit of {_DEEPEST:,} deep")
            elif mark == b"}":
                if self._group.on_close:
                    self._group.on_close()
                if len(outer) < 2:
                    break
                self._group = outer.pop()
            elif word == b"bin":
                at += max(int(number or 0), 0)
            elif mark != b"*":
                self._word((word or mark).decode("latin-1"), int(number) if number else None, is_optional)
            is_optional = mark == b"*"
        return self._blocks()

    def _blocks(self) -> list[Block]:
        def margin(kind: str) -> list[Block]:
            used = {kind, f"{kind}r"} | {
                kind + end for end, key in (("l", "facingp"), ("f", "titlepg")) if key in self._settings
            }
            return list(
                {block.text: block for name, flow in self._aside if name in used for block in flow.blocks()}.values()
            )

        return [*margin("header"), *self._body.blocks(), *margin("shptxt"), *margin("footnote"), *margin("footer")]

    def _text(self, escaped: bytes) -> None:
        data = _ESCAPE.sub(lambda found: bytes.fromhex(found[1].decode()) if found[1] else found[2] or b"", escaped)
        data, self._skipped, group = data[self._skipped :], max(self._skipped - len(data), 0), self._group
        page = self._pages.get(group.font) or self._settings.get("ansicpg") or 1252
        text = data.decode("latin-1")
        if group.table or not is_symbol_font(self._fonts.get(group.font, "")):
            with suppress(LookupError):
                text = data.decode(code_page(page) or "", "replace")
        if group.table == "fonttbl":
            if name := text.strip(" ;"):
                self._fonts.setdefault(group.font, name)
        elif group.table and (found := _HEADING.match(text)):
            self._levels[group.style] = int(found[1] or 1)
        elif group.kept is None or group.table == "":
            self._add(in_font(text, self._fonts.get(group.font, "")))

    def _add(self, text: str) -> None:
        if (group := self._group).kept is None:
            is_on_paper = group.flow is self._body and not group.in_table and not group.shading
            group.flow.add(text, group.shift, bool(group.hiding) or (group.is_white and is_on_paper))
        else:
            group.kept.append(text)

    def _word(self, word: str, number: int | None, is_optional: bool) -> None:
        group, value = self._group, number or 0
        if word in _MARKS:
            self._add(_MARKS[word])
        elif word == "u":
            code, self._skipped = value & 0xFFFF, group.fallback
            if 0xDC00 <= code < 0xE000:
                self._add(chr(0x10000 + ((self._half & 0x3FF) << 10) + (code & 0x3FF)))
            elif 0xD800 <= code < 0xDC00:
                self._half = code
            else:
                self._add(in_font(chr(code), self._fonts.get(group.font, "")) if code >= 0xF000 else chr(code))
        elif word in _HIDING:
            group.hiding = group.hiding - {word} if number == 0 else group.hiding | {word}
        elif word in _SHIFTS:
            group.shift = _SHIFTS[word] if number is None or number >= 4 else 0
        elif word == "cf":
            group.is_white = value in self._whites
        elif word in _RUN_SHADING or word in _PARAGRAPH_SHADING:
            group.shading = group.shading | {word} if value else group.shading - {word}
        elif word == "plain":
            group.is_white, group.shading = False, group.shading - _RUN_SHADING
            group.hiding, group.shift, group.font = frozenset(), 0, self._settings.get("deff", 0)
        elif word == "pard":
            group.style, group.in_table, group.shading = 0, False, group.shading - _PARAGRAPH_SHADING
        elif word in ("f", "s", "uc"):
            setattr(group, {"f": "font", "s": "style", "uc": "fallback"}[word], max(value, 0))
        elif word == "intbl":
            group.in_table = True
        elif word == "fcharset":
            self._pages[group.font] = _PAGES.get(value)
        elif word in ("ansicpg", "deff", "titlepg", "facingp"):
            self._settings[word] = value
        elif word in ("fftype", "ffres", "ffdefres"):
            self._form.settings[word] = value
        elif not self._open(word, is_optional) and group.kept is None:
            self._end(word)

    def _open(self, word: str, is_optional: bool) -> bool:
        """Whether the word sends its group's text elsewhere."""
        group, kept = self._group, list[str]()
        if word in ("footnote", "shptxt", "dptxbxtext") or _MARGIN.fullmatch(word):
            if group.kept is None and not group.hiding:
                group.flow, group.shift, group.in_table = Flow(), 0, False
                self._aside.append((word.replace("dptxbxtext", "shptxt"), group.flow))
            return True
        if word in ("listtext", "pntext"):
            self._label = kept
        elif word == "fldinst" and group.kept is None:
            form = self._form = _Form()
            group.on_close = lambda: group.flow.add(field_text("".join(kept)) + form.value(), 0, bool(group.hiding))
        elif word == "ffl":
            self._form.choices.append(kept)
        elif word not in ("fonttbl", "stylesheet", *_UNSEEN) and (not is_optional or word in _WRAPPERS):
            return False
        group.kept, group.table = kept, word if word in ("fonttbl", "stylesheet") else ""
        return True

    def _end(self, word: str) -> None:
        group = self._group
        if word in ("par", "\n", "\r", "sect", "cell", "nestrow"):
            label = "".join(self._label).strip()
            label = f"{label} " if re.search(r"\d|\w[.)]|\w\w", label) else ""
            in_table = group.in_table or word in ("cell", "nestrow")
            group.flow.end_paragraph(in_table, label, self._levels.get(group.style, 0), bool(self._label))
            self._label = []
            if word == "cell":
                group.flow.end_cell()
        elif word == "row":
            group.flow.end_row(self._covered)
        elif word == "trowd":
            self._covered = [False]
        elif word == "cellx":
            self._covered.append(False)
        elif word == "clvmrg":
            self._covered[-1:] = [True]
