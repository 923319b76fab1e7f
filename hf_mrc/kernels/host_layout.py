"""Layouts and bookkeeping in NumPy, where a small operation costs a fraction of torch's."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from hf_mrc.modeling.ragged import Ragged


class HostLayout:
    """A `Ragged` in the host's memory, from which kernels are given their work."""

    def __init__(self, lengths: np.ndarray) -> None:
        self.lengths = lengths.astype(np.int64, copy=False)
        self.starts = self.lengths.cumsum() - self.lengths
        self.longest_first = (-self.lengths).argsort(kind="stable")

    @classmethod
    def of(cls, layout: "Ragged") -> "HostLayout":
        return cls(layout.lengths.cpu().numpy())

    def __len__(self) -> int:
        return len(self.lengths)

    def tokens_of(self, sequences: np.ndarray) -> np.ndarray:
        """The tokens of the given sequences, end to end."""
        lengths = self.lengths[sequences]
        shifts = self.starts[sequences] - (np.cumsum(lengths) - lengths)
        return np.arange(lengths.sum()) + np.repeat(shifts, lengths)


def first_of_each_row(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the distinct rows of an integer matrix, and each row's place among them."""
    rows = np.ascontiguousarray(rows)
    whole_rows = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize)))
    _, first, inverse = np.unique(whole_rows.ravel(), return_index=True, return_inverse=True)
    return first, inverse
