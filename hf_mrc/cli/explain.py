"""Write an HTML page that shows an answer and what the model attended to."""

import argparse
import json
import sys
from pathlib import Path

from hf_mrc.cli.answer_files import check_output, describe
from hf_mrc.cli.loading import add_pipeline_arguments, load_pipeline
from hf_mrc.data.files import read_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", required=True)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--context", metavar="TEXT")
    source.add_argument("--context-file", type=Path, metavar="PATH")
    parser.add_argument("--output", required=True, type=Path, metavar="PAGE.html")
    parser.add_argument("--candidates", nargs="+", action="extend", metavar="WORD", help="what may fill the blank")
    add_pipeline_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from hf_mrc.explaining.explanation import explain

    check_output(arguments.output, (".html", ".htm"))
    context = arguments.context if arguments.context_file is None else read_text(arguments.context_file)
    explanation = explain(load_pipeline(arguments), arguments.question, context, arguments.candidates)
    explanation.save(arguments.output)
    best = dict(explanation.answers[0])
    print(json.dumps(best) if arguments.json else describe(best))
    print(f"hf-mrc: wrote {arguments.output}.", file=sys.stderr)
