"""Trains in rounds, each on a fresh mixture. The rate holds and then falls to zero, twice over."""

from pathlib import Path

import torch
from transformers import TrainingArguments

import hf_mrc
from hf_mrc.answering import metrics
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.data.schema import has_unanswerable
from hf_mrc.training.optimizers.muon import Muon
from tools.bundled.mixture import Mixture

RATE, WEIGHT_DECAY, DROPOUT, BATCH = 2.5e-3, 0.05, 0.1, 64
PUBLIC_ROUNDS = 1  # The first have no generated text.
STEADY_ROUNDS, PLAIN_ROUNDS, ROUNDS = 3, 8, 11  # The rounds after the plain ones have look-alikes.
_WARM_UP = 30  # Steps. Each round has a new optimizer.


def train_round(number: int, start: Path, output: Path, mixture: Mixture) -> None:
    model, tokenizer = load_checkpoint(str(start), dropout=DROPOUT, integer_products=True)
    examples = mixture.round(number, number >= PUBLIC_ROUNDS, number >= PLAIN_ROUNDS)
    end = PLAIN_ROUNDS if number < PLAIN_ROUNDS else ROUNDS

    def share_of_rate(step: int) -> float:
        left = end - number - step * BATCH / max(len(trainer.train_dataset), step * BATCH)
        return min((step + 1) / _WARM_UP, 1) * min(left / (PLAIN_ROUNDS - STEADY_ROUNDS), 1)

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


def judge(ask: hf_mrc.QuestionAnsweringPipeline, number: int, mixture: Mixture) -> None:
    for name, held_out in mixture.judges(number >= PUBLIC_ROUNDS).items():
        answers = ask(held_out, handle_impossible_answer=has_unanswerable(held_out))
        f1 = metrics.score([answer["answer"] for answer in answers], held_out)["f1"]
        print(f"Round {number + 1}, held out of {name}: {f1:.1f} F1", flush=True)
