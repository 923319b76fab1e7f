"""Asks each row's text the fields' questions, in rounds. A bad row gets an error, and the rest go on."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.options import Options
from hf_mrc.answering.reader import Reader
from hf_mrc.data.checks import is_blank
from hf_mrc.data.field import Field
from hf_mrc.data.layouts.filled import MOST_ITEMS
from hf_mrc.data.values import mentions, places, without
from hf_mrc.data.values.mention import Mention
from hf_mrc.errors import InputError
from hf_mrc.fields.choosing import (
    TOP_SPANS,
    TOP_TEXTS,
    Choice,
    apart,
    as_next_item,
    choose_items,
    choose_text,
    choose_value,
)
from hf_mrc.fields.journal import Found, Journal
from hf_mrc.fields.second_opinion import without_encoder
from hf_mrc.fields.table import Table
from hf_mrc.files import limits
from hf_mrc.files.tables.cells import plain
from hf_mrc.files.tables.sheet import Row
from hf_mrc.version import __version__

# The journal is written after each round, so an interruption loses one round at most.
ROUND_TEXTS = 128
ROUND_CHARACTERS = 200_000
STOPPABLE_ROUND_TEXTS = 8
Item = TypeVar("Item")
Result = TypeVar("Result")


def each_or_error(answer: Callable[[list[Item]], list[Result]], items: list[Item]) -> list[Result | InputError]:
    """A result for each item, or the reason why it has none. A batch that is refused is halved to find the bad ones."""
    try:
        return [*answer(items)]
    except InputError as error:
        half = len(items) // 2
        return each_or_error(answer, items[:half]) + each_or_error(answer, items[half:]) if half else [error]


@dataclass
class _Asking:
    """One field of one text. A list is asked again without each answer, until the reader finds no more."""

    field: Field
    context: str
    mentions: list[Mention]  # Those of its type that are left.
    choices: list[Choice]

    @property
    def is_open(self) -> bool:
        if self.choices and not (self.field.is_list and self.choices[-1].end and len(self.choices) < MOST_ITEMS):
            return False
        return not is_blank(self.context) if self.field.type == "text" else bool(self.mentions)

    def take(self, answers: list[Answer], second_opinion: list[Answer], options: Options) -> None:
        is_list = self.field.is_list
        if self.field.type == "text" and is_list:
            found = choose_items(apart(answers, self.choices), apart(second_opinion, self.choices), self.context)
        elif self.field.type == "text":
            found = [choose_text(answers, second_opinion)]
        else:
            found = [choose_value(answers, second_opinion, self.mentions, options, is_list)]
        if self.choices and not (first := as_next_item(found[0], self.field.type == "text")).end:
            found = [first]
        for choice in found[: MOST_ITEMS - len(self.choices)]:
            self._add(choice)

    def _add(self, choice: Choice) -> None:
        self.choices.append(choice)
        if self.field.is_list and choice.end:
            words = self.context[choice.start : choice.end]
            self.context = without(self.context, [choice[:2], *places(self.field, words, self.context)])
            self.mentions = [one for one in self.mentions if self.context[one.start : one.end].strip()]


class Asker:
    def __init__(self, reader: Reader, fields: list[Field], options: dict[str, Any]) -> None:
        """A model that can abstain may do so, unless the options or its own say how."""
        chosen = reader.options.updated(**options).updated(top_k=TOP_SPANS, allow_overlap=True)
        self.reader, self.fields, self._without_encoder = reader, fields, without_encoder(reader)
        self.options = reader.free_to_abstain(chosen)
        self._options = {field: _options_for(field, self.options) for field in fields}
        for field in fields:  # Refuse a bad question now, so that it is not reported for every row.
            reader(question=field.question, context="a", **vars(self.options))

    @property
    def job(self) -> str:
        """All that an answer depends on, apart from its text."""
        readers = filter(None, [self.reader, self.reader.second_reader])
        weights = [(one.engine.fingerprint(), one.first_reading_below) for one in readers]
        return repr((__version__, weights, self.fields, replace(self.options, batch_size=None)))

    def ask(self, texts: list[str]) -> dict[str, Found | InputError]:
        """Each text's answers, or the error with which this model refuses it."""
        return dict(zip(texts, each_or_error(self._answers, texts), strict=True))

    def _answers(self, texts: list[str]) -> list[Found]:
        rows = [
            [_Asking(one, text, [] if one.type == "text" else mentions(one.type, text), []) for one in self.fields]
            for text in texts
        ]
        while waiting := [one for row in rows for one in row if one.is_open]:
            for options in dict.fromkeys(self._options.values()):
                if own := [one for one in waiting if self._options[one.field] == options]:
                    items = [{"question": one.field.question, "context": one.context} for one in own]
                    ours = self.reader(items, **vars(options))
                    theirs = self._without_encoder(items, **vars(options)) if self._without_encoder else ours
                    for one, answers, second_opinion in zip(own, ours, theirs, strict=True):
                        one.take(answers, second_opinion, self.options)
        return [[one.choices or [Choice(0, 0, 1.0, 1.0, 1.0)] for one in row] for row in rows]


