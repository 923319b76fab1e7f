"""Trains in rounds, each on a fresh mixture. In each phase, the rate falls to zero."""

from pathlib import Path

import torch
from transformers import TrainingArguments

import hf_mrc
from hf_mrc.answering import metrics
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.data.schema import has_unanswerable
from hf_mrc.training.optimizers.muon import Muon
from tools.bundled.mixture import Generated, Mixture

RATE, WEIGHT_DECAY, DROPOUT, BATCH = 2.5e-3, 0.05, 0.1, 64
_PLAIN, _ALIKE = Generated(28_000), Generated(13_000, 22_000, 3_000, 12_000)
# For each round: its generated questions, and the share of RATE at its start and at its end.
ROUNDS = [
    (Generated(), 1, 1),
    *[(_PLAIN, 1, 1)] * 2,
    *[(_PLAIN, left / 5, (left - 1) / 5) for left in (5, 4, 3, 2, 1)],
    *[(_ALIKE, left / 5, (left - 1) / 5) for left in (3, 2, 1)],
]
_WARM_UP = 30  # Steps. Each round has a new optimizer.


def train_round(number: int, start: Path, output: Path, mixture: Mixture) -> None:
    model, tokenizer = load_checkpoint(str(start), dropout=DROPOUT, integer_products=True)
    generated, first, last = ROUNDS[number]
    examples = mixture.round(number, generated)

    def share_of_rate(step: int) -> float:
        done = min(step * BATCH / len(trainer.train_dataset), 1)
        return min((step + 1) / _WARM_UP, 1) * (first + (last - first) * done)

    arguments = TrainingArguments(
        str(output),
        num_train_epochs=1,
        per_device_train_batch_size=BATCH,
        seed=number,
        save_strategy="no",
        logging_steps=200,
        report_to="none",
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )
    optimizer = Muon(model.to(arguments.device), RATE, WEIGHT_DECAY)
    trainer = hf_mrc.QuestionAnsweringTrainer(model, arguments, train_dataset=examples, processing_class=tokenizer)
    trainer.optimizer, trainer.lr_scheduler = optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate)
    trainer.train()
    trainer.save_model()
    judge(hf_mrc.QuestionAnsweringPipeline(model, tokenizer), number, mixture)


def average(first: Path, second: Path, output: Path) -> None:
    """The mean of two rounds' weights. On office documents it does better than either."""
    model, tokenizer = load_checkpoint(first)
    for own, other in zip(model.parameters(), load_checkpoint(second)[0].parameters(), strict=True):
        own.data.lerp_(other.data, 0.5)
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)


def judge(ask: hf_mrc.QuestionAnsweringPipeline, number: int, mixture: Mixture) -> None:
    for name, held_out in mixture.judges().items():
        answers = ask(held_out, handle_impossible_answer=has_unanswerable(held_out))
        f1 = metrics.score([answer["answer"] for answer in answers], held_out)["f1"]
        print(f"Round {number + 1}, held out of {name}: {f1:.1f} F1", flush=True)
