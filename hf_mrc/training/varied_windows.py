"""Training windows that change from epoch to epoch: passages without the answer, and crops around it."""

from dataclasses import replace

import numpy as np
from torch.utils.data import Dataset

from hf_mrc.answering.windows import Window
from hf_mrc.data.schema import answer_texts
from hf_mrc.training.training_options import TrainingOptions
from hf_mrc.training.window_dataset import LabelledWindow, WindowDataset

SAME_TITLE_SHARE = 0.7  # Of the negatives. They are the harder kind, and the kind that a long document has.
_TRIES = 8


class VariedWindows(Dataset[LabelledWindow]):
    """A data set's windows, followed by the negatives. An item depends only on the seed, the epoch and its index."""

    def __init__(self, windows: WindowDataset, options: TrainingOptions, seed: int) -> None:
        self.windows, self.options, self.seed = windows, options, seed
        self.names = windows.names
        self._owners = np.repeat(np.arange(len(windows.examples)), np.diff(windows.bounds))
        self._by_title: dict[str, list[int]] = {}
        for index, owner in enumerate(self._owners.tolist()):
            self._by_title.setdefault(windows.examples[owner]["title"], []).append(index)
        self._asked = {(example["question"], example["context"]) for example in windows.examples}
        self._count = round(options.negatives * np.count_nonzero(np.diff(windows.bounds)))
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Draw each negative's question, and the item whose passage it is asked of."""
        self._epoch, random = epoch, np.random.default_rng([self.seed, epoch, 1])
        asking = np.resize(random.permutation(len(self.windows)), self._count).tolist()
        self._pairs = [(index, self._other_passage(index, random)) for index in asking]
        sources = [*range(len(self.windows)), *(other for _, other in self._pairs)]
        self.lengths, self.passages = self.windows.lengths[sources], self.windows.passages[sources]

    def _other_passage(self, index: int, random: np.random.Generator) -> int:
        """An item whose context lacks the answer's text. Where none is found, the question keeps its own.

        A context that is itself asked this question, as in a set of forms, has an answer of its own.
        """
        example = self.windows.examples[self._owners[index]]
        answers, near = answer_texts(example), self._by_title[example["title"]]
        same_title = random.random() < SAME_TITLE_SHARE
        for attempt in range(_TRIES):
            pool = near if same_title and attempt < _TRIES // 2 else range(len(self.windows))
            other = pool[random.integers(len(pool))]
            context = self.windows.examples[self._owners[other]]["context"]
            if (example["question"], context) not in self._asked and not any(answer in context for answer in answers):
                return other
        return index

    def share_without_answer(self) -> float:
        negatives = sum(index != other for index, other in self._pairs)
        return (self.windows.share_without_answer() * len(self.windows) + negatives) / len(self)

    def __len__(self) -> int:
        return len(self.windows) + self._count

    def __getitem__(self, index: int) -> LabelledWindow:
        item = self.windows[index] if index < len(self.windows) else self._negative(index - len(self.windows))
        if self._epoch < self.options.crop_epochs:
            return _crop(item, self.options.crop_len, np.random.default_rng([self.seed, self._epoch, 2, index]))
        return item

    def _negative(self, number: int) -> LabelledWindow:
        asking, read = (self.windows[index] for index in self._pairs[number])
        if asking is read:
            return asking
        # No longer than the longer of the two windows, so that it fits `max_seq_len`.
        room = max(asking.window.length, read.window.length) - asking.window.length
        stop = min(read.window.stop, read.window.start + asking.window.stop - asking.window.start + room)
        window = _moved(replace(asking.window, context=read.window.context), read.window.start, stop)
        return LabelledWindow(window, (window.cls_position,) * 2)


def _moved(window: Window, start: int, stop: int) -> Window:
    length = window.length + (stop - start) - (window.stop - window.start)
    shift, cls_position = window.shift + window.start - start, length - 1 if window.cls_position else 0
    return replace(window, start=start, stop=stop, shift=shift, length=length, cls_position=cls_position)


def _crop(item: LabelledWindow, size: int, random: np.random.Generator) -> LabelledWindow:
    """`size` tokens, with the answer somewhere in their middle half."""
    window = item.window
    if window.stop - window.start <= size or item.positions is None:
        return item
    if item.positions[0] == window.cls_position:
        start = int(random.integers(window.start, window.stop - size + 1))
        cropped = _moved(window, start, start + size)
        return LabelledWindow(cropped, (cropped.cls_position,) * 2)
    first, last = (position - window.shift for position in item.positions)
    size = min(max(size, 2 * (last - first + 1)), window.stop - window.start)
    start = (first + last + 1 - size) // 2 + int(random.integers(-(size // 4), size // 4 + 1))
    start = min(max(start, window.start, last + 1 - size), window.stop - size, first)
    cropped = _moved(window, start, start + size)
    return replace(item, window=cropped, positions=(first + cropped.shift, last + cropped.shift))
