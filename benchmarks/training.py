"""Training steps against the textbook version, tokenizing, and a SQuAD epoch."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from transformers import PrinterCallback, TrainingArguments

import hf_mrc
from benchmarks import ceiling
from benchmarks.contenders import PAPER, TEXTBOOK, load
from benchmarks.measuring import alternate, milliseconds, print_table, ratio, threads
from hf_mrc.answering.options import Options
from hf_mrc.data.schema import Example
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.training.datasets import token_cache
from hf_mrc.training.datasets.sampler import LengthSampler
from hf_mrc.training.datasets.window_dataset import WindowCollator, WindowDataset
from hf_mrc.training.run.recipes import RECIPES

BATCH_SIZE = 32
ROUNDS = 15
SAMPLED_STEPS = 300


def stepper(model: Any, optimizer: Any = None) -> Callable[[dict[str, torch.Tensor]], int]:
    """A function that takes one step, by default of AdaDelta."""
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = optimizer or torch.optim.Adadelta(trained, rho=0.95)
    model.train()

    def step(batch: dict[str, torch.Tensor]) -> int:
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return 1

    return step


def run_steps(train: list[Example]) -> None:
    """Both versions get the same batches, grouped by length, so the textbook one has next to no padding."""
    model, tokenizer = load(PAPER)
    encoder = TextEncoder(tokenizer)
    dataset = WindowDataset(train, encoder, Options(), training=True)
    order = np.array(list(LengthSampler(dataset, BATCH_SIZE, seed=0))[: (ROUNDS + 1) * BATCH_SIZE]).reshape(
        -1, BATCH_SIZE
    )
    batches = [WindowCollator(encoder)([dataset[index] for index in indices]) for indices in order]
    recipe, exact = RECIPES["rnet"]["paper"], load(PAPER)[0]
    model.config.update(recipe.config)
    ours, in_floats = (stepper(one, recipe.optimizer(one, 1.0, 0.0)) for one in (model, exact))
    textbook = stepper(load(TEXTBOOK)[0])

    def step(function: Any, thread_count: int, number: int) -> int:
        with threads(thread_count):
            return function(batches[number])

    two, floats = f"{PAPER}, two threads", f"{PAPER}, float32"
    calls = {PAPER: partial(step, ours, 1), two: partial(step, ours, 2), TEXTBOOK: partial(step, textbook, 1)}
    calls[floats] = partial(step, in_floats, 1)
    matrix = torch.randn(1024, 1024)  # What a second thread gives this machine at best, in the same rounds.

    def products(_: Any) -> int:
        return len([matrix @ matrix for _ in range(10)])

    calls |= {"one": partial(step, products, 1), "two": partial(step, products, 2)}
    for call in calls.values():
        call(ROUNDS)
    times = alternate(calls, ROUNDS)
    speed = ceiling.flops_per_second(model.config.integer_products)
    owners = np.searchsorted(dataset.bounds, order[:ROUNDS], side="right") - 1
    shares = [  # The backward pass is twice the forward one.
        3
        * BATCH_SIZE
        * ceiling.flops_per_question(model.config, tokenizer, [train[index] for index in batch])
        / speed
        / seconds
        for batch, seconds in zip(owners, times[PAPER], strict=True)
    ]
    rows = [
        [TEXTBOOK, milliseconds(times, TEXTBOOK), "", ""],
        [floats, milliseconds(times, floats), ratio(times, TEXTBOOK, floats), ""],
        [PAPER, milliseconds(times, PAPER), ratio(times, TEXTBOOK, PAPER), f"{median(shares):.0%}"],
        [two, milliseconds(times, two), ratio(times, TEXTBOOK, two), ""],
    ]
    header = ["", "ms a step", "against the textbook", f"of {speed / 1e9:.0f} G/s"]
    print_table(f"A training step at batch {BATCH_SIZE}, one thread unless stated", header, rows)
    print(f"\nA second thread gave {ratio(times, PAPER, two)}, and a large product {ratio(times, 'one', 'two')}.")


def run_epoch(train: list[Example], whole: bool) -> None:
    """The paper recipe through the trainer. Unless `whole`, the epoch is estimated from its first steps."""
    recipe, rows = RECIPES["rnet"]["paper"], []
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(token_cache, "_folder", lambda: Path(folder)),
        threads(2),
    ):
        settings = {"num_train_epochs": 1, "max_steps": -1 if whole else SAMPLED_STEPS, "save_strategy": "no"}
        quiet = {"report_to": "none", "disable_tqdm": True, "use_cpu": True}
        arguments = TrainingArguments(
            folder, per_device_train_batch_size=BATCH_SIZE, **recipe.arguments | settings | quiet
        )
        for title in ("the first time", "from the cache"):
            model, tokenizer = load(PAPER)
            model.config.update(recipe.config)
            optimizer = recipe.optimizer(model, arguments.learning_rate, arguments.weight_decay)
            start = time.perf_counter()
            trainer: Any = hf_mrc.QuestionAnsweringTrainer(
                model,
                arguments,
                train_dataset=train,
                processing_class=tokenizer,
                optimizers=(optimizer, None),
                **recipe.trainer,
            )
            rows.append([f"Tokenizing and labelling, {title}", f"{time.perf_counter() - start:.1f} s"])
        trainer.remove_callback(PrinterCallback)
        result = trainer.train()
    steps = len(trainer.get_train_dataloader())
    minutes = result.metrics["train_runtime"] / result.global_step * steps / 60
    rows.append([f"An epoch of {steps} steps, of which {result.global_step} were run", f"{minutes:.1f} min"])
    print_table(f"Training at paper size on {len(train)} questions, two threads", ["", "time"], rows)
