"""AoA's training step against the textbook version, and the re-ranker's fitting and use."""

import time
from functools import partial
from typing import Any

import numpy as np
import torch

import hf_mrc
from benchmarks.measuring import alternate, in_new_process, milliseconds, peak_megabytes, print_table, ratio
from benchmarks.textbook_aoa import TextbookAoA
from benchmarks.training import BATCH_SIZE, stepper
from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.options import Options
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Example, Examples, distinct_lines
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.training.datasets.cloze_dataset import ClozeDataset
from hf_mrc.training.datasets.sampler import LengthSampler
from hf_mrc.training.datasets.window_dataset import WindowCollator

ROUNDS = 5
SAMPLE = 4000  # Questions that the batches are drawn from.
TEXT_WORDS = 3_000_000
OURS, TEXTBOOK = "AoA, paper size", "Textbook AoA"


def adam_stepper(model: Any) -> Any:
    return stepper(model, torch.optim.Adam(model.parameters(), fused=True))


def run_steps(train: list[Example]) -> None:
    torch.manual_seed(0)
    model, tokenizer = hf_mrc.build_reader(hf_mrc.AoAConfig(), train)
    encoder = TextEncoder(tokenizer)
    dataset = ClozeDataset(train[:: max(len(train) // SAMPLE, 1)], encoder, Options(), training=True)
    order = np.reshape(list(LengthSampler(dataset, BATCH_SIZE, seed=0))[: (ROUNDS + 1) * BATCH_SIZE], (-1, BATCH_SIZE))
    batches = [WindowCollator(encoder)([dataset[index] for index in indices]) for indices in order]
    steps = {TEXTBOOK: adam_stepper(TextbookAoA(model)), OURS: adam_stepper(model)}
    for step in steps.values():
        step(batches[ROUNDS])
    times = alternate({name: lambda number, step=step: step(batches[number]) for name, step in steps.items()}, ROUNDS)
    rows = [[name, milliseconds(times, name), ratio(times, TEXTBOOK, name)] for name in steps]
    title = f"An Adam step at batch {BATCH_SIZE}, with {len(tokenizer):,} words, one thread"
    print_table(title, ["", "ms a step", "against textbook"], rows)


def run_reranker(train: str, validation: str) -> None:
    found = in_new_process(measure_reranker, train, validation)
    rows = [
        [f"Fitting on {found['words']:,} words and {found['questions']:,} questions", f"{found['seconds']:.0f} s"],
        ["The process's peak memory", f"{found['peak']:.0f} MB"],
        ["The file", f"{found['size']:.0f} MB"],
        ["Re-ranking a question", f"{found['each']:.2f} ms"],
    ]
    print_table("The re-ranker, one thread", ["", ""], rows)


def measure_reranker(train_source: str, validation_source: str) -> dict[str, float]:
    """With an untrained reader of the paper's size, whose pass over the validation data is part of the fitting."""
    train, validation = load_examples(train_source), load_examples(validation_source)
    model, tokenizer = hf_mrc.build_reader(hf_mrc.AoAConfig(), train)
    documents, words = _enough_text(train, tokenizer)
    start = time.perf_counter()
    hf_mrc.fit_reranker(model, tokenizer, documents, validation)
    found = {"seconds": time.perf_counter() - start, "peak": peak_megabytes(), "words": words}

    pipeline = hf_mrc.QuestionAnsweringPipeline(model, tokenizer, device="cpu")
    samples = [Sample(one["question"], one["context"], one.get("candidates")) for one in validation[:300]]
    scored = pipeline.read(samples)

    def decode(rerank: bool, _: int) -> int:
        options = Options(rerank=rerank)
        return len([pipeline.decode(sample, windows, options) for sample, windows in scored])

    times = alternate({"on": partial(decode, True), "off": partial(decode, False)}, ROUNDS)
    each = 1000 * float(np.median(np.subtract(times["on"], times["off"])))
    return found | {"each": each, "questions": len(validation), "size": len(model._reranker.data) / 1e6}


def _enough_text(train: list[Example], tokenizer: Any) -> tuple[Examples, int]:
    """The documents' lines and, if those are too few, the same with their words shuffled, up to TEXT_WORDS."""
    lines, random = [tokenizer.split(line)[0] for line in distinct_lines(train)], np.random.default_rng(0)
    kept: dict[str, None] = {}
    total = number = 0
    while total < TEXT_WORDS and number < 10 * len(lines):
        words = lines[number % len(lines)]
        line = " ".join(words if number < len(lines) else [words[at] for at in random.permutation(len(words))])
        total += len(words) * (line not in kept)
        kept[line], number = None, number + 1
    return Examples([train[0] | {"context": "\n".join(kept)}]), total
