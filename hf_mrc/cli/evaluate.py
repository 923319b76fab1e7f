"""Score a model, or a file of predictions, by exact match and F1, or for cloze questions by accuracy."""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hf_mrc.answering.metrics import describe_scores
from hf_mrc.cli.flags import (
    add_file_arguments,
    add_model_arguments,
    add_second_reader_arguments,
    file_options,
    load_reader,
)
from hf_mrc.data.examples import load_examples
from hf_mrc.errors import InputError
from hf_mrc.evaluation.by_field import describe_field
from hf_mrc.evaluation.evaluate import evaluate
from hf_mrc.terminal import note, shown
from hf_mrc.writing import new_file

_PARTS = {"has_answer": "with an answer", "no_answer": "without an answer"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="questions with their answers")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="JSON that maps each id to an answer")
    parser.add_argument("--strict", action="store_true", help="refuse wrong offsets and absent answers")
    parser.add_argument("--breakdown", action="store_true", help="also score by question word and by length")
    parser.add_argument("--mistakes", metavar="FILE", help="write the wrong answers to a new table, the worst first")
    add_file_arguments(parser)
    add_model_arguments(parser)
    add_second_reader_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.predictions and arguments.model:
        raise InputError("Give --model or --predictions, not both.")
    if arguments.predictions and arguments.second_reader:
        raise InputError("Give --second-reader or --predictions, not both.")
    # A bad file is refused before the model is loaded.
    examples = load_examples(arguments.file, arguments.strict, **file_options(arguments))
    write_mistakes = arguments.mistakes and _table_writer(arguments.mistakes)
    score = partial(evaluate, examples, breakdown=arguments.breakdown, mistakes=bool(write_mistakes))
    if arguments.predictions:
        report = score(predictions=arguments.predictions)
    else:
        report = score(load_reader(arguments), handle_impossible_answer=arguments.handle_impossible_answer)
    if write_mistakes:
        write_mistakes(report.pop("mistakes"))
    if arguments.json:
        return print(json.dumps(report))
    print(describe_scores(report, report["total"]))
    for name, title in _PARTS.items():
        if part := report.get(name):
            print(f"  {title}: {describe_scores(part, part['total'])}")
    for name, part in report.get("fields", {}).items():
        print(f"  field {shown(name)}: {describe_field(part)}")
    if (best := report.get("best_threshold")) and best["min_score"]:
        print(f"  with the best threshold, --min-score {best['min_score']}: {describe_scores(best, report['total'])}")
    for part in report.get("by_score", []):
        print(f"  answers that score {part['min_score']} or more: {describe_scores(part, part['total'])}")
    for grouping, groups in report.get("breakdown", {}).items():
        print(f"by {grouping.replace('_', ' ')}:")
        for name, part in groups.items():
            print(f"  {name}: {describe_scores(part, part['total'])}")


def _table_writer(name: str) -> Callable[[list[dict[str, Any]]], None]:
    from hf_mrc.files.tables.writers import WRITERS

    path = new_file(name)
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"--mistakes {path} must end in {', '.join(WRITERS)}.")

    def write(rows: list[dict[str, Any]]) -> None:
        columns = {column: [row[column] for row in rows] for column in (rows[0] if rows else ["id"])}
        if remark := WRITERS[path.suffix.lower()](path, columns):
            note(remark)
        note(f"wrote {len(rows):,} mistakes to {path}.")

    return write
