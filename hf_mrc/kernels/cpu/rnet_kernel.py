"""A kernel for each of R-Net's steps in answering, since for one question a call from Python costs as much as a layer.

`lengths` has the questions' and then the passages'. Weights are those of `rnet_weights.py`, where a first axis of 2 is
the two directions.
"""

import numpy as np

from hf_mrc.kernels.cpu import attention_kernel, dense_kernel, gru_kernel, matching_kernel
from hf_mrc.kernels.cpu.checks import expect, expect_rows, expect_shape, starts_of
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.gru_kernel import gru_gates, gru_step, step_room
from hf_mrc.kernels.cpu.linalg import Array, additive_scores, copy_row, mix, new, padded, routine, softmax
from hf_mrc.kernels.cpu.simd import LANES, lane_max, load, maximum, splat, store

_linear, _attend = dense_kernel.linear.inlined, attention_kernel.forward.inlined
_scan, _match = gru_kernel.forward.inlined, matching_kernel.forward.inlined


@routine
def _product(inputs: Array, weight: Array, width: int, integers: bool) -> Array:
    out = new(len(inputs), width)
    _linear(inputs, weight, width, False, integers, out)
    return out


@routine
def _in_order(lengths: Array, tokens: int) -> tuple[Array, Array]:
    """The sequences, longest first, by a counting sort. And their starts."""
    starts, order, longest = starts_of(lengths, tokens), np.empty(len(lengths), np.int64), 0
    for length in lengths:
        longest = max(longest, length)
    ranks = np.zeros(longest + 1, np.int64)
    for length in lengths:
        ranks[length - 1] += 1
    for length in range(longest - 1, -1, -1):
        ranks[length] += ranks[length + 1]
    for sequence, length in enumerate(lengths):
        order[ranks[length]] = sequence
        ranks[length] += 1
    return order, starts


@Kernel
def bigru(lengths: Array, inputs: Array, rows: Array, weights: Array, biases: Array, integers: bool) -> Array:
    """The states, from a table of the projected inputs and each token's row in it."""
    units = biases.shape[2] // 3
    expect(inputs, (len(inputs), 6 * units))
    expect(biases, (2, 2, 3 * units))
    expect(weights, (2, *weights.shape[1:]))

    order, starts = _in_order(lengths, len(rows))
    out, unsaved = new(len(rows), 2 * units), np.empty((0, 0, 0), np.float32)
    for side in range(2):
        own, half = inputs[:, 3 * units * side : 3 * units * (side + 1)], out[:, units * side : units * (side + 1)]
        _scan(order, starts, lengths, side == 1, own, rows, weights[side], biases[side], half, unsaved, integers)
    return out


@Kernel
def match(
    lengths: Array,
    questions: Array,
    words: Array,  # A table for the passages,
    rows: Array,  # and each token's row in it.
    of_words: Array,
    of_questions: Array,
    scores: Array,
    input_weights: Array,
    state_weights: Array,
    biases: Array,
    inputs: int,  # What the GRU reads: the passage word and its context, or the context alone.
    gated: int,  # The same, or 0 without a gate.
    integers: bool,
) -> Array:
    batch, width, units = len(lengths) // 2, questions.shape[1], scores.shape[1]
    expect(words, (len(words), width))
    for stacked in (input_weights, state_weights, biases):
        expect(stacked, (2, *stacked.shape[1:]))
    expect(scores, (2, units))

    order, starts = _in_order(lengths[batch:], len(rows))
    question_starts = starts_of(lengths[:batch], len(questions))
    from_words = _product(words, of_words, 2 * (units + gated), integers)
    from_questions = _product(questions, of_questions, 2 * (units + gated), integers)
    out, values = new(len(rows), 2 * units), new(len(questions), width + gated)
    no_steps, no_weights, no_inputs = np.empty((0, 0, 0), np.float32), new(0, len(questions)), new(0, inputs)
    for side in range(2):
        keys, gates = side * (units + gated), side * (units + gated) + units
        for word in range(len(questions)):
            copy_row(values, word, questions, word)
            for j in range(0, gated, LANES):
                store(values, (word, width + j), load(from_questions, (word, gates + j)))
        _match(
            order, starts, lengths[batch:], side == 1, question_starts, lengths[:batch], rows,
            words[:, : inputs - width], from_words[:, keys:gates], from_words[:, gates : gates + gated],
            from_questions[:, keys:gates], values, scores[side], input_weights[side], state_weights[side], biases[side],
            out[:, units * side : units * (side + 1)], no_steps, no_inputs, no_weights, no_inputs, no_inputs, integers,
        )  # fmt: skip
    return out


