"""Score a model, or a file of predictions, by exact match and F1."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hf_mrc.cli.loading import add_pipeline_arguments, load_pipeline
from hf_mrc.data.examples import load_examples
from hf_mrc.data.files import read_json_values
from hf_mrc.data.schema import Example, describe_ids, has_unanswerable, require_answers
from hf_mrc.errors import InputError
from hf_mrc.training import metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="questions with their answers")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="JSON that maps each id to an answer")
    add_pipeline_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.predictions and arguments.model:
        raise InputError("Give --model or --predictions, not both.")
    examples = load_examples(arguments.file)
    require_answers(examples, "Scoring")
    if arguments.predictions:
        predictions = _read_predictions(arguments.predictions, examples)
    else:
        predictions = predict(load_pipeline(arguments), examples, arguments.handle_impossible_answer)
    print_scores(metrics.score(predictions, examples), len(examples), arguments.json)


def predict(pipeline: Any, examples: list[Example], abstain: bool | None = None) -> list[str | None]:
    """Unless told otherwise, the model may abstain if some of the questions have no answer."""
    answers = pipeline(
        iter(examples), handle_impossible_answer=has_unanswerable(examples) if abstain is None else abstain
    )
    return [answer["answer"] for answer in tqdm(answers, total=len(examples), unit=" questions", disable=None)]


def describe_scores(scores: dict[str, float], total: int) -> str:
    return f"exact match {scores['exact_match']:.3f}, F1 {scores['f1']:.3f}, on {total} questions"


def print_scores(scores: dict[str, float], total: int, as_json: bool) -> None:
    print(json.dumps({**scores, "total": total}) if as_json else describe_scores(scores, total))


def _read_predictions(path: Path, examples: list[Example]) -> list[str | None]:
    predictions, *rest = read_json_values(path)
    if rest or not isinstance(predictions, dict) or not all(isinstance(text, str) for text in predictions.values()):
        raise InputError(f'{path} must be one JSON object that maps ids to answers: {{"id": "answer", ...}}.')
    missing = [example["id"] for example in examples if example["id"] not in predictions]
    if len(missing) == len(examples):
        raise InputError(f"{path} has none of the questions' ids, such as {missing[0]}.")
    if missing:
        print(f"hf-mrc: {path} lacks {describe_ids(missing)}, which count as wrong.", file=sys.stderr)
    return [predictions.get(example["id"]) for example in examples]
