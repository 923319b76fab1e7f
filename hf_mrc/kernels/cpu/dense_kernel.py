"""Layers without recurrence."""

from hf_mrc.kernels.cpu.checks import expect
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.integers import apply_weight, column_products, expect_packed, room
from hf_mrc.kernels.cpu.linalg import ROWS, Array, empty, matmul, pack
from hf_mrc.kernels.cpu.simd import HAS_INTEGERS, LANES, load, sigmoid, splat, store

BLOCK = 12 * ROWS  # Input rows that stay in the cache while all the weights pass over them.
DEPTH = 256  # The same for the rows of a weight's gradient.


@Kernel
def linear(inputs: Array, packed: Array, width: int, gate: bool, integers: bool, out: Array) -> None:
    """`inputs @ weight.T` or, as a gate, the sigmoid of that times `inputs`."""
    expect(inputs, (len(out), width if gate else inputs.shape[1]))
    expect(out, (len(out), width))
    expect_packed(packed, width, inputs.shape[1], integers)

    spare = room(min(BLOCK, len(inputs)), inputs.shape[1])
    for first in range(0, len(inputs), BLOCK):
        last = min(first + BLOCK, len(inputs))
        apply_weight(out[first:last], inputs[first:last], packed, last - first, integers, spare)
        if gate:
            for row in range(first, last):
                for j in range(0, out.shape[1], LANES):
                    store(out, (row, j), sigmoid(load(out, (row, j))) * load(inputs, (row, j)))


@Kernel
def add_outer_products(left: Array, right: Array, integers: bool, out: Array, totals: Array) -> None:
    """`out += left.T @ right`, and `totals += left.sum(0)`."""
    expect(left, (len(right), len(out)))
    expect(right, (len(right), out.shape[1]))
    expect(out, out.shape)
    expect(totals, (len(out),))

    part = empty(len(out), out.shape[1])
    for first in range(0, len(left), DEPTH):
        own_left, own_right = left[first : first + DEPTH], right[first : first + DEPTH]
        if HAS_INTEGERS and integers:
            column_products(part, own_left, own_right)
        else:
            matmul(part, own_left.T, pack(own_right), len(out))
        for j in range(0, len(out), LANES):
            total = splat(0)
            for row in range(len(own_left)):
                total += load(own_left, (row, j))
            store(totals, (j,), load(totals, (j,)) + total)
        for row in range(len(out)):
            for j in range(0, out.shape[1], LANES):
                store(out, (row, j), load(out, (row, j)) + load(part, (row, j)))
