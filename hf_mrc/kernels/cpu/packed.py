"""A linear layer's weight in the kernels' layout, and its products."""

from ctypes import addressof, c_char
from itertools import pairwise

import numpy as np

from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu import dense_kernel, packing_kernel
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.threads import run_all, thread_count

_ROWS_WORTH_A_THREAD = 64


class Packed:
    """A copy of one or more weights, whose outputs lie side by side."""

    def __init__(self, *weights: Array, integers: bool) -> None:
        joined = np.ascontiguousarray(np.concatenate(weights))
        (self.width, self.depth), self.integers = joined.shape, integers
        self.matrix = packing_kernel.pack(joined, integers)

    def __call__(self, inputs: Array, gate: bool = False) -> Array:
        """`inputs @ weight.T` or, as a gate, the sigmoid of that times `inputs`."""
        if inputs.shape[1] != self.depth:
            raise InputError(f"A layer that takes {self.depth} features was given {inputs.shape[1]}.")
        out, settings = empty(len(inputs), self.width), (self.matrix, self.width, gate, self.integers)
        if len(inputs) < 2 * _ROWS_WORTH_A_THREAD or len(parts := row_shares(len(inputs))) == 1:
            dense_kernel.linear(inputs, *settings, out)
        else:
            run_all([dense_kernel.linear.ready(inputs[rows], *settings, out[rows]) for rows in parts])
        return out

    def of_shape(self, width: int, depth: int) -> Array:
        """The matrix for a kernel, which can tell its shape only roughly."""
        if (self.width, self.depth) != (width, depth):
            raise InputError(f"A weight has the shape {self.width, self.depth}, and should have {width, depth}.")
        return self.matrix


def row_shares(rows: int) -> list[slice]:
    """One for each thread that is worth using."""
    if (parts := min(thread_count(), rows // _ROWS_WORTH_A_THREAD)) <= 1:
        return [slice(rows)]
    return [slice(*bounds) for bounds in pairwise(rows * part // parts for part in range(parts + 1))]


def empty(rows: int, columns: int) -> Array:
    """A matrix. Unless it is tiny, it starts on a cache line, so that vectors do not span two."""
    if rows < 2:
        return np.empty((rows, columns), np.float32)
    memory = np.empty(rows * columns + 16, np.float32)
    return np.ndarray((rows, columns), np.float32, memory, -addressof(c_char.from_buffer(memory.data)) % 64)


def stacked(*arrays: Array) -> Array:
    """On a cache line, as `empty` is."""
    return np.stack(arrays, out=empty(len(arrays), arrays[0].size).reshape(-1, *arrays[0].shape))
