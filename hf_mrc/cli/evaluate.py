"""Score a model, or a file of predictions, by exact match and F1, or for cloze questions by accuracy."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hf_mrc.answering import metrics
from hf_mrc.cli.loading import add_pipeline_arguments, load_pipeline
from hf_mrc.data.examples import load_examples
from hf_mrc.data.json_records import read_json
from hf_mrc.data.schema import Example, describe_ids, has_unanswerable, is_cloze, require_answers
from hf_mrc.errors import InputError

_TITLES = {"exact_match": "exact match", "f1": "F1", "accuracy": "accuracy"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="questions with their answers")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="JSON that maps each id to an answer")
    parser.add_argument("--strict", action="store_true", help="refuse wrong offsets and absent answers")
    add_pipeline_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.predictions and arguments.model:
        raise InputError("Give --model or --predictions, not both.")
    examples = load_examples(arguments.file, arguments.strict)
    require_answers(examples, "Scoring")
    if arguments.predictions:
        predictions = _read_predictions(arguments.predictions, examples)
        scores = (metrics.accuracy if is_cloze(examples) else metrics.score)(predictions, examples)
    else:
        scores = score(load_pipeline(arguments), examples, arguments.handle_impossible_answer)
    print_scores(scores, len(examples), arguments.json)


def score(pipeline: Any, examples: list[Example], abstain: bool | None = None) -> dict[str, float]:
    """Unless told otherwise, the model may abstain if some of the questions have no answer."""
    answers = pipeline(
        iter(examples), handle_impossible_answer=has_unanswerable(examples) if abstain is None else abstain
    )
    texts = [answer["answer"] for answer in tqdm(answers, total=len(examples), unit=" questions", disable=None)]
    return (metrics.accuracy if pipeline.model.config.model_type == "aoa" else metrics.score)(texts, examples)


def describe_scores(scores: dict[str, float], total: int) -> str:
    return "".join(f"{_TITLES[name]} {value:.3f}, " for name, value in scores.items()) + f"on {total} questions"


def print_scores(scores: dict[str, float], total: int, as_json: bool) -> None:
    print(json.dumps({**scores, "total": total}) if as_json else describe_scores(scores, total))


def _read_predictions(path: Path, examples: list[Example]) -> list[str | None]:
    predictions = read_json(path)
    if not isinstance(predictions, dict) or not all(isinstance(text, str) for text in predictions.values()):
        raise InputError(f'{path} must be one JSON object that maps ids to answers: {{"id": "answer", ...}}.')
    missing = [example["id"] for example in examples if example["id"] not in predictions]
    if len(missing) == len(examples):
        raise InputError(f"{path} has none of the questions' ids, such as {missing[0]}.")
    if missing:
        print(f"hf-mrc: {path} lacks {describe_ids(missing)}, which count as wrong.", file=sys.stderr)
    if repeated := [name for name, count in Counter(example["id"] for example in examples).items() if count > 1]:
        print(f"hf-mrc: {describe_ids(repeated)} share an id, and so a prediction, with another.", file=sys.stderr)
    return [predictions.get(example["id"]) for example in examples]
