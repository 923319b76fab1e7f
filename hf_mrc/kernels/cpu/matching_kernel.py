"""Gated matching: a GRU whose input comes from attention that reads the GRU's previous state.

All that does not depend on the state arrives projected. That includes the gate: it is linear in the
context, so mixing the projections of the question's words gives the projection of their mix.
A question word's `values` are its vector followed by that projection.

The ablations are empty widths: `passage` has no columns where the GRU reads only the context, and
`passage_gates` has none where there is no gate.
"""

from hf_mrc.kernels.cpu.checks import expect, expect_rows, expect_share, expect_spans
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.gru_kernel import (
    SAVED,
    count_running,
    gru_gates,
    gru_step,
    gru_step_backward,
    step_room,
    token_at,
)
from hf_mrc.kernels.cpu.integers import apply_weight, expect_packed, room
from hf_mrc.kernels.cpu.linalg import (
    ROWS,
    Array,
    additive_scores,
    clear,
    copy_row,
    empty,
    matmul,
    mix,
    pack,
    padded,
    prefetch_row,
    routine,
    scratch,
    softmax,
    softmax_backward,
    whole_vectors,
)
from hf_mrc.kernels.cpu.simd import (
    EXP_LIMIT,
    LANES,
    exp,
    helper,
    lane_max,
    lane_sum,
    load,
    load_whole,
    maximum,
    prefetch,
    reciprocal,
    sigmoid,
    splat,
    store,
    store_whole,
    tanh,
)

QUERY = 3  # The state's projection is three GRU gates, then the attention's query.


@routine
def _exponentials(keys: Array) -> Array:
    """e^2k, as in `attention_kernel.py`. It has no rows if a key is so large that a saturated query would matter."""
    result, largest = empty(len(keys), whole_vectors(keys.shape[1])), splat(0)
    for word in range(len(keys)):
        for j in range(0, keys.shape[1], LANES):
            key = load(keys, (word, j))
            largest = maximum(key * key, largest)
            store_whole(result, (word, j), exp(2 * key))
    return result[: len(keys) if lane_max(largest) <= (EXP_LIMIT / 4) ** 2 else 0]


@helper
def _scores(queries: Array, row: int, key_exps: Array, first: int, weights: Array) -> None:
    """`additive_scores` up to a constant, from e^2k and e^2q. Below the ROWS queries is the score."""
    for word in range(weights.shape[1]):
        total = splat(0)
        for j in range(0, key_exps.shape[1], LANES):
            product = load_whole(key_exps, (first + word, j)) * load_whole(queries, (row, j))
            total += load_whole(queries, (ROWS, j)) * reciprocal(1 + product)
        weights[0, word] = -2 * lane_sum(total)


@routine
def _expect_saved(
    steps: Array,
    queries: Array,
    weights: Array,
    gates: Array,
    inputs: Array,
    count: int,
    units: int,
    width: int,
    gated: int,
) -> None:
    expect(steps, (count, SAVED, units))
    expect(queries, (count, units))
    expect(weights, (count, weights.shape[1]))
    expect(gates, (count, gated))
    expect(inputs, (count, width))


