"""Products in 16-bit integers, which x86 processors do twice as fast as those in float32.

Each row of both sides is scaled to the length NORM and rounded. No sum of products can then pass NORM², which fits
32 bits, and a result depends on its own two rows alone. Its error is about 1e-5 of the product of their lengths.

Such a row is stored as floats, so that it is packed like any other: each holds the bits of two integers, and a last
one holds the scale.
"""

import numpy as np

from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu.linalg import (
    PANEL,
    Array,
    empty,
    inner_routine,
    integer_matmul,
    matmul,
    pack_transposed,
    routine,
    whole_vectors,
    zeros,
)
from hf_mrc.kernels.cpu.simd import (
    HAS_INTEGERS,
    LANES,
    helper,
    lane_sum,
    load,
    load_whole,
    paired,
    reciprocal,
    splat,
    sqrt,
    store_whole,
)

NORM = 32_000
_SHORTEST = 1e-30


@helper
def _pairs(columns: int) -> int:
    return (columns + 1) // 2


@routine
def room(rows: int, columns: int) -> Array:
    """For that many rows as integers."""
    return empty(rows, whole_vectors(_pairs(columns)) + LANES)[:, : _pairs(columns) + 1]


@inner_routine
def round_rows(out: Array, matrix: Array, rows: int) -> None:
    """Pairs a row's first half with its second. All lengths come first, so that no row waits for its square root."""
    pairs, whole = _pairs(matrix.shape[1]), matrix.shape[1] // (2 * LANES) * LANES
    for row in range(rows):
        one = two = splat(0)
        for j in range(0, whole, LANES):
            low, high = load_whole(matrix, (row, j)), load_whole(matrix, (row, whole + j))
            one, two = one + low * low, two + high * high
        for j in range(2 * whole, matrix.shape[1], LANES):
            one += load(matrix, (row, j)) * load(matrix, (row, j))
        out[row, pairs] = (np.sqrt(lane_sum(one + two)) + np.float32(_SHORTEST)) * np.float32(1 / NORM)
    for row in range(rows):
        step = out[row, pairs]
        scale = np.float32(1) / step
        for j in range(0, whole, LANES):
            low, high = load_whole(matrix, (row, j)), load_whole(matrix, (row, pairs + j))
            store_whole(out, (row, j), paired(low * scale, high * scale))
        if whole < pairs:
            low, high = load(matrix, (row, whole)), load(matrix, (row, pairs + whole))
            store_whole(out, (row, whole), paired(low * scale, high * scale))
            out[row, pairs] = step


@routine
def _pack_columns(matrix: Array, width: int) -> Array:
    """The same for each column, in panels of `width` columns. The sums of a weight's gradient run down the columns."""
    rows, columns = matrix.shape
    squares, depth = zeros(1, columns + LANES), (rows + 1) // 2 + 1
    for row in range(rows):  # Row by row, since this first pass waits for memory.
        for j in range(0, columns, LANES):
            value = load(matrix, (row, j))
            store_whole(squares, (0, j), load_whole(squares, (0, j)) + value * value)
    packed = empty((columns + width - 1) // width * depth, width)
    for j in range(0, columns, LANES):
        step = (sqrt(load_whole(squares, (0, j))) + np.float32(_SHORTEST)) * np.float32(1 / NORM)
        scale, top, at = reciprocal(step), j // width * depth, j % width
        for row in range(0, rows, 2):
            high = load(matrix, (row + 1, j)) if row + 1 < rows else splat(0)
            store_whole(packed, (top + row // 2, at), paired(load(matrix, (row, j)) * scale, high * scale))
        store_whole(packed, (top + depth - 1, at), step)
    return packed


@helper
def column_products(out: Array, left: Array, right: Array) -> None:
    """`out = left.T @ right`, where `out` may be `right`."""
    integer_matmul(out, _pack_columns(left, whole_vectors(len(out))).T, _pack_columns(right, PANEL), len(out))


@routine
def pack_weight(weight: Array, integers: bool) -> Array:
    """A linear layer's weight, for `apply_weight` with the same choice."""
    if not (HAS_INTEGERS and integers):
        return pack_transposed(weight)
    rounded = room(len(weight), weight.shape[1])
    round_rows(rounded, weight, len(weight))
    return pack_transposed(rounded)


@routine
def expect_packed(packed: Array, width: int, depth: int, integers: bool) -> None:
    """What `pack_weight` makes of a (width, depth) weight."""
    rows = (width + PANEL - 1) // PANEL * (_pairs(depth) + 1 if HAS_INTEGERS and integers else depth)
    if packed.shape != (rows, PANEL) or (rows and packed.strides != (4 * PANEL, 4)):
        raise InputError("a packed weight of the wrong shape")


@inner_routine
def apply_weight(out: Array, inputs: Array, packed: Array, rows: int, integers: bool, spare: Array) -> None:
    """`out[:rows] = inputs[:rows] @ weight.T`. `spare` is `room` for those rows."""
    if HAS_INTEGERS and integers:
        round_rows(spare, inputs, rows)
        integer_matmul(out, spare, packed, rows)
    else:
        matmul(out, inputs, packed, rows)
