"""Answer a question about a text, or a file of questions."""

import argparse
import json
import os
from functools import partial
from pathlib import Path
from typing import Any

from hf_mrc.answering.options import Options
from hf_mrc.answering.reader import Reader
from hf_mrc.cli import answer_files, answer_input
from hf_mrc.cli.flags import (
    GivenOnce,
    add_file_arguments,
    add_model_arguments,
    add_second_reader_arguments,
    load_reader,
)
from hf_mrc.documents.excerpts import Searchable
from hf_mrc.documents.sources import find_files
from hf_mrc.errors import InputError
from hf_mrc.terminal import shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", action="append", help="may be repeated; for AoA, with a blank such as ___")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--context", action=GivenOnce, metavar="TEXT")
    source.add_argument(
        "--context-file", nargs="+", action="extend", type=Path, metavar="PATH", help="documents, or folders of them"
    )
    parser.add_argument("--index", type=Path, metavar="FILE", help="keep the documents' index here between runs")
    parser.add_argument("--passages", type=int, metavar="N", help=f"read so many of the best ({Options.passages})")
    parser.add_argument(
        "--input", action=GivenOnce, metavar="FILE", help="questions, with contexts unless --context-file is given"
    )
    parser.add_argument("--output", type=Path, metavar="FILE", help="for --input: .jsonl, .csv or SQuAD's .json")
    parser.add_argument("--candidates", nargs="+", action="extend", metavar="WORD", help="what may fill the blank")
    parser.add_argument("--show-features", action="store_true", help="show what an AoA model ranked each answer by")
    parser.add_argument("--top-k", type=int, default=1, metavar="N", help="how many answers to print (1)")
    parser.add_argument("--allow-overlap", action="store_true", help="let a runner-up overlap a better answer")
    parser.add_argument(
        "--whole-sentences",
        action=argparse.BooleanOptionalAction,
        help="answer a yes-or-no, how-to or why question with its sentence or steps (on, but not for a .json output)",
    )
    add_file_arguments(parser)
    add_model_arguments(parser)
    add_second_reader_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("top_k", "passages", "allow_overlap", "show_features")}
    Options().updated(**options)  # Before any file is read.
    _check(arguments)
    load = partial(_reader, arguments, options)
    if arguments.input is not None:
        return answer_input.run(arguments, load, partial(_documents, arguments))
    context = _documents(arguments) or arguments.context
    reader, several = load(), len(arguments.question) > 1
    for question in arguments.question:
        result = reader(question=question, context=context, candidates=arguments.candidates)
        for answer in result if isinstance(result, list) else [result]:
            record = {**answer, **({"question": question} if several else {})}
            line = (f"{shown(question)} " if several else "") + answer_files.describe(record)
            print(json.dumps(record) if arguments.json else line)


def _reader(arguments: argparse.Namespace, options: dict[str, Any]) -> Reader:
    """SQuAD's predictions, as a .json output holds them, are scored as spans."""
    whole_sentences = arguments.whole_sentences
    if whole_sentences is None:
        whole_sentences = arguments.output is None or arguments.output.suffix.lower() != ".json"
    reader = load_reader(arguments, **options, whole_sentences=whole_sentences)
    reader.options = reader.free_to_abstain(reader.options)
    return reader


def _check(arguments: argparse.Namespace) -> None:
    has_input, has_text, has_files = (
        one is not None for one in (arguments.input, arguments.context, arguments.context_file)
    )
    if has_input == (arguments.question is not None) or (has_text if has_input else not has_text and not has_files):
        raise InputError(
            "Give --question with --context or --context-file, or else --input alone or with --context-file."
        )
    if not has_input and arguments.output is not None:
        raise InputError("--output is for the answers to --input.")
    if not has_input and arguments.column:
        raise InputError("--column is for the columns of --input.")
    if not has_files and (arguments.index is not None or arguments.passages is not None):
        raise InputError("--index and --passages are for --context-file.")
    if has_files and arguments.output is not None:
        _protect_documents(arguments)


def _documents(arguments: argparse.Namespace) -> Searchable | None:
    if arguments.context_file is None:
        return None
    from hf_mrc.documents.collection import Documents

    # The questions and their answers may lie in the folder that is asked.
    files, own = arguments.context_file, {_real(path) for path in (arguments.input, arguments.output) if path}
    if own:
        files = [file for file in find_files(files) if _real(file) not in own]
    return Documents(files, index=arguments.index, encoding=arguments.encoding)


def _protect_documents(arguments: argparse.Namespace) -> None:
    """Of the files in the folders that are asked, the output may replace only earlier answers."""
    output = arguments.output
    answer_files.check_output(output)
    if arguments.index is not None and _real(arguments.index) == _real(output):
        raise InputError(f"--output {output} is the index. Choose another name.")
    if output.is_file() and output.stat().st_size and not answer_files.holds_answers(output):
        documents = [file for file in find_files(arguments.context_file) if file.is_file()]
        if any(map(output.samefile, documents)):
            raise InputError(f"--output {output} is one of the documents. Choose another name.")


def _real(path: str | Path) -> str:
    return os.path.realpath(os.path.expanduser(path))
