"""What a Word document's styles and lists make of a paragraph and of a run."""

import re
from collections.abc import Iterable

from hf_mrc.documents.formats.common.colours import PAPER, blends_in, colour
from hf_mrc.documents.formats.common.numbering import LEVELS, Level, Numbers, whole_number
from hf_mrc.documents.formats.common.runs import LOWERED, RAISED
from hf_mrc.documents.formats.office.package import Element, attribute, children, find

_KINDS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_HEADING = re.compile(r"heading ([1-9])|title", re.IGNORECASE)  # Word stores these names in English.
_HIGHLIGHTS = {"black": "000000", "white": PAPER}
_EFFECTS = ("outline", "shadow", "emboss", "imprint", "textOutline", "textFill", "glow")  # These show in any colour.
_MOST_BASES = 20
_LEAST_LIFT = 4  # Half points.


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")


def _named(parts: Iterable[Element], tag: str, key: str) -> dict[str | None, Element]:
    return {attribute(one, key): one for part in parts for one in part.iterchildren(f"{{*}}{tag}")}


def _value(holders: Iterable[Element | None], *path: str) -> str | None:
    """From the first of them that has it."""
    return next((value for one in holders if (value := attribute(find(one, *path))) is not None), None)


def shaded(shading: Element | None, behind: str | None) -> str | None:
    """The colour that a shading leaves behind the text."""
    if attribute(shading) not in (None, "clear", "nil"):  # A pattern.
        return None
    return behind if (fill := attribute(shading, "fill")) in (None, "auto") else colour(fill)


class WordStyles:
    """It counts the paragraphs of lists, so they must be given in order."""

    def __init__(self, styles: list[Element], numbering: list[Element]) -> None:
        self._styles = _named(styles, "style", "styleId")
        self._lists = _named(numbering, "num", "numId")
        self._schemes = _named(numbering, "abstractNum", "abstractNumId")
        self._inherited: dict[str | None, dict[str, Element]] = {}
        self._levels: dict[str | None, dict[int, Level]] = {}
        self._numbers = Numbers()
        self._begun: set[tuple[str | None, int]] = set()

    def _chain(self, name: str | None) -> list[Element]:
        """A style, and those that it is based on."""
        chain: list[Element] = []
        while name is not None and name in self._styles and len(chain) < _MOST_BASES:
            chain.append(self._styles[name])
            name = attribute(find(chain[-1], "basedOn"))
        return chain

    def level(self, style: str | None) -> int:
        found = _HEADING.fullmatch(attribute(find(self._styles.get(style), "name")) or "")
        return int(found[1] or 1) if found and style else 0

    def behind(self, element: Element, settings: str, style: str | None, outer: str | None) -> str | None:
        """The colour behind a paragraph's or a table's text. Which cells a table's style shades is not worked out."""
        chain = self._chain(style)
        if settings == "tblPr" and any(one.find(".//{*}shd") is not None for one in chain):
            return None
        shadings = (find(one, settings, "shd") for one in (element, *chain))
        return shaded(next((one for one in shadings if one is not None), None), outer)

    def look(self, run: Element, paragraph_style: str | None, behind: str | None) -> tuple[bool, int, str]:
        """Whether a run is hidden or struck out, its shift, and its font."""
        own, settings = dict(children(find(run, "rPr"))), dict[str, Element]()
        for name in (paragraph_style, attribute(own.get("rStyle"))):
            if name not in self._inherited:
                bases = reversed(self._chain(name))
                self._inherited[name] = {key: one for style in bases for key, one in children(find(style, "rPr"))}
            settings |= self._inherited[name]
        settings |= own
        shift = {"superscript": RAISED, "subscript": LOWERED}.get(attribute(settings.get("vertAlign")) or "", 0)
        if whole_number(attribute(settings.get("position")), 0) >= _LEAST_LIFT:
            shift = RAISED
        is_hidden = any(is_on(settings.get(key)) for key in ("vanish", "strike", "dstrike"))
        if "color" in settings and not any(key in settings for key in _EFFECTS):
            marker, ink = attribute(settings.get("highlight")) or "none", attribute(settings.get("color"))
            behind = shaded(settings.get("shd"), behind) if marker == "none" else _HIGHLIGHTS.get(marker)
            is_hidden |= blends_in(colour(ink), behind)
        return is_hidden, shift, attribute(settings.get("rFonts"), "ascii") or ""

    def label(self, paragraph: Element, style: str | None) -> str:
        """Such as "2.1 ". It is empty for a bullet, and outside a list."""
        holders = [paragraph, *self._chain(style)]
        if (name := _value(holders, "pPr", "numPr", "numId")) is None or name not in self._lists:
            return ""
        depth, own = whole_number(_value(holders, "pPr", "numPr", "ilvl"), 0), self._lists[name]
        scheme, changes = attribute(find(own, "abstractNumId")), _named([own], "lvlOverride", "ilvl")
        if name not in self._levels:
            usual = _named([self._schemes[scheme]] if scheme in self._schemes else [], "lvl", "ilvl")
            self._levels[name] = {at: _level(changes.get(str(at)), usual.get(str(at))) for at in range(LEVELS)}
        is_first = (name, depth) not in self._begun
        self._begun.add((name, depth))
        restart = attribute(find(changes.get(str(depth)), "startOverride")) if is_first else None
        # Lists of one scheme count on together.
        return self._numbers.label(scheme, self._levels[name], depth, whole_number(restart, 1) if restart else None)


def _level(change: Element | None, usual: Element | None) -> Level:
    holders = [find(change, "lvl"), usual]
    kind, start = _value(holders, "numFmt"), attribute(find(change, "startOverride")) or _value(holders, "start")
    pattern = "" if kind in ("bullet", "none") else _value(holders, "lvlText") or ""
    return Level(pattern, _KINDS.get(kind or "", "1"), whole_number(start, 0))
