"""Which cells a person should check, and which rows are most worth correcting.

A fine-tuned reader is sure of many wrong answers, so a cell's risk also weighs a second reading and the rest of its
column. The weights are a logistic regression's, on the receipts and contracts that are set aside for tuning.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from statistics import median

from hf_mrc.fields.cells import Cell, quoted
from hf_mrc.fields.choosing import Choice

_BIAS, _SUPPORT, _AGREEMENT, _SHAPE, _LENGTH, _ENDING, _EMPTY = -1.92, 0.23, 0.36, 0.58, 0.74, 0.37, 1.61
_FEWEST_VALUES = 8  # To show what is usual in a column.
_MARKED_SHARE = 0.2
_LOW_RISK, _HIGH_RISK = 0.05, 0.35  # A cell between them is marked if it is among the table's riskiest.
_LEAST_RIVAL = 0.1
_ROWS_COMPARED = 4  # For each that is suggested.
Pair = tuple[Cell, str]  # With its text.


class _Usual:
    """What a column's values look like."""

    def __init__(self, cells: list[Cell]) -> None:
        values = [_first(cell) for cell in cells if cell.items]
        self.filled_share = len(values) / len(cells) if len(cells) >= _FEWEST_VALUES else 0.0
        self._is_known = len(values) >= _FEWEST_VALUES
        self._shape, self._ending = _rarity(_shape, values), _rarity(_ending, values)
        lengths = [math.log(len(value)) for value in values] or [0.0]
        self._length = median(lengths)
        self._spread = median(abs(length - self._length) for length in lengths) + 0.15

    def oddity(self, value: str) -> float:
        if not self._is_known:
            return 0.0
        length = min(abs(math.log(len(value)) - self._length) / self._spread, 5)
        return _SHAPE * self._shape(value) + _ENDING * self._ending(value) + _LENGTH * length


def _first(cell: Cell) -> str:
    return (cell.text.partition("; ")[0] if cell.field.is_list else cell.text) or " "


def _shape(value: str) -> str:
    return re.sub(r"[^\W\d_]+(?: [^\W\d_]+)*", "a", re.sub(r"\d+", "9", " ".join(value.split())))


def _ending(value: str) -> str:
    return next(filter(str.isalnum, reversed(value)), "")


def _rarity(feature: Callable[[str], str], values: list[str]) -> Callable[[str], float]:
    """The log of how much rarer a value's feature is than a typical value's."""
    counts = Counter(map(feature, values))
    typical = sum(count * count for count in counts.values()) / max(len(values), 1)
    return lambda value: max(math.log(typical / counts[feature(value)]), 0.0)


def _unsureness(choice: Choice) -> float:
    against = (math.log((1.0001 - share) / (share + 0.001)) for share in (choice.support, choice.agreement))
    return _SUPPORT * next(against) + _AGREEMENT * next(against)


def _weighed(cell: Cell, text: str, usual: _Usual) -> tuple[float, str]:
    if fault := next(filter(None, (item.fault for item in cell.items)), None):
        return 1.0, fault
    choice = max(cell.choices, key=_unsureness)
    oddity = usual.oddity(_first(cell)) if cell.items else _EMPTY * usual.filled_share
    risk = 1 / (1 + math.exp(-_BIAS - _unsureness(choice) - oddity))
    risk = max(risk, _HIGH_RISK) if choice.support < 0.5 and not cell.field.is_list else risk
    start, end, support = choice.rival
    if support >= _LEAST_RIVAL and not any(a < end and start < b for a, b in cell.spans if cell.field.is_list):
        verb = "could also have" if cell.field.is_list and end else "could be"
        return risk, f"{verb} {quoted(text[start:end]) or ('shorter' if cell.field.is_list else 'empty')}"
    if not cell.items and usual.filled_share > 0.5:
        return risk, "empty, unlike most of its column"
    return risk, "unlike most of its column" if oddity > 1.5 else "the reader is unsure"


def weigh(columns: list[list[Pair]]) -> None:
    """Gives a risk to each cell that the reader has filled, and a doubt to the riskiest."""
    weighed: list[tuple[Cell, str]] = []
    for column in columns:
        usual = _Usual([cell for cell, _ in column])
        for cell, text in column:
            if cell.choices and not cell.is_checked:
                cell.risk, doubt = _weighed(cell, text, usual)
                weighed.append((cell, doubt))
    weighed.sort(key=lambda pair: -pair[0].risk)
    for rank, (cell, doubt) in enumerate(weighed):
        cell.doubt = doubt if cell.risk >= (_LOW_RISK if rank < _MARKED_SHARE * len(weighed) else _HIGH_RISK) else None


def worth_correcting(rows: list[dict[str, Cell]], texts: list[str | None], count: int) -> list[int]:
    """Those with most risk. One whose text is like a checked or chosen row's would teach less, and counts for less."""
    risks = {
        at: sum(one.risk + bool(one.doubt) for one in row.values() if not one.is_checked) for at, row in enumerate(rows)
    }
    open_rows = [at for at, row in enumerate(rows) if not all(one.is_checked for one in row.values())]
    ranked = sorted(open_rows, key=lambda at: -risks[at])[: _ROWS_COMPARED * count]
    checked = [at for at, row in enumerate(rows) if row and all(one.is_checked for one in row.values())][-count:]
    words = {at: set((texts[at] or "")[:2000].split()) for at in [*ranked, *checked]}
    novelty, chosen = dict.fromkeys(ranked, 1.0), list[int]()
    while novelty and len(chosen) < count:
        for other in chosen[-1:] or checked:
            for at in novelty:
                novelty[at] = min(novelty[at], len(words[at] ^ words[other]) / max(len(words[at] | words[other]), 1))
        chosen.append(max(novelty, key=lambda at: risks[at] * novelty[at]))
        del novelty[chosen[-1]]
    return chosen
