"""Settles a value that can be read in two ways, such as 03/04/2024 or 1.250, by the values around it."""

from collections import Counter
from collections.abc import Iterable

from hf_mrc.data.field import Field
from hf_mrc.data.values import mentions
from hf_mrc.data.values.dates import ORDERS
from hf_mrc.data.values.mention import ONLY, Mention, Value
from hf_mrc.data.values.numbers import MARKS
from hf_mrc.files.tables.cells import spelled

_MAJORITY = 9  # A convention is out if more than so many times as many values speak against it as against another.
_WITH_A_POINT = ("$", "£", "USD", "GBP")  # $1,250 needs no note.


class Settler:
    """For one column. `assumed` tells of the first value that only custom has settled."""

    def __init__(self, field: Field, column: Iterable[Mention], date_order: str | None) -> None:
        self._kind, self._order = field.type, date_order
        self._conventions = ORDERS if field.type == "date" else MARKS
        self._against = self._count(column)
        self.assumed: str | None = None

    def _count(self, found: Iterable[Mention]) -> Counter[tuple[str | None, str]]:
        """How many values cannot be read by each convention. Each style has its own."""
        return Counter(
            (_style(one), convention)
            for one in found
            if one.readings and ONLY not in one.readings
            for convention in self._conventions
            if convention not in one.readings
        )

    def value(self, mention: Mention, text: str) -> Value | None:
        """By the option, or else the text's other values, or else the column's. None if they do not settle it."""
        left = dict(mention.readings)
        if self._order in left:
            return left[self._order]
        if len(mention.values) > 1:
            around = self._count(mentions(self._kind, text))
            style = _style(mention)
            left = _surviving(left, {way: around[style, way] + (around[None, way] if style else 0) for way in left})
            left = _surviving(left, {way: self._against[style, way] for way in left})
            if mention.is_dotted and self._against[None, "mdy"] > self._against[None, "dmy"] and "dmy" in left:
                left.pop("mdy", None)  # Those who write 04/25/2024 hardly use dots, so only day-first dates tell.
        if len(set(left.values())) > 1:
            # Few people put a short year first, and in English a comma before three digits marks thousands.
            usual = {way: one for way, one in left.items() if way != "ymd"}
            if "." in left and abs(float(str(left["."]))) > abs(float(str(left[","]))):
                usual = {".": left["."]}
            if len(set((left := usual).values())) == 1 and mention.currency not in _WITH_A_POINT:
                taken = spelled(next(iter(left.values())))
                other = " or ".join(sorted(set(map(spelled, mention.values)) - {taken}))
                self.assumed = (
                    self.assumed or f"{taken} could also be read as {other}. All such values were read the usual way."
                )
        return next(iter(left.values())) if len(set(left.values())) == 1 else None


def _style(mention: Mention) -> str | None:
    """Values of one currency are likely written by one convention, and so are dates with dots."""
    return "dots" if mention.is_dotted else mention.currency


def _surviving(readings: dict[str, Value], against: dict[str, int]) -> dict[str, Value]:
    return {way: value for way, value in readings.items() if against[way] <= _MAJORITY * min(against.values())}
