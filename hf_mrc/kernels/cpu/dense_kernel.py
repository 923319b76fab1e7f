"""Layers without recurrence, for inference."""

from hf_mrc.kernels.cpu.checks import expect, expect_spans
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.linalg import (
    ROWS,
    Array,
    additive_scores,
    copy_row,
    matmul,
    mix,
    pack_transposed,
    scratch,
    softmax,
)
from hf_mrc.kernels.cpu.simd import LANES, load, sigmoid, store

BLOCK = 12 * ROWS  # Input rows that stay in the cache while all the weights pass over them.


@Kernel
def linear(inputs: Array, weight: Array, gate: bool, out: Array) -> None:
    """`inputs @ weight.T` or, as a gate, the sigmoid of that times `inputs`."""
    expect(inputs, (len(out), weight.shape[1]))
    expect(out, (len(out), len(weight)))
    expect(weight, (len(weight), len(weight) if gate else weight.shape[1]))

    packed = pack_transposed(weight)
    for first in range(0, len(inputs), BLOCK):
        last = min(first + BLOCK, len(inputs))
        matmul(out[first:last], inputs[first:last], packed, last - first)
        if gate:
            for row in range(first, last):
                for j in range(0, out.shape[1], LANES):
                    store(out, (row, j), sigmoid(load(out, (row, j))) * load(inputs, (row, j)))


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
