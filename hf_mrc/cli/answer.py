"""Answer a question about a text, or a file of questions."""

import argparse
import json
import sys
from pathlib import Path

from hf_mrc.answering.options import Options
from hf_mrc.checks import is_blank
from hf_mrc.cli import answer_files, answer_input
from hf_mrc.cli.loading import add_pipeline_arguments, load_pipeline
from hf_mrc.data.files import read_text, visible_files
from hf_mrc.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", help="for an AoA model, with a blank such as ___")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--context", metavar="TEXT")
    source.add_argument(
        "--context-file", nargs="+", action="extend", type=Path, metavar="PATH", help="text files, or folders of them"
    )
    source.add_argument("--input", metavar="FILE", help="questions with their contexts, in place of --question")
    parser.add_argument("--output", type=Path, metavar="FILE", help="for --input: .jsonl, .csv or SQuAD's .json")
    parser.add_argument("--candidates", nargs="+", action="extend", metavar="WORD", help="what may fill the blank")
    parser.add_argument("--show-features", action="store_true", help="show what an AoA model ranked each answer by")
    parser.add_argument("--top-k", type=int, default=1, metavar="N", help="how many answers to print (1)")
    parser.add_argument("--allow-overlap", action="store_true", help="let a runner-up overlap a better answer")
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
    contexts = {None: arguments.context} if arguments.context_file is None else _read_files(arguments.context_file)
    pipeline = load_pipeline(arguments, **options)
    texts = list(contexts.values())
    if len(texts) == 1:
        results = [pipeline(question=arguments.question, context=texts[0], candidates=arguments.candidates)]
    else:
        results = pipeline(question=arguments.question, context=texts, candidates=arguments.candidates)
    answers = [
        answer if name is None else {**answer, "file": name}
        for name, result in zip(contexts, results, strict=True)
        for answer in ([result] if top_k == 1 else result)
    ]
    # One file's lack of an answer says nothing against another file's answer.
    answers.sort(key=lambda answer: (len(texts) > 1 and not answer["answer"], -answer["score"]))
    for answer in answers[:top_k]:
        print(json.dumps(answer) if arguments.json else answer_files.describe(answer))


def _read_files(paths: list[Path]) -> dict[str, str]:
    """Among several files, one that holds no text is noted and skipped."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        files += visible_files(path) if path.is_dir() else [path]
    texts = {}
    for file in files:
        try:
            text = read_text(file)
            if "\0" in text or is_blank(text):
                raise InputError(f"{file} is {'binary' if chr(0) in text else 'empty'}.")
            texts[str(file)] = text
        except InputError as error:
            if len(files) == 1:
                raise
            print(f"hf-mrc: skipped: {error}", file=sys.stderr)
    if not texts:
        raise InputError(f"There is no text in {', '.join(map(str, paths))}.")
    return texts
