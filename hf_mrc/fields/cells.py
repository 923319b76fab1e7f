"""A field's answer in one row: from the reader's choices or a person's typing, and on to the table's columns."""

import re
from dataclasses import dataclass, replace
from dataclasses import field as with_default
from typing import Any

from hf_mrc.data.field import Field
from hf_mrc.data.values import items_of, matching, mentions, places, read_item
from hf_mrc.data.values.mention import ONLY, Mention, Span
from hf_mrc.fields.choosing import Choice
from hf_mrc.fields.settling import Settler
from hf_mrc.files.tables.cells import joined, spelled
from hf_mrc.files.tables.columns import Column, Kind

_QUOTED_CHARACTERS = 40
_KINDS: dict[str, Kind] = {"date": "date", "amount": "amount", "number": "number"}


@dataclass
class Item:
    """A cell's one answer, or one of a list's."""

    words: str  # As the text has them or, failing that, as they were typed.
    span: Span | None
    mention: Mention | None  # None if the words are not of the field's type.
    value: Any = None  # None until it is settled.
    is_retyped: bool = False  # By a person or a spreadsheet, whose order of day and month need not be the text's.
    source: Mention | None = None  # The text's own, for one that is retyped.

    @property
    def evidence(self) -> Mention | None:
        """What it shows of how the texts are written. A corrected 2024-04-03 shows how to read 03/04/2024."""
        if not self.is_retyped or not self.source:
            return None if self.is_retyped else self.mention
        return replace(
            self.source, readings={way: one for way, one in self.source.readings.items() if one == self.value}
        )

    @property
    def fault(self) -> str | None:
        """Why it has no value, or why its value needs a look."""
        if self.value is not None:
            return f"{quoted(self.words)} {self.mention.caveat}" if self.mention and self.mention.caveat else None
        if self.mention is None or self.mention.lack:
            return f"'{quoted(self.words)}' {self.mention.lack if self.mention else 'is of another type'}"
        return f"'{quoted(self.words)}' is {' or '.join(sorted(map(spelled, self.mention.values)))}"


@dataclass
class Cell:
    field: Field
    items: list[Item]
    score: float | None = None
    choices: list[Choice] = with_default(default_factory=list)  # The reader's, if it has filled this cell.
    doubt: str | None = None  # Why a person should check it.
    risk: float = 0.0  # Of its being wrong, from 0 to 1.
    is_checked: bool = False

    @property
    def value(self) -> Any:
        """None stands for an answer without a value, unless a person has checked its words."""
        values = self.loose if self.is_checked else [item.value for item in self.items]
        return values if self.field.is_list else values[0] if values else None if self.field.type in _KINDS else ""

    @property
    def loose(self) -> list[Any]:
        """Each value, or its words if it has none."""
        return [item.words if item.value is None else item.value for item in self.items]

    @property
    def text(self) -> str:
        words = [spelled(one, fewest_decimals=2 if self.field.type == "amount" else 0) for one in self.loose]
        return joined(words) if self.field.is_list else "; ".join(words)

    @property
    def words(self) -> str:
        return "; ".join(item.words for item in self.items)

    @property
    def spans(self) -> list[Span]:
        return [item.span for item in self.items if item.span]

    @property
    def currency(self) -> str:
        """One for each item, if they differ."""
        found = [item.mention and item.mention.currency or "" for item in self.items]
        return "; ".join(found if len(set(found)) > 1 else found[:1])


def settle(field: Field, column: list[tuple[Cell, str]], date_order: str | None) -> list[str]:
    """Gives its value to each answer that can be settled. The cells come with their texts. Returns notes."""
    items, notes = [(item, text) for cell, text in column for item in cell.items], []
    for is_retyped in (True, False):
        found = (item.evidence if not is_retyped else item.mention if item.is_retyped else None for item, _ in items)
        settler = Settler(field, filter(None, found), None if is_retyped else date_order)
        for item, text in items:
            if item.mention and item.value is None and item.is_retyped == is_retyped:
                value = settler.value(item.mention, "" if is_retyped else text)
                is_whole = field.type == "number" and isinstance(value, float) and value % 1 == 0 and abs(value) < 2**53
                item.value = int(value) if is_whole else value  # type: ignore[arg-type]
        notes += [f"{field.name}: {settler.assumed}"] if settler.assumed else []
    return notes


