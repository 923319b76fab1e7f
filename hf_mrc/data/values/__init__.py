"""The values of typed fields: where a text mentions them, and which mention a table's cell stands for."""

import datetime
import math
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import lru_cache, partial

from hf_mrc.data.cells import literal
from hf_mrc.data.field import Field
from hf_mrc.data.values import contacts, dates, numbers
from hf_mrc.data.values.mention import ONLY, Mention, Span
from hf_mrc.files.tables.cells import plain, unguarded

_FINDERS: dict[str, Callable[[str], Iterator[Mention]]] = {
    "date": dates.find_dates,
    "amount": partial(numbers.find_numbers, is_money=True),
    "number": numbers.find_numbers,
    "email": contacts.find_emails,
    "phone": contacts.find_phones,
    "url": contacts.find_urls,
}


@lru_cache(16)
def mentions(kind: str, text: str) -> list[Mention]:
    """In the text's order. `kind` is any type but text."""
    return list(_FINDERS[kind](text))


def items_of(field: Field, cell: object) -> list[object]:
    """The answers in a cell, as a person or a spreadsheet has left them. An empty cell has none."""
    cell = unguarded(plain(cell))
    if field.is_list and isinstance(cell := literal(cell, ""), str):
        cell = re.split(r";(?!\S*=)|[\r\n]" if field.type == "url" else r"[;\r\n]", cell)
        if field.type != "text":  # People also part them by commas, or by "and".
            cell = [one for part in cell for one in _parted(field.type, part)]
    items = [one.strip() if isinstance(one, str) else one for one in (cell if isinstance(cell, list) else [cell])]
    return [one for one in items if one is not None and str(one) not in ("", "NaT", "<NA>")]


def _parted(kind: str, typed: str) -> list[str]:
    found = mentions(kind, typed)
    return [typed[one.start : one.end] for one in found] if len(found) > 1 else [typed]


def read_item(kind: str, item: object) -> Mention | None:
    """One answer from a cell, or None if it is not of this type."""
    if re.fullmatch(r"#[A-Z]+/0!|Err:\d+", str(item)):  # A spreadsheet's error, whose digits are no answer.
        return None
    if kind == "date" and re.fullmatch(r"[1-7]\d{4}(\.0)?", str(item)):  # A spreadsheet's date without its format.
        item = datetime.date(1899, 12, 30) + datetime.timedelta(float(str(item)))
    if isinstance(item, datetime.date):
        day = datetime.date(item.year, item.month, item.day)
        return Mention(0, 0, {ONLY: day}, hints=dates.hints_of(day)) if kind == "date" else None
    if isinstance(item, int | float | Decimal) and kind in ("amount", "number") and len(str(item)) < 300:
        return Mention(0, 0, {ONLY: float(item)}, hints=numbers.hints_of(float(item))) if math.isfinite(item) else None
    found = mentions(kind, str(int(item) if isinstance(item, float) and item.is_integer() else item))
    return found[0] if len(found) == 1 else None


def matching(kind: str, answer: Mention, text: str) -> list[Mention]:
    """The text's mentions that have the answer's value or, failing that, a part of it, such as its day and month."""
    found, hints = mentions(kind, text), set(answer.hints)
    for value in answer.values:
        hints |= dates.hints_of(value) if isinstance(value, datetime.date) else set()
    same = [one for one in found if one.values & answer.values] or [one for one in found if one.hints & hints]
    return [one for one in same if not one.is_weak] or same


def places(field: Field, item: object, text: str) -> list[Span]:
    """Where the text has one answer of a cell."""
    answer = None if field.type == "text" else read_item(field.type, item)
    if answer and (found := matching(field.type, answer, text)):
        return [one.span for one in found]
    words = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", str(item))))
    whole = [match.span() for match in re.finditer(rf"(?<!\w)(?<!\d[.,]){words}(?!\w|[.,]\d)", text)]
    return whole or ([] if answer else [match.span() for match in re.finditer(words, text)])


def without(text: str, spans: Iterable[Span]) -> str:
    """With spaces in place of these spans, so that the rest keeps its offsets."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = " " * (end - start)
    return "".join(characters)