@Kernel
def forward(
    sequences: Array,
    starts: Array,
    lengths: Array,
    reverse: bool,
    question_starts: Array,
    question_lengths: Array,
    passage_rows: Array,  # (tokens,)
    passage: Array,  # (rows, width or 0)
    passage_keys: Array,  # (rows, units)
    passage_gates: Array,  # (rows, inputs or 0)
    keys: Array,  # (question tokens, units)
    values: Array,  # (question tokens, width + (inputs or 0))
    score: Array,  # (units,)
    input_weight: Array,  # (3 * units, inputs), packed
    state_weight: Array,  # (4 * units, units), packed
    biases: Array,  # (2, 3 * units)
    out: Array,  # (tokens, units)
    saved: Array,  # (tokens or 0, SAVED, units)
    saved_queries: Array,  # (tokens or 0, units)
    saved_weights: Array,  # (tokens or 0, longest question)
    saved_gates: Array,  # (tokens or 0, inputs or 0)
    saved_inputs: Array,  # (tokens or 0, inputs)
    integers: bool,
) -> None:
    (count, units), width, offset = out.shape, saved_inputs.shape[1], passage.shape[1]
    gated = width if passage_gates.shape[1] else 0
    expect_share(sequences, starts, lengths, count, count)
    expect_spans(question_starts, question_lengths, len(lengths), len(keys), saved_weights.shape[1])
    expect_rows(passage_rows, count, len(passage))
    expect(passage, (len(passage), min(offset, width)))
    expect(passage_keys, (len(passage), units))
    expect(passage_gates, (len(passage), gated))
    expect(values, (len(keys), width - offset + gated))
    expect(keys, (len(keys), units))
    expect(score, (units,))
    expect_packed(input_weight, 3 * units, width, integers)
    expect_packed(state_weight, 4 * units, units, integers)
    expect(biases, (2, 3 * units))
    expect(out, (count, units))
    if len(saved):
        _expect_saved(saved, saved_queries, saved_weights, saved_gates, saved_inputs, count, units, width, gated)

    key_exps, spare_inputs, spare_state = _exponentials(keys), room(ROWS, width), room(ROWS, units)
    ahead = -1 if reverse else 1
    state, hidden = scratch(units), scratch(whole_vectors(4 * units))
    inputs, projected = scratch(width), scratch(whole_vectors(3 * units))
    queries, all_weights, own = padded(ROWS + 1, units), scratch(saved_weights.shape[1]), step_room(biases)
    for j in range(0, units, LANES):
        store(queries, (ROWS, j), load(score, (j,)))
    mixed = scratch(offset + values.shape[1])  # The passage word, its context, and the context's share of the gate.
    for first in range(0, len(sequences), ROWS):
        group = sequences[first : first + ROWS]
        clear(state)
        for step in range(lengths[group[0]]):
            running = count_running(lengths, group, step)
            apply_weight(hidden, state, state_weight, running, integers, spare_state)
            # Each stage takes all rows before the next, so that the processor has work while a result is under way.
            for row in range(running):
                token = token_at(starts, lengths, group[row], step, reverse)
                word = passage_rows[token]
                for j in range(0, units, LANES):
                    query = load(passage_keys, (word, j)) + load_whole(hidden, (row, QUERY * units + j))
                    store_whole(queries, (row, j), exp(2 * query) if len(key_exps) else query)
                    if len(saved):
                        store(saved_queries, (token, j), query)
            for row in range(running):
                sequence = group[row]
                if step + 1 < lengths[sequence]:
                    word = passage_rows[token_at(starts, lengths, sequence, step + 1, reverse)]
                    prefetch_row(passage, word)
                    prefetch_row(passage_keys, word)
                weights = all_weights[row:, : question_lengths[sequence]]
                if len(key_exps):
                    _scores(queries, row, key_exps, question_starts[sequence], weights)
                else:
                    additive_scores(queries, row, keys, question_starts[sequence], score, weights)
            for row in range(running):
                softmax(all_weights[:, : question_lengths[group[row]]], row)
            for row in range(running):
                sequence = group[row]
                token = token_at(starts, lengths, sequence, step, reverse)
                word, weights = passage_rows[token], all_weights[row:, : question_lengths[sequence]]
                following = passage_rows[token + ahead] if step + 1 < lengths[sequence] else word
                copy_row(mixed, 0, passage, word)
                mix(weights, values, question_starts[sequence], mixed, 0, offset)
                for j in range(0, width, LANES):
                    value = load_whole(mixed, (0, j))
                    if passage_gates.shape[1]:
                        gate = sigmoid(load(passage_gates, (word, j)) + load_whole(mixed, (0, width + j)))
                        value *= gate
                        prefetch(passage_gates, (following, j))
                        if len(saved):
                            store(saved_gates, (token, j), gate)
                            prefetch(saved_gates, (token + ahead, j))
                            prefetch(saved_inputs, (token + ahead, j))
                    store_whole(inputs, (row, j), value)
                if len(saved):
                    copy_row(saved_weights, token, weights, 0)
                    copy_row(saved_inputs, token, inputs, row)
            apply_weight(projected, inputs, input_weight, running, integers, spare_inputs)
            for row in range(running):
                gru_gates(projected, row, row, hidden, row, own)
            for row in range(running):
                token = token_at(starts, lengths, group[row], step, reverse)
                gru_step(projected, row, row, hidden, row, own, state, out, saved, token, ahead)


