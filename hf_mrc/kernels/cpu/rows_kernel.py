"""Row-wise passes for which torch's general versions are several times slower."""

import numpy as np

from hf_mrc.kernels.cpu.checks import expect, expect_rows
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.cpu.simd import LANES, load, store


@Kernel
def add_rows(target: Array, rows: Array, source: Array) -> None:
    """`target[rows[t]] += source[t]` for every t."""
    expect_rows(rows, len(source), len(target))
    expect(target, (len(target), source.shape[1]))
    expect(source, source.shape)

    for token in range(len(rows)):
        row = rows[token]
        for j in range(0, source.shape[1], LANES):
            store(target, (row, j), load(target, (row, j)) + load(source, (token, j)))


@Kernel
def drop(values: Array, draws: Array, dropped: int) -> Array:
    """Dropout, of the values whose 16-bit draw is under `dropped`."""
    expect(values, (len(draws),))

    scale, out = np.float32(2**16 / (2**16 - dropped)), np.empty(len(values), np.float32)
    own_values, own_draws = np.ascontiguousarray(values), np.ascontiguousarray(draws)  # So that LLVM uses vectors.
    for at in range(len(out)):
        out[at] = own_values[at] * (scale if own_draws[at] >= np.uint16(dropped) else np.float32(0))
    return out
