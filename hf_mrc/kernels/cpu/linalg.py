"""Small dense algebra for use inside kernels, where a BLAS call would cost more than the work."""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from hf_mrc.kernels.cpu import simd
from hf_mrc.kernels.cpu.simd import (
    FLOATS,
    LANES,
    Typed,
    exp,
    helper,
    lane_max,
    lane_sum,
    load,
    load_or,
    maximum,
    prefetch,
    splat,
    store,
    tanh,
)

# A product is computed in tiles of ROWS rows by PANEL columns, whose sums all stay in registers.
ROWS = simd.REGISTERS // 4
VECTORS = 3
PANEL = VECTORS * LANES

Array = np.ndarray
_Addresses = Callable[[ir.Value, ir.Value], tuple[ir.Value, ir.Value]]

# Compiled once and called, not merged into each caller.
routine = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")


@routine
def zeros(rows: int, columns: int) -> Array:
    """A float32 matrix that starts on a cache line."""
    memory = np.zeros(rows * columns + 16, np.float32)
    skip = (64 - np.int64(memory.ctypes.data) % 64) % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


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
def scratch(columns: int) -> Array:
    """A matrix with ROWS aligned rows."""
    return zeros(ROWS, whole_vectors(columns))[:, :columns]


@routine
def pack(matrix: Array) -> Array:
    """The right side of a product, in panels of PANEL columns, one below the other."""
    depth, width = matrix.shape
    packed = zeros((width + PANEL - 1) // PANEL * depth, PANEL)
    for column in range(0, width, LANES):
        top = column // PANEL * depth
        for k in range(depth):
            store(packed, (top + k, column % PANEL), load(matrix, (k, column)))
    return packed


@routine
def pack_transposed(matrix: Array) -> Array:
    """`pack` for the transpose of a matrix, such as the weight of a linear layer."""
    width, depth = matrix.shape
    packed = zeros((width + PANEL - 1) // PANEL * depth, PANEL)
    for column in range(0, width, LANES):
        top = column // PANEL * depth
        for k in range(depth):
            store(packed, (top + k, column % PANEL), simd.load_column(matrix, column, k))
    return packed


def _emit_tile(
    builder: ir.IRBuilder,
    rows: int,
    vectors: int,
    out: _Addresses,
    left: _Addresses,
    panel: ir.Value,
    column: ir.Value,
    depth: ir.Value,
) -> None:
    """`out` and `left` are functions from two indices to an address and the room that is left in its row."""
    index = column.type
    sums = [[cgutils.alloca_once_value(builder, FLOATS(None)) for _ in range(vectors)] for _ in range(rows)]
    with cgutils.for_range(builder, depth) as loop:
        panel_row = builder.gep(panel, [builder.mul(loop.index, index(PANEL))])
        addresses = (builder.gep(panel_row, [index(vector * LANES)]) for vector in range(vectors))
        weights = [builder.load(builder.bitcast(at, FLOATS.as_pointer()), typ=FLOATS, align=4) for at in addresses]
        for row in range(rows):
            factor = simd.broadcast(builder, builder.load(left(index(row), loop.index)[0]))
            for total, weight in zip(sums[row], weights, strict=True):
                builder.store(simd.multiply_add(builder, factor, weight, builder.load(total)), total)
    for row in range(rows):
        for vector in range(vectors):
            address, room = out(index(row), builder.add(column, index(vector * LANES)))
            if vector < vectors - 1:
                builder.store(builder.load(sums[row][vector]), builder.bitcast(address, FLOATS.as_pointer()), align=4)
            else:
                simd.store_at(builder, address, room, builder.load(sums[row][vector]))


@intrinsic
def _tile(
    typing_context: Context,
    out: types.Array,
    left: types.Array,
    packed: types.Array,
    top: types.Integer,
    column: types.Integer,
    rows: types.Integer,
    vectors: types.Integer,
) -> Typed:
    """One tile of `matmul`, by a switch over an unrolled loop for each shape."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]) -> None:
        arrays = [context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)]
        top, column, rows, vectors = arguments[3:]

        def addresses(array: cgutils.Structure) -> _Addresses:
            shape, strides = (cgutils.unpack_tuple(builder, values) for values in (array.shape, array.strides))
            return lambda i, j: (
                cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "A", [builder.add(top, i), j]),
                builder.sub(shape[1], j),
            )

        out, left = addresses(arrays[0]), addresses(arrays[1])
        depth = builder.extract_value(arrays[1].shape, 1)
        panel = builder.gep(arrays[2].data, [builder.mul(column, depth)])
        done = builder.append_basic_block("done")
        switch = builder.switch(builder.add(builder.mul(rows, rows.type(VECTORS + 1)), vectors), done)
        for height in range(1, ROWS + 1):
            for width in range(1, VECTORS + 1):
                block = builder.append_basic_block("tile")
                switch.add_case(ir.Constant(rows.type, height * (VECTORS + 1) + width), block)
                builder.position_at_end(block)
                _emit_tile(builder, height, width, out, left, panel, column, depth)
                builder.branch(done)
        builder.position_at_end(done)

    return types.void(out, left, packed, types.intp, types.intp, types.intp, types.intp), generate


@routine
def matmul(out: Array, left: Array, packed: Array, rows: int) -> None:
    """`out[:rows] = left[:rows] @ right`, given `pack(right)`. `left` may be a transposed view."""
    width = out.shape[1]
    for column in range(0, width, PANEL):
        vectors = min(VECTORS, (width - column + LANES - 1) // LANES)
        for top in range(0, rows, ROWS):
            _tile(out, left, packed, top, column, min(ROWS, rows - top), vectors)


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
    # Four vectors at a time, so that the additions do not wait for each other.
    for j in range(0, values.shape[1], 4 * LANES):
        a = b = c = d = splat(0)
        for word in range(weights.shape[1]):
            weight = weights[0, word]
            a += weight * load(values, (first + word, j))
            b += weight * load(values, (first + word, j + LANES))
            c += weight * load(values, (first + word, j + 2 * LANES))
            d += weight * load(values, (first + word, j + 3 * LANES))
        store(mixed, (row, offset + j), a)
        store(mixed, (row, offset + j + LANES), b)
        store(mixed, (row, offset + j + 2 * LANES), c)
        store(mixed, (row, offset + j + 3 * LANES), d)
