"""Trains in rounds, each on a fresh mixture. The default reader's logits are kept, and teach the fast reader."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from hf_mrc import RNetForQuestionAnswering
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.options import Options
from hf_mrc.answering.windows import collate, make_windows
from hf_mrc.data.schema import Example
from hf_mrc.modeling.frozen_encoder import FrozenStates, frozen_states
from hf_mrc.modeling.operations import products_in_integers
from hf_mrc.modeling.word_batch import WordBatch, split_batch
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.training.datasets import labels
from hf_mrc.training.optimizers import Muon
from tools.bundled.mixture import answer_spans

RATE, WEIGHT_DECAY, BATCH = 1.5e-3, 0.03, 64
TEACHER_SHARE, TEMPERATURE = 0.5, 1.5
FIRST_READING_WEIGHT = 0.7  # Of the reading without the encoder, which every second batch trains too.
_WARM_UP = 30  # Steps.
_QUESTIONS, _LOGITS, _OPTIMIZER = "questions.json", "logits.pt", "optimizer.pt"

Rates = tuple[float, float]  # The share of RATE at a round's start and at its end.


class Batch(NamedTuple):
    words: WordBatch
    frozen: FrozenStates | None
    spans: Tensor  # (batch, answers, start or end). A row repeats its answers to the width.
    counts: Tensor  # (batch,): how many answers each row has


def train_default(start: Path, output: Path, *, draw: Callable[[], list[Example]], rates: Rates) -> None:
    examples, kept = draw(), []

    def loss(model: RNetForQuestionAnswering, step: int, batch: Batch) -> list[Tensor]:
        logits = _logits(model, batch.words, batch.frozen)
        kept.append(logits.detach().clamp(min=-1e4).half())
        losses = [_label_loss(logits, batch)]
        if step % 2:
            losses.append(FIRST_READING_WEIGHT * _student_loss(model, batch, kept[-1]))
        return losses

    _train(start, output, examples, rates, loss)
    torch.save(kept, output / _LOGITS)
    (output / _QUESTIONS).write_text(json.dumps(examples), encoding="utf-8")


def train_fast(start: Path, output: Path, *, teacher: Path, rates: Rates) -> None:
    """`teacher` is the folder of a round of the default reader."""
    examples, kept = json.loads((teacher / _QUESTIONS).read_bytes()), torch.load(teacher / _LOGITS)
    _train(start, output, examples, rates, lambda model, step, batch: [_student_loss(model, batch, kept[step])])


def average(start: Path, output: Path, *, other: Path) -> None:
    model, tokenizer = load_checkpoint(start)
    for own, theirs in zip(model.parameters(), load_checkpoint(other)[0].parameters(), strict=True):
        own.data.lerp_(theirs.data, 0.5)
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)


def _train(
    start: Path,
    output: Path,
    examples: Sequence[Example],
    rates: Rates,
    loss: Callable[[RNetForQuestionAnswering, int, Batch], list[Tensor]],
) -> None:
    model, tokenizer = load_checkpoint(start)
    optimizer, steps, began = Muon(model.train(), RATE, WEIGHT_DECAY), len(examples) // BATCH, time.monotonic()
    if is_warm := (start / _OPTIMIZER).exists():
        optimizer.load_state_dict(torch.load(start / _OPTIMIZER))
    torch.manual_seed(0)
    recent = []
    for step, batch in enumerate(_batches(model, TextEncoder(tokenizer), examples, steps)):
        share = rates[0] + (rates[1] - rates[0]) * step / steps
        for group in optimizer.param_groups:
            group["lr"] = RATE * share * (1 if is_warm else min((step + 1) / _WARM_UP, 1))
        losses = loss(model, step, batch)
        sum(losses).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        recent.append(losses[0].item())
        if len(recent) == 50:
            minutes = (time.monotonic() - began) / 60
            print(
                f"{output.name}: step {step + 1} of {steps}, loss {sum(recent) / 50:.3f}, {minutes:.1f} min", flush=True
            )
            recent.clear()
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)
    torch.save(optimizer.state_dict(), output / _OPTIMIZER)


def _batches(
    model: RNetForQuestionAnswering, encoder: TextEncoder, examples: Sequence[Example], steps: int
) -> Iterator[Batch]:
    """The next one is made, and read by the frozen encoder, on a second thread."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(_batch, model, encoder, examples[:BATCH])
        for step in range(1, steps + 1):
            batch = coming.result()
            if step < steps:
                coming = pool.submit(_batch, model, encoder, examples[step * BATCH : (step + 1) * BATCH])
            yield batch


def _batch(model: RNetForQuestionAnswering, encoder: TextEncoder, examples: Sequence[Example]) -> Batch:
    """Of a long text, the window with the most answers."""
    windows, answers = [], []
    for example in examples:
        question, context = encoder.encode(example["question"]), encoder.encode(example["context"])
        spans = [labels.token_span(context, *span) for span in answer_spans(example)]
        own = make_windows(encoder, question, context, Options())
        windows.append(window := max(own, key=lambda one: sum(labels.holds(one, span) for span in spans)))
        held = [span for span in spans if labels.holds(window, span)] or [None]
        answers.append(sorted({labels.positions(window, span) for span in held}))
    inputs = model.rnet.embeddings.complete(
        **{name: torch.from_numpy(one) for name, one in collate(encoder, windows).items()}
    )
    words, width = split_batch(inputs), max(map(len, answers))
    frozen = None if inputs.pieces is None else frozen_states(model.rnet.contextual.encoder, words, inputs.pieces)
    counts = torch.tensor(list(map(len, answers)))
    return Batch(words, frozen, torch.tensor([(own * width)[:width] for own in answers]), counts)


def _logits(model: RNetForQuestionAnswering, words: WordBatch, frozen: FrozenStates | None) -> Tensor:
    """(batch, length, start or end)"""
    with products_in_integers(True):
        return torch.stack(model.point(model.rnet.steps(words, frozen)), dim=2)


def _label_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Any occurrence of any answer is right."""
    each = logits.log_softmax(1).gather(1, batch.spans).sum(2)
    repeated = torch.arange(each.size(1)) >= batch.counts[:, None]
    return -each.masked_fill(repeated, -torch.inf).logsumexp(1).mean()


def _student_loss(model: RNetForQuestionAnswering, batch: Batch, teacher: Tensor) -> Tensor:
    logits = _logits(model, batch.words, None)
    wanted, given = (teacher.float() / TEMPERATURE).softmax(1), (logits.clamp(min=-1e4) / TEMPERATURE).log_softmax(1)
    distance = torch.nn.functional.kl_div(given, wanted, reduction="batchmean") * TEMPERATURE**2
    return (1 - TEACHER_SHARE) * _label_loss(logits, batch) + TEACHER_SHARE * distance
