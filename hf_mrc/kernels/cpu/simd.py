"""A SIMD vector of float32 for Numba, with loads, stores and the few functions that the kernels need.

LLVM's auto-vectoriser cannot keep a tile of a matrix product in registers, and has no `exp` without
SVML, so the kernels say what they mean. LLVM maps these vectors to AVX-512, AVX2, SSE or NEON.
"""

import math
import operator
from collections.abc import Callable

from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.codegen import get_host_cpu_features
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16
# The instruction that multiplies 16-bit integers and adds each two neighbours.
_PAIR_PRODUCTS = {
    16: ("+avx512bw", "llvm.x86.avx512.pmaddw.d.512"),
    8: ("+avx2", "llvm.x86.avx2.pmadd.wd"),
    4: ("+sse2", "llvm.x86.sse2.pmadd.wd"),
}[LANES]
HAS_INTEGERS = _PAIR_PRODUCTS[0] in _FEATURES
HAS_VNNI = HAS_INTEGERS and ("+avx512vnni" if LANES == 16 else "+avxvnni") in _FEATURES

FLOAT, INT = ir.FloatType(), ir.IntType(32)
FLOATS, INTS = ir.VectorType(FLOAT, LANES), ir.VectorType(INT, LANES)
# What an intrinsic returns: its signature, and the function that emits its code.
Typed = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, list[ir.Value]], ir.Value | None]]

# exp saturates at ±EXP_LIMIT. That is invisible in a float32 softmax, sigmoid or tanh, and the product
# of two results is then neither infinite nor subnormal, which would be slow.
EXP_LIMIT = 40.0
# The polynomial of least relative error, 1e-7, for 2^r with |r| <= 1/2.
_POWER_OF_TWO = 1, 0.693146978, 0.240222421, 0.0555073375, 0.00967151297, 0.00132647274


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, FLOATS)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Emit a call of an LLVM intrinsic."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, INT(0)), empty, INTS([0] * LANES))


def multiply_add(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, addend: ir.Value) -> ir.Value:
    return call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, left, right, addend)


def multiply_add_pairs(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, addend: ir.Value) -> ir.Value:
    """`multiply_add` for the bits of `paired` vectors, and of a sum in 32-bit integers."""
    if HAS_VNNI:  # The saturating form, though no sum gets that far. On Intel, LLVM splits the plain one in two.
        operands = (builder.bitcast(value, INTS) for value in (addend, left, right))
        return builder.bitcast(call(builder, f"llvm.x86.avx512.vpdpwssds.{32 * LANES}", INTS, *operands), FLOATS)
    halves = (builder.bitcast(value, ir.VectorType(ir.IntType(16), 2 * LANES)) for value in (left, right))
    products = call(builder, _PAIR_PRODUCTS[1], INTS, *halves)
    return builder.bitcast(builder.add(builder.bitcast(addend, INTS), products), FLOATS)


def transposed(builder: ir.IRBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """The columns of LANES vectors, by interleaving their two halves again and again."""
    half = LANES // 2
    orders = [INTS([first + lane // 2 + lane % 2 * LANES for lane in range(LANES)]) for first in (0, half)]
    for _ in range(half.bit_length()):
        rows = [builder.shuffle_vector(rows[at], rows[at + half], order) for at in range(half) for order in orders]
    return rows


def _first_lanes(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
    return builder.icmp_signed("<", INTS(list(range(LANES))), broadcast(builder, builder.trunc(count, INT)))


def load_at(builder: ir.IRBuilder, address: ir.Value, count: ir.Value, fill: ir.Value) -> ir.Value:
    """Emit a load of up to `count` floats. The other lanes are `fill`, and their memory is not touched."""
    address = builder.bitcast(address, FLOATS.as_pointer())
    result = cgutils.alloca_once(builder, FLOATS)
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES)), likely=True) as (whole, part):
        with whole:
            builder.store(builder.load(address, typ=FLOATS, align=4), result)
        with part:
            name = f"llvm.masked.load.v{LANES}f32.p0"
            builder.store(call(builder, name, FLOATS, address, INT(4), _first_lanes(builder, count), fill), result)
    return builder.load(result)


def store_at(builder: ir.IRBuilder, address: ir.Value, count: ir.Value, value: ir.Value) -> None:
    """Emit a store of up to `count` floats."""
    address = builder.bitcast(address, FLOATS.as_pointer())
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES)), likely=True) as (whole, part):
        with whole:
            builder.store(value, address, align=4)
        with part:
            name = f"llvm.masked.store.v{LANES}f32.p0"
            call(builder, name, ir.VoidType(), value, address, INT(4), _first_lanes(builder, count))


def _as_vector(context: BaseContext, builder: ir.IRBuilder, value: ir.Value, value_type: types.Type) -> ir.Value:
    return (
        value if value_type == VECTOR else broadcast(builder, context.cast(builder, value, value_type, types.float32))
    )


