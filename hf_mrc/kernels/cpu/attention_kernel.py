"""Additive self-attention without the n × n × units activations.

tanh(q + k) = 1 - 2 / (1 + e^2q e^2k), so the exponentials are taken once for each token, and the
n × n loop has one reciprocal. The constant 1 drops out of the softmax. This is exact only while
|q| and |k| stay within LIMIT, which the caller checks.

The forward pass also divides that denominator by the unit's score, and two units then share one
division: 1/a + 1/b = (a + b) / ab.
"""

import numpy as np

from hf_mrc.kernels.cpu.checks import expect, expect_share
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.linalg import (
    ROWS,
    Array,
    copy_row,
    matmul,
    pack,
    pack_transposed,
    padded,
    routine,
    softmax,
    softmax_backward,
    whole_vectors,
    zeros,
)
from hf_mrc.kernels.cpu.simd import (
    EXP_LIMIT,
    LANES,
    exp,
    helper,
    load,
    load_column,
    load_same,
    load_whole,
    reciprocal,
    rough_reciprocal,
    splat,
    store,
    store_whole,
)

LIMIT = EXP_LIMIT / 2
BLOCK = 6 * ROWS  # Queries whose weights are in memory at once.
_SHRINK = 2.0**-57  # So that ab overflows only where both terms are negligible.
_LEAST_SCORE = 1e-9  # As a share of the largest.


@helper
def _exponentials(matrix: Array, start: int, length: int) -> Array:
    """e^2x for one sequence. An extra row of zeros lets loops take rows in pairs."""
    result = zeros(length + 1, whole_vectors(matrix.shape[1]))
    for row in range(length):
        for j in range(0, matrix.shape[1], LANES):
            store(result, (row, j), exp(2 * load(matrix, (start + row, j))))
    return result


@helper
def _inverse_scores(score: Array) -> tuple[Array, np.float32]:
    """For an even number of units. With the factor that turns a sum of reciprocals into a logit."""
    largest, inverses = 1e-20, np.full(len(score) + len(score) % 2, _SHRINK / _LEAST_SCORE, np.float32)
    for unit in range(len(score)):
        largest = max(largest, abs(score[unit]))
    for unit in range(len(score)):
        if not abs(score[unit]) < _LEAST_SCORE * largest:
            inverses[unit] = _SHRINK * largest / score[unit]
    return inverses, np.float32(-2 * _SHRINK * largest)


@routine
def _expect_operands(queries: Array, keys: Array, score: Array, values: Array, tokens: int, units: int) -> None:
    expect(queries, (tokens, units))
    expect(keys, (tokens, units))
    expect(score, (units,))
    expect(values, (tokens, values.shape[1]))


