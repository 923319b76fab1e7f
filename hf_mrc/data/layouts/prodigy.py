"""What Prodigy's `db-out` writes. Its `answer` is the annotator's verdict on the task."""

from collections.abc import Iterator, Mapping

from hf_mrc.data.columns import find_columns
from hf_mrc.data.layouts.layout import Cursor, Keys, Layout, Record, references
from hf_mrc.data.schema import Rejected
from hf_mrc.errors import InputError

_OWN_KEYS = frozenset({"_input_hash", "_task_hash", "_view_id"})
_VERDICTS = ("accept", "reject", "ignore")
_SPAN_VIEWS = ("ner_manual", "spans_manual")


def _may_be_task(keys: Keys) -> bool:
    return bool(keys & _OWN_KEYS or (keys >= {"text", "answer"} and keys & {"spans", "tokens", "meta"}))


def _verdict(task: Record) -> str | None:
    """None for a task that nobody has seen."""
    return None if task.get("answer") is None else str(task["answer"]).strip().lower()


def _is_task(record: Record, _: Cursor) -> bool:
    """Hashes alone may have stayed on a row that someone has given a real `answer`."""
    return "_view_id" in record or _verdict(record) in (None, *_VERDICTS)


def _rows(task: Record, cursor: Cursor) -> Iterator[Record]:
    if (verdict := _verdict(task)) not in (None, *_VERDICTS):
        raise InputError(f"{cursor.where} is a Prodigy task, whose answer must be accept, reject or ignore.")
    own = {key: value for key, value in task.items() if key != "answer"}
    meta = task["meta"] if isinstance(task.get("meta"), Mapping) else {}
    if "question" not in find_columns(tuple(own), cursor.named):
        own = {**meta, **own}
    if task.get("spans") is not None and "text" in task:  # Spans count in the text, whatever else there is.
        own["context"] = task["text"]
    row = cursor.unlabelled(own)
    spans = cursor.children(task, "spans") if task.get("spans") is not None else []
    accepted = [span for span in spans if span.get("answer", "accept") == "accept"]
    typed = cursor.answer_key(own) if cursor.answer_name else "user_input"
    if verdict is None:
        yield row
    elif verdict != "accept" or (spans and not accepted):
        yield Rejected(row)
    elif typed != "spans" and (cursor.answer_name or (typed in own and not spans)):
        yield row | {"answer": own.get(typed) or ""}
    elif not spans and own.get("answers") is not None:  # The task was to check these.
        yield cursor.fields(own)
    elif "spans" in task or "tokens" in task or task.get("_view_id") in _SPAN_VIEWS:
        yield row | {"answers": references(accepted, cursor)}
    else:
        yield row


TASK = Layout("Prodigy", _may_be_task, _rows, _is_task)