def _options_for(field: Field, options: Options) -> Options:
    if field.type != "text":  # A value's score is a sum over spans, so `min_score` must not drop those.
        return replace(options, min_score=min(options.min_score, 1e-9))
    return options if field.is_list else replace(options, top_k=TOP_TEXTS)


def texts_of(table: Table) -> list[str | None]:
    """None for a row that cannot be asked, which then has a `problem`."""
    texts: list[str | None] = []
    for row in table.rows:
        try:
            texts.append(None if row.problem else _text(row, table.column))
        except InputError as error:
            row.problem = str(error)
            texts.append(None)
    return texts


def _text(row: Row, column: str) -> str:
    text, where = plain(row.cells.get(column)), f"{row.place},"
    text = str(text) if isinstance(text, int | float) else text
    if text is None or (isinstance(text, str) and is_blank(text)):
        raise InputError(f"{where} has nothing in the column {column}.")
    if not isinstance(text, str):
        raise InputError(f"{where} has a {type(text).__name__} in the column {column}, and no text.")
    if len(text) > limits.CONTEXT_CHARACTERS:
        raise InputError(f"{where} has {len(text):,} characters, and the limit is {limits.CONTEXT_CHARACTERS:,}.")
    limits.check_words(text, where)
    return text


def ask_all(
    asker: Asker,
    texts: list[str | None],
    journal: Journal,
    on_progress: Callable[[int], None],
    should_stop: Callable[[], bool] | None,
) -> dict[str, Found | InputError]:
    """Equal texts are read once. `on_progress` is told how many rows are done: first by the journal, then in all.

    `should_stop` is asked before each round, and the rounds are then short.
    """
    counts, job = Counter(text for text in texts if text is not None), asker.job
    found: dict[str, Found | InputError] = {text: own for text in counts if (own := journal.get(job, text))}
    on_progress(done := sum(counts[text] for text in found))
    waiting = [text for text in counts if text not in found]
    for batch in _rounds(waiting, STOPPABLE_ROUND_TEXTS if should_stop else ROUND_TEXTS):
        if should_stop and should_stop():
            break
        found |= (new := asker.ask(batch))
        journal.add(job, {text: own for text, own in new.items() if not isinstance(own, InputError)})
        on_progress(done := done + sum(counts[text] for text in batch))
    return found


def _rounds(texts: list[str], most: int) -> Iterator[list[str]]:
    first = characters = 0
    for after, text in enumerate(texts, start=1):
        characters += len(text)
        if after - first >= most or characters >= ROUND_CHARACTERS or after == len(texts):
            yield texts[first:after]
            first, characters = after, 0