def _locate(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
) -> tuple[ir.Value, ir.Value]:
    """The address of `array[index]`, and how many floats its row has from there on."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, value_type, types.intp)
        for value, value_type in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    shape, strides = (cgutils.unpack_tuple(builder, values) for values in (array.shape, array.strides))
    strides[-1] = strides[-1].type(4)  # Rows are contiguous.
    address = cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "A", index)
    return address, builder.sub(shape[-1], index[-1])


@intrinsic
def load_or(typing_context: Context, array: types.Array, index: types.BaseTuple, fill: types.Type) -> Typed:
    """The vector that starts at `array[index]`, with `fill` in the lanes past the row's end."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
    ) -> ir.Value:
        filled = _as_vector(context, builder, arguments[2], signature.args[2])
        return load_at(builder, *_locate(context, builder, signature, arguments), filled)

    return VECTOR(array, index, fill), generate


@intrinsic
def load(typing_context: Context, array: types.Array, index: types.BaseTuple) -> Typed:
    """The vector that starts at `array[index]`, with zeros past the row's end."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
    ) -> ir.Value:
        return load_at(builder, *_locate(context, builder, signature, arguments), FLOATS(None))

    return VECTOR(array, index), generate


@intrinsic
def load_whole(typing_context: Context, array: types.Array, index: types.BaseTuple) -> Typed:
    """`load` for a row that is known to have room for the vector."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
    ) -> ir.Value:
        address, room = _locate(context, builder, signature, arguments)
        return load_at(builder, address, room.type(LANES), FLOATS(None))

    return VECTOR(array, index), generate


@intrinsic
def load_same(typing_context: Context, array: types.Array, index: types.BaseTuple) -> Typed:
    """`array[index]` in every lane."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
    ) -> ir.Value:
        return broadcast(builder, builder.load(_locate(context, builder, signature, arguments)[0]))

    return VECTOR(array, index), generate


@intrinsic
def load_column(typing_context: Context, matrix: types.Array, row: types.Integer, column: types.Integer) -> Typed:
    """The vector that runs down from `matrix[row, column]`. Lanes past the last row repeat it."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
    ) -> ir.Value:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        shape, strides = (cgutils.unpack_tuple(builder, values) for values in (array.shape, array.strides))
        last = builder.sub(shape[0], shape[0].type(1))
        vector = FLOATS(ir.Undefined)
        for lane in range(LANES):
            row = builder.add(arguments[1], last.type(lane))
            index = [builder.select(builder.icmp_signed("<", row, last), row, last), arguments[2]]
            address = cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "A", index)
            vector = builder.insert_element(vector, builder.load(address), INT(lane))
        return vector

    return VECTOR(matrix, types.intp, types.intp), generate


@intrinsic
def copy_transposed(
    typing_context: Context, target: types.Array, place: types.BaseTuple, source: types.Array, corner: types.BaseTuple
) -> Typed:
    """Copy a square of LANES rows, for which both matrices have room."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]) -> None:
        def rows(at: int) -> list[ir.Value]:
            first, _ = _locate(context, builder, types.void(*signature.args[at : at + 2]), arguments[at : at + 2])
            stride = builder.extract_value(
                context.make_array(signature.args[at])(context, builder, arguments[at]).strides, 0
            )
            offsets = (builder.mul(stride, stride.type(row)) for row in range(LANES))
            return [cgutils.pointer_add(builder, first, offset, FLOATS.as_pointer()) for offset in offsets]

        columns = transposed(builder, [builder.load(address, typ=FLOATS, align=4) for address in rows(2)])
        for address, column in zip(rows(0), columns, strict=True):
            builder.store(column, address, align=4)

    return types.void(target, place, source, corner), generate


@intrinsic
def store(typing_context: Context, array: types.Array, index: types.BaseTuple, value: types.Type) -> Typed:
    """Write a vector from `array[index]` on, up to the row's end."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]) -> None:
        vector = _as_vector(context, builder, arguments[2], signature.args[2])
        store_at(builder, *_locate(context, builder, signature, arguments), vector)

    return types.void(array, index, value), generate


@intrinsic
def store_whole(typing_context: Context, array: types.Array, index: types.BaseTuple, value: types.Type) -> Typed:
    """`store` for a row that is known to have room for the vector."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]) -> None:
        address, room = _locate(context, builder, signature, arguments)
        store_at(builder, address, room.type(LANES), arguments[2])

    return types.void(array, index, VECTOR), generate


@intrinsic
def prefetch(typing_context: Context, array: types.Array, index: types.BaseTuple) -> Typed:
    """Start to fetch `array[index]` into the cache. An index outside the array does no harm."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]) -> None:
        address = builder.bitcast(_locate(context, builder, signature, arguments)[0], cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(2), INT(1))  # To read, into L2, data.

    return types.void(array, index), generate


