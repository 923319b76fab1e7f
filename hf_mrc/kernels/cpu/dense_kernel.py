"""Layers without recurrence."""

from hf_mrc.kernels.cpu.checks import expect, expect_spans
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.integers import apply_weight, pack_weight, room
from hf_mrc.kernels.cpu.linalg import (
    ROWS,
    Array,
    additive_scores,
    copy_row,
    empty,
    matmul,
    mix,
    pack,
    scratch,
    softmax,
)
from hf_mrc.kernels.cpu.simd import LANES, load, sigmoid, store

BLOCK = 12 * ROWS  # Input rows that stay in the cache while all the weights pass over them.
DEPTH = 128  # The same for the rows of a weight's gradient.


@Kernel
def linear(inputs: Array, weight: Array, gate: bool, integers: bool, out: Array) -> None:
    """`inputs @ weight.T` or, as a gate, the sigmoid of that times `inputs`."""
    expect(inputs, (len(out), weight.shape[1]))
    expect(out, (len(out), len(weight)))
    expect(weight, (len(weight), len(weight) if gate else weight.shape[1]))

    packed, spare = pack_weight(weight, integers), room(min(BLOCK, len(inputs)), inputs.shape[1])
    for first in range(0, len(inputs), BLOCK):
        last = min(first + BLOCK, len(inputs))
        apply_weight(out[first:last], inputs[first:last], packed, last - first, integers, spare)
        if gate:
            for row in range(first, last):
                for j in range(0, out.shape[1], LANES):
                    store(out, (row, j), sigmoid(load(out, (row, j))) * load(inputs, (row, j)))


@Kernel
def add_outer_products(left: Array, right: Array, out: Array) -> None:
    """`out += left.T @ right`"""
    expect(left, (len(right), len(out)))
    expect(right, (len(right), out.shape[1]))
    expect(out, out.shape)

    part = empty(len(out), out.shape[1])
    for first in range(0, len(left), DEPTH):
        matmul(part, left[first : first + DEPTH].T, pack(right[first : first + DEPTH]), len(out))
        for row in range(len(out)):
            for j in range(0, out.shape[1], LANES):
                store(out, (row, j), load(out, (row, j)) + load(part, (row, j)))


@Kernel
def pool(
    starts: Array,
    lengths: Array,
    queries: Array,  # (sequences, units)
    keys: Array,  # (tokens, units)
    score: Array,  # (units,)
    values: Array,  # (tokens, width)
    scores: Array,  # (sequences, longest)
    pooled: Array,  # (sequences, width)
) -> None:
    """Additive attention with one query for each sequence. Writes the scores too."""
    count, units = len(starts), len(score)
    expect_spans(starts, lengths, count, len(keys), scores.shape[1])
    expect(queries, (count, units))
    expect(keys, (len(keys), units))
    expect(score, (units,))
    expect(values, (len(keys), values.shape[1]))
    expect(scores, (count, scores.shape[1]))
    expect(pooled, (count, values.shape[1]))

    all_weights = scratch(scores.shape[1])
    for sequence in range(len(starts)):
        weights = all_weights[:, : lengths[sequence]]
        additive_scores(queries, sequence, keys, starts[sequence], score, weights)
        copy_row(scores, sequence, weights, 0)
        softmax(weights, 0)
        mix(weights, values, starts[sequence], pooled, sequence, 0)
