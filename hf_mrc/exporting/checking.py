"""Holds an export to its source, by running its answer.py as a user would."""

import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from hf_mrc.errors import InputError
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline

_LENGTHS = 1, 5, 30, 150, 900  # Words. The last takes several windows.
_ODD_WORDS = ["Zoë’s", "1,250.50", "Quilpanned", "熊猫", "\n", "\t", "."]
_TOLERANCE = 0.01  # Of a score's size, so that it also tells of a model whose scores are all low.
_TOP_K = 3


def check_export(source: QuestionAnsweringPipeline, folder: Path) -> None:
    items, abstain = _items(source), source.can_abstain
    options = {"top_k": _TOP_K, "handle_impossible_answer": abstain, "rerank": False}
    expected = [answer for answers in source(items, **options) for answer in answers]
    with tempfile.TemporaryDirectory() as scratch:
        (questions := Path(scratch, "questions.jsonl")).write_text("\n".join(map(json.dumps, items)))
        flags = f"--json --allow-overlap --top-k {_TOP_K}".split() + ["--handle-impossible-answer"] * abstain
        command = [sys.executable, str(folder / "answer.py"), "--input", str(questions), *flags]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise InputError(f"The export does not run, and was not kept: {cause}")
    found = list(map(json.loads, done.stdout.splitlines()))
    # Answers whose scores are nearly equal may change places, so the scores are what is compared.
    scores = [[answer["score"] for answer in answers] for answers in (expected, found)]
    if len(found) != len(expected) or not all(map(_is_close, *scores)):
        raise InputError("The export's scores differ from the model's, so it was not kept.")


def _is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=1e-9)


def _items(source: QuestionAnsweringPipeline) -> list[dict[str, str]]:
    """Made of the model's own words, so that they suit any language."""
    tokenizer, chance = source.encoder.tokenizer, random.Random(0)
    known = sorted(set(tokenizer.get_vocab()) - {*tokenizer.all_special_tokens, tokenizer.blank})
    words = chance.sample(known, min(len(known), 200)) + _ODD_WORDS
    items = []
    for length in _LENGTHS:
        context = ["Ida", *chance.choices(words, k=length - 1)]
        question = [*chance.choices(context, k=3), *chance.choices(words, k=3), tokenizer.blank or "?"]
        items.append({"question": " ".join(question), "context": " ".join(context)})
    return items