@Kernel
def backward(
    sequences: Array,
    starts: Array,
    lengths: Array,
    reverse: bool,
    question_starts: Array,
    question_lengths: Array,
    keys: Array,
    values: Array,
    score: Array,
    input_weight: Array,  # These two are transposed, and packed.
    state_weight: Array,
    saved: Array,
    saved_queries: Array,
    saved_weights: Array,
    saved_gates: Array,
    saved_inputs: Array,
    d_out: Array,
    d_projected: Array,  # (tokens, 3, units)
    d_projected_flat: Array,
    d_hidden: Array,  # (tokens, 4, units)
    d_hidden_flat: Array,
    d_mixed: Array,  # (tokens, inputs + (inputs or 0)): for the ungated input, then for the gate's logits
    d_keys: Array,  # zeros, like `keys`
    d_values: Array,  # like `values`
    d_score: Array,  # zeros, (sequences of the batch, units)
    integers: bool,
) -> None:
    units, width = d_out.shape[1], saved_inputs.shape[1]
    count, offset, gated = len(d_out), d_mixed.shape[1] - values.shape[1], width if saved_gates.shape[1] else 0
    expect_share(sequences, starts, lengths, count, count)
    expect_spans(question_starts, question_lengths, len(lengths), len(keys), saved_weights.shape[1])
    expect(values, (len(keys), min(values.shape[1], width + gated)))
    expect(keys, (len(keys), units))
    expect(score, (units,))
    expect_packed(input_weight, width, 3 * units, integers)
    expect_packed(state_weight, units, 4 * units, integers)
    _expect_saved(saved, saved_queries, saved_weights, saved_gates, saved_inputs, count, units, width, gated)
    expect(d_out, (count, units))
    expect(d_projected, (count, 3, units))
    expect(d_projected_flat, (count, 3 * units))
    expect(d_hidden, (count, 4, units))
    expect(d_hidden_flat, (count, 4 * units))
    expect(d_mixed, (count, width + gated))
    expect(d_keys, keys.shape)
    expect(d_values, values.shape)
    expect(d_score, (len(lengths), units))

    key_exps, spare_inputs, spare_state = _exponentials(keys), room(ROWS, 3 * units), room(ROWS, 4 * units)
    ahead = 1 if reverse else -1
    d_direct, d_state = scratch(units), scratch(whole_vectors(units))
    d_gates, d_state_projection, d_inputs = scratch(3 * units), scratch(4 * units), scratch(whole_vectors(width))
    all_d_weights = scratch(saved_weights.shape[1])
    for first in range(0, len(sequences), ROWS):
        group = sequences[first : first + ROWS]
        clear(d_direct)
        clear(d_state)
        for step in range(lengths[group[0]] - 1, -1, -1):
            running = count_running(lengths, group, step)
            for row in range(running):
                token = token_at(starts, lengths, group[row], step, reverse)
                gru_step_backward(d_out, saved, token, d_direct, d_state, row, d_projected, d_hidden, ahead)
                copy_row(d_gates, row, d_projected_flat, token)
            apply_weight(d_inputs, d_gates, input_weight, running, integers, spare_inputs)
            for row in range(running):
                sequence = group[row]
                token = token_at(starts, lengths, sequence, step, reverse)
                question, words = question_starts[sequence], question_lengths[sequence]
                if saved_gates.shape[1]:
                    for j in range(0, width, LANES):
                        store(d_mixed, (token, j), load(d_inputs, (row, j)) * load(saved_gates, (token, j)))
                        prefetch(saved_gates, (token + ahead, j))
                        prefetch(d_mixed, (token + ahead, j))
                    for j in range(0, width, LANES):
                        prefetch(saved_inputs, (token + ahead, j))
                        prefetch(d_mixed, (token + ahead, width + j))
                        d_gate = load(d_inputs, (row, j)) * load(saved_inputs, (token, j))
                        store(d_mixed, (token, width + j), d_gate * (1 - load(saved_gates, (token, j))))
                else:
                    copy_row(d_mixed, token, d_inputs, row)

                d_weights = all_d_weights[:, :words]
                for word in range(words):
                    even = odd = splat(0)
                    for j in range(0, values.shape[1], 2 * LANES):
                        even += load(d_mixed, (token, offset + j)) * load(values, (question + word, j))
                        odd += load(d_mixed, (token, offset + j + LANES)) * load(values, (question + word, j + LANES))
                    d_weights[0, word] = lane_sum(even + odd)
                softmax_backward(d_weights, 0, saved_weights, token)

                for j in range(0, units, LANES):
                    query, scale = load(saved_queries, (token, j)), load(score, (j,))
                    query_exp, d_query, d_scale = exp(2 * query), splat(0), splat(0)
                    for word in range(words):
                        if len(key_exps):
                            activation = 1 - 2 * reciprocal(1 + load_whole(key_exps, (question + word, j)) * query_exp)
                        else:
                            activation = tanh(load(keys, (question + word, j)) + query)
                        d_scale += d_weights[0, word] * activation
                        d_sum = d_weights[0, word] * scale * (1 - activation * activation)
                        d_query += d_sum
                        store(d_keys, (question + word, j), load(d_keys, (question + word, j)) + d_sum)
                    store(d_hidden, (token, QUERY, j), d_query)
                    store(d_score, (sequence, j), load(d_score, (sequence, j)) + d_scale)
                copy_row(d_state_projection, row, d_hidden_flat, token)
            apply_weight(d_state, d_state_projection, state_weight, running, integers, spare_state)

        for sequence in group:
            tokens = slice(starts[sequence], starts[sequence] + lengths[sequence])
            question, words = question_starts[sequence], question_lengths[sequence]
            matmul(
                d_values[question : question + words], saved_weights[tokens].T, pack(d_mixed[tokens, offset:]), words
            )
