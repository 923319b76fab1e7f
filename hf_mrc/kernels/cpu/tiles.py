"""The inner loop of a matrix product: a tile of ROWS rows by PANEL columns, whose sums all stay in registers."""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from hf_mrc.kernels.cpu import simd
from hf_mrc.kernels.cpu.simd import FLOATS, INTS, LANES, Typed

# Beside the sums, registers hold a row of the panel, a factor and, for integers, their product.
ROWS, VECTORS = (8, 3) if simd.REGISTERS == 32 else (6, 2)
PANEL = VECTORS * LANES
SPREAD = (
    4  # A lone row takes so many panels at once, and two rows half as many, so that no sum waits for its last term.
)
_SHAPES = [(rows, vectors) for rows in range(1, ROWS + 1) for vectors in range(1, VECTORS + 1)]
_SHAPES += [(rows, SPREAD // rows * VECTORS) for rows in (1, 2)]

_Addresses = Callable[[ir.Value, ir.Value], tuple[ir.Value, ir.Value]]


def _emit_tile(
    builder: ir.IRBuilder,
    rows: int,
    vectors: int,
    out: _Addresses,
    left: _Addresses,
    panel: ir.Value,
    column: ir.Value,
    depth: ir.Value,
    integers: bool,
) -> None:
    """`out` and `left` are functions from two indices to an address and the room that is left in its row."""
    index, multiply_add = column.type, simd.multiply_add_pairs if integers else simd.multiply_add
    sums = [[cgutils.alloca_once_value(builder, FLOATS(None)) for _ in range(vectors)] for _ in range(rows)]

    starts = [_opaque(builder, left(index(row), index(0))[0]) for row in range(rows)]

    def combine(k: ir.Value, operation: Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]) -> None:
        lines = (builder.add(k, builder.mul(depth, index(vector // VECTORS))) for vector in range(vectors))
        addresses = (
            builder.gep(panel, [builder.add(builder.mul(line, index(PANEL)), index(vector % VECTORS * LANES))])
            for vector, line in enumerate(lines)
        )
        weights = [builder.load(builder.bitcast(at, FLOATS.as_pointer()), typ=FLOATS, align=4) for at in addresses]
        offset = builder.sub(*(builder.ptrtoint(left(index(0), at)[0], index) for at in (k, index(0))))
        for row in range(rows):
            factor = simd.broadcast(builder, builder.load(cgutils.pointer_add(builder, starts[row], offset)))
            for total, weight in zip(sums[row], weights, strict=True):
                builder.store(operation(builder, factor, weight, builder.load(total)), total)

    terms = builder.sub(depth, index(1)) if integers else depth
    with cgutils.for_range(builder, terms) as loop:
        combine(loop.index, multiply_add)
    if integers:
        combine(terms, _scaled)
    for row in range(rows):
        for vector in range(vectors):
            address, room = out(index(row), builder.add(column, index(vector * LANES)))
            if vector < vectors - 1:
                builder.store(builder.load(sums[row][vector]), builder.bitcast(address, FLOATS.as_pointer()), align=4)
            else:
                simd.store_at(builder, address, room, builder.load(sums[row][vector]))


def _opaque(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """The same value, about which LLVM knows nothing.

    It would work out the addresses for every shape of tile before each product, and find each row from the last.
    """
    return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], side_effect=True)


def _scaled(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, total: ir.Value) -> ir.Value:
    return builder.fmul(builder.fmul(builder.sitofp(builder.bitcast(total, INTS), FLOATS), left), right)


@intrinsic(prefer_literal=True)
def tile(
    typing_context: Context,
    out: types.Array,
    left: types.Array,
    packed: types.Array,
    top: types.Integer,
    column: types.Integer,
    rows: types.Integer,
    vectors: types.Integer,
    integers: types.BooleanLiteral,
) -> Typed:
    """One tile of `matmul`, by a switch over an unrolled loop for each shape."""
    as_integers = integers.literal_value and simd.HAS_INTEGERS  # Without the instruction, that code is never run.

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]) -> None:
        arrays = [context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)]
        top, column, rows, vectors = arguments[3:7]

        def addresses(array: cgutils.Structure) -> _Addresses:
            shape, strides = (cgutils.unpack_tuple(builder, values) for values in (array.shape, array.strides))
            strides = [_opaque(builder, stride) for stride in strides]
            return lambda i, j: (
                cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "A", [builder.add(top, i), j]),
                builder.sub(shape[1], j),
            )

        depth = builder.extract_value(arrays[1].shape, 1)
        panel = builder.gep(arrays[2].data, [builder.mul(column, depth)])
        done = builder.append_basic_block("done")
        switch = builder.switch(builder.add(builder.mul(vectors, rows.type(ROWS)), rows), done)
        for height, width in _SHAPES:
            block = builder.append_basic_block("tile")
            switch.add_case(ir.Constant(rows.type, width * ROWS + height), block)
            builder.position_at_end(block)
            out, left, own_depth = addresses(arrays[0]), addresses(arrays[1]), _opaque(builder, depth)
            _emit_tile(builder, height, width, out, left, panel, _opaque(builder, column), own_depth, as_integers)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(out, left, packed, types.intp, types.intp, types.intp, types.intp, integers), generate
