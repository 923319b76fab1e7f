"""Argilla 2's records, as `to_json` and `to_list` write them, and flat, as `to_datasets` does."""

from collections.abc import Iterator, Mapping
from typing import Any

from hf_mrc.data.cells import literal
from hf_mrc.data.columns import ANSWER_FIELDS, describe_keys, how_to_name
from hf_mrc.data.layouts.layout import Cursor, Layout, Record, having, listed, references
from hf_mrc.data.schema import Rejected
from hf_mrc.errors import InputError
from hf_mrc.files.tables.cells import plain

_RESPONSES = ".responses"


def _nested_rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    """A response has no status here. On the server, a record is pending until enough of them are submitted."""
    is_pending = record.get("status") in ("pending", "discarded") and record.get("_server_id")
    usual = "draft" if is_pending else "submitted"
    responses = {
        name: [(one.get("value"), one.get("status") or usual) for one in cursor.children(record["responses"], name)]
        for name in record["responses"]
    }
    yield _row({"id": record.get("id"), **record["fields"]}, responses, cursor)


def _flat_rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    responses, where = {}, f" of {cursor.where}"
    for key in (key for key in record if str(key).endswith(_RESPONSES)):
        values, states = (listed(literal(plain(record.get(key + end)), where)) or [] for end in ("", ".status"))
        states += [None] * (len(values) - len(states))
        responses[key.removesuffix(_RESPONSES)] = [
            (value, states[at] or "submitted") for at, value in enumerate(values)
        ]
    yield _row({key: value for key, value in record.items() if "." not in str(key)}, responses, cursor)


def _row(fields: Record, responses: dict[str, list[tuple[Any, str]]], cursor: Cursor) -> Record:
    """Suggestions are a model's, and are never read."""
    row = cursor.unlabelled(fields)
    name = cursor.answer_key(responses)
    given = {key: [value for value, _ in own] for key, own in responses.items() if own}
    if name is None and (as_imported := cursor.fields(fields)).keys() & ANSWER_FIELDS:
        return as_imported
    if name is None and given and not cursor.answer_name:
        fitting = [key for key, values in given.items() if all(_fits(value, row["context"]) for value in values)]
        if len(fitting) != 1:
            raise InputError(f"{cursor.where} has responses to {describe_keys(given)}. {how_to_name('answer')}")
        (name,) = fitting
    if name not in given:
        return row
    submitted = [value for value, status in responses[name] if status == "submitted" and value is not None]
    if not submitted:
        return Rejected(row)
    answers: list[Record] = []
    for value in submitted:
        if listed(value) is None:
            answers.append({"text": value})
        else:
            answers += references(cursor.children({name: value}, name), cursor)
    return row | {"answers": answers}


def _fits(value: object, context: object) -> bool:
    """Whether a response is spans or a piece of the context, and not a rating, a label or a comment."""
    if (spans := listed(value)) is not None:
        return all(isinstance(span, Mapping) and "start" in span for span in spans)
    return isinstance(value, str) and isinstance(context, str) and value.strip() in context


NESTED = Layout(
    "Argilla",
    having("fields", "responses"),
    _nested_rows,
    lambda record, _: isinstance(record["fields"], Mapping) and isinstance(record["responses"], Mapping),
)
FLAT = Layout("Argilla", lambda keys: any(key.endswith(_RESPONSES) for key in keys), _flat_rows)
