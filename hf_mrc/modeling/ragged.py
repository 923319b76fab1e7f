"""Sequences of different lengths, stored end to end, so that padding costs nothing and changes nothing."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """CUDA stages ordinary memory before the call returns, so the host need not wait for the device's queue."""
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


class Ragged:
    """The layout of non-empty sequences along the first axis of a (tokens, features) tensor.

    Lengths live on the host, so loops over them never wait for a device.
    """

    def __init__(self, lengths: np.ndarray, device: torch.device) -> None:
        self.lengths = lengths.astype(np.int64, copy=False)
        self.starts = self.lengths.cumsum() - self.lengths
        self.longest_first = (-self.lengths).argsort(kind="stable")
        self.device = device

    def __len__(self) -> int:
        return len(self.lengths)

    def to_device(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)

    def followed_by(self, other: "Ragged") -> "Ragged":
        return Ragged(np.concatenate([self.lengths, other.lengths]), self.device)

    def owners(self) -> Tensor:
        """The sequence that each token belongs to."""
        return self.to_device(np.repeat(np.arange(len(self)), self.lengths))

    def tokens_of(self, sequences: np.ndarray) -> np.ndarray:
        """The tokens of the given sequences, end to end."""
        lengths = self.lengths[sequences]
        shifts = self.starts[sequences] - (np.cumsum(lengths) - lengths)
        return np.arange(lengths.sum()) + np.repeat(shifts, lengths)

    def time_major(self, reverse: bool = False) -> tuple[Tensor, list[int]]:
        """Tokens in the order in which an RNN visits them, and how many sequences each step has."""
        lengths, starts = self.lengths[self.longest_first], self.starts[self.longest_first]
        steps = np.arange(lengths[0])[:, None]
        real = steps < lengths
        tokens = starts + (lengths - 1 - steps if reverse else steps)
        return self.to_device(tokens[real]), real.sum(1).tolist()

    def padded_tokens(self, sequences: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """The given sequences' tokens as (sequences, longest), with the last repeated, and the mask of real ones."""
        lengths = self.lengths[sequences, None]
        positions = np.arange(lengths.max())
        return self.starts[sequences, None] + np.minimum(positions, lengths - 1), positions < lengths

    def pad(self, values: Tensor, sequences: np.ndarray) -> tuple[Tensor, Tensor]:
        """The given sequences as (sequences, longest, features), and the mask of real tokens."""
        tokens, real = map(self.to_device, self.padded_tokens(sequences))
        return values[tokens], real


@dataclass
class Sequences:
    """Sequences whose token `t` has the vector `table[rows[t]]`, or `table[t]` without `rows`.

    Tokens that share a row, such as repeats of one word, share the work of projecting it.
    """

    table: Tensor
    layout: Ragged
    rows: Tensor | None = None

    def expand(self) -> Tensor:
        """One vector for each token."""
        return self.table if self.rows is None else self.table.index_select(0, self.rows)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the distinct rows of an integer matrix, and each row's place among them."""
    rows = np.ascontiguousarray(rows)
    whole_rows = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize)))
    _, first, inverse = np.unique(whole_rows.ravel(), return_index=True, return_inverse=True)
    return first, inverse


def distinct_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with `return_inverse` for small natural numbers, without a sort."""
    present = np.bincount(values) > 0
    return present.nonzero()[0], (present.cumsum() - 1)[values]


def restore_order(values: Tensor, tokens: Tensor) -> Tensor:
    """Undo `values = original[tokens]`, where `tokens` is a permutation."""
    return torch.empty_like(values).index_copy(0, tokens, values)


def masked_softmax(scores: Tensor, real: Tensor) -> Tensor:
    """Softmax over the last axis, in which only the real positions take part."""
    return scores.masked_fill(~real, -torch.inf).softmax(-1)
