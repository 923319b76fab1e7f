"""The table that Haystack's annotation tool exports. Its SQuAD export is read as SQuAD."""

from collections.abc import Iterator

from hf_mrc.data.cells import to_offset
from hf_mrc.data.layouts.layout import Cursor, Layout, Record, having
from hf_mrc.files.tables.cells import plain

_MARGIN = 300  # The characters of the document that the context has on each side of the answer.


def _rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    """The offsets count from the start of the document, and the context is only a cut of it."""
    row = cursor.fields(record)
    start, end = (to_offset(record[key], f" of {cursor.where}") for key in ("answer_start", "answer_end"))
    text, context = plain(row.get("answer")), row["context"]
    if start >= 0 and text not in (None, "") and isinstance(context, str):
        # Someone may have put the whole document in its place.
        is_whole = context.startswith(str(text), start) and not context.startswith(str(text), _MARGIN)
        if not is_whole and len(context) <= end - start + 2 * _MARGIN + context.count("\r"):
            start, end = min(start, _MARGIN), min(start, _MARGIN) + end - start
        row["answers"] = [{"text": text, "start": start, "end": end}]
    yield row


TABLE = Layout("Haystack", having("answer_id", "document_id", "answer_start", "answer_end", "context"), _rows)
