"""HTML, as a browser shows it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from hf_mrc.documents.document import Block
from hf_mrc.documents.formats.common.colours import PAPER, blends_in
from hf_mrc.documents.formats.common.grid import Cell, table_blocks
from hf_mrc.documents.formats.common.numbering import numeral, whole_number
from hf_mrc.documents.formats.common.runs import LOWERED, RAISED, Runs
from hf_mrc.documents.formats.common.symbols import BOXES, in_font, is_symbol_font
from hf_mrc.documents.formats.web import css
from hf_mrc.documents.formats.web.tree import parse_html

_UNSEEN = {"script", "style", "template", "noscript", "noembed", "svg", "datalist", "iframe", "del", "rp", "rt"}
_UNSEEN |= {"video", "audio", "canvas", "xml", "annotation", "annotation-xml"}
_LINES = {"li", "dt", "dd", "div"}
_LEVELS = {"title": 1} | {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("p", "pre", "blockquote", "address", "hr", "ul", "ol", "dl", "table", "caption", "tr", "td", "th", "body"),
    *("section", "article", "aside", "header", "footer", "main", "nav", "figure", "figcaption", "center"),
    *("form", "fieldset", "legend", "details", "summary", "dialog", "hgroup", "menu", *_LINES, *_LEVELS),
}
_SHOWN_AS_LINES = {"block", "flex", "grid", "list-item", "table", "table-row", "flow-root"}
_SHOWN_APART = {"inline-block", "inline-flex", "inline-grid", "inline-table", "table-cell"}
_CONTROLS = {"input", "select", "textarea"}
_BESIDE_SCRIPT = {"msup": (0, RAISED), "msub": (0, LOWERED), "msubsup": (0, LOWERED, RAISED)}  # Of MathML.
_ZERO = re.compile(r"0+(?:\.0+)?[a-z%]*")
_TINY = re.compile(rf"{_ZERO.pattern}|(?:1|0?\.\d+)p[xt]")
_SPACE = re.compile(r"[ \t\r\n\f\xa0]+")
_PADDING = re.compile(r"(?<!\S)[\u200c\u200d]+(?!\S)")  # Fills the preview of an email.
_CHARSET = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=[\s"']*([\w.:-]+)""", re.I | re.S
)


def declared_charset(page: bytes) -> str | None:
    """A label of UTF-16 is wrong, since it was found by reading the page as ASCII."""
    label = next((found[1].decode() for found in _CHARSET.finditer(page[: 2**14]) if found[1]), None)
    return None if label and label.lower().startswith(("utf-16", "unicode")) else label


def html_blocks(markup: str, linked: Callable[[str], str] = lambda _: "", has_title: bool = True) -> list[Block]:
    """`linked` gives the style sheet at an address, if it came with the page."""
    root = parse_html(markup)
    sheets = list(_sheets(root, linked))
    page = _Page(css.styles(root, sheets), _UNSEEN if has_title else {"title", *_UNSEEN})
    return page.blocks_of(root, _Look(has_colours=css.has_plain_colours(root, sheets)))


def _sheets(element: Element, linked: Callable[[str], str]) -> Iterator[str]:
    for one in element:
        if one.tag == "style" or (one.tag == "link" and one.get("rel", "").lower() == "stylesheet"):
            if css.applies(one.get("media", "")):
                yield one.text or " " if one.tag == "style" else linked(one.get("href", ""))
        elif one.tag not in _UNSEEN:
            yield from _sheets(one, linked)


@dataclass(frozen=True)
class _Look:
    """What an element hands down to those inside it."""

    shift: int = 0
    font: str = ""
    is_invisible: bool = False
    is_tiny: bool = False
    is_preformatted: bool = False
    level: int = 0
    tight: bool = False
    has_colours: bool = False  # The next two can be trusted.
    ink: str | None = None
    behind: str | None = PAPER

    def of(self, element: Element, style: css.Style) -> "_Look":
        look, tag, align = self, element.tag, style.get("vertical-align")
        if tag in _BLOCKS:
            look = replace(look, level=_LEVELS.get(tag, 0), tight=tag in _LINES)
        if tag in ("sup", "sub") or align in ("super", "sub"):
            look = replace(look, shift=LOWERED if "sub" in (tag, align) else RAISED)
        if font := style.get("font-family") or element.get("face"):
            first = font.split(",")[0].strip("'\" ")
            look = replace(look, font=first if is_symbol_font(first) else "")
        if "visibility" in style:
            look = replace(look, is_invisible=style["visibility"] in ("hidden", "collapse"))
        if "font-size" in style:
            look = replace(look, is_tiny=bool(_TINY.fullmatch(style["font-size"])))
        elif look.is_tiny and ("font" in style or "class" in element.attrib or tag in ("font", "table")):
            look = replace(look, is_tiny=False)  # Pages set a size of 0 to close gaps, and a real one further in.
        if tag == "pre" or style.get("white-space", "").startswith("pre"):
            look = replace(look, is_preformatted=True)
        if look.has_colours and (style or element.attrib):
            colours = css.ink(element, style, look.ink), css.fill(element, style, look.behind)
            look = look if colours == (look.ink, look.behind) else replace(look, ink=colours[0], behind=colours[1])
        return look


