"""Show what a file of questions holds, and how well it suits a model."""

import argparse
import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from hf_mrc.cli.flags import add_file_arguments, file_options
from hf_mrc.data.schema import describe_ids
from hf_mrc.terminal import shown

if TYPE_CHECKING:
    from hf_mrc.training.inspection import Inspection

_STATES = {
    "repaired": "a wrong answer_start was moved to the nearest occurrence",
    "ambiguous": "no answer_start, and several occurrences",
    "skipped": "the answer is not in the context, so training skips them",
    "unanswerable": "marked as having no answer",
    "unlabelled": "no answer is given",
    "rejected": "the annotation was rejected, ignored or not submitted, so they are left out",
    "empty": "the question or the context is empty, so they are left out",
    "repeated_ids": "an earlier question has the same id",
    "unreadable": "training and scoring refuse the file until these are mended",
}
_FIRST_IDS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--model", help="a folder, a Hub name or default, to compare the text with its vocabulary")
    add_file_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from hf_mrc.training.inspection import inspect_data

    found = inspect_data(arguments.file, arguments.model, **file_options(arguments))
    print(json.dumps(_as_json(found)) if arguments.json else _describe(found))


def _counts(found: "Inspection") -> dict[str, int]:
    return {state: len(ids) for state, ids in found.ids.items()} | {"unreadable": len(found.errors)}


def _as_json(found: "Inspection") -> dict[str, object]:
    return {
        "format": found.format,
        "encoding": found.encoding,
        "questions": found.questions,
        "contexts": found.contexts,
        **_counts(found),
        "first_ids": {state: ids[:_FIRST_IDS] for state, ids in found.ids.items() if ids},
        "errors": found.errors[:_FIRST_IDS],
        "words": found.words,
        **(asdict(found.fit) if found.fit else {}),
    }


def _describe(found: "Inspection") -> str:
    lines = [f"format: {found.format}"]
    if found.encoding:
        lines.append(f"encoding: {found.encoding}")
    lines.append(f"questions: {found.questions}, on {found.contexts} contexts")
    for state, count in _counts(found).items():
        if count:
            lines.append(
                f"{state}: {describe_ids(found.ids[state]) if state in found.ids else count}: {_STATES[state]}"
            )
        elif state in ("repaired", "skipped"):
            lines.append(f"{state}: 0")
    lines += [f"  {error}" for error in found.errors[:_FIRST_IDS]]
    for name, values in found.words.items():
        lines.append(f"words in the {name}: " + "{least} to {most}, median {median}, 95% up to {p95}".format(**values))
    if fit := found.fit:
        lines.append(f"words unknown to the model: {fit.unknown_words:.1f}%")
        lines.append(f"answers past its limit of {fit.max_answer_len} tokens: {fit.answers_too_long:.1f}%")
    return "\n".join(map(shown, lines))
