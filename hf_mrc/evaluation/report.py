"""Scores by kind of question, and what a threshold for abstaining would give."""

from collections.abc import Sequence

import numpy as np

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.task import Task
from hf_mrc.data.schema import Example, answer_texts, has_unanswerable

Scores = dict[str, float]
SHOWN_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
_TRIED_THRESHOLDS = np.arange(100) / 100


def scores(task: type[Task], texts: Sequence[str | None], examples: list[Example]) -> dict[str, float | Scores]:
    found: dict[str, float | Scores] = {**_among(task, texts, examples, [True] * len(examples))}
    if has_unanswerable(examples):
        for name, wanted in (("has_answer", True), ("no_answer", False)):
            if any(chosen := [bool(answer_texts(example)) == wanted for example in examples]):
                found[name] = _among(task, texts, examples, chosen)
    return found


def thresholds(task: type[Task], guesses: list[Answer], examples: list[Example]) -> dict[str, Scores | list[Scores]]:
    """`guesses` are the best answers of a model that may not abstain."""
    texts, confidence = [one["answer"] for one in guesses], np.array([one["score"] for one in guesses])
    answering, abstaining = (
        np.array([task.metric([text], [one])[task.main_metric] for text, one in zip(given, examples, strict=True)])
        for given in (texts, [""] * len(texts))
    )
    best = float(max(_TRIED_THRESHOLDS, key=lambda lowest: np.where(confidence >= lowest, answering, abstaining).sum()))
    at_best = task.metric([one["answer"] if one["score"] >= best else "" for one in guesses], examples)
    by_score = [
        {"min_score": lowest, **_among(task, texts, examples, (confidence >= lowest).tolist())}
        for lowest in SHOWN_THRESHOLDS
        if confidence.max() >= lowest
    ]
    return {"best_threshold": {"min_score": best, **at_best}, "by_score": by_score}


def _among(task: type[Task], texts: Sequence[str | None], examples: list[Example], chosen: list[bool]) -> Scores:
    places = np.flatnonzero(chosen).tolist()
    return task.metric([texts[at] for at in places], [examples[at] for at in places]) | {"total": len(places)}
