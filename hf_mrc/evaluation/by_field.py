"""Scores for each field of a filled table, whose examples have the ids `row/field`."""

from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

from hf_mrc.data.schema import Example, answer_texts, has_unanswerable
from hf_mrc.evaluation import report

FieldScores = dict[str, dict[str, Any]]
_FEW_FIELDS = 20


def places_by_field(examples: Sequence[Example]) -> dict[str, list[int]]:
    """Where each field's examples are. Empty for other data.

    A row's id and a field's name may both hold a slash, so the name is the ending that a question's ids share.
    """
    by_question = defaultdict(list)
    for at, example in enumerate(examples):
        if "/" not in example["id"] or "candidates" in example:
            return {}
        by_question[example["question"]].append(at)
    if len(by_question) > max(len(examples) / 2, _FEW_FIELDS):
        return {}  # A table asks the same questions of each text.
    fields: dict[str, list[int]] = {}
    for places in by_question.values():
        name = commonprefix([examples[at]["id"][::-1] for at in places])[::-1].partition("/")[2]
        if not name:
            return {}
        fields.setdefault(name, []).extend(places)
    return fields


def may_abstain(examples: list[Example], can_abstain: bool) -> bool:
    """A table is scored as `fill` would answer it, or a model that leaves cells empty would lose nothing by it."""
    return has_unanswerable(examples) or (can_abstain and bool(places_by_field(examples)))


def describe_field(scores: dict[str, Any], before: dict[str, Any] | None = None) -> str:
    """Empty cells can hide that the answers are missed, so those get an F1 of their own."""

    def figure(name: str, part: str = "") -> str:
        return " to ".join(f"{one.get(part, one)[name]:.1f}" for one in (before, scores) if one)

    total, answered = scores["total"], scores["with_answer"]
    line = f"exact match {figure('exact_match')}, F1 {figure('f1')}, on {total} questions"
    if not answered:
        return f"{line}, none with an answer, so this does not show that it finds one"
    return f"{line}, {answered} with an answer" + (f" (F1 {figure('f1', 'has_answer')})" if answered < total else "")


def field_scores(metric: report.Metric, texts: Sequence[str | None], examples: Sequence[Example]) -> FieldScores:
    """What `report.scores` gives for each field, and how many of its `total` are `with_answer`."""
    found: FieldScores = {}
    for name, places in places_by_field(examples).items():
        own = [examples[at] for at in places]
        answered = sum(bool(answer_texts(example)) for example in own)
        found[name] = {**report.scores(metric, [texts[at] for at in places], own), "with_answer": answered}
    return found
