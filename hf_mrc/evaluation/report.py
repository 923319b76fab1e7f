"""The parts of a report: scores by kind of question, a threshold for abstaining, and the worst mistakes."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hf_mrc.answering import metrics
from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.tasks import ClozeTask, SpanTask, Task
from hf_mrc.data.schema import Example, answer_texts, has_unanswerable

Scores = dict[str, float]
SHOWN_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
_TRIED_THRESHOLDS = np.arange(100) / 100
_QUESTION_WORDS = ("what", "who", "when", "where", "which", "why", "how")
_ASKING = re.compile(rf"\b(?:{'|'.join(_QUESTION_WORDS)})(?=m?\b|se\b)", re.IGNORECASE)
_Group = tuple[int, str]  # Its place in the order, and its name.


class Metric(NamedTuple):
    scores: Callable[[Sequence[str | None], Sequence[Example]], Scores]  # In per cent.
    main: str  # The score that says which of two models is better.


METRICS: dict[type[Task], Metric] = {
    SpanTask: Metric(metrics.score, "f1"),
    ClozeTask: Metric(metrics.accuracy, "accuracy"),
}


def scores(metric: Metric, texts: Sequence[str | None], examples: list[Example]) -> dict[str, float | Scores]:
    found: dict[str, float | Scores] = {**_among(metric, texts, examples, [True] * len(examples))}
    if has_unanswerable(examples):
        for name, wanted in (("has_answer", True), ("no_answer", False)):
            if any(chosen := [bool(answer_texts(example)) == wanted for example in examples]):
                found[name] = _among(metric, texts, examples, chosen)
    return found


def thresholds(metric: Metric, guesses: list[Answer], examples: list[Example]) -> dict[str, Scores | list[Scores]]:
    """`guesses` are the best answers of a model that may not abstain."""
    texts, confidence = [one["answer"] for one in guesses], np.array([one["score"] for one in guesses])
    answering, abstaining = (
        np.array([metric.scores([text], [one])[metric.main] for text, one in zip(given, examples, strict=True)])
        for given in (texts, [""] * len(texts))
    )
    best = float(max(_TRIED_THRESHOLDS, key=lambda lowest: np.where(confidence >= lowest, answering, abstaining).sum()))
    at_best = metric.scores([one["answer"] if one["score"] >= best else "" for one in guesses], examples)
    by_score = [
        {"min_score": lowest, **_among(metric, texts, examples, (confidence >= lowest).tolist())}
        for lowest in SHOWN_THRESHOLDS
        if confidence.max() >= lowest
    ]
    return {"best_threshold": {"min_score": best, **at_best}, "by_score": by_score}


def _among(metric: Metric, texts: Sequence[str | None], examples: list[Example], chosen: list[bool]) -> Scores:
    places = np.flatnonzero(chosen).tolist()
    return metric.scores([texts[at] for at in places], [examples[at] for at in places]) | {"total": len(places)}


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


def broken_down(metric: Metric, texts: Sequence[str | None], examples: list[Example]) -> dict[str, dict[str, dict]]:
    found = {}
    for name, group_of in _GROUPINGS.items():
        groups = defaultdict(list)
        for at, example in enumerate(examples):
            groups[group_of(example)].append(at)
        found[name] = {
            title: metric.scores([texts[at] for at in own], [examples[at] for at in own]) | {"total": len(own)}
            for (_, title), own in sorted(groups.items())
        }
    return found


def worst_mistakes(
    metric: Metric, texts: Sequence[str | None], confidence: Sequence[float | None], examples: list[Example]
) -> list[dict[str, Any]]:
    """Every answer that is not wholly right: the furthest off first and, among those, the surest."""
    rows: list[dict[str, Any]] = []
    for text, score, example in zip(texts, confidence, examples, strict=True):
        measures = metric.scores([text], [example])
        if min(measures.values()) < 100:
            asked = {"id": example["id"], "question": example["question"], "expected": answer_texts(example)}
            given = {"predicted": text, "score": score, metric.main: measures[metric.main]}
            rows.append({**asked, **given, "context": example["context"]})
    return sorted(rows, key=lambda row: (row[metric.main], -(row["score"] or 0)))
