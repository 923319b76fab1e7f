"""Accuracy and time on labelled documents, for the bundled readers and the two usual small ones."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.contenders import DEFAULT, FAST, INT8, TINYROBERTA, load_reader
from benchmarks.measuring import alternate, milliseconds, print_table, ratio
from hf_mrc.answering import metrics
from hf_mrc.answering.decoding import Answer
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Example, answer_texts

NAMES = DEFAULT, FAST, INT8, TINYROBERTA
SURE = 0.9
ROUNDS = 5


def run(files: Sequence[Path], plots: Path | None) -> None:
    """Every model may abstain, and is asked one question at a time."""
    sets = {file.name.partition(".")[0]: load_examples(file) for file in files}
    examples = [example for own in sets.values() for example in own]
    found: dict[str, dict[int, Answer]] = {name: {} for name in NAMES}
    times = alternate({name: partial(_ask, load_reader(name), examples, found[name]) for name in NAMES}, ROUNDS)
    titles = [f"{name}, F1 on {len(own)}" for name, own in sets.items()]
    titles += ["Questions without an answer that are left empty", f"Exact, of the answers from {SURE}"]
    columns, means = [[*titles, "ms a question", f"against {INT8}"]], {}
    for name, answers in found.items():
        f1 = [metrics.score([answers[id(one)]["answer"] for one in own], own)["f1"] for own in sets.values()]
        pairs = [(answers[id(example)], example) for example in examples]
        empty = [not answer["answer"] for answer, example in pairs if not answer_texts(example)]
        sure = [
            metrics.score([answer["answer"]], [example])["exact_match"] == 100
            for answer, example in pairs
            if answer["answer"] and answer["score"] >= SURE
        ]
        means[name], speed = mean(f1), (milliseconds(times, name), ratio(times, INT8, name))
        columns.append([*(f"{one:.1f}" for one in f1), _share(empty), _share(sure), *speed])
    print_table("Documents, free to abstain, one thread", ["", *NAMES], map(list, zip(*columns, strict=True)))
    if plots:
        from benchmarks.plot import plot

        label = f"Mean F1 on {len(sets)} sets of documents"
        plot({"one at a time": times}, means, label, plots / "speed-documents.png")


def _ask(ask: Any, examples: list[Example], answers: dict[int, Answer], number: int) -> int:
    share = examples[number::ROUNDS]
    answers.update({id(one): ask(one, handle_impossible_answer=True) for one in share})
    return len(share)


def _share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / max(len(outcomes), 1):.0%} of {len(outcomes)}"