def _lanewise(emit: Callable[..., ir.Value], result: types.Type = VECTOR) -> Callable:
    """A Numba function of one or two vectors, or numbers to broadcast, from the code that emits it."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
    ) -> ir.Value:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    if emit.__code__.co_argcount == 2:
        return intrinsic(lambda typing_context, value: (result(value), generate))
    return intrinsic(lambda typing_context, left, right: (result(left, right), generate))


def _define_operator(functions: tuple[Callable, ...], instruction: str) -> None:
    apply = _lanewise(lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"]))

    def implement(left: types.Type, right: types.Type) -> Callable | None:
        if VECTOR not in (left, right):
            return None

        def implementation(left: _VectorType | float, right: _VectorType | float) -> _VectorType:
            return apply(left, right)

        return implementation

    for function in functions:
        overload(function, strict=False)(implement)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")


def _maximum(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _rough_reciprocal(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """AVX-512 divides slowly, and has an estimate of 14 bits."""
    if LANES != 16:
        return builder.fdiv(FLOATS(1.0), value)
    return call(builder, "llvm.x86.avx512.rcp14.ps.512", FLOATS, value, FLOATS(None), ir.IntType(16)(-1))


def _reciprocal(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """An estimate is refined by one Newton step."""
    estimate = _rough_reciprocal(builder, value)
    if LANES != 16:
        return estimate
    error = multiply_add(builder, builder.fneg(value), estimate, FLOATS(1.0))
    return multiply_add(builder, error, estimate, estimate)


def _exp_factors(builder: ir.IRBuilder, value: ir.Value, slope: float) -> tuple[ir.Value, ir.Value]:
    """e^(slope x) as 2^r, with |r| <= 1/2, and a whole power of 2. NaN stays NaN."""
    limit, factor = EXP_LIMIT / abs(slope), FLOATS(slope / math.log(2))
    value = _maximum(builder, FLOATS(-limit), value)
    value = builder.select(builder.fcmp_ordered("<", FLOATS(limit), value), FLOATS(limit), value)
    # Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits; 127 is the exponent's bias.
    rounder = FLOATS(1.5 * 2**23 + 127)
    shifted = multiply_add(builder, value, factor, rounder)
    rest = multiply_add(builder, value, factor, builder.fsub(rounder, shifted))
    # In pairs of terms, which do not wait for each other.
    square, terms = builder.fmul(rest, rest), [FLOATS(coefficient) for coefficient in _POWER_OF_TWO]
    low, middle, high = (multiply_add(builder, terms[at + 1], rest, terms[at]) for at in (0, 2, 4))
    series = multiply_add(builder, multiply_add(builder, high, square, middle), square, low)
    return series, builder.bitcast(builder.shl(builder.bitcast(shifted, INTS), INTS(23)), FLOATS)


def _paired(builder: ir.IRBuilder, low: ir.Value, high: ir.Value) -> ir.Value:
    """Both as 16-bit integers, in the bits of one vector. Adding 1.5 * 2^23 leaves such an integer in the low bits."""
    low, high = (
        builder.bitcast(builder.fadd(value, FLOATS(1.5 * 2**23), flags=["contract"]), INTS) for value in (low, high)
    )
    return builder.bitcast(builder.or_(builder.and_(low, INTS(0xFFFF)), builder.shl(high, INTS(16))), FLOATS)


def _across_lanes(combine: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> Callable:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        distance = LANES // 2
        while distance:
            partners = builder.shuffle_vector(value, value, INTS([lane ^ distance for lane in range(LANES)]))
            value, distance = combine(builder, value, partners), distance // 2
        return builder.extract_element(value, INT(0))

    return _lanewise(emit, types.float32)


def _logistic(builder: ir.IRBuilder, value: ir.Value, slope: float) -> ir.Value:
    return _reciprocal(builder, multiply_add(builder, *_exp_factors(builder, value, -slope), FLOATS(1.0)))


splat = _lanewise(lambda builder, value: value)
maximum = _lanewise(_maximum)
reciprocal = _lanewise(_reciprocal)
rough_reciprocal = _lanewise(_rough_reciprocal)
exp = _lanewise(lambda builder, value: builder.fmul(*_exp_factors(builder, value, 1.0)))
sqrt = _lanewise(lambda builder, value: call(builder, f"llvm.sqrt.v{LANES}f32", FLOATS, value))
paired = _lanewise(_paired)
rounded = _lanewise(lambda builder, value: call(builder, f"llvm.rint.v{LANES}f32", FLOATS, value))
sigmoid = _lanewise(lambda builder, value: _logistic(builder, value, 1.0))
tanh = _lanewise(
    lambda builder, value: multiply_add(builder, _logistic(builder, value, 2.0), FLOATS(2.0), FLOATS(-1.0))
)
lane_sum = _across_lanes(lambda builder, left, right: builder.fadd(left, right))
lane_max = _across_lanes(_maximum)

# For the kernels' helpers: merged into their callers by LLVM, and never called from Python.
helper = njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")
