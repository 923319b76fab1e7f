"""A value where a text mentions it."""

import datetime
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

Value = str | float | datetime.date
Span = tuple[int, int]
IN_A_RANGE = "is one end of a range"
ONLY = ""  # The key of a reading that depends on no convention.


@dataclass
class Mention:
    start: int
    end: int
    # Its value under each convention that allows it: an order of day, month and year, or a decimal mark.
    readings: Mapping[str, Value] = field(default_factory=dict)
    lack: str | None = None  # Why it has no reading, such as "has no year".
    currency: str | None = None
    hints: frozenset[Hashable] = frozenset()  # What a cell that a person has completed or retyped may share with it.
    is_weak: bool = False  # It may as well be of another type.
    caveat: str | None = None  # Why its value may not be all that the text says, such as "is one end of a range".
    is_dotted: bool = False  # A date such as 03.04.2024.

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def values(self) -> frozenset[Value]:
        return frozenset(self.readings.values())
