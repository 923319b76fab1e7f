"""Scores a model, or its saved predictions, on questions with known answers."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.loading import open_reader
from hf_mrc.answering.reader import Reader
from hf_mrc.answering.tasks import task_of_data
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Example, describe_ids, require_answers
from hf_mrc.data.sources import Source
from hf_mrc.errors import InputError
from hf_mrc.evaluation import report
from hf_mrc.evaluation.by_field import field_scores, may_abstain
from hf_mrc.files.json_records import read_json

Predictions = Mapping[str, str] | str | os.PathLike[str]


def evaluate(
    data: Source,
    model: Reader | str | os.PathLike[str] | None = None,
    *,
    predictions: Predictions | None = None,
    strict: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    breakdown: bool = False,
    mistakes: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """`exact_match` and `f1` in per cent, or for cloze questions `accuracy`, and the `total` of questions.

    Where some questions have no answer, `has_answer` and `no_answer` hold the same for each kind. For a model,
    `best_threshold` holds the `min_score` that suits the data best with the scores that it gives, and `by_score`
    holds the scores of those answers alone that reach each of several thresholds. For a filled table, `fields` holds
    each field's scores, its `total` and how many of those are `with_answer`.

    Args:
        data: Whatever `read_examples` takes or returns.
        model: A pipeline, a folder or a Hub name. By default the bundled reader.
        predictions: In place of a model, a map from ids to answers, or a JSON file that holds one.
        strict: Refuse wrong offsets and absent answers.
        columns, encoding: As for `read_examples`.
        breakdown: Add `breakdown`, the scores by question word and by the length of answer, passage and question.
        mistakes: Add `mistakes`, a row for each answer that is not wholly right, the worst first.
        options: The pipeline's. Unless they say how, the model may abstain on a filled table, and wherever some
            questions have no answer.
    """
    if predictions is not None and (model is not None or options):
        raise InputError("Give a model with its options, or predictions, not both.")
    examples = load_examples(data, strict, columns=columns, encoding=encoding)
    require_answers(examples, "Scoring")
    metric = report.METRICS[task_of_data(examples)]
    texts: Sequence[str | None]
    confidence: Sequence[float | None]
    if predictions is not None:
        texts, confidence, found = _in_order(predictions, examples), [None] * len(examples), dict[str, Any]()
    else:
        texts, confidence, guesses = _answers(open_reader(model), examples, options)
        found = dict(report.thresholds(metric, guesses, examples))
    if fields := field_scores(metric, texts, examples):
        found["fields"] = fields
    if breakdown:
        found["breakdown"] = report.broken_down(metric, texts, examples)
    if mistakes:
        found["mistakes"] = report.worst_mistakes(metric, texts, confidence, examples)
    return report.scores(metric, texts, examples) | found


def _answers(
    pipeline: Reader, examples: list[Example], options: dict[str, Any]
) -> tuple[list[str], list[float], list[Answer]]:
    """What the model answers with these options, how sure it is, and its best answers if it may not abstain."""
    chosen = pipeline.options.updated(**options)
    if may_abstain(examples, pipeline.can_abstain):
        chosen = chosen.free_to_abstain()
    # If the best is the empty answer, the next is the best span. Any `min_score` above 0 is read for alike.
    results = pipeline(
        iter(examples), **vars(chosen) | {"top_k": 2, "min_score": min(chosen.min_score, sys.float_info.min)}
    )
    ranked = list(tqdm(results, total=len(examples), unit=" questions", disable=None))
    texts = [best["answer"] if best["score"] >= chosen.min_score else "" for best, *_ in ranked]
    confidence = [best["score"] for best, *_ in ranked]
    return texts, confidence, [answers[0] if answers[0]["answer"] else answers[-1] for answers in ranked]


def _in_order(source: Predictions, examples: list[Example]) -> list[str | None]:
    name, given = ("`predictions`", source) if isinstance(source, Mapping) else (source, read_json(Path(source)))
    if not isinstance(given, Mapping) or not all(isinstance(text, str) for text in given.values()):
        raise InputError(f'{name} must be one object that maps ids to answers: {{"id": "answer", ...}}.')
    missing = [example["id"] for example in examples if example["id"] not in given]
    if len(missing) == len(examples):
        raise InputError(f"{name} has none of the questions' ids, such as {missing[0]}.")
    if missing:
        warnings.warn(f"{name} lacks {describe_ids(missing)}, which count as wrong.", stacklevel=3)
    if repeated := [one for one, count in Counter(example["id"] for example in examples).items() if count > 1]:
        warnings.warn(f"{describe_ids(repeated)} share an id, and so a prediction, with another.", stacklevel=3)
    return [given.get(example["id"]) for example in examples]
