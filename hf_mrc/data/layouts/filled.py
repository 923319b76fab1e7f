"""A table that `fill` has written, with a column for each field. The header of its score keeps the question."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from hf_mrc.data.checks import is_blank
from hf_mrc.data.columns import plain_name
from hf_mrc.data.layouts.layout import Cursor, Layout, Record
from hf_mrc.errors import InputError
from hf_mrc.files.tables.cells import plain, unguarded

_SCORE = re.compile(r"\s*(?P<field>.+?) score ?[(\uff08](?P<asked>.+: .+)[)\uff09]\s*", re.IGNORECASE)


def score_header(field: str, column: str, question: str) -> str:
    return f"{field} score ({_one_line(column)}: {question})"


def _one_line(name: object) -> str:
    return " ".join(str(name).split())


def _scores(keys: Iterable[object]) -> list[re.Match[str]]:
    return [match for key in keys if len(str(key)) < 10_000 and (match := _SCORE.fullmatch(str(key)))]


def _is_filled(keys: Iterable[object]) -> bool:
    return any(_find(match["field"], keys) is not None for match in _scores(keys))


def _find(name: str, keys: Iterable[object]) -> str | None:
    same = [key for key in keys if _one_line(key).casefold() == name.casefold()]
    same = same or [key for key in keys if plain_name(key) == plain_name(name) != ""]
    return next((key for key in same if key == name), same[0] if same else None)  # type: ignore[return-value]


@lru_cache(64)
def _fields(keys: tuple[str, ...]) -> list[tuple[str, str | None, str, str]]:
    """Each field's name, its column if that is still there, the name of its text's column, and its question."""
    fields = []
    for match in _scores(keys):
        asked = match["asked"]
        cuts = [found.start() for found in re.finditer(": ", asked)]  # A column's name may hold a colon too.
        cut = next((cut for cut in cuts if _find(asked[:cut], keys) is not None), cuts[0])
        text = _find(asked[:cut], keys) or asked[:cut]
        fields.append((match["field"], _find(match["field"], keys), text, asked[cut + 2 :]))
    return fields


def _rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    own = next((plain(record[key]) for key in record if plain_name(key) == "id"), None)
    rows = []
    for field, column, text, question in _fields(tuple(record)):
        if column is None:
            raise InputError(f"{cursor.where} has a score for {field}, but no such column. Rename both, or neither.")
        context, answer = (unguarded(plain(record.get(key))) for key in (cursor.column(record, text), column))
        context = str(context) if isinstance(context, int | float) else context
        if context is not None and not (isinstance(context, str) and is_blank(context)):
            name = f"{cursor.number if own in (None, '') else own}/{field}"
            rows.append({"id": name, "question": question, "context": context, "answers": _references(answer)})
    cursor.textless += not rows
    return iter(rows)


def _references(answer: object) -> object:
    """An empty cell means no answer."""
    if answer is None or (isinstance(answer, str) and is_blank(answer)):
        return []
    return answer if isinstance(answer, list) else [answer]


TABLE = Layout("a filled table", _is_filled, _rows, has_own_header=True)