def quoted(words: str) -> str:
    words = " ".join(words.split())
    return words if len(words) <= _QUOTED_CHARACTERS else f"{words[:_QUOTED_CHARACTERS]}..."


def _as_text(words: str, span: Span | None) -> Item:
    return Item(words, span, Mention(0, 0, {ONLY: words}), words)


def _with_currency(field: Field, mention: Mention, text: str) -> Mention:
    """An amount that has none takes the currency that the text gives the same amount elsewhere."""
    if field.type != "amount" or mention.currency:
        return mention
    return replace(mention, currency=_first_currency(matching(field.type, mention, text)))


def _first_currency(found: list[Mention]) -> str | None:
    return next((one.currency for one in found if one.currency), None)


def answered(field: Field, text: str, choices: list[Choice]) -> Cell:
    """A list's score is the lowest of its items'."""
    found = {} if field.type == "text" else {one.span: one for one in mentions(field.type, text)}
    spans = sorted((one.start, one.end) for one in choices if one.end)
    items = [
        Item(text[a:b], (a, b), _with_currency(field, found[a, b], text)) if found else _as_text(text[a:b], (a, b))
        for a, b in spans
    ]
    return Cell(field, items, min(one.score for one in [one for one in choices if one.end] or choices), choices)


def typed(field: Field, text: str, cell: object, currency: object = None) -> Cell:
    """From a table's cell or a person's correction."""
    currencies = str(currency or "").split(";")
    items = enumerate(items_of(field, cell))
    return Cell(field, [_typed_item(field, text, one, currencies[at % len(currencies)].strip()) for at, one in items])


def _typed_item(field: Field, text: str, item: object, currency: str) -> Item:
    words = spelled(item)
    if field.type == "text" and words.isdecimal():  # A spreadsheet or pandas may have made 007 into 7.
        spellings = set(re.findall(rf"(?<![\d.,:/])0*{words}(?!\d)", text))
        item = words = spellings.pop() if len(spellings) == 1 else words
    if field.type == "text" and isinstance(item, str) and text.count(words) == 1:
        return _as_text(words, (text.index(words), text.index(words) + len(words)))
    span = next(iter(places(field, item, text)), None)
    mention = None if field.type == "text" else read_item(field.type, item)
    if field.type not in _KINDS and not (mention and isinstance(item, str)):  # A spreadsheet may have made it a number.
        made = _as_text(words if isinstance(item, str) or not span else text[span[0] : span[1]], span)
        return made if mention or field.type == "text" else replace(made, mention=None)
    if mention is None:
        return Item(words, span, None)
    same = matching(field.type, mention, text)
    shared = {way: one for way, one in mention.readings.items() if any(one in other.values for other in same)}
    known = mention.currency or currency or (_first_currency(same) if field.type == "amount" else None)
    mention = replace(mention, readings=shared or mention.readings, currency=known)
    is_retyped = not isinstance(item, str) or not any(text[one.start : one.end] == words for one in same)
    found = text[span[0] : span[1]] if span and len(mention.values) == 1 else words
    return Item(found, span, mention, None, is_retyped, next(iter(same), None))


def columns_of(field: Field, cells: list[Cell | None]) -> tuple[Column, Column, Column]:
    """The answers, the currencies and the scores."""
    answers = Column(_KINDS.get(field.type, "text"), field.is_list, [cell and cell.value for cell in cells])
    for at, cell in enumerate(cells):
        if cell and any(item.value is None for item in cell.items):
            answers.loose[at] = cell.loose if field.is_list else cell.loose[0]
        if cell and cell.doubt:
            answers.doubtful.add(at)
    currencies = Column(values=[cell and cell.currency for cell in cells])
    return answers, currencies, Column("score", values=[cell and cell.score for cell in cells])
