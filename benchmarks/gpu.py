"""The paper-size readers against their textbook versions on a GPU, and the default reader, on made-up text."""

import argparse
import os
import random
import string
import warnings
from functools import partial
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import torch

import hf_mrc
from benchmarks.cloze import adam_stepper
from benchmarks.contenders import DEFAULT, PAPER, TEXTBOOK, load
from benchmarks.measuring import alternate, describe_machine, milliseconds, print_table, ratio
from benchmarks.textbook_aoa import TextbookAoA
from benchmarks.training import stepper

TRITON = f"{PAPER}, Triton"


def make_examples(count: int, seed: int) -> list[dict[str, str]]:
    """About SQuAD's lengths, with words as unevenly frequent as real ones."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def text(shortest: int, longest: int) -> str:
        return " ".join(rng.choices(words, weights, k=rng.randint(shortest, longest)))

    return [{"question": text(6, 18), "context": text(120, 160)} for _ in range(count)]


def labelled(tokenizer: Any, rows: list[dict[str, str]], device: torch.device) -> dict[str, torch.Tensor]:
    batch = tokenizer([(row["question"], row["context"]) for row in rows], padding=True, return_tensors="pt")
    labels = dict.fromkeys(("start_positions", "end_positions"), torch.full((len(rows),), 30))
    return {name: values.to(device) for name, values in {**batch, **labels}.items()}


def run(device: torch.device, batch_size: int, rounds: int) -> None:
    readers = {name: load(name) for name in (PAPER, TEXTBOOK, DEFAULT)}
    readers[DEFAULT][0].config.contextual_below = 1  # Its encoder reads every window, whatever it makes of this text.
    if device.type == "cuda" and find_spec("triton"):
        readers[TRITON] = load(PAPER)
    examples = [make_examples(batch_size, seed) for seed in range(rounds)]
    peaks: dict[str, float] = {}

    def work(name: str, function: Any, inputs: list[Any], number: int) -> int:
        if device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        with patch.dict(os.environ, HF_MRC_KERNELS="triton" if name == TRITON else "fused"):
            function(inputs[number])
        if device.type == "cuda":
            torch.cuda.synchronize()
            peaks[name] = max(peaks.get(name, 0), torch.cuda.max_memory_allocated() / 1e6)
        return 1

    def training(model: Any, tokenizer: Any) -> tuple[Any, list[Any]]:
        return stepper(model.to(device)), [labelled(tokenizer, rows, device) for rows in examples]

    def answering(model: Any, tokenizer: Any) -> tuple[Any, list[Any]]:
        return hf_mrc.QuestionAnsweringPipeline(model, tokenizer, device=device, batch_size=batch_size), examples

    for title, prepare in (("A training step", training), ("Text to answers", answering)):
        calls = {name: partial(work, name, *prepare(*reader)) for name, reader in readers.items()}
        alternate(calls, 1)
        peaks.clear()
        times = alternate(calls, rounds)
        table = [
            [name, milliseconds(times, name), ratio(times, TEXTBOOK, name), f"{peaks.get(name, 0):.0f}"]
            for name in calls
        ]
        print_table(f"{title} at batch {batch_size} on {device}", ["", "ms", "against textbook", "peak GPU MB"], table)


def run_aoa(device: torch.device, batch_size: int, rounds: int) -> None:
    """Documents of about the Children's Book Test's length."""
    rows = make_examples(3 * batch_size, seed=0)
    contexts = [" ".join(row["context"] for row in rows[at : at + 3]) for at in range(0, len(rows), 3)]
    model, tokenizer = hf_mrc.build_reader(hf_mrc.AoAConfig(), rows)
    batch = tokenizer([row["question"] + " ___" for row in rows[::3]], contexts, padding=True, return_tensors="pt")
    inputs = {name: values.to(device) for name, values in batch.items()}
    inputs["start_positions"] = torch.full((batch_size,), 30, device=device)
    steps = {"Textbook AoA": adam_stepper(TextbookAoA(model).to(device)), "AoA": adam_stepper(model.to(device))}

    def work(step: Any, _: int) -> int:
        step(inputs)
        if device.type == "cuda":
            torch.cuda.synchronize()
        return 1

    calls = {name: partial(work, step) for name, step in steps.items()}
    alternate(calls, 1)
    times = alternate(calls, rounds)
    table = [[name, milliseconds(times, name), ratio(times, "Textbook AoA", name)] for name in calls]
    print_table(f"An AoA training step at batch {batch_size} on {device}", ["", "ms", "against textbook"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*words are unknown")
    if arguments.device.type == "cuda" and not torch.cuda.is_available():
        print("There is no CUDA device, so the GPU benchmark is skipped.")
        return
    print(torch.cuda.get_device_name() if arguments.device.type == "cuda" else "No GPU", describe_machine(), sep="; ")
    for section in (run, run_aoa):
        section(arguments.device, arguments.batch_size, arguments.rounds)


if __name__ == "__main__":
    main()
