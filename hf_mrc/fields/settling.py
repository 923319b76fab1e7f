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


class Settler:
    """For one column. `assumed` tells of the first value that only custom has settled."""

    def __init__(self, field: Field, column: Iterable[Mention], date_order: str | None) -> None:
        self._kind, self._order = field.type, date_order
        self._conventions = ORDERS if field.type == "date" else MARKS
        self._against = self._count(column)
        self.assumed: str | None = None

    def _count(self, found: Iterable[Mention]) -> Counter[tuple[str | None, str]]:
        """How many values cannot be read by each convention. Each currency has its own."""
        return Counter(
            (one.currency, convention)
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
            left = _surviving(
                left, {way: around[mention.currency, way] + bool(mention.currency) * around[None, way] for way in left}
            )
            left = _surviving(left, {way: self._against[mention.currency, way] for way in left})
        if len(set(left.values())) > 1:
            # Few people put a short year first, and in English a comma before three digits marks thousands.
            usual = {way: one for way, one in left.items() if way != "ymd"}
            if "." in left and abs(float(str(left["."]))) > abs(float(str(left[","]))):
                usual = {".": left["."]}
            if len(set((left := usual).values())) == 1:
                taken = spelled(next(iter(left.values())))
                other = " or ".join(sorted(set(map(spelled, mention.values)) - {taken}))
                self.assumed = (
                    self.assumed or f"{taken} could also be read as {other}. All such values were read the usual way."
                )
        return next(iter(left.values())) if len(set(left.values())) == 1 else None


def _surviving(readings: dict[str, Value], against: dict[str, int]) -> dict[str, Value]:
    return {way: value for way, value in readings.items() if against[way] <= _MAJORITY * min(against.values())}
