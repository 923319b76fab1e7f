"""The numbers that a word processor or a browser puts before a list's items."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

LEVELS = 10
_ROMAN = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_MOST_SPELLED = 399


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


def whole_number(text: str | None, default: int) -> int:
    """An attribute's value, if it is one."""
    return int(text[:9]) if text and text.isdecimal() else default


@dataclass(frozen=True)
class Level:
    pattern: str = ""  # Such as "%1.%2", for the numbers of the first two levels. A bullet has none.
    kind: str = "1"
    start: int = 1


class Numbers:
    """Counts the items of a document's lists, which must be given in order."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, dict[int, int]] = defaultdict(dict)

    def label(self, name: Hashable, levels: Mapping[int, Level], depth: int, restart: int | None = None) -> str:
        """Such as "2.1 ", for the next item of the list of this name. `depth` is from 0."""
        if depth not in levels:
            return ""
        counts = self._counts[name] = {at: count for at, count in self._counts[name].items() if at <= depth}
        counts[depth] = counts.get(depth, levels[depth].start - 1) + 1 if restart is None else restart

        def number(found: re.Match[str]) -> str:
            level = levels.get(at := int(found[1]) - 1, Level())
            return numeral(counts.get(at, level.start), level.kind)

        pattern = levels[depth].pattern[:100]
        return pattern and re.sub(r"%([1-9])", number, pattern) + " "
