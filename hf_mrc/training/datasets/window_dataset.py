"""Examples as labelled windows, and the order and batches in which Trainer meets them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import Dataset
from transformers import PreTrainedModel

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import Answer, score_window
from hf_mrc.answering.options import Options
from hf_mrc.answering.tasks import SpanTask
from hf_mrc.answering.windows import Window, collate, make_windows
from hf_mrc.data.names import UNNAMED
from hf_mrc.data.repairs import report, require_most_labels
from hf_mrc.data.schema import Example, is_absent, require_answers
from hf_mrc.engines.torch_engine import TorchEngine
from hf_mrc.errors import InputError
from hf_mrc.modeling.outputs import IGNORED
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.training.datasets import labels
from hf_mrc.training.datasets.token_cache import encode_texts

MOST_WINDOWS_WITHOUT_ANSWER = 3  # For each training question.
SOFT_LABELS = 16  # The places that a teacher names for a start, and for an end.
TEACHER_SHARE = 0.5  # Of the loss. The rest is the true label's.
_NOT_IN_THE_TEXT = "They are not in their texts. Type them as they stand there, or remove those questions."


@dataclass
class LabelledWindow:
    window: Window
    positions: tuple[int, int] | None
    soft: tuple[np.ndarray, np.ndarray] | None = None  # Context tokens and their weights, each (2, SOFT_LABELS).
    repeats: tuple[tuple[int, int], ...] = ()  # Other context tokens that spell the answer, and are as right.
    margin: float = 0.0  # If given, the label is learned a second time, with this much taken from its logits.
    replayed: np.ndarray | None = None  # In place of a label, the starting model's probabilities: (2, length).

    @property
    def has_answer(self) -> bool:
        return self.positions not in (None, (self.window.cls_position,) * 2)


class WindowDataset(Dataset[LabelledWindow]):
    """In training, an example whose answer is not in its context is left out. In evaluation it is scored."""

    def __init__(
        self, examples: list[Example], encoder: TextEncoder, options: Options, training: bool, strict: bool = False
    ) -> None:
        self.names: list[str] = getattr(examples, "names", [UNNAMED])
        if training:
            require_answers(examples, "Training")
        self.examples, self.options, self.task = examples, options, SpanTask(encoder)
        self.labelled = all(example["answers"] is not None for example in examples)
        self.items: list[LabelledWindow] = []
        self.answer_lengths: list[int] = []  # In tokens, for the examples that are trained on.
        self.bounds = [0]  # Example i owns the items from bounds[i] up to bounds[i + 1].

        texts = list(dict.fromkeys(text for example in examples for text in (example["context"], example["question"])))
        tokens = dict(zip(texts, encode_texts(encoder, texts), strict=True))
        wordless, too_long, lost = [], [], []
        random = np.random.default_rng(0)
        for example in examples:
            context, answers, span = tokens[example["context"]], example["answers"], None
            windows = make_windows(encoder, tokens[example["question"]], context, options)
            if answers and answers["text"]:
                span = labels.answer_span(context, example)
                if span is None and not is_absent(example):
                    wordless.append(example["id"])
                elif span and not any(labels.holds(window, span) for window in windows):
                    too_long.append(example["id"])
            if training:
                windows = _sample(windows, span, random)
                if answers and answers["text"] and not any(labels.holds(window, span) for window in windows):
                    windows = []
                    lost.append(example)
                elif span:
                    self.answer_lengths.append(span[1] - span[0] + 1)
            self.items += [
                LabelledWindow(one, labels.positions(one, span) if self.labelled else None) for one in windows
            ]
            self.bounds.append(len(self.items))
        if training:
            report(wordless, "The answer has no visible character", "They are left out of training.", strict)
            report(too_long, "No window holds the whole answer", "They are left out; raise doc_stride.", strict)
        if not self.items:
            raise InputError("No question has its answer in its context, so there is nothing to train on.")
        cause = "Raise doc_stride, so that a window holds each." if 2 * len(too_long) > len(lost) else _NOT_IN_THE_TEXT
        require_most_labels(examples, lost, cause)
        keys = [(id(item.window.context), item.window.start, item.window.stop) for item in self.items]
        numbers: dict[tuple[int, int, int], int] = {}
        self.passages = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        self.lengths = np.array([stop - start for _, start, stop in keys])

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> LabelledWindow:
        return self.items[index]

    def accept_any_occurrence(self) -> None:
        """A cell holds the answer's text, so where that recurs, which place was meant is only a guess."""
        for example, first, last in zip(self.examples, self.bounds, self.bounds[1:], strict=False):
            for item in self.items[first:last]:
                if span := labels.answer_span(item.window.context, example):
                    item.repeats = labels.repeats(item.window, span)

    def share_without_answer(self) -> float:
        return sum(not item.has_answer for item in self.items) / len(self.items)

    def answers(self, start_logits: np.ndarray, end_logits: np.ndarray, model: PreTrainedModel) -> list[Answer]:
        """Each example's best answer, from the logits of all windows."""
        pairs = zip(self.items, start_logits, end_logits, strict=True)
        scored = [score_window(item.window, np.stack([starts, ends])) for item, starts, ends in pairs]
        engine, samples = TorchEngine(model), (Sample(one["question"], one["context"]) for one in self.examples)
        return [
            self.task.decode(engine, sample, scored[first:last], self.options)[0]
            for sample, first, last in zip(samples, self.bounds, self.bounds[1:], strict=False)
        ]