class _Page:
    def __init__(self, styles: dict[Element, css.Style], unseen: set[str]) -> None:
        self._styles, self._unseen = styles, unseen
        self._blocks: list[Block] = []  # Of the page, or of the cell that is open.
        self._rows: list[list[Cell]] | None = None  # Those of the open table that are not yet blocks.
        self._runs = Runs()
        self._counts: list[tuple[int, str] | None] = [None]  # Each open list's next number and its kind, if any.
        self._number = ""  # That of an item whose text has not yet come.
        self._keeps_spaces = False

    def blocks_of(self, element: Element, look: _Look) -> list[Block]:
        """Those of a page or a cell, which may have tables of its own."""
        outer, self._blocks, self._rows = (self._blocks, self._rows), [], None
        self._inside(element, look)
        self._end_block(look)
        self._end_rows()
        blocks, (self._blocks, self._rows) = self._blocks, outer
        return blocks

    def _is_hidden(self, element: Element, style: css.Style) -> bool:
        if element.tag in ("html", "body"):  # Hidden until a script has run.
            return False
        is_flat = any(_ZERO.fullmatch(style.get(name, "")) for name in ("height", "max-height"))
        return (
            element.tag in self._unseen
            or style.get("display", "none" if "hidden" in element.attrib else "") == "none"
            or (element.tag == "dialog" and "open" not in element.attrib)
            or "line-through" in style.get("text-decoration", "")
            or (is_flat and style.get("overflow") == "hidden")
            or bool(
                _ZERO.fullmatch(element.get("style", "") and style.get("opacity", ""))
            )  # That of a sheet mostly starts a fade.
        )

    def _inside(self, element: Element, look: _Look) -> None:
        has_items = self._styles.get(element, {}).get("display", "").endswith(("flex", "grid"))
        shifts = iter(_BESIDE_SCRIPT.get(element.tag, ()))
        self._add(element.text, look)
        for at, child in enumerate(element):
            self._runs.add("/" if at and element.tag == "mfrac" else " " if has_items else "")
            self._visit(child, replace(look, shift=shift) if (shift := next(shifts, 0)) else look)
            self._add(child.tail, look)

    def _add(self, text: str | None, look: _Look) -> None:
        if text and not look.is_invisible and not ((look.is_tiny or blends_in(look.ink, look.behind)) and text.strip()):
            self._keeps_spaces |= look.is_preformatted
            text = text if look.is_preformatted else _SPACE.sub(" ", text)
            self._runs.add(in_font(text, look.font), look.shift)

    def _visit(self, element: Element, outer: _Look) -> None:
        tag, style = element.tag, self._styles.get(element, {})
        if self._is_hidden(element, style):
            return
        look, display = outer.of(element, style), style.get("display")
        if tag == "br":
            self._runs.add("\n")
        elif tag in _CONTROLS:
            self._add(f" {_value(element)} ", look)
        elif tag in _BLOCKS or display in _SHOWN_AS_LINES:
            self._end_block(outer)
            self._block(element, look if tag in _BLOCKS else replace(look, tight=not look.level))
        else:
            gap = " " if display in _SHOWN_APART or tag in ("button", "mfrac") else ""
            self._runs.add(gap)
            self._inside(element, look)
            self._runs.add(gap)

    def _block(self, element: Element, look: _Look) -> None:
        tag = element.tag
        if tag in ("td", "th") and self._rows:
            columns, rows = (whole_number(element.get(name), 1) for name in ("colspan", "rowspan"))
            self._rows[-1].append(Cell(self.blocks_of(element, look), columns, rows or 2**16))
            return
        if tag == "tr":
            self._rows = self._rows or []
            self._rows.append([])
        elif tag == "table":
            self._end_rows()
        elif tag in ("ol", "ul"):
            first = whole_number(element.get("start"), 1), element.get("type", "1")
            self._counts.append(first if tag == "ol" else None)
        elif tag == "li" and (coming := self._counts[-1]):
            count, kind = whole_number(element.get("value"), coming[0]), coming[1]
            self._number, self._counts[-1] = f"{numeral(count, kind)}. ", (count + 1, kind)
        self._inside(element, look)
        self._end_block(look)
        if tag == "table":
            self._end_rows()
        elif tag in ("ol", "ul"):
            self._counts.pop()
            self._number = ""

    def _end_rows(self) -> None:
        self._blocks += table_blocks(self._rows or [])
        self._rows = None

    def _end_block(self, look: _Look) -> None:
        text = _PADDING.sub("", self._runs.take())
        if not self._keeps_spaces:
            text = "\n".join(_SPACE.sub(" ", line).strip() for line in text.split("\n"))
        self._keeps_spaces = False
        if text := text.strip():
            self._blocks.append(Block(self._number + text, look.level, look.tight))
            self._number = ""


def _value(control: Element) -> str:
    if control.tag == "textarea":
        return control.text or ""
    if control.tag == "select":
        options = list(control.iter("option"))
        chosen = [one for one in options if "selected" in one.attrib]
        if not chosen and "multiple" not in control.attrib:
            chosen = options[:1]
        return ", ".join("".join(one.itertext()).strip() for one in chosen)
    kind = control.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return BOXES["checked" in control.attrib]
    is_text = kind not in ("hidden", "password", "file", "image", "submit", "reset", "button", "color", "range")
    return control.get("value", "") if is_text else ""
