"""A table that `fill` has written, with a column for each field. Its score's header keeps its type and question."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hf_mrc.data.checks import is_blank
from hf_mrc.data.columns import plain_name
from hf_mrc.data.field import Field
from hf_mrc.data.layouts.layout import Cursor, Layout, Record
from hf_mrc.data.layouts.marks import CHECKED, Mark, marks_column, stray
from hf_mrc.data.repairs import near_question
from hf_mrc.data.schema import Unchecked
from hf_mrc.data.values import items_of, places, without
from hf_mrc.errors import InputError
from hf_mrc.files.tables.cells import UNCALCULATED, plain, spelled, unguarded
from hf_mrc.terminal import shown

logger = logging.getLogger(__name__)

MOST_ITEMS = 50  # Of a list.
_SCORE = re.compile(r"\s*(?P<field>.+?) score ?[(\uff08](?P<asked>.+: .+)[)\uff09]\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Filled:
    """A field, and the names that its columns have in the table."""

    field: Field
    answer: str | None  # None if it is gone.
    score: str
    currency: str | None
    text: str


def score_header(field: Field, column: str) -> str:
    return f"{field.label} score ({_one_line(column)}: {field.question})"


def currency_header(field: Field) -> str:
    return f"{field.name} currency"


def _one_line(name: object) -> str:
    return " ".join(str(name).split())


def is_filled(keys: Iterable[object]) -> bool:
    return any(one.answer is not None for one in filled_fields(keys))


def _find(name: str, keys: Iterable[object], loosely: bool = True) -> str | None:
    same = [key for key in keys if _one_line(key).casefold() == name.casefold()]
    same = same or [key for key in keys if loosely and plain_name(key) == plain_name(name) != ""]
    return next((key for key in same if key == name), same[0] if same else None)  # type: ignore[return-value]


def filled_fields(keys: Iterable[object]) -> list[Filled]:
    return _filled_fields(tuple(keys))


@lru_cache(64)
def _filled_fields(keys: tuple[object, ...]) -> list[Filled]:
    found = []
    for key in keys:
        if len(str(key)) >= 10_000 or not (match := _SCORE.fullmatch(str(key))):
            continue
        label, asked = match["field"], match["asked"]
        cuts = [colon.start() for colon in re.finditer(": ", asked)]  # A column's name may hold a colon too.
        cut = next((cut for cut in cuts if _find(asked[:cut], keys) is not None), cuts[0])
        # A column that has the whole label as its name holds text, whatever the label looks like.
        field = (Field if _find(label, keys, loosely=False) else Field.of)(label, asked[cut + 2 :])
        currency = _find(currency_header(field), keys) if field.type == "amount" else None
        text = _find(asked[:cut], keys) or asked[:cut]
        found.append(Filled(field, _find(field.name, keys), str(key), currency, text))
    return found


def row_name(record: Record, number: int) -> str:
    own = next((plain(record[key]) for key in record if plain_name(key) == "id"), None)
    return str(number if own in (None, "") else own)


def questions(row: str, field: Field, text: str, cell: object) -> Iterator[dict[str, Any]]:
    """A cell's examples. A list is asked as `fill` asks it: again without each answer, until none is left."""

    def example(step: int, context: str, answers: object) -> dict[str, Any]:
        name = f"{row}+{step}" if step else row
        own = {"id": f"{name}/{field.name}", "question": field.question, "context": context, "answers": answers}
        return own | {"title": text} if step else own  # Validation then holds out all of a text's questions, or none.

    if cell is UNCALCULATED or not isinstance(text, str) or (field.type == "text" and not field.is_list):
        yield example(0, text, _references(unguarded(plain(cell))))
        return
    items = [(item, places(field, item, text)) for item in items_of(field, cell)]
    found = sorted(spans for _, spans in items if spans)[:MOST_ITEMS]
    lost = (spelled(item) for item, spans in items if not spans)
    absent = [{"text": f"{one} ({field.type})" if one in text else one} for one in lost]  # 12 is not in 112.
    for step in range(len(found) + 1 if field.is_list else 1):
        if is_blank(context := without(text, (span for spans in found[:step] for span in spans))):
            break
        left = [_likeliest(field.question, text, spans) for spans in found[step:]]
        answers = [{"text": text[a:b], "answer_start": a} for own in left for a, b in own if text[a:b] == context[a:b]]
        yield example(step, context, answers or absent)


def _likeliest(question: str, text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """One span for each spelling. The first is the one nearest the question's words."""
    ends = dict(spans)
    start = near_question(question, text, list(ends), spans[0][1] - spans[0][0]) if len(ends) > 1 else spans[0][0]
    spellings: dict[str, tuple[int, int]] = {}
    for first, last in [(start, ends[start]), *spans]:
        spellings.setdefault(text[first:last], (first, last))
    return list(spellings.values())


def _references(answer: object) -> object:
    """An empty cell means no answer."""
    if answer is None or (isinstance(answer, str) and is_blank(answer)):
        return []
    return answer if isinstance(answer, list) else [answer]


def _rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    fields, marks, has_text = filled_fields(record), marks_column(record), False
    mark = Mark.of(record[marks] if marks else None, [one.field.name for one in fields])
    cursor.has_checked_rows |= bool(mark.tick)
    if mark.remark and not cursor.stray_mark:
        cursor.stray_mark = stray(cursor.where, mark.remark)
    rows: list[Record] = []
    for one in fields:
        name = one.field.name
        if one.answer is None:
            raise InputError(f"{cursor.where} has a score for {name}, but no such column. Rename both, or neither.")
        context = unguarded(plain(record.get(cursor.column(record, one.text))))
        context = str(context) if isinstance(context, int | float) else context
        if context is None or (isinstance(context, str) and is_blank(context)):
            continue
        has_text = True
        if mark.has_answer(name, bool(items_of(one.field, record[one.answer]))):
            own = questions(row_name(record, cursor.number), one.field, context, record[one.answer])
            rows += map(Unchecked if marks and not mark.checks(name) else dict, own)
    cursor.textless += not has_text
    return iter(rows)


def with_unmarked_as_checked(rows: Iterable[object], cursor: Cursor) -> Iterator[object]:
    """In a table without any mark, every row counts. So rows wait until a mark is seen, or the table ends."""
    waiting: list[object] = []
    for row in rows:
        if (waiting or isinstance(row, Unchecked)) and not cursor.has_checked_rows:
            waiting.append(row)
        else:
            yield from [*waiting, row]
            waiting.clear()
    if cursor.stray_mark and not cursor.has_checked_rows:  # It may mean yes or no, and either guess teaches mistakes.
        raise InputError(cursor.stray_mark)
    if cursor.stray_mark:
        logger.warning("%s", shown(cursor.stray_mark))
    if waiting and not cursor.has_checked_rows:
        logger.warning("%s has no x in the column %s, so every row counts as checked.", shown(cursor.source), CHECKED)
        waiting = [dict(row) if isinstance(row, Unchecked) else row for row in waiting]
    yield from waiting


TABLE = Layout("a filled table", is_filled, _rows, has_own_header=True)