def _sample(windows: list[Window], span: tuple[int, int] | None, random: np.random.Generator) -> list[Window]:
    """Every window with the answer, and a few of the rest, which in a long document would drown them."""
    rest = [index for index, window in enumerate(windows) if not labels.holds(window, span)]
    if len(rest) <= MOST_WINDOWS_WITHOUT_ANSWER:
        return windows
    dropped = set(random.permutation(rest)[MOST_WINDOWS_WITHOUT_ANSWER:].tolist())
    return [window for index, window in enumerate(windows) if index not in dropped]


@dataclass
class WindowCollator:
    encoder: TextEncoder

    def __call__(self, items: Sequence[LabelledWindow]) -> dict[str, torch.Tensor]:
        inputs = collate(self.encoder, [item.window for item in items])
        batch = {name: torch.from_numpy(values) for name, values in inputs.items()}
        if items[0].positions is not None:
            batch["start_positions"], batch["end_positions"] = torch.tensor(
                [item.positions for item in items]
            ).T.contiguous()
        if any(item.soft is not None for item in items):
            positions, weights = (np.stack(part) for part in zip(*map(_loss_correction, items), strict=True))
            batch["soft_positions"], batch["soft_weights"] = torch.from_numpy(positions), torch.from_numpy(weights)
        if any(item.repeats or item.margin or item.replayed is not None for item in items):
            _add_tuning_targets(batch, items)
        return batch


def _add_tuning_targets(batch: dict[str, torch.Tensor], items: Sequence[LabelledWindow]) -> None:
    """For `added_loss`. A window with several right spans, or with none, is left out of the model's own loss."""
    spans = torch.full((len(items), 2, 1 + max(len(item.repeats) for item in items)), -1)
    replayed = torch.zeros(len(items), 2, batch["input_ids"].size(1))
    for at, item in enumerate(items):
        repeats = [labels.positions(item.window, span) for span in item.repeats if labels.holds(item.window, span)]
        repeats = repeats if item.soft is None else []  # A teacher's share is taken from the one label.
        if repeats or item.margin:
            spans[at, :, : 1 + len(repeats)] = torch.tensor([item.positions, *repeats]).T
        if item.replayed is not None:
            replayed[at, :, : item.window.length] = torch.from_numpy(item.replayed)
        if repeats or item.replayed is not None:
            batch["start_positions"][at] = batch["end_positions"][at] = IGNORED
    batch.update(spans=spans, margins=torch.tensor([item.margin for item in items]), replayed=replayed)


def _loss_correction(item: LabelledWindow) -> tuple[np.ndarray, np.ndarray]:
    """Positions and weights that move TEACHER_SHARE of the loss from the true label to the teacher's."""
    window, positions = item.window, np.repeat(np.array(item.positions)[:, None], SOFT_LABELS + 1, axis=1)
    weights = np.zeros(positions.shape, np.float32)
    if item.soft is not None:
        tokens, soft = item.soft
        inside = (window.start <= tokens) & (tokens < window.stop)
        share = TEACHER_SHARE * soft * inside / soft.sum(1, keepdims=True).clip(1e-30)
        positions[:, 1:][inside] = tokens[inside] + window.shift
        weights[:, 0], weights[:, 1:] = -share.sum(1), share
    return positions, weights
