"""Answer a question about a text."""

import argparse
import json
import sys
from pathlib import Path

from hf_mrc.answering.call_forms import is_blank
from hf_mrc.answering.options import Options
from hf_mrc.cli.loading import add_pipeline_arguments, load_pipeline
from hf_mrc.data.files import read_text
from hf_mrc.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--question", required=True)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--context", metavar="TEXT")
    source.add_argument(
        "--context-file", nargs="+", action="extend", type=Path, metavar="PATH", help="text files, or folders of them"
    )
    parser.add_argument("--top-k", type=int, default=1, metavar="N", help="how many answers to print (1)")
    parser.add_argument("--allow-overlap", action="store_true", help="let a runner-up overlap a better answer")
    add_pipeline_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    top_k = Options(top_k=arguments.top_k).top_k
    contexts = {None: arguments.context} if arguments.context_file is None else _read_files(arguments.context_file)
    pipeline = load_pipeline(arguments, top_k=top_k, allow_overlap=arguments.allow_overlap)
    texts = list(contexts.values())
    if len(texts) == 1:
        results = [pipeline(question=arguments.question, context=texts[0])]
    else:
        results = pipeline(question=arguments.question, context=texts)
    answers = [
        answer if name is None else {**answer, "file": name}
        for name, result in zip(contexts, results, strict=True)
        for answer in ([result] if top_k == 1 else result)
    ]
    # One file's lack of an answer says nothing against another file's answer.
    answers.sort(key=lambda answer: (len(texts) > 1 and not answer["answer"], -answer["score"]))
    for answer in answers[:top_k]:
        if arguments.json:
            print(json.dumps(answer))
        else:
            text = " ".join(answer["answer"].split()) or "(no answer)"
            place = f"{answer['file']} " if "file" in answer else ""
            print(f"{text}  (score {answer['score']:.3f}, {place}characters {answer['start']}:{answer['end']})")


def _read_files(paths: list[Path]) -> dict[str, str]:
    """Among several files, one that holds no text is noted and skipped."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        inside = sorted(path.rglob("*")) if path.is_dir() else []
        visible = [file for file in inside if not any(part.startswith(".") for part in file.relative_to(path).parts)]
        files += [file for file in visible if file.is_file()] if path.is_dir() else [path]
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
