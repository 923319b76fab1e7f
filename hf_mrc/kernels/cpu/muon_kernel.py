"""Muon's Newton-Schulz iteration, in 16-bit integers. They are finer than the bfloat16 that it was made for."""

from hf_mrc.kernels.cpu.checks import expect
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.integers import column_products, room, round_rows
from hf_mrc.kernels.cpu.linalg import PANEL, Array, empty, integer_matmul, pack_transposed, routine

_BAND = 48  # A whole number of panels, at any width of vector.


@routine
def _square(out: Array, matrix: Array) -> None:
    """`out = matrix @ matrix.T`, which is symmetric, so the part below the diagonal is copied."""
    rounded = room(len(matrix), matrix.shape[1])
    round_rows(rounded, matrix, len(matrix))
    packed = pack_transposed(rounded)
    for top in range(0, len(out), _BAND):
        end = min(top + _BAND, len(out))
        integer_matmul(out[top:end, top:], rounded[top:end], packed[top // PANEL * rounded.shape[1] :], end - top)
        for column in range(top):
            for row in range(top, end):
                out[row, column] = out[column, row]


@Kernel
def iterate(matrix: Array, a: float, b: float, c: float, iterations: int) -> None:
    """In place, `X = (a + b S + c S²) X` for `S = X Xᵀ`. It needs `HAS_INTEGERS`."""
    expect(matrix, matrix.shape)

    size = len(matrix)
    square, factor = empty(size, size), empty(size, size)
    for _ in range(iterations):
        _square(square, matrix)
        _square(factor, square)
        for row in range(size):
            for column in range(size):
                factor[row, column] = b * square[row, column] + c * factor[row, column]
            factor[row, row] += a
        column_products(matrix, factor, matrix)
