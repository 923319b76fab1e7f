"""The MRQA shared task's lines, and its flat rows on the Hub."""

from collections.abc import Iterator, Mapping
from typing import Any

from hf_mrc.data.cells import literal, to_offset
from hf_mrc.data.layouts import squad
from hf_mrc.data.layouts.layout import Cursor, Layout, Record, having, listed
from hf_mrc.data.schema import UNKNOWN_START
from hf_mrc.errors import InputError


def _is_mrqa(record: Record, _: Cursor) -> bool:
    paragraph = next(iter(listed(record.get("paragraphs")) or []), record)
    entry = next(iter(listed(paragraph.get("qas")) or []), None) if isinstance(paragraph, Mapping) else None
    return isinstance(entry, Mapping) and ("detected_answers" in entry or ("qid" in entry and paragraph is record))


def _nested_rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    for entry in squad.questions(record, cursor):
        yield from _flat_rows(entry, cursor)


def _flat_rows(entry: Record, cursor: Cursor) -> Iterator[Record]:
    row, where = cursor.fields(entry), f" of {cursor.where}"
    detected = literal(entry.get("detected_answers"), where)
    try:
        spans = [] if cursor.answer_name else _first_spans(detected)
        answers = [_reference(row["context"], text, *(to_offset(at, where) for at in span)) for text, span in spans]
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(
            f"{cursor.where} needs a context, and a text and char_spans in each detected answer."
        ) from None
    if answers:
        texts = [answer["text"] for answer in answers]
        accepted = [text for text in listed(literal(row.get("answers"), where)) or [] if text not in texts]
        row["answers"] = answers + [{"text": text, "answer_start": UNKNOWN_START} for text in accepted]
    yield row


def _first_spans(detected: Any) -> list[tuple[Any, Any]]:
    """Each detected answer's text and first span. On the Hub, a list of dicts has become a dict of lists."""
    if isinstance(detected, Mapping):
        pairs = list(zip(detected["text"], detected["char_spans"], strict=True))
    else:
        pairs = [(answer["text"], answer["char_spans"]) for answer in (listed(detected) or detected or [])]
    return [(text, _first(spans)) for text, spans in pairs]


def _first(spans: Any) -> Any:
    if isinstance(spans, Mapping):
        return spans["start"][0], spans["end"][0]
    return (spans[0]["start"], spans[0]["end"]) if isinstance(spans[0], Mapping) else spans[0]


def _reference(context: str, text: str, start: int, last: int) -> dict[str, object]:
    """A span includes its end. The text may be the answer's usual spelling, and not the document's."""
    written = context[start : last + 1]
    same = "".join(written.split()).casefold() == "".join(text.split()).casefold()
    trusted = same or (written.strip() and text.strip() not in context)
    return {"text": written if trusted else text, "answer_start": start}


HEADER = Layout("MRQA", lambda keys: keys == {"header"}, lambda *_: ())
NESTED = Layout("MRQA", squad.NESTED.has_keys, _nested_rows, _is_mrqa)
FLAT = Layout("MRQA", having("detected_answers"), _flat_rows)
