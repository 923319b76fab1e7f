"""Scores by question word and by length, as in R-Net's paper, and the worst mistakes."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hf_mrc.answering.task import Task
from hf_mrc.data.schema import Example, answer_texts

_QUESTION_WORDS = ("what", "who", "when", "where", "which", "why", "how")
_ASKING = re.compile(rf"\b(?:{'|'.join(_QUESTION_WORDS)})(?=m?\b|se\b)", re.IGNORECASE)
_Group = tuple[int, str]  # Its place in the order, and its name.


def _question_word(example: Example) -> _Group:
    word = found[0].lower() if (found := _ASKING.search(example["question"])) else "other"
    return (*_QUESTION_WORDS, "other").index(word), word


def _words(text_of: Callable[[Example], str], starts: Sequence[int], example: Example) -> _Group:
    at = bisect_right(starts, len(text_of(example).split())) - 1
    if at == len(starts) - 1:
        return at, f"{starts[at]}+"
    first, last = starts[at], starts[at + 1] - 1
    return at, str(first) if first == last else f"{first}-{last}"


_GROUPINGS: dict[str, Callable[[Example], _Group]] = {
    "question_word": _question_word,
    "answer_length": partial(_words, lambda one: next(iter(answer_texts(one)), ""), (0, 1, 2, 3, 4, 6, 11)),
    "passage_length": partial(_words, lambda one: one["context"], (0, 50, 100, 150, 200, 300, 500)),
    "question_length": partial(_words, lambda one: one["question"], (0, 6, 9, 12, 16, 21)),
}


def broken_down(task: type[Task], texts: Sequence[str | None], examples: list[Example]) -> dict[str, dict[str, dict]]:
    found = {}
    for name, group_of in _GROUPINGS.items():
        groups = defaultdict(list)
        for at, example in enumerate(examples):
            groups[group_of(example)].append(at)
        found[name] = {
            title: task.metric([texts[at] for at in own], [examples[at] for at in own]) | {"total": len(own)}
            for (_, title), own in sorted(groups.items())
        }
    return found


def worst_mistakes(
    task: type[Task], texts: Sequence[str | None], confidence: Sequence[float | None], examples: list[Example]
) -> list[dict[str, Any]]:
    """Every answer that is not wholly right: the furthest off first and, among those, the surest."""
    rows: list[dict[str, Any]] = []
    for text, score, example in zip(texts, confidence, examples, strict=True):
        measures = task.metric([text], [example])
        if min(measures.values()) < 100:
            asked = {"id": example["id"], "question": example["question"], "expected": answer_texts(example)}
            given = {"predicted": text, "score": score, task.main_metric: measures[task.main_metric]}
            rows.append({**asked, **given, "context": example["context"]})
    return sorted(rows, key=lambda row: (row[task.main_metric], -(row["score"] or 0)))
