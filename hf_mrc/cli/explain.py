"""Write an HTML page that shows an answer and what the model attended to."""

import argparse
import json
from pathlib import Path

from hf_mrc.cli.answer_files import check_output, describe
from hf_mrc.cli.flags import GivenOnce, add_encoding_argument, add_model_arguments, load_torch_pipeline
from hf_mrc.documents.sources import read_document
from hf_mrc.errors import InputError
from hf_mrc.terminal import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", action=GivenOnce, required=True)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--context", action=GivenOnce, metavar="TEXT")
    source.add_argument("--context-file", action=GivenOnce, type=Path, metavar="PATH")
    parser.add_argument("--output", required=True, type=Path, metavar="PAGE.html")
    parser.add_argument("--candidates", nargs="+", action="extend", metavar="WORD", help="what may fill the blank")
    add_encoding_argument(parser)
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from hf_mrc.explaining.explanation import explain

    check_output(arguments.output, (".html", ".htm"))
    file = arguments.context_file
    if file is not None and file.exists() and arguments.output.exists() and file.samefile(arguments.output):
        raise InputError(f"--output {arguments.output} is the document. Choose another name.")
    context = arguments.context if file is None else read_document(file, arguments.encoding).text
    explanation = explain(load_torch_pipeline(arguments), arguments.question, context, arguments.candidates)
    explanation.save(arguments.output)
    best = dict(explanation.answers[0])
    print(json.dumps(best) if arguments.json else describe(best))
    note(f"wrote {arguments.output}.")
