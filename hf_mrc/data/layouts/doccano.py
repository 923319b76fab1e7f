"""doccano's JSON Lines, for sequence labelling. The question is a key that was imported with the text."""

from collections.abc import Iterator, Mapping
from typing import Any

from hf_mrc.data.layouts.layout import Cursor, Keys, Layout, Record, listed, references

_SPAN_KEYS = ("label", "labels", "entities", "annotations")  # By the project's kind and doccano's version.


def _may_be_document(keys: Keys) -> bool:
    return bool(keys & {"text", "data"} and keys.intersection(_SPAN_KEYS))


def _span(entry: Any) -> Record | None:
    if isinstance(entry, Mapping):
        return entry if "start_offset" in entry else None
    triple = listed(entry) or []
    return dict(zip(("start_offset", "end_offset", "label"), triple, strict=True)) if len(triple) == 3 else None


def _span_key(record: Record) -> str | None:
    lists = {key: entries for key in _SPAN_KEYS if (entries := listed(record.get(key))) is not None}
    return next((key for key, entries in lists.items() if entries and all(map(_span, entries))), None)


def _is_document(record: Record, cursor: Cursor) -> bool:
    """Answers in a column of their own come first: beside them, spans may be entities."""
    if cursor.answer_name not in _SPAN_KEYS and (cursor.answer_name or cursor.answer_key(record)):
        return False
    return bool(_span_key(record)) or any(listed(record.get(key)) == [] for key in _SPAN_KEYS)


def _rows(document: Record, cursor: Cursor) -> Iterator[Record]:
    """doccano also exports what nobody has looked at, so a document without a span is unlabelled."""
    imported: Record = next(
        (document[key] for key in ("meta", "metadata") if isinstance(document.get(key), Mapping)), {}
    )
    own, key = {**imported, **document}, _span_key(document)
    text = document.get("text", document.get("data"))
    row = cursor.unlabelled({**own, "context": text} if key else {"text": text, **own})
    if key:
        row["answers"] = references([_span(one) or {} for one in document[key]], cursor, "start_offset", "end_offset")
    yield row


DOCUMENT = Layout("doccano", _may_be_document, _rows, _is_document)
