"""Show what a file of questions holds, and how well it suits a model."""

import argparse
import json
from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from hf_mrc.answering import labels
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.options import Options
from hf_mrc.answering.text_encoding import TextEncoder
from hf_mrc.data.examples import collect
from hf_mrc.data.schema import Example, describe_ids, is_cloze
from hf_mrc.data.sources import Rows
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer

_STATES = {
    "repaired": "a wrong answer_start was moved to the nearest occurrence",
    "ambiguous": "no answer_start, and several occurrences",
    "skipped": "the answer is not in the context, so training skips them",
    "unanswerable": "marked as having no answer",
    "unlabelled": "no answer is given",
    "repeated_ids": "an earlier question has the same id",
    "unreadable": "training and scoring refuse the file until these are mended",
}
_FIRST_IDS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--model", help="a folder, a Hub name or default, to compare the text with its vocabulary")


def run(arguments: argparse.Namespace) -> None:
    rows, errors = Rows(arguments.file), list[str]()
    examples, repairs = collect(rows, errors)
    ids = {
        "repaired": repairs.moved,
        "ambiguous": repairs.ambiguous,
        "skipped": repairs.absent,
        "unanswerable": [one["id"] for one in examples if one["answers"] and not one["answers"]["text"]],
        "unlabelled": [one["id"] for one in examples if one["answers"] is None],
        "repeated_ids": [
            name for name, count in Counter(one["id"] for one in examples).items() for _ in range(count - 1)
        ],
    }
    contexts = list(dict.fromkeys(example["context"] for example in examples))
    found: dict[str, Any] = {"format": rows.format, "questions": len(examples), "contexts": len(contexts)}
    found |= {state: len(names) for state, names in ids.items()} | {"unreadable": len(errors)}
    found["first_ids"] = {state: names[:_FIRST_IDS] for state, names in ids.items() if names}
    found["errors"], found["words"] = errors[:_FIRST_IDS], _lengths(examples, contexts)
    if arguments.model is not None:
        found |= _against_model(examples, *load_checkpoint(arguments.model))
    print(json.dumps(found) if arguments.json else _describe(found, ids))


def _lengths(examples: list[Example], contexts: list[str]) -> dict[str, dict[str, int]]:
    splitter = GloveCharTokenizer(splitting="words" if is_cloze(examples) else "spans")
    count = lru_cache(2**16)(lambda line: len(splitter.split(line)[0]))
    answers = [
        example["answers"]["text"][0] for example in examples if example["answers"] and example["answers"]["text"]
    ]
    lengths = {}
    for name, texts in (
        ("context", contexts),
        ("question", [one["question"] for one in examples]),
        ("answer", answers),
    ):
        if counts := [sum(map(count, text.split("\n"))) for text in texts]:
            values = np.percentile(counts, [0, 50, 95, 100], method="nearest").tolist()
            lengths[name] = dict(zip(("least", "median", "p95", "most"), values, strict=True))
    return lengths


def _against_model(examples: list[Example], model: Any, tokenizer: Any) -> dict[str, Any]:
    encoder = TextEncoder(tokenizer)
    limit = 1 if model.config.model_type == "aoa" else Options.of(model.config).max_answer_len
    by_context: dict[str, list[Example]] = {}
    for example in examples:
        by_context.setdefault(example["context"], []).append(example)
    words = unknown = 0
    too_long = []
    for context, own in by_context.items():
        tokens = encoder.encode(context)
        for text in (tokens, *(encoder.encode(example["question"]) for example in own)):
            words += len(text)
            unknown += int(np.count_nonzero(text.rows[:, 0] == encoder.unknown_id))
        spans = (labels.token_span(tokens, *found) for one in own if (found := labels.locate(one["answers"])))
        too_long += [span[1] - span[0] >= limit for span in spans if span]
    return {
        "unknown_words": 100 * unknown / max(words, 1),
        "max_answer_len": limit,
        "answers_too_long": 100 * sum(too_long) / max(len(too_long), 1),
    }


def _describe(found: dict[str, Any], ids: dict[str, list[str]]) -> str:
    lines = [f"format: {found['format']}", f"questions: {found['questions']}, on {found['contexts']} contexts"]
    for state, meaning in _STATES.items():
        if found[state]:
            lines.append(f"{state}: {describe_ids(ids[state]) if state in ids else found[state]}: {meaning}")
        elif state in ("repaired", "skipped"):
            lines.append(f"{state}: 0")
    lines += [f"  {error}" for error in found["errors"]]
    for name, values in found["words"].items():
        lines.append(f"words in the {name}: " + "{least} to {most}, median {median}, 95% up to {p95}".format(**values))
    if "unknown_words" in found:
        lines.append(f"words unknown to the model: {found['unknown_words']:.1f}%")
        lines.append(f"answers past its limit of {found['max_answer_len']} tokens: {found['answers_too_long']:.1f}%")
    return "\n".join(lines)
