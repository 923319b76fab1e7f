"""Gated matching in Triton: one launch, with a program for each sequence and direction.

All that does not depend on the state arrives projected, as in `matching_kernel`. Every vector is cut into
blocks of `units` numbers, so that a square block of weights fits in a program's registers. The GRU's input
has BLOCKS of them: the passage word's two, unless it reads only the context, and then the context's two.

Tensors are contiguous float32, and those of a direction have it as their first axis.
"""

from typing import TypeAlias

import triton
import triton.language as tl

Pointer: TypeAlias = tl.tensor
# What a step saves for the backward pass, along the third axis of a (2, tokens, SAVED, units) tensor.
RESET, UPDATE, CANDIDATE, HIDDEN_CANDIDATE, PREVIOUS, QUERY, SAVED = (tl.constexpr(index) for index in range(7))


@triton.jit
def tanh(values: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * values) - 1


@triton.jit
def _tile(start: Pointer, stride: tl.constexpr, rows: tl.tensor, columns: tl.tensor, mask: tl.tensor) -> tl.tensor:
    return tl.load(start + rows[:, None] * stride + columns[None, :], mask, other=0.0)


@triton.jit
def _times(matrix: tl.tensor, vector: tl.tensor) -> tl.tensor:
    return tl.sum(matrix * vector[None, :], 1)


@triton.jit
def _mix(weights: tl.tensor, matrix: tl.tensor) -> tl.tensor:
    return tl.sum(weights[:, None] * matrix, 0)


@triton.jit(do_not_specialize=["tokens", "question_tokens"])
def forward(
    layouts: Pointer,  # (sequences, 4) of int64: the passage's start and length, and the question's
    words: Pointer,  # (tokens, 2 * units)
    questions: Pointer,  # (question tokens, 2 * units)
    word_keys: Pointer,  # (2, tokens, units)
    word_gates: Pointer,  # (2, tokens, BLOCKS * units)
    keys: Pointer,  # (2, question tokens, units)
    question_gates: Pointer,  # (2, question tokens, BLOCKS * units)
    score: Pointer,  # (2, units)
    input_weight: Pointer,  # (2, 3 * units, BLOCKS * units)
    state_weight: Pointer,  # (2, 4 * units, units): the GRU's, then the attention's
    biases: Pointer,  # (2, 2, 3 * units)
    out: Pointer,  # (tokens, 2 * units)
    saved: Pointer,
    saved_weights: Pointer,  # (2, tokens, ASKED)
    saved_gates: Pointer,  # (2, tokens, BLOCKS * units)
    saved_inputs: Pointer,  # (2, tokens, BLOCKS * units)
    tokens: int,
    question_tokens: int,
    UNITS: tl.constexpr,
    LANES: tl.constexpr,  # UNITS, up to a power of two
    ASKED: tl.constexpr,  # the longest question, up to a power of two
    BLOCKS: tl.constexpr,
    GATED: tl.constexpr,
    TRAINING: tl.constexpr,
) -> None:
    layout, direction = layouts + 4 * tl.program_id(0), tl.program_id(1).to(tl.int64)
    start, length, first_asked = tl.load(layout), tl.load(layout + 1), tl.load(layout + 2)
    unit, word = tl.arange(0, LANES), tl.arange(0, ASKED)
    real, asked = unit < UNITS, word < tl.load(layout + 3)
    square, question = real[:, None] & real[None, :], asked[:, None] & real[None, :]
    WIDTH: tl.constexpr = BLOCKS * UNITS
    questions += first_asked * 2 * UNITS
    question_gates += (direction * question_tokens + first_asked) * WIDTH
    input_weight += direction * 3 * UNITS * WIDTH
    state_weight += direction * 4 * UNITS * UNITS
    biases += direction * 6 * UNITS + unit
    own_keys = _tile(keys + (direction * question_tokens + first_asked) * UNITS, UNITS, word, unit, question)
    own_score = tl.load(score + direction * UNITS + unit, real, other=0.0)

    state, step = tl.zeros((LANES,), tl.float32), 0
    while step < length:
        token = start + step + direction * (length - 1 - 2 * step)
        row = direction * tokens + token
        query = tl.load(word_keys + row * UNITS + unit, real, other=0.0)
        query += _times(_tile(state_weight + 3 * UNITS * UNITS, UNITS, unit, unit, square), state)
        scores = tl.where(asked, _times(tanh(own_keys + query[None, :]), own_score), float("-inf"))
        weights = tl.exp(scores - tl.max(scores, 0))
        weights /= tl.sum(weights, 0)

        reset = tl.load(biases, real, other=0.0) + tl.load(biases + 3 * UNITS, real, other=0.0)
        update = tl.load(biases + UNITS, real, other=0.0) + tl.load(biases + 4 * UNITS, real, other=0.0)
        candidate = tl.load(biases + 2 * UNITS, real, other=0.0)
        for block in range(BLOCKS):
            column = block * UNITS
            if block < BLOCKS - 2:
                inputs = tl.load(words + token * 2 * UNITS + column + unit, real, other=0.0)
            else:
                inputs = _mix(
                    weights, _tile(questions + column - (BLOCKS - 2) * UNITS, 2 * UNITS, word, unit, question)
                )
            if GATED:
                gate = tl.load(word_gates + row * WIDTH + column + unit, real, other=0.0)
                gate = tl.sigmoid(gate + _mix(weights, _tile(question_gates + column, WIDTH, word, unit, question)))
                inputs *= gate
                if TRAINING:
                    tl.store(saved_gates + row * WIDTH + column + unit, gate, real)
            if TRAINING:
                tl.store(saved_inputs + row * WIDTH + column + unit, inputs, real)
            reset += _times(_tile(input_weight + column, WIDTH, unit, unit, square), inputs)
            update += _times(_tile(input_weight + UNITS * WIDTH + column, WIDTH, unit, unit, square), inputs)
            candidate += _times(_tile(input_weight + 2 * UNITS * WIDTH + column, WIDTH, unit, unit, square), inputs)

        reset = tl.sigmoid(reset + _times(_tile(state_weight, UNITS, unit, unit, square), state))
        update = tl.sigmoid(update + _times(_tile(state_weight + UNITS * UNITS, UNITS, unit, unit, square), state))
        hidden = _times(_tile(state_weight + 2 * UNITS * UNITS, UNITS, unit, unit, square), state)
        hidden += tl.load(biases + 5 * UNITS, real, other=0.0)
        candidate = tanh(candidate + reset * hidden)
        if TRAINING:
            own = saved + row * SAVED * UNITS + unit
            tl.store(own + RESET * UNITS, reset, real)
            tl.store(own + UPDATE * UNITS, update, real)
            tl.store(own + CANDIDATE * UNITS, candidate, real)
            tl.store(own + HIDDEN_CANDIDATE * UNITS, hidden, real)
            tl.store(own + PREVIOUS * UNITS, state, real)
            tl.store(own + QUERY * UNITS, query, real)
            tl.store(saved_weights + row * ASKED + word, weights)
        state = candidate + update * (state - candidate)
        tl.store(out + (2 * token + direction) * UNITS + unit, state, real)
        step += 1


