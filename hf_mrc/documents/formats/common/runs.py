"""From runs of characters to a paragraph's text, in which no number has changed."""

import re
from itertools import groupby
from operator import itemgetter

from hf_mrc.documents.formats.common.symbols import AS_LOWERED, AS_RAISED, in_font

RAISED, LOWERED = 1, -1

_FIGURES = re.compile(r"\s*[-+−–]?[0-9][-+−–0-9\s,.)*a-z]{0,15}")
_WORD = re.compile(r"[a-z]{2}")
_SYMBOL_FIELD = re.compile(r'\s*SYMBOL (\d{1,4}) \\f "([^"]*)"')
_RUBY_FIELD = re.compile(r"\s*EQ .*\\s\\up ?\d+\([^()]*\)[,;]([^()]*)\)")
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\xad\u034f\u200b\u2060\ufeff]")


def field_text(code: str) -> str:
    """What Word shows for the fields whose result it does not store: a symbol, and the text under a reading aid."""
    if found := _SYMBOL_FIELD.match(code):
        return in_font(chr(int(found[1])), found[2])
    return found[1] if (found := _RUBY_FIELD.match(code[:1000])) else ""


class Runs:
    """The paragraph that is being read."""

    def __init__(self) -> None:
        self._runs: list[tuple[str, int]] = []
        self._is_after_gap = False

    def add(self, text: str, shift: int = 0, is_hidden: bool = False) -> None:
        if is_hidden:
            self._is_after_gap = True
            return
        if self._is_after_gap and self._runs and self._runs[-1][0].endswith(" "):
            text = text.lstrip(" ")
        if text:
            self._runs.append((text, shift))
            self._is_after_gap = False

    def take(self) -> str:
        """Raised figures stay raised, as in $500¹. No digits of different heights come together as one number."""
        groups = [(shift, "".join(text for text, _ in runs)) for shift, runs in groupby(self._runs, itemgetter(1))]
        groups = [(shift, seen) for shift, text in groups if (seen := _UNSEEN.sub("", text))]
        self._runs = []
        has_baseline = any(not shift and text.strip() for shift, text in groups)
        texts: list[str] = []
        for shift, text in groups:
            is_after_digit = bool(texts) and texts[-1][-1].isdecimal()
            is_small = is_after_digit if shift == LOWERED else shift and has_baseline  # CO2 is searched for as CO2.
            if is_small and _FIGURES.fullmatch(text) and not _WORD.search(text):
                text = text.translate(AS_RAISED if shift == RAISED else AS_LOWERED)
            texts.append(" " + text if is_after_digit and text[0].isdecimal() else text)
        return "".join(texts)
