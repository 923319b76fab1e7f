"""Accuracy and time on labelled documents, for the bundled readers and the two usual small ones."""

import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.contenders import DEFAULT, FAST, INT8, TINYROBERTA, load_reader
from benchmarks.measuring import print_table
from hf_mrc.answering import metrics
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import answer_texts

NAMES = DEFAULT, FAST, INT8, TINYROBERTA
SURE = 0.9


def run(files: Sequence[Path]) -> None:
    """Every model may abstain, and is asked one question at a time."""
    sets = {file.name.partition(".")[0]: load_examples(file) for file in files}
    examples = [example for own in sets.values() for example in own]
    columns = [[*(f"{name}, F1 on {len(own)}" for name, own in sets.items())]]
    columns[0] += [
        "Questions without an answer that are left empty",
        f"Exact, of the answers from {SURE}",
        "ms a question",
    ]
    for name in NAMES:
        ask, began = load_reader(name), time.process_time()
        found = {title: [ask(one, handle_impossible_answer=True) for one in own] for title, own in sets.items()}
        seconds = time.process_time() - began
        column = [f"{metrics.score([one['answer'] for one in found[title]], sets[title])['f1']:.1f}" for title in sets]
        pairs = list(zip((answer for own in found.values() for answer in own), examples, strict=True))
        empty = [not answer["answer"] for answer, example in pairs if not answer_texts(example)]
        sure = [
            metrics.score([answer["answer"]], [example])["exact_match"] == 100
            for answer, example in pairs
            if answer["answer"] and answer["score"] >= SURE
        ]
        columns.append([*column, _share(empty), _share(sure), f"{1000 * seconds / len(examples):.1f}"])
    print_table("Documents, free to abstain, one thread", ["", *NAMES], map(list, zip(*columns, strict=True)))


def _share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / max(len(outcomes), 1):.0%} of {len(outcomes)}"
