"""From text to answer: single questions, lists, and two threads."""

import random
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import ceiling
from benchmarks.contenders import DEFAULT, FAST, FLOAT32, INT8, NAMES, PAPER, TEXTBOOK, TRAINED, load_reader
from benchmarks.measuring import Times, alternate, milliseconds, print_table, ratio, threads
from hf_mrc import GloveCharTokenizer
from hf_mrc.answering import metrics
from hf_mrc.answering.scoring import OTHER_BATCH_SIZE, RNN_BATCH_SIZE
from hf_mrc.data.schema import Example

ROUNDS = 5


def draw(dev: list[Example], count: int, whole_paragraphs: bool) -> list[Example]:
    """All questions of random paragraphs, or one question of each."""
    rng, paragraphs = random.Random(0), defaultdict(list)
    for example in dev:
        paragraphs[example["context"]].append(example)
    groups = rng.sample(list(paragraphs.values()), len(paragraphs))
    return [example for group in groups for example in (group if whole_paragraphs else [rng.choice(group)])][:count]


def run(dev: list[Example], count: int, plots: Path | None) -> None:
    pipelines, examples = {name: load_reader(name) for name in NAMES}, draw(dev, count, False)

    singles = examples[: count // 2]
    calls = {name: partial(_one_at_a_time, ask, singles) for name, ask in pipelines.items()}
    alone = alternate(calls, ROUNDS)
    _report(f"{len(singles)} questions one at a time, no passage repeated", alone, pipelines, singles)

    answers: dict[str, dict[int, str]] = {name: {} for name in NAMES}
    calls = {
        name: partial(_list, ask, examples, _plan(ask, examples, name in (DEFAULT, FAST, PAPER)), answers[name])
        for name, ask in pipelines.items()
    }
    listed, f1 = alternate(calls, ROUNDS), {}
    _report(f"A list of {len(examples)} questions, no passage repeated", listed, pipelines, examples)
    for name in TRAINED:
        f1[name] = metrics.score([answers[name].get(index) for index in range(len(examples))], examples)["f1"]
        print(f"\n{name}: F1 {f1[name]:.1f} on this list.", end="")
    same = sum(answers[PAPER][index] == text for index, text in answers[TEXTBOOK].items())
    print(f"\n{PAPER} gave the textbook version's answer {same} times out of {len(answers[TEXTBOOK])}.")
    if plots:
        from benchmarks.plot import plot

        label = f"F1 on {len(examples)} questions of SQuAD dev"
        plot({"one at a time": alone, "in a list": listed}, f1, label, plots / "speed-squad.png")


def run_threads(dev: list[Example], count: int) -> None:
    examples, rows = draw(dev, count, True), []
    for name in (DEFAULT, FAST, PAPER):
        ask = load_reader(name)

        def answer(thread_count: int, _: int, ask: Any = ask) -> int:
            with threads(thread_count):
                return len(ask(examples))

        answer(2, 0)
        times = alternate({"one": partial(answer, 1), "two": partial(answer, 2)}, ROUNDS + 2)
        rows.append([name, milliseconds(times, "one"), milliseconds(times, "two"), ratio(times, "one", "two")])
    print_table(f"A list of {len(examples)} questions on two threads", ["", "ms on one", "ms on two", "gain"], rows)


def _one_at_a_time(ask: Any, examples: list[Example], number: int) -> int:
    return len([ask(example) for example in examples[number::ROUNDS]])


def _plan(ask: Any, examples: list[Example], all_of_it: bool) -> list[list[int]]:
    """What a contender reads in each round. A slow one reads a share, and so the whole list over the rounds.

    The shares are whole batches of the list sorted by length, so it pads as it would in one call.
    """
    if all_of_it:
        return [list(range(len(examples)))] * ROUNDS
    rnn = isinstance(ask.tokenizer, GloveCharTokenizer)
    size, fields = (RNN_BATCH_SIZE, ["context"]) if rnn else (OTHER_BATCH_SIZE, ["question", "context"])
    lengths = [
        len(ask.tokenizer.tokenize(*(example[field] for field in fields), verbose=False)) for example in examples
    ]
    order = sorted(range(len(examples)), key=lambda index: -lengths[index])
    return [[index for at, index in enumerate(order) if at // size % ROUNDS == number] for number in range(ROUNDS)]


def _list(ask: Any, examples: list[Example], plan: list[list[int]], answers: dict[int, str], number: int) -> int:
    results = ask([examples[index] for index in plan[number]])
    answers.update({index: result["answer"] for index, result in zip(plan[number], results, strict=True)})
    return len(results)


def _report(title: str, times: Times, pipelines: dict[str, Any], examples: list[Example]) -> None:
    rows = []
    for name in NAMES:
        row = [name, milliseconds(times, name), "", "", "", ""]
        if name in (DEFAULT, FAST, PAPER):
            row[2:5] = (ratio(times, other, name) for other in (FLOAT32, INT8, TEXTBOOK))
        if name in (FAST, PAPER):
            ask = pipelines[name]
            speed = ceiling.flops_per_second(ask.model.config.integer_products)
            least = ceiling.flops_per_question(ask.model.config, ask.tokenizer, examples) / speed
            row[5] = f"{least / median(times[name]):.0%} of {speed / 1e9:.0f} G/s"
        rows.append(row)
    header = [
        "",
        "ms a question",
        "against float32",
        "against int8",
        "against textbook",
        "share of the ceiling",
    ]
    print_table(f"{title}, one thread", header, rows)