@Kernel
def self_match(
    lengths: Array, states: Array, queries_and_keys: Array, score: Array, gate: Array, of_gated: Array, integers: bool
) -> Array:
    """The BiGRU's projected input. It has no rows where the attention would not be exact.

    Each passage goes through all the stages before the next, and so stays in the cache.
    """
    units, passage_lengths = len(score), lengths[len(lengths) // 2 :]
    expect(states, (len(states), 2 * units))

    out, first = new(len(states), 6 * units), np.zeros(1, np.int64)
    for sequence, start in enumerate(starts_of(passage_lengths, len(states))):
        length, own_length = passage_lengths[sequence], passage_lengths[sequence : sequence + 1]
        own, joined, gated = states[start : start + length], new(length, 4 * units), new(length, 4 * units)
        both, largest = _product(own, queries_and_keys, 2 * units, integers), splat(0)
        for token in range(length):
            copy_row(joined, token, own, token)
            for j in range(0, 2 * units, LANES):
                largest = maximum(load(both, (token, j)) * load(both, (token, j)), largest)
        if lane_max(largest) > attention_kernel.LIMIT**2:
            return new(0, 6 * units)
        queries, keys, contexts = both[:, :units], both[:, units:], joined[:, 2 * units :]
        _attend(first, first, own_length, queries, keys, score, own, contexts, new(0, 0), integers)
        _linear(joined, gate, 4 * units, True, integers, gated)
        _linear(gated, of_gated, 6 * units, False, integers, out[start : start + length])
    return out


@routine
def _pool(lengths: Array, queries: Array, keys: Array, score: Array, values: Array, pooled: Array) -> Array:
    """Additive attention with one query for each sequence. Returns the scores."""
    scores, all_weights = np.empty(len(keys), np.float32), new(1, len(keys))
    for sequence, start in enumerate(starts_of(lengths, len(keys))):
        weights = all_weights[:, : lengths[sequence]]
        additive_scores(queries, sequence, keys, start, score, weights)
        for word in range(lengths[sequence]):
            scores[start + word] = weights[0, word]
        softmax(weights, 0)
        mix(weights, values, start, pooled, sequence, 0)
    return scores


@routine
def _advance(state: Array, inputs: Array, hidden: Array, biases: Array) -> None:
    """A GRU's step for each row of a `padded` state."""
    own, roomy, unsaved = step_room(biases), padded(*hidden.shape), np.empty((0, 0, 0), np.float32)
    for row in range(len(state)):
        copy_row(roomy, row, hidden, row)
        gru_gates(inputs, row, row, roomy, row, own)
        gru_step(inputs, row, row, roomy, row, own, state, state, unsaved, row, np.int64(0))


@Kernel
def point(
    lengths: Array,
    places: Array,  # In `out`: of each token, and then of each sequence's [CLS].
    questions: Array,
    states: Array,
    vectors: Array,  # The pooling's query and score, the pointer's score, and the key of "no answer".
    pooling_key: Array,
    key: Array,
    query: Array,
    of_summary: Array,
    of_state: Array,
    biases: Array,
    integers: bool,
    out: Array,  # (2, places of the input)
) -> None:
    """Question pooling and the pointer."""
    batch, width, units = len(lengths) // 2, states.shape[1], vectors.shape[1]
    expect_rows(places, len(questions) + len(states) + batch, out.shape[1])
    expect(questions, (len(questions), width))
    expect(vectors, (4, units))
    expect(biases, (2, 3 * width))
    expect_shape(lengths, (2 * batch,))
    expect(out, (2, out.shape[1]))

    state, summary, queries, lone = padded(batch, width), new(batch, width), new(batch, units), new(1, 1)
    for sequence in range(batch):
        copy_row(queries, sequence, vectors, 0)
    _pool(lengths[:batch], queries, _product(questions, pooling_key, units, integers), vectors[1], questions, state)
    keys = _product(states, key, units, integers)
    for step in range(2):
        if step:
            inputs = _product(summary, of_summary, 3 * width, integers)
            _advance(state, inputs, _product(state, of_state, 3 * width, integers), biases)
        queries = _product(state, query, units, integers)
        for token, value in enumerate(_pool(lengths[batch:], queries, keys, vectors[2], states, summary)):
            out[step, places[len(questions) + token]] = value
        for sequence in range(batch):
            additive_scores(queries, sequence, vectors, 3, vectors[2], lone)
            out[step, places[len(places) - batch + sequence]] = lone[0, 0]
