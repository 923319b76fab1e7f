"""The one shape of an example, and the checks that put a row into it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from hf_mrc.answering.call_forms import checked
from hf_mrc.errors import InputError

UNKNOWN_START = -1


class Answers(TypedDict):
    text: list[str]
    answer_start: list[int]


class Example(TypedDict):
    id: str
    title: str
    context: str
    question: str
    answers: Answers | None  # Empty for a question without an answer, and None where nobody has said.


def to_examples(rows: Iterable[Any], source: str) -> list[Example]:
    """Rows without an id are numbered from 0."""
    examples = [_to_example(row, index, source) for index, row in enumerate(rows)]
    if not examples:
        raise InputError(f"There are no questions in {source}.")
    return examples


def require_answers(examples: list[Example], purpose: str) -> None:
    if missing := [example["id"] for example in examples if example["answers"] is None]:
        raise InputError(f"{purpose} needs `answers`, but they are missing from {describe_ids(missing)}.")


def has_unanswerable(examples: list[Example]) -> bool:
    return any(example["answers"] and not example["answers"]["text"] for example in examples)


def describe_ids(ids: list[str]) -> str:
    return f"{len(ids)} question{'s' * (len(ids) != 1)} ({', '.join(ids[:3])}{', ...' * (len(ids) > 3)})"


def _to_example(row: Any, index: int, source: str) -> Example:
    if not isinstance(row, Mapping) or "question" not in row or "context" not in row:
        found = f"the keys {', '.join(map(str, row))}" if isinstance(row, Mapping) else f"a {type(row).__name__}"
        raise InputError(f"Item {index} of {source} must have a question and a context, but found {found}.")
    name = str(index if row.get("id") is None else row["id"])
    where = f" of {name} in {source}"
    checked(row["question"], row["context"], where)
    answers = (
        Answers(text=[], answer_start=[])
        if row.get("is_impossible") is True
        else _to_answers(row.get("answers"), where)
    )
    return Example(
        id=name, title=str(row.get("title") or ""), context=row["context"], question=row["question"], answers=answers
    )


def _to_answers(answers: Any, where: str) -> Answers | None:
    """From the Hub's dict of lists, or SQuAD's list of dicts."""
    if answers is None:
        return None
    texts = starts = None
    if isinstance(answers, Mapping):
        texts, starts = answers.get("text"), answers.get("answer_start")
    elif isinstance(answers, list) and all(isinstance(answer, Mapping) for answer in answers):
        texts, starts = ([answer.get(key) for answer in answers] for key in ("text", "answer_start"))
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise InputError(f'The answers{where} must look like {{"text": ["Ida"], "answer_start": [0]}}.')
    if starts is None:
        starts = [None] * len(texts)
    if not isinstance(starts, list) or len(starts) != len(texts):
        raise InputError(f"The answers{where} need one answer_start for each text.")
    return Answers(text=texts, answer_start=[_to_offset(start, where) for start in starts])


def _to_offset(start: Any, where: str) -> int:
    """Exports also write 14 as 14.0 or "14"."""
    if start is None:
        return UNKNOWN_START
    if not (match := re.fullmatch(r"(-?[0-9]{1,9})(\.0*)?", str(start).strip())):
        raise InputError(f"An answer_start{where} is {start!r}, not a character offset.")
    return int(match[1])
