"""From a record, however its tool nests it, to one flat row for each question."""

from collections.abc import Iterator, Mapping
from typing import Any

from hf_mrc.data.rows import to_offset
from hf_mrc.data.schema import UNKNOWN_START
from hf_mrc.errors import InputError

SQUAD, MRQA, LABEL_STUDIO = "SQuAD", "MRQA", "Label Studio"


def layout_of(record: object) -> str | None:
    """None for a row that is flat already."""
    if not isinstance(record, Mapping) or ("question" in record and "context" in record):
        return None
    if "paragraphs" in record:
        return SQUAD
    if "qas" in record:
        first = record["qas"][0] if isinstance(record["qas"], list) and record["qas"] else None
        return MRQA if isinstance(first, Mapping) and ("qid" in first or "detected_answers" in first) else SQUAD
    if list(record) == ["header"]:
        return MRQA
    return LABEL_STUDIO if isinstance(record.get("data"), Mapping) else None


def flatten(record: Any, where: str) -> Iterator[object]:
    layout = layout_of(record)
    if layout is None:
        yield record
    elif layout == LABEL_STUDIO:
        yield _label_studio_row(record, where)
    elif "header" not in record or len(record) > 1:
        for paragraph in _children(record, "paragraphs", where) if "paragraphs" in record else [record]:
            shared = {"title": record.get("title"), "context": paragraph.get("context")}
            for entry in _children(paragraph, "qas", where):
                detected = {"answers": _mrqa_answers(entry, shared["context"], where)} if _is_mrqa(entry) else {}
                yield {**entry, **shared, **detected}


def _children(parent: Mapping[str, object], key: str, where: str) -> list[Mapping[str, Any]]:
    items = parent.get(key)
    if not isinstance(items, list) or not all(isinstance(item, Mapping) for item in items):
        raise InputError(f"{where} has no list of objects under {key!r}.")
    return items


def _is_mrqa(entry: Mapping[str, object]) -> bool:
    return bool(entry.get("detected_answers"))


def _mrqa_answers(entry: Mapping[str, Any], context: Any, where: str) -> list[dict[str, object]]:
    """Each detected answer's first span, which includes its end, and then the other accepted texts."""
    answers: list[dict[str, object]] = []
    for detected in _children(entry, "detected_answers", where):
        try:
            text, (start, last) = detected["text"], (to_offset(at, f" of {where}") for at in detected["char_spans"][0])
            written = context[start : last + 1]
            # The text may be the answer's usual spelling, and not the document's.
            same = "".join(written.split()).casefold() == "".join(text.split()).casefold()
            trusted = same or (written.strip() and text.strip() not in context)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError(f"{where} needs a context, and a text and char_spans in each detected answer.") from None
        answers.append({"text": written if trusted else text, "answer_start": start})
    texts = [answer["text"] for answer in answers]
    accepted = entry.get("answers") if isinstance(entry.get("answers"), list) else None
    return answers + [{"text": text, "answer_start": UNKNOWN_START} for text in accepted or [] if text not in texts]


def _label_studio_row(task: Mapping[str, Any], where: str) -> dict[str, object]:
    """A task that nobody has annotated has no `answers`, and one annotated without a span has no answer."""
    row = {"id": task.get("id"), **task["data"]}
    annotations = _children(task, "annotations", where) if "annotations" in task else []
    if done := [annotation for annotation in annotations if not annotation.get("was_cancelled")]:
        found = [result.get("value") for annotation in done for result in _children(annotation, "result", where)]
        values = [value for value in found if isinstance(value, Mapping)]
        # An answer is a marked span or, failing that, what was typed into a text area.
        typed = [{"text": text} for value in values if isinstance(value.get("text"), list) for text in value["text"]]
        row["answers"] = [value for value in values if "start" in value] or typed
    return row
