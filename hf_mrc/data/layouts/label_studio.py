"""Label Studio's exports: JSON, and the flat JSON-MIN, CSV and TSV."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from hf_mrc.data.cells import literal
from hf_mrc.data.columns import ANSWER_FIELDS, describe_keys, how_to_name
from hf_mrc.data.layouts.layout import Cursor, Keys, Layout, Record, answer_spans, is_flat, listed
from hf_mrc.errors import InputError
from hf_mrc.files.tables.cells import plain

_SIGNATURE = frozenset({"annotator", "annotation_id", "lead_time"})  # What a flat export adds to each row.


def _task_rows(task: Record, cursor: Cursor) -> Iterator[Record]:
    """A task that nobody has annotated is unlabelled, and one annotated without a span has no answer."""
    data = {"id": task.get("id"), **task["data"]}
    key = next((key for key in ("annotations", "completions") if key in task), None)
    annotations = cursor.children(task, key) if key else []
    row = cursor.fields(data)
    done = [one for one in annotations if not one.get("was_cancelled") and not one.get("skipped")]
    if not done:
        yield cursor.unlabelled(data) if annotations else row
        return
    controls: dict[str, list[Record]] = {}
    for result in (result for annotation in done for result in cursor.children(annotation, "result")):
        is_on_question = data.get(str(result.get("to_name"))) is row["question"]
        if isinstance(value := result.get("value"), Mapping) and not (is_on_question and "start" in value):
            controls.setdefault(str(result.get("from_name")), []).append(value)
    name = cursor.answer_key(controls)
    if cursor.answer_name and name is None and row.keys() & ANSWER_FIELDS:  # The name is one of the task's data.
        yield row
        return
    own = controls.get(name, [])
    every = own if cursor.answer_name else [value for values in controls.values() for value in values]
    spans = _spans(own, row["context"]) or _spans(every, row["context"])
    yield cursor.unlabelled(data) | {"answers": spans or _typed(own) or _typed(every)}


def _spans(values: list[Record], context: object) -> list[Record]:
    spans = answer_spans([value for value in values if "start" in value])
    return [_whole_span(_in_plain_text(span), context) for span in spans]


def _whole_span(span: Record, context: object) -> Record:
    """Label Studio may keep only a part of a span as its text. Then the offsets count."""
    text, start, end = (span.get(key) for key in ("text", "start", "end"))
    if not (isinstance(text, str) and isinstance(context, str) and isinstance(start, int) and isinstance(end, int)):
        return span
    # A browser counts an emoji twice, which makes the span of a whole text look too long.
    is_longer = end - start > len(text.encode("utf-16-le", "surrogatepass")) // 2
    is_part = is_longer and start >= 0 and end <= len(context) and text.strip() in context[start:end]
    return {**span, "text": context[start:end]} if is_part else span


def _typed(values: list[Record]) -> list[Record]:
    return [{"text": text} for value in values for text in listed(value.get("text")) or []]


def _in_plain_text(span: Record) -> Record:
    """In HTML and in dialogues, `start` names an element or a paragraph, and only the text is of use."""
    return {"text": span.get("text")} if "startOffset" in span else span


def _may_be_minimal(keys: Keys) -> bool:
    return keys >= _SIGNATURE or not keys & ANSWER_FIELDS


def _is_minimal(record: Record, _: Cursor) -> bool:
    return record.keys() >= _SIGNATURE or any(map(_are_spans, record.values()))


def _are_spans(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    is_span = isinstance(first, Mapping) and first.keys() >= {"start", "end"} and any("labels" in str(k) for k in first)
    return is_span and all(isinstance(span, Mapping) for span in value)


def _minimal_rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    """A row for each annotation that was not cancelled, and for each task without any."""
    cells = {key: plain(literal(value, f" of {cursor.where}")) for key, value in record.items()}
    controls = {key: value for key, value in cells.items() if _are_spans(value)}
    name = cursor.answer_key(controls)
    if name is None and controls and not cursor.answer_name:
        if len(controls) > 1:
            raise InputError(f"{cursor.where} has spans in {describe_keys(controls)}. {how_to_name('answer')}")
        (name,) = controls
    if name is not None:
        texts = cursor.unlabelled(record)
        yield texts | {"answers": _spans(controls[name], texts["context"])}
        return
    row = cursor.fields(record)
    given = [plain(row[field]) for field in row.keys() & ANSWER_FIELDS]
    if any(value not in (None, "") for value in given):  # Typed into a text area.
        yield row
    elif cells.get("annotation_id") not in (None, "") and (given or _marks_nothing(cells)):
        yield row | {"answers": []}
    else:
        yield cursor.unlabelled(record)


def _marks_nothing(cells: Record) -> bool:
    """In JSON-MIN, an annotation's results stand between the id and the annotator. A table has an empty cell."""
    return ("id", "annotator") in pairwise(cells) or cells.get("label", ...) in (None, "")


FULL = Layout(
    "Label Studio",
    lambda keys: "data" in keys and not is_flat(keys),
    _task_rows,
    lambda task, _: isinstance(task["data"], Mapping),
)
MINIMAL = Layout("Label Studio", _may_be_minimal, _minimal_rows, _is_minimal)
