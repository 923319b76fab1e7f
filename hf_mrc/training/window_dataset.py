"""Examples as labelled windows, and the order and batches in which Trainer meets them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import Dataset, Sampler

from hf_mrc.answering.decoding import Answer, decode, score_window
from hf_mrc.answering.options import Options
from hf_mrc.answering.text_encoding import TextEncoder
from hf_mrc.answering.windows import Window, collate, make_windows
from hf_mrc.data.schema import Example, describe_ids, require_answers
from hf_mrc.errors import InputError
from hf_mrc.training import labels
from hf_mrc.training.token_cache import encode_texts

logger = logging.getLogger(__name__)

MOST_WINDOWS_WITHOUT_ANSWER = 3  # For each training question.


@dataclass
class LabelledWindow:
    window: Window
    positions: tuple[int, int] | None


class WindowDataset(Dataset[LabelledWindow]):
    """In training, an example whose answer is not in its context is left out. In evaluation it is scored."""

    def __init__(
        self, examples: list[Example], encoder: TextEncoder, options: Options, training: bool, strict: bool = False
    ) -> None:
        if training:
            require_answers(examples, "Training")
        self.examples, self.options = examples, options
        self.labelled = all(example["answers"] is not None for example in examples)
        self.items: list[LabelledWindow] = []
        self.answer_lengths: list[int] = []  # In tokens, for the examples that are trained on.
        self.bounds = [0]  # Example i owns the items from bounds[i] up to bounds[i + 1].

        texts = list(dict.fromkeys(text for example in examples for text in (example["context"], example["question"])))
        tokens = dict(zip(texts, encode_texts(encoder, texts), strict=True))
        moved, absent, too_long = [], [], []
        random = np.random.default_rng(0)
        for example in examples:
            context, answers, span = tokens[example["context"]], example["answers"], None
            windows = make_windows(encoder, tokens[example["question"]], context, options)
            if answers and answers["text"]:
                found = labels.locate(example["context"], answers)
                span = labels.token_span(context, *found[:2]) if found else None
                if span is None:
                    absent.append(example["id"])
                elif not any(labels.holds(window, span) for window in windows):
                    too_long.append(example["id"])
                elif found and found[2]:
                    moved.append(example["id"])
            if training:
                windows = _sample(windows, span, random)
                if answers and answers["text"] and not any(labels.holds(window, span) for window in windows):
                    windows = []
                elif span:
                    self.answer_lengths.append(span[1] - span[0] + 1)
            self.items += [
                LabelledWindow(one, labels.positions(one, span) if self.labelled else None) for one in windows
            ]
            self.bounds.append(len(self.items))
        if training:
            _report(moved, "answer_start is wrong or missing", "The nearest occurrence is used.", strict)
            _report(absent, "The answer is not in the context", "They are left out of training.", strict)
            _report(too_long, "No window holds the whole answer", "They are left out; raise doc_stride.", strict)
        if not self.items:
            raise InputError("No question has its answer in its context, so there is nothing to train on.")

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> LabelledWindow:
        return self.items[index]

    def share_without_answer(self) -> float:
        return sum(item.positions == (item.window.cls_position,) * 2 for item in self.items) / len(self.items)

    def answers(self, start_logits: np.ndarray, end_logits: np.ndarray) -> list[Answer]:
        """Each example's best answer, from the logits of all windows."""
        pairs = zip(self.items, start_logits, end_logits, strict=True)
        scored = [score_window(item.window, np.stack([starts, ends])) for item, starts, ends in pairs]
        return [
            decode(example["context"], scored[first:last], self.options)[0]
            for example, first, last in zip(self.examples, self.bounds, self.bounds[1:], strict=False)
        ]


def _sample(windows: list[Window], span: tuple[int, int] | None, random: np.random.Generator) -> list[Window]:
    """Every window with the answer, and a few of the rest, which in a long document would drown them."""
    rest = [index for index, window in enumerate(windows) if not labels.holds(window, span)]
    if len(rest) <= MOST_WINDOWS_WITHOUT_ANSWER:
        return windows
    dropped = set(random.permutation(rest)[MOST_WINDOWS_WITHOUT_ANSWER:].tolist())
    return [window for index, window in enumerate(windows) if index not in dropped]


def _report(ids: list[str], problem: str, remedy: str, strict: bool) -> None:
    if ids and strict:
        raise InputError(f"{problem} in {describe_ids(ids)}. Correct them, or train without strict checking.")
    if ids:
        logger.warning("%s in %s. %s", problem, describe_ids(ids), remedy)


@dataclass
class WindowCollator:
    encoder: TextEncoder

    def __call__(self, items: Sequence[LabelledWindow]) -> dict[str, torch.Tensor]:
        batch = collate(self.encoder, [item.window for item in items])
        if items[0].positions is not None:
            batch["start_positions"], batch["end_positions"] = torch.tensor(
                [item.positions for item in items]
            ).T.contiguous()
        return batch


class LengthSampler(Sampler[int]):
    """Batches of similar length, in an order that only the seed and the epoch decide.

    Trainer's own length grouping draws from the global generator, so a resumed run gets another order.
    """

    POOL = 50  # Batches that are sorted together.

    def __init__(self, dataset: WindowDataset, batch_size: int, seed: int) -> None:
        self.lengths = np.array([item.window.length for item in dataset.items])
        self.batch_size, self.seed, self.epoch = batch_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.epoch])
        order = random.permutation(len(self))
        whole = len(order) // self.batch_size * self.batch_size
        # Small data sets get small pools, or every epoch would have the same batches.
        pool = min(max(whole // self.batch_size // 4, 1), self.POOL) * self.batch_size
        by_length = order[np.lexsort((self.lengths[order[:whole]], np.arange(whole) // pool))]
        batches = random.permutation(by_length.reshape(-1, self.batch_size))
        return iter(batches.ravel().tolist() + order[whole:].tolist())
