"""Training windows that change from epoch to epoch: negatives, snippets, omissions, crops and replay."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch.utils.data import Dataset

from hf_mrc.data.schema import answer_texts
from hf_mrc.training.datasets import cropping
from hf_mrc.training.datasets.cropping import omit
from hf_mrc.training.datasets.window_dataset import LabelledWindow, WindowDataset
from hf_mrc.training.options import TrainingOptions

SAME_TITLE_SHARE = 0.7  # Of the negatives. They are the harder kind, and the kind that a long document has.
_TRIES = 8


class VariedWindows(Dataset[LabelledWindow]):
    """A data set's windows and those made from them. An item depends only on the seed, epoch and index."""

    def __init__(
        self,
        windows: WindowDataset,
        options: TrainingOptions,
        seed: int,
        unknown_id: int | None,
        replay: Sequence[LabelledWindow] = (),
    ) -> None:
        self.windows, self.options, self.seed, self._replay = windows, options, seed, replay
        self.names = windows.names
        self._owners = np.repeat(np.arange(len(windows.examples)), np.diff(windows.bounds))
        self._by_title: dict[str, list[int]] = {}
        for index, owner in enumerate(self._owners.tolist()):
            self._by_title.setdefault(windows.examples[owner]["title"], []).append(index)
        self._asked = {(example["question"], example["context"]) for example in windows.examples}
        self._count = round(options.negatives * np.count_nonzero(np.diff(windows.bounds)))
        self._answered = [index for index, item in enumerate(windows.items) if item.has_answer]
        self._common = cropping.common_tokens(windows.items) if options.snippets else frozenset()
        if unknown_id is not None:  # Two unknown words need not be the same.
            self._common |= {unknown_id}
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Draw the snippets and omissions, each negative's question, and the item whose passage it is asked of."""
        self._epoch, random = epoch, np.random.default_rng([self.seed, epoch, 1])
        asking = np.resize(random.permutation(len(self.windows)), self._count).tolist()
        self._pairs = [(index, self._negative_passage(index, random)) for index in asking]
        self._cut = self._draw_snippets(np.random.default_rng([self.seed, epoch, 3]))
        self._cut += self._draw_omissions(np.random.default_rng([self.seed, epoch, 4]))
        self._replayed = self._draw_replay(epoch)
        sources = [*range(len(self.windows)), *(other for _, other in self._pairs)]
        lengths = np.array([item.window.stop - item.window.start for item in self._cut + self._replayed], int)
        self.lengths = np.concatenate([self.windows.lengths[sources], lengths])
        self.passages = np.concatenate([self.windows.passages[sources], len(self.windows) + np.arange(len(lengths))])
        if self._replay:  # It is short, so grouping by length would give it batches of its own.
            self.lengths[:] = 0

    def _draw_replay(self, epoch: int) -> list[LabelledWindow]:
        """Each epoch goes on in one fixed order."""
        count = round(self.options.replay * len(self.windows.examples)) if self._replay else 0
        order = np.random.default_rng([self.seed, 5]).permutation(len(self._replay))
        return [self._replay[order[at % len(order)]] for at in range(epoch * count, (epoch + 1) * count)]

    def _negative_passage(self, index: int, random: np.random.Generator) -> int:
        everywhere = range(len(self.windows))
        near = self._by_title[self.windows.examples[self._owners[index]]["title"]]
        return self._other_passage(
            index, near if random.random() < SAME_TITLE_SHARE else everywhere, everywhere, random
        )

    def _other_passage(self, index: int, near: Sequence[int], far: Sequence[int], random: np.random.Generator) -> int:
        """An item whose context lacks the answer's text. Where none is found, the question keeps its own.

        A context that is itself asked this question, as in a set of forms, has an answer of its own.
        """
        example = self.windows.examples[self._owners[index]]
        answers = answer_texts(example)
        for attempt in range(_TRIES):
            pool = near if attempt < _TRIES // 2 else far
            other = pool[int(random.integers(len(pool)))]
            context = self.windows.examples[self._owners[other]]["context"]
            if (example["question"], context) not in self._asked and not any(answer in context for answer in answers):
                return other
        return index

    def _draw_snippets(self, random: np.random.Generator) -> list[LabelledWindow]:
        """Each question gets its own snippet, and that of another question that opens with the same word.

        So neither the length nor the kind of answer tells which of the two holds it.
        """
        count = round(self.options.snippets * len(self._answered))
        drawn = random.permutation(self._answered)[:count].tolist()
        own = {at: cropping.snippet(self.windows[at], self._common, self.options.crop_len, random) for at in drawn}
        alike: dict[bytes, list[int]] = {}
        for at, item in own.items():
            alike.setdefault(_opening(item), []).append(at)
        seconds = []
        for at, item in own.items():
            other = own[self._other_passage(at, alike[_opening(item)], drawn, random)]
            seconds.append(item if cropping.shares_cues(item, other, self._common) else _ask(item, other))
        return [*own.values(), *seconds]

    def _draw_omissions(self, random: np.random.Generator) -> list[LabelledWindow]:
        drawn = random.permutation(self._answered)[: round(self.options.omissions * len(self._answered))].tolist()
        return [
            item for at in drawn for item in omit(self.windows[at], self.windows.examples[self._owners[at]], random)
        ]

    def share_without_answer(self) -> float:
        negatives = sum(index != other for index, other in self._pairs)
        negatives += sum(not item.has_answer for item in self._cut)
        labelled = len(self) - len(self._replayed)
        return (self.windows.share_without_answer() * len(self.windows) + negatives) / labelled

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> LabelledWindow:
        extra = index - len(self.windows)
        if extra >= self._count + len(self._cut):
            return self._replayed[extra - self._count - len(self._cut)]
        if extra >= self._count:
            return self._cut[extra - self._count]
        item = self.windows[index] if extra < 0 else _ask(*(self.windows[at] for at in self._pairs[extra]))
        if self._epoch < self.options.crop_epochs:
            return cropping.crop(item, self.options.crop_len, np.random.default_rng([self.seed, self._epoch, 2, index]))
        return item


def _opening(item: LabelledWindow) -> bytes:
    return item.window.question[:1, 0].tobytes()


def _ask(asking: LabelledWindow, read: LabelledWindow) -> LabelledWindow:
    """One item's question with another's passage, which lacks the answer."""
    if asking is read:
        return asking
    # No longer than the longer of the two windows, so that it fits `max_seq_len`.
    room = max(asking.window.length, read.window.length) - asking.window.length
    stop = min(read.window.stop, read.window.start + asking.window.stop - asking.window.start + room)
    window = cropping.moved(replace(asking.window, context=read.window.context), read.window.start, stop)
    return LabelledWindow(window, (window.cls_position,) * 2)
