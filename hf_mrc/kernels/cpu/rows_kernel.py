"""Row-wise passes for which torch's general versions are several times slower."""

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
