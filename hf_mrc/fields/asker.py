"""Asks each row's text the fields' questions, in rounds. A bad row gets an error, and the rest go on."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from hf_mrc.answering.reader import Reader
from hf_mrc.data.checks import is_blank
from hf_mrc.errors import InputError
from hf_mrc.fields.journal import Found, Journal
from hf_mrc.fields.table import Table
from hf_mrc.files import limits
from hf_mrc.files.tables.cells import plain
from hf_mrc.files.tables.sheet import Row

# The journal is written after each round, so an interruption loses one round at most.
ROUND_TEXTS = 128
ROUND_CHARACTERS = 200_000
_DIGITS = 4
Item = TypeVar("Item")
Result = TypeVar("Result")


def each_or_error(answer: Callable[[list[Item]], list[Result]], items: list[Item]) -> list[Result | InputError]:
    """A result for each item, or the reason why it has none. A batch that is refused is halved to find the bad ones."""
    try:
        return [*answer(items)]
    except InputError as error:
        half = len(items) // 2
        return each_or_error(answer, items[:half]) + each_or_error(answer, items[half:]) if half else [error]


class Asker:
    def __init__(self, reader: Reader, questions: list[str], options: dict[str, Any]) -> None:
        """A model that can abstain may do so, unless the options or its own say how."""
        chosen = reader.options.updated(**options).updated(top_k=1)
        if reader.can_abstain:
            chosen = chosen.free_to_abstain()
        self.reader, self.questions, self.options = reader, questions, vars(chosen)
        for question in questions:  # Refuse a bad question now, so that it is not reported for every row.
            reader(question=question, context="a", **self.options)

    @property
    def job(self) -> object:
        """All that an answer depends on, apart from its text."""
        readers = filter(None, [self.reader, self.reader.second_reader])
        weights = [(one.engine.fingerprint(), one.first_reading_below) for one in readers]
        return weights, self.questions, self.options | {"batch_size": None}

    def ask(self, texts: list[str]) -> dict[str, Found | InputError]:
        """Each text's answers, or the error with which this model refuses it."""
        return dict(zip(texts, each_or_error(self._answers, texts), strict=True))

    def _answers(self, texts: list[str]) -> list[Found]:
        items = [{"question": question, "context": text} for text in texts for question in self.questions]
        answers = iter(self.reader(items, **self.options))
        return [[_kept(next(answers)) for _ in self.questions] for _ in texts]


def _kept(answer: dict[str, Any]) -> tuple[str, float]:
    return answer["answer"], round(answer["score"], _DIGITS)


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
    asker: Asker, texts: list[str | None], journal: Journal | None, on_progress: Callable[[int], None]
) -> dict[str, Found | InputError]:
    """Equal texts are read once. `on_progress` is told how many rows are done: first by the journal, then in all."""
    counts = Counter(text for text in texts if text is not None)
    found: dict[str, Found | InputError] = {text: own for text in counts if journal and (own := journal.get(text))}
    on_progress(done := sum(counts[text] for text in found))
    for batch in _rounds([text for text in counts if text not in found]):
        found |= (new := asker.ask(batch))
        if journal:
            journal.add({text: own for text, own in new.items() if not isinstance(own, InputError)})
        on_progress(done := done + sum(counts[text] for text in batch))
    return found


def _rounds(texts: list[str]) -> Iterator[list[str]]:
    first = characters = 0
    for after, text in enumerate(texts, start=1):
        characters += len(text)
        if after - first >= ROUND_TEXTS or characters >= ROUND_CHARACTERS or after == len(texts):
            yield texts[first:after]
            first, characters = after, 0
