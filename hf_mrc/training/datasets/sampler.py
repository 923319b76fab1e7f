"""The order in which training meets its windows."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from torch.utils.data import Sampler


class Grouped(Protocol):
    lengths: np.ndarray
    passages: np.ndarray

    def __len__(self) -> int: ...


class LengthSampler(Sampler[int]):
    """Batches of similar length, in an order that only the seed and the epoch decide.

    Trainer's own length grouping draws from the global generator, so a resumed run gets another order.

    The data set gives each item's `lengths` and `passages`. Up to `together` items of one passage stay side
    by side, so that a model can encode it once for all of them.
    """

    POOL = 50  # Batches that are sorted together.

    def __init__(self, dataset: Grouped, batch_size: int, seed: int, together: int = 1) -> None:
        self.dataset = dataset
        self.batch_size, self.seed, self.together, self.epoch = batch_size, seed, together, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        if hasattr(self.dataset, "set_epoch"):
            self.dataset.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self.dataset)

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.epoch])
        order = random.permutation(len(self))
        if self.together > 1:
            order = self._grouped(order, random)
        whole = len(order) // self.batch_size * self.batch_size
        # Small data sets get small pools, or every epoch would have the same batches.
        pool = min(max(whole // self.batch_size // 4, 1), self.POOL) * self.batch_size
        by_length = order[np.lexsort((self.dataset.lengths[order[:whole]], np.arange(whole) // pool))]
        batches = random.permutation(by_length.reshape(-1, self.batch_size))
        return iter(batches.ravel().tolist() + order[whole:].tolist())

    def _grouped(self, order: np.ndarray, random: np.random.Generator) -> np.ndarray:
        order = order[self.dataset.passages[order].argsort(kind="stable")]
        passages = self.dataset.passages[order]
        ranks = np.arange(len(order)) - passages.searchsorted(passages)
        groups = (ranks % self.together == 0).cumsum() - 1
        return order[random.permutation(groups[-1] + 1)[groups].argsort(kind="stable")]
