"""Sequences of different lengths, stored end to end, so that padding costs nothing and changes nothing."""

from dataclasses import dataclass

import torch
from torch import Tensor


class Ragged:
    """The layout of non-empty sequences along the first axis of a (tokens, features) tensor."""

    def __init__(self, lengths: Tensor) -> None:
        self.lengths = lengths  # (sequences,)
        self.starts = lengths.cumsum(0) - lengths
        self._grid: tuple[Tensor, Tensor] | None = None

    def grid(self) -> tuple[Tensor, Tensor]:
        """The tokens as (sequences, longest), with each sequence's last repeated, and the mask of the real ones."""
        if self._grid is None:
            lengths = self.lengths[:, None]
            steps = torch.arange(lengths.max(), device=lengths.device)  # type: ignore[call-overload]
            self._grid = self.starts[:, None] + steps.minimum(lengths - 1), steps < lengths
        return self._grid

    def pad(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """From (tokens, ...) to (sequences, longest, ...), with the mask of the real tokens."""
        tokens, real = self.grid()
        return values[tokens], real

    def longest_first(self) -> Tensor:
        return self.lengths.sort(descending=True).indices

    def time_major(self, order: Tensor, reverse: bool = False) -> tuple[Tensor, Tensor]:
        """The tokens as an RNN visits them, and how many sequences each step has. `order` is `longest_first()`."""
        tokens, real = self.grid()
        if reverse:
            tokens = (2 * self.starts + self.lengths - 1)[:, None] - tokens
        return unpadded(tokens[order].t(), real[order].t()), real.sum(0)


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


def true_places(mask: Tensor) -> Tensor:
    """The indices at which the flattened mask is true."""
    return mask.flatten().nonzero()[:, 0]


def unpadded(padded: Tensor, real: Tensor) -> Tensor:
    """From (sequences, longest, ...) to (tokens, ...). `padded[real]` has a slower backward pass."""
    return padded.flatten(0, 1).index_select(0, true_places(real))


def restore_order(values: Tensor, tokens: Tensor) -> Tensor:
    """Undo `values = original[tokens]`, where `tokens` is a permutation."""
    return values.index_select(0, tokens.sort().indices)


def masked_softmax(scores: Tensor, real: Tensor) -> Tensor:
    """Softmax over the last axis, in which only the real positions take part."""
    return scores.masked_fill(~real, float("-inf")).softmax(-1)
