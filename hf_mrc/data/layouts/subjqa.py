"""SubjQA's CSV files. `rows.py` reads its word for "no answer"."""

import re
from collections.abc import Iterator

from hf_mrc.data.layouts.layout import Cursor, Layout, Record, having
from hf_mrc.errors import InputError


def _rows(record: Record, cursor: Cursor) -> Iterator[Record]:
    """The answer's text has been through a tokenizer, and its indices have not."""
    usual = {"id": record.get("q_review_id"), "title": record.get("item_id")}
    row = usual | cursor.fields({"context": record["review"], **record} if "review" in record else record)
    if not cursor.answer_name:
        if not (span := re.fullmatch(r"\s*[(\[](\d{1,9}),\s*(\d{1,9})[)\]]\s*", str(record["human_ans_indices"]))):
            raise InputError(f"{cursor.where} needs human_ans_indices such as (20, 47).")
        text = {"text": record["human_ans_spans"]} if "human_ans_spans" in record else {}
        text = text or ({"text": row["answer"]} if "answer" in row else {})
        row["answers"] = [{**text, "start": int(span[1]), "end": int(span[2])}]
    yield row


TABLE = Layout("SubjQA", having("human_ans_indices"), _rows, has_own_header=True)
