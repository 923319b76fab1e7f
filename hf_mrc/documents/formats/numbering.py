"""The numbers that a word processor or a browser puts before a list's items."""

import re
from collections import defaultdict
from typing import Any

_WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_KINDS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_ROMAN = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_MOST_SPELLED = 399
_LEVELS = 9


def numeral(count: int, kind: str) -> str:
    """`kind` is how the first item is numbered: a, A, i, I, 01 or 1."""
    if kind not in ("a", "A", "i", "I") or not 0 < count <= _MOST_SPELLED:
        return str(count).zfill(2 if kind == "01" else 1)
    if kind.lower() == "a":
        return chr(ord(kind) + (count - 1) % 26) * ((count + 25) // 26)
    text = ""
    for letters, value in _ROMAN.items():
        times, count = divmod(count, value)
        text += letters * times
    return text if kind == "i" else text.upper()


def _named(parts: list[Any], tag: str, key: str) -> dict[str | None, Any]:
    return {one.get(f"{{{_WORD['w']}}}{key}"): one for part in parts for one in part.iterfind(tag, _WORD)}


def _value(path: str, *elements: Any) -> str | None:
    """From the first of them that has it."""
    found = (part for one in elements if one is not None for part in one.iterfind(path, _WORD))
    return next((part.get(f"{{{_WORD['w']}}}val") for part in found), None)


class WordNumbers:
    """Counts a Word document's paragraphs, which must be given in order."""

    def __init__(self, numbering: list[Any], styles: list[Any]) -> None:
        self.lists = _named(numbering, "w:num", "numId")
        self.schemes = _named(numbering, "w:abstractNum", "abstractNumId")
        self.styles = _named(styles, "w:style", "styleId")
        self.counts: dict[str | None, dict[int, int]] = defaultdict(dict)  # Lists of one scheme count on together.
        self.begun: set[tuple[str | None, int]] = set()

    def label(self, paragraph: Any) -> str:
        """Such as "2.1 ". It is empty for a bullet, and outside a list."""
        sources = [paragraph, self.styles.get(paragraph.style)]
        while (base := self.styles.get(_value("w:basedOn", sources[-1]))) is not None and base not in sources:
            sources.append(base)
        name, depth = _value("w:pPr/w:numPr/w:numId", *sources), int(_value("w:pPr/w:numPr/w:ilvl", *sources) or 0)
        if name not in self.lists or not 0 <= depth < _LEVELS:
            return ""
        own = self.lists[name]
        scheme = _value("w:abstractNumId", own)

        def setting(tag: str, level: int) -> str | None:
            path = f".//w:lvl[@w:ilvl='{level}']/w:{tag}"
            return _value(path, own, self.schemes.get(scheme))

        def number(level: int) -> str:
            kind = _KINDS.get(setting("numFmt", level) or "", "1")
            return numeral(counts.get(level, int(setting("start", level) or 0)), kind)

        counts = {level: count for level, count in self.counts[scheme].items() if level <= depth}
        restart = _value(f"w:lvlOverride[@w:ilvl='{depth}']/w:startOverride", own)
        if restart and (name, depth) not in self.begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else int(restart or setting("start", depth) or 0)
        self.counts[scheme] = counts
        self.begun.add((name, depth))
        if setting("numFmt", depth) in ("bullet", "none") or not (pattern := setting("lvlText", depth)):
            return ""
        return re.sub(r"%([1-9])", lambda found: number(int(found[1]) - 1), pattern[:100]) + " "
