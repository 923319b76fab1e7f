"""Data sets that look like ours and pose another task. Each is refused with the reason."""

from collections.abc import Callable, Mapping
from typing import NoReturn

from hf_mrc.data.columns import ANSWER_FIELDS
from hf_mrc.data.layouts.layout import Cursor, Keys, Layout, Record, having, listed
from hf_mrc.errors import InputError

_REASONS = {
    "CoQA": "its questions are turns of a dialogue, and its answers are free text",
    "DROP": "its answers are numbers, dates or several spans, worked out from the passage",
    "ROPES": "each question needs both a background and a situation. Join the two into one context",
    "ReCoRD": "its blanks take names of several words, and a cloze answer here is one word",
    "NewsQA": "its raw answers are the character ranges of several people, who may disagree. Use MRQA's NewsQA",
    "LAMBADA": "it has a text and no question: the task is to predict the last word, which the text may lack",
}


def _refused(
    name: str, has_keys: Callable[[Keys], object], has_values: Callable[[Record, Cursor], object] | None = None
) -> Layout:
    def refuse(_: Record, cursor: Cursor) -> NoReturn:
        raise InputError(f"{cursor.where} looks like {name}, which cannot be read: {_REASONS[name]}.")

    return Layout(name, has_keys, refuse, has_values or (lambda *_: True), has_own_header=name == "NewsQA")


def _first_has(values: object, key: str) -> bool:
    first = next(iter(listed(values) or []), None)
    return isinstance(first, Mapping) and key in first


def _is_drop_file(record: Record, _: Cursor) -> bool:
    first = next(iter(record.values()))
    return isinstance(first, dict) and "qa_pairs" in first


def _is_raw_newsqa(keys: Keys) -> bool:
    has_ranges = keys & {"answer_char_ranges", "answer_token_ranges"} and not keys & ANSWER_FIELDS
    return bool(has_ranges) or keys >= {"storyId", "questions"}


REFUSED = (
    _refused("CoQA", lambda keys: keys >= {"story", "questions"} and "question" not in keys),
    _refused("DROP", lambda keys: "qa_pairs" in keys or ("answers_spans" in keys and not keys & ANSWER_FIELDS)),
    _refused("DROP", bool, _is_drop_file),
    _refused("ROPES", having("paragraphs"), lambda record, _: _first_has(record["paragraphs"], "situation")),
    _refused(
        "ROPES",
        lambda keys: keys >= {"background", "situation"} and "context" not in keys,
        lambda _, cursor: not cursor.has_named("context"),
    ),
    _refused("ReCoRD", having("passage", "qas"), lambda record, _: isinstance(record["passage"], Mapping)),
    _refused("ReCoRD", having("passage", "query", "entities"), lambda row, _: "@placeholder" in str(row["query"])),
    _refused("NewsQA", _is_raw_newsqa),
    _refused("LAMBADA", lambda keys: keys in ({"text"}, {"text", "domain"})),
)
