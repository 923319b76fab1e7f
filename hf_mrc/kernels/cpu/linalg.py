"""Small dense algebra for use inside kernels, where a BLAS call would cost more than the work."""

import numpy as np
from numba import njit

from hf_mrc.kernels.cpu import simd
from hf_mrc.kernels.cpu.simd import (
    LANES,
    exp,
    helper,
    lane_max,
    lane_sum,
    load,
    load_or,
    load_same,
    load_whole,
    maximum,
    prefetch,
    splat,
    store,
    store_whole,
    tanh,
)
from hf_mrc.kernels.cpu.tiles import PANEL, ROWS, SPREAD, VECTORS, tile

Array = np.ndarray

# Compiled once and called, not merged into each caller.
routine = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")
# The same without counting references to arrays, which takes a lock each time. It may neither make nor return one.
inner_routine = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy", _nrt=False)


@routine
def empty(rows: int, columns: int) -> Array:
    """A float32 matrix that starts on a cache line."""
    memory = np.empty(rows * columns + 16, np.float32)
    skip = (64 - np.int64(memory.ctypes.data) % 64) % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@helper
def new(rows: int, columns: int) -> Array:
    """`empty` with the type of a kernel's arguments, so that no routine is compiled for a second one."""
    return empty(rows, columns)[:, :columns]


@routine
def zeros(rows: int, columns: int) -> Array:
    matrix = empty(rows, columns)
    clear(matrix)
    return matrix


@helper
def whole_vectors(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@helper
def copy_row(target: Array, target_row: int, source: Array, source_row: int) -> None:
    for j in range(0, source.shape[1], LANES):
        store(target, (target_row, j), load(source, (source_row, j)))


@helper
def prefetch_row(matrix: Array, row: int) -> None:
    for j in range(0, matrix.shape[1], 16):  # A cache line holds 16 floats.
        prefetch(matrix, (row, j))


@helper
def clear(matrix: Array) -> None:
    for row in range(len(matrix)):
        for j in range(0, matrix.shape[1], LANES):
            store(matrix, (row, j), 0)


@helper
def padded(rows: int, columns: int) -> Array:
    """Zeros in aligned rows, which have room for a whole vector from any of their columns on."""
    return zeros(rows, whole_vectors(columns) + LANES)[:, :columns]


@helper
def scratch(columns: int) -> Array:
    return padded(ROWS, columns)


@routine
def pack(matrix: Array) -> Array:
    """The right side of a product, in panels of PANEL columns, one below the other."""
    depth, width = matrix.shape
    packed = empty((width + PANEL - 1) // PANEL * depth, PANEL)
    for column in range(0, width, LANES):
        top = column // PANEL * depth
        for k in range(depth):
            store(packed, (top + k, column % PANEL), load(matrix, (k, column)))
    return packed


@routine
def pack_transposed(matrix: Array) -> Array:
    """`pack` for the transpose of a matrix, such as the weight of a linear layer. Its rows are contiguous."""
    width, depth = matrix.shape
    packed = empty((width + PANEL - 1) // PANEL * depth, PANEL)
    for column in range(0, width, LANES):
        top = column // PANEL * depth
        squares = depth // LANES * LANES if column + LANES <= width else 0
        for k in range(0, squares, LANES):
            simd.copy_transposed(packed, (top + k, column % PANEL), matrix, (column, k))
        for k in range(squares, depth):
            store(packed, (top + k, column % PANEL), simd.load_column(matrix, column, k))
    return packed


@njit(inline="always")  # Before types are inferred, since `tile` needs `integers` as a literal.
def _all_tiles(out: Array, left: Array, packed: Array, rows: int, integers: bool) -> None:
    column, spread = 0, SPREAD if rows == 1 else SPREAD // 2 if rows == 2 else 1
    while column < out.shape[1]:
        remaining = (out.shape[1] - column + LANES - 1) // LANES
        vectors = spread * VECTORS if remaining >= spread * VECTORS else min(VECTORS, remaining)
        for top in range(0, rows, ROWS):
            tile(out, left, packed, top, column, min(ROWS, rows - top), vectors, integers)
        column += vectors * LANES


@inner_routine
def matmul(out: Array, left: Array, packed: Array, rows: int) -> None:
    """`out[:rows] = left[:rows] @ right`, given `pack(right)`. `left` may be a transposed view."""
    _all_tiles(out, left, packed, rows, False)


@inner_routine
def integer_matmul(out: Array, left: Array, packed: Array, rows: int) -> None:
    """The same for the rows of `integers.py`."""
    _all_tiles(out, left, packed, rows, True)


@helper
def softmax(scores: Array, row: int) -> None:
    """Replace one row of scores by its softmax."""
    highest = splat(-np.inf)
    for j in range(0, scores.shape[1], LANES):
        highest = maximum(highest, load_or(scores, (row, j), -np.inf))
    shift = lane_max(highest)
    total = splat(0)
    for j in range(0, scores.shape[1], LANES):
        # Lanes past the end add exp(-EXP_LIMIT) to a total of at least 1, which changes no bit.
        weights = exp(load_or(scores, (row, j), -np.inf) - shift)
        store(scores, (row, j), weights)
        total += weights
    scale = np.float32(1) / lane_sum(total)
    for j in range(0, scores.shape[1], LANES):
        store(scores, (row, j), load(scores, (row, j)) * scale)


@helper
def softmax_backward(gradients: Array, row: int, weights: Array, weights_row: int) -> None:
    """Turn one row of gradients for a softmax's weights into gradients for its scores."""
    total = splat(0)
    for j in range(0, gradients.shape[1], LANES):
        total += load(gradients, (row, j)) * load(weights, (weights_row, j))
    mean = lane_sum(total)
    for j in range(0, gradients.shape[1], LANES):
        store(gradients, (row, j), (load(gradients, (row, j)) - mean) * load(weights, (weights_row, j)))


@helper
def additive_scores(queries: Array, row: int, keys: Array, first: int, score: Array, weights: Array) -> None:
    """Fill `weights[0]` with score · tanh(key + queries[row]), for the keys from `first` on."""
    for word in range(weights.shape[1]):
        total = splat(0)
        for j in range(0, keys.shape[1], LANES):
            total += load(score, (j,)) * tanh(load(keys, (first + word, j)) + load(queries, (row, j)))
        weights[0, word] = lane_sum(total)


@helper
def mix(weights: Array, values: Array, first: int, mixed: Array, row: int, offset: int) -> None:
    """Write the values from `first` on, weighted by `weights[0]`, to `mixed[row, offset:]`."""
    fours = values.shape[1] // (4 * LANES) * 4 * LANES
    for j in range(0, fours, 4 * LANES):  # Four vectors at a time, so that the additions do not wait for each other.
        a = b = c = d = splat(0)
        for word in range(weights.shape[1]):
            weight = load_same(weights, (0, word))
            a += weight * load_whole(values, (first + word, j))
            b += weight * load_whole(values, (first + word, j + LANES))
            c += weight * load_whole(values, (first + word, j + 2 * LANES))
            d += weight * load_whole(values, (first + word, j + 3 * LANES))
        store_whole(mixed, (row, offset + j), a)
        store_whole(mixed, (row, offset + j + LANES), b)
        store_whole(mixed, (row, offset + j + 2 * LANES), c)
        store_whole(mixed, (row, offset + j + 3 * LANES), d)
    for j in range(fours, values.shape[1], LANES):
        a = splat(0)
        for word in range(weights.shape[1]):
            a += load_same(weights, (0, word)) * load(values, (first + word, j))
        store(mixed, (row, offset + j), a)