@Kernel
def forward(
    sequences: Array,
    starts: Array,
    lengths: Array,
    queries: Array,  # (tokens, units)
    keys: Array,  # (tokens, units)
    score: Array,  # (units,)
    values: Array,  # (tokens, width)
    out: Array,  # (tokens, width)
    saved_weights: Array,  # (tokens or 0, longest sequence)
    rough: bool,  # Reciprocals of 14 bits will do.
) -> None:
    total, units = keys.shape
    expect_share(sequences, starts, lengths, total, saved_weights.shape[1] if len(saved_weights) else total)
    _expect_operands(queries, keys, score, values, total, units)
    expect(out, values.shape)
    if len(saved_weights):
        expect(saved_weights, (total, saved_weights.shape[1]))

    inverses, factor = _inverse_scores(score)
    for sequence in sequences:
        start, length = starts[sequence], lengths[sequence]
        packed_values = pack(values[start : start + length])
        query_exps, own_keys = _exponentials(queries, start, length), keys[start : start + length]
        # Keys lie across the lanes, so that a score needs no sum across them.
        key_exps = zeros(whole_vectors(length) // LANES * len(inverses), LANES)
        for key in range(0, length, LANES):
            for unit in range(units):
                key_exp = inverses[unit] * exp(2 * load_column(own_keys, key, unit))
                store_whole(key_exps, (key // LANES * len(inverses) + unit, 0), key_exp)
        weights = padded(BLOCK, length)
        for first in range(0, length, BLOCK):
            count = min(BLOCK, length - first)
            for key in range(0, length, LANES):
                top = key // LANES * len(inverses)
                for row in range(first, first + count, 2):
                    one = two = splat(0)
                    for unit in range(0, len(inverses), 2):
                        even, odd = load_whole(key_exps, (top + unit, 0)), load_whole(key_exps, (top + unit + 1, 0))
                        even_base, odd_base = load_same(inverses, (unit,)), load_same(inverses, (unit + 1,))
                        a = even_base + even * load_same(query_exps, (row, unit))
                        b = odd_base + odd * load_same(query_exps, (row, unit + 1))
                        c = even_base + even * load_same(query_exps, (row + 1, unit))
                        d = odd_base + odd * load_same(query_exps, (row + 1, unit + 1))
                        if rough and LANES == 16:
                            one, two = one + (a + b) * rough_reciprocal(a * b), two + (c + d) * rough_reciprocal(c * d)
                        else:
                            one, two = one + (a + b) / (a * b), two + (c + d) / (c * d)
                    store_whole(weights, (row - first, key), factor * one)
                    store_whole(weights, (row - first + 1, key), factor * two)
            for row in range(count):
                softmax(weights, row)
                if len(saved_weights):
                    copy_row(saved_weights, start + first + row, weights, row)
            matmul(out[start + first : start + first + count], weights, packed_values, count)


@Kernel
def backward(
    sequences: Array,
    starts: Array,
    lengths: Array,
    queries: Array,
    keys: Array,
    score: Array,
    values: Array,
    saved_weights: Array,
    d_out: Array,
    d_queries: Array,
    d_keys: Array,
    d_score: Array,  # (sequences of the batch, units)
    d_values: Array,
) -> None:
    count, units = keys.shape
    expect_share(sequences, starts, lengths, count, saved_weights.shape[1])
    _expect_operands(queries, keys, score, values, count, units)
    expect(saved_weights, (count, saved_weights.shape[1]))
    expect(d_out, values.shape)
    expect(d_queries, keys.shape)
    expect(d_keys, keys.shape)
    expect(d_score, (len(lengths), units))
    expect(d_values, values.shape)

    for sequence in sequences:
        start, length = starts[sequence], lengths[sequence]
        tokens = slice(start, start + length)
        weights = saved_weights[tokens, :length]
        matmul(d_values[tokens], weights.T, pack(d_out[tokens]), length)
        d_scores = zeros(length + 1, whole_vectors(length))[:, :length]
        matmul(d_scores, d_out[tokens], pack_transposed(values[tokens]), length)
        for row in range(length):
            softmax_backward(d_scores, row, weights, row)

        query_exps = _exponentials(queries, start, length)
        key_exps, d_key_sums = zeros(length, LANES), zeros(length, LANES)
        for j in range(0, units, LANES):
            # With r = 1 / (1 + e^2q e^2k), tanh is 1 - 2r and its derivative is 4r(1 - r).
            scale, d_scale = 4 * load(score, (j,)), splat(0)
            for key in range(length):
                store(key_exps, (key, 0), exp(2 * load(keys, (start + key, j))))
                store(d_key_sums, (key, 0), 0)
            for row in range(0, length, 2):
                exp_one, exp_two = load(query_exps, (row, j)), load(query_exps, (row + 1, j))
                d_one = d_two = total = splat(0)
                for key in range(length):
                    key_exp = load_whole(key_exps, (key, 0))
                    one, two = reciprocal(1 + key_exp * exp_one), reciprocal(1 + key_exp * exp_two)
                    weighted_one = load_same(d_scores, (row, key)) * one
                    weighted_two = load_same(d_scores, (row + 1, key)) * two
                    total += weighted_one + weighted_two
                    one, two = weighted_one - weighted_one * one, weighted_two - weighted_two * two
                    d_one += one
                    d_two += two
                    store_whole(d_key_sums, (key, 0), load_whole(d_key_sums, (key, 0)) + one + two)
                d_scale += total
                store(d_queries, (start + row, j), scale * d_one)
                if row + 1 < length:
                    store(d_queries, (start + row + 1, j), scale * d_two)
            for key in range(length):
                store(d_keys, (start + key, j), scale * load(d_key_sums, (key, 0)))
            store(d_score, (sequence, j), -2 * d_scale)  # Each row of d_scores sums to 0, so tanh's 1 adds nothing.
