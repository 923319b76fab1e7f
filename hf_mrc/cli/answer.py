"""Answer a question about a text, or a file of questions."""

import argparse
import json
from pathlib import Path

from hf_mrc.answering.options import Options
from hf_mrc.cli import answer_files, answer_input
from hf_mrc.cli.loading import GivenOnce, add_pipeline_arguments, load_pipeline
from hf_mrc.cli.reading import add_reading_arguments
from hf_mrc.errors import InputError
from hf_mrc.terminal import shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", action="append", help="may be repeated; for AoA, with a blank such as ___")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--context", action=GivenOnce, metavar="TEXT")
    source.add_argument(
        "--context-file", nargs="+", action="extend", type=Path, metavar="PATH", help="text files, or folders of them"
    )
    source.add_argument("--input", action=GivenOnce, metavar="FILE", help="a file of questions with their contexts")
    parser.add_argument("--output", type=Path, metavar="FILE", help="for --input: .jsonl, .csv or SQuAD's .json")
    parser.add_argument("--candidates", nargs="+", action="extend", metavar="WORD", help="what may fill the blank")
    parser.add_argument("--show-features", action="store_true", help="show what an AoA model ranked each answer by")
    parser.add_argument("--top-k", type=int, default=1, metavar="N", help="how many answers to print (1)")
    parser.add_argument("--allow-overlap", action="store_true", help="let a runner-up overlap a better answer")
    add_reading_arguments(parser)
    add_pipeline_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    top_k = Options(top_k=arguments.top_k).top_k
    options = {"top_k": top_k, "allow_overlap": arguments.allow_overlap, "show_features": arguments.show_features}
    if (arguments.input is None) == (arguments.question is None):
        raise InputError("Give --question with --context or --context-file, or else --input alone.")
    if arguments.input is not None:
        return answer_input.run(arguments, **options)
    if arguments.output is not None:
        raise InputError("--output is for the answers to --input.")
    if arguments.column:
        raise InputError("--column is for the columns of --input.")
    context = arguments.context
    if arguments.context_file is not None:
        from hf_mrc.documents.collection import Documents

        context = Documents(arguments.context_file, encoding=arguments.encoding)
    pipeline, several = load_pipeline(arguments, **options), len(arguments.question) > 1
    for question in arguments.question:
        result = pipeline(question=question, context=context, candidates=arguments.candidates)
        for answer in [result] if top_k == 1 else result:
            record = {**answer, **({"question": question} if several else {})}
            line = (f"{shown(question)} " if several else "") + answer_files.describe(record)
            print(json.dumps(record) if arguments.json else line)