@triton.jit(do_not_specialize=["tokens", "question_tokens"])
def backward(
    layouts: Pointer,
    questions: Pointer,
    keys: Pointer,
    question_gates: Pointer,
    score: Pointer,
    input_weight: Pointer,
    state_weight: Pointer,
    saved: Pointer,
    saved_weights: Pointer,
    saved_gates: Pointer,
    saved_inputs: Pointer,
    d_out: Pointer,
    d_projected: Pointer,  # (2, tokens, 3 * units): for the projection of the GRU's input
    d_hidden: Pointer,  # (2, tokens, 4 * units): for the projection of the state
    d_inputs: Pointer,  # (2, tokens, BLOCKS * units): before the gate
    d_gates: Pointer,  # (2, tokens, BLOCKS * units): before the sigmoid
    d_keys: Pointer,
    d_score: Pointer,  # (sequences, 2, units)
    tokens: int,
    question_tokens: int,
    UNITS: tl.constexpr,
    LANES: tl.constexpr,
    ASKED: tl.constexpr,
    BLOCKS: tl.constexpr,
    GATED: tl.constexpr,
) -> None:
    """The gradients that follow the recurrence. Matrix products make the rest from these."""
    layout, direction = layouts + 4 * tl.program_id(0), tl.program_id(1).to(tl.int64)
    start, length, first_asked = tl.load(layout), tl.load(layout + 1), tl.load(layout + 2)
    unit, word = tl.arange(0, LANES), tl.arange(0, ASKED)
    real, asked = unit < UNITS, word < tl.load(layout + 3)
    square, question = real[:, None] & real[None, :], asked[:, None] & real[None, :]
    WIDTH: tl.constexpr = BLOCKS * UNITS
    questions += first_asked * 2 * UNITS
    question_gates += (direction * question_tokens + first_asked) * WIDTH
    input_weight += direction * 3 * UNITS * WIDTH
    state_weight += direction * 4 * UNITS * UNITS
    first_key = (direction * question_tokens + first_asked) * UNITS
    own_keys = _tile(keys + first_key, UNITS, word, unit, question)
    own_score = tl.load(score + direction * UNITS + unit, real, other=0.0)

    d_state, d_own_score = tl.zeros((LANES,), tl.float32), tl.zeros((LANES,), tl.float32)
    d_own_keys, step = tl.zeros((ASKED, LANES), tl.float32), length - 1
    while step >= 0:
        token = start + step + direction * (length - 1 - 2 * step)
        row = direction * tokens + token
        own = saved + row * SAVED * UNITS + unit
        reset, update = tl.load(own + RESET * UNITS, real, other=0.0), tl.load(own + UPDATE * UNITS, real, other=0.0)
        candidate = tl.load(own + CANDIDATE * UNITS, real, other=0.0)
        d_state += tl.load(d_out + (2 * token + direction) * UNITS + unit, real, other=0.0)
        d_candidate = d_state * (1 - update) * (1 - candidate * candidate)
        d_update = d_state * (tl.load(own + PREVIOUS * UNITS, real, other=0.0) - candidate) * update * (1 - update)
        d_reset = d_candidate * tl.load(own + HIDDEN_CANDIDATE * UNITS, real, other=0.0) * reset * (1 - reset)

        d_weights = tl.zeros((ASKED,), tl.float32)
        for block in range(BLOCKS):
            column = block * UNITS
            place = row * WIDTH + column + unit
            d_block = _mix(d_reset, _tile(input_weight + column, WIDTH, unit, unit, square))
            d_block += _mix(d_update, _tile(input_weight + UNITS * WIDTH + column, WIDTH, unit, unit, square))
            d_block += _mix(d_candidate, _tile(input_weight + 2 * UNITS * WIDTH + column, WIDTH, unit, unit, square))
            if GATED:
                gate = tl.load(saved_gates + place, real, other=0.0)
                d_gate = d_block * tl.load(saved_inputs + place, real, other=0.0) * (1 - gate)
                tl.store(d_gates + place, d_gate, real)
                d_weights += _times(_tile(question_gates + column, WIDTH, word, unit, question), d_gate)
                d_block *= gate
            tl.store(d_inputs + place, d_block, real)
            if block >= BLOCKS - 2:
                values = _tile(questions + column - (BLOCKS - 2) * UNITS, 2 * UNITS, word, unit, question)
                d_weights += _times(values, d_block)

        weights = tl.load(saved_weights + row * ASKED + word)
        d_scores = weights * (d_weights - tl.sum(weights * d_weights, 0))
        activations = tanh(own_keys + tl.load(own + QUERY * UNITS, real, other=0.0)[None, :])
        d_own_score += _mix(d_scores, activations)
        d_sums = d_scores[:, None] * own_score[None, :] * (1 - activations * activations)
        d_own_keys += d_sums
        d_query = tl.sum(d_sums, 0)

        projected, hidden = d_projected + row * 3 * UNITS + unit, d_hidden + row * 4 * UNITS + unit
        tl.store(projected, d_reset, real)
        tl.store(projected + UNITS, d_update, real)
        tl.store(projected + 2 * UNITS, d_candidate, real)
        tl.store(hidden, d_reset, real)
        tl.store(hidden + UNITS, d_update, real)
        tl.store(hidden + 2 * UNITS, d_candidate * reset, real)
        tl.store(hidden + 3 * UNITS, d_query, real)
        d_state = d_state * update + _mix(d_reset, _tile(state_weight, UNITS, unit, unit, square))
        d_state += _mix(d_update, _tile(state_weight + UNITS * UNITS, UNITS, unit, unit, square))
        d_state += _mix(d_candidate * reset, _tile(state_weight + 2 * UNITS * UNITS, UNITS, unit, unit, square))
        d_state += _mix(d_query, _tile(state_weight + 3 * UNITS * UNITS, UNITS, unit, unit, square))
        step -= 1
    tl.store(d_keys + first_key + word[:, None] * UNITS + unit[None, :], d_own_keys, question)
    tl.store(d_score + (2 * tl.program_id(0) + direction) * UNITS + unit, d_own_score, real)
