"""Gated matching in Triton: one launch, with a program for each sequence and direction.

All that does not depend on the state arrives projected, as in `matching_kernel`. Every vector is cut into
blocks of `units` numbers, so that a square block of weights fits in a program's registers. The GRU's input
has BLOCKS of them: the passage word's two, unless it reads only the context, and then the context's two.

Tensors are contiguous float32, and those of a direction have it as their first axis.
"""

import triton
import triton.language as tl

from hf_mrc.kernels.cuda.triton_parts import GRU_SAVED, Pointer, gru_gradients, gru_step, mix, store_gates, tanh, tile

# A step saves what the GRU does and then its query, in a (2, tokens, SAVED, units) tensor.
QUERY, SAVED = GRU_SAVED, tl.constexpr(GRU_SAVED + 1)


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
    input_weight: Pointer,  # (2, BLOCKS * units, 3 * units)
    state_weight: Pointer,  # (2, units, 4 * units): the GRU's, then the attention's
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
    own_keys = tile(keys + (direction * question_tokens + first_asked) * UNITS, UNITS, word, unit, question)
    own_score = tl.load(score + direction * UNITS + unit, real, other=0.0)

    state, step = tl.zeros((LANES,), tl.float32), 0
    while step < length:
        token = start + step + direction * (length - 1 - 2 * step)
        row = direction * tokens + token
        query = tl.load(word_keys + row * UNITS + unit, real, other=0.0)
        query += mix(state, tile(state_weight + 3 * UNITS, 4 * UNITS, unit, unit, square))
        scores = tl.where(asked, tl.sum(tanh(own_keys + query[None, :]) * own_score[None, :], 1), float("-inf"))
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
                inputs = mix(weights, tile(questions + column - (BLOCKS - 2) * UNITS, 2 * UNITS, word, unit, question))
            if GATED:
                gate = tl.load(word_gates + row * WIDTH + column + unit, real, other=0.0)
                gate = tl.sigmoid(gate + mix(weights, tile(question_gates + column, WIDTH, word, unit, question)))
                inputs *= gate
                if TRAINING:
                    tl.store(saved_gates + row * WIDTH + column + unit, gate, real)
            if TRAINING:
                tl.store(saved_inputs + row * WIDTH + column + unit, inputs, real)
            rows = input_weight + column * 3 * UNITS
            reset += mix(inputs, tile(rows, 3 * UNITS, unit, unit, square))
            update += mix(inputs, tile(rows + UNITS, 3 * UNITS, unit, unit, square))
            candidate += mix(inputs, tile(rows + 2 * UNITS, 3 * UNITS, unit, unit, square))

        reset += mix(state, tile(state_weight, 4 * UNITS, unit, unit, square))
        update += mix(state, tile(state_weight + UNITS, 4 * UNITS, unit, unit, square))
        hidden = mix(state, tile(state_weight + 2 * UNITS, 4 * UNITS, unit, unit, square))
        hidden += tl.load(biases + 5 * UNITS, real, other=0.0)
        own = saved + row * SAVED * UNITS + unit
        if TRAINING:
            tl.store(own + QUERY * UNITS, query, real)
            tl.store(saved_weights + row * ASKED + word, weights)
        state = gru_step(reset, update, candidate, hidden, state, own, real, UNITS, TRAINING)
        tl.store(out + (2 * token + direction) * UNITS + unit, state, real)
        step += 1


@triton.jit(do_not_specialize=["tokens", "question_tokens"])
def backward(
    layouts: Pointer,
    questions: Pointer,
    keys: Pointer,
    question_gates: Pointer,
    score: Pointer,
    input_weight: Pointer,  # transposed, as is `state_weight`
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
    own_keys = tile(keys + first_key, UNITS, word, unit, question)
    own_score = tl.load(score + direction * UNITS + unit, real, other=0.0)

    d_state, d_own_score = tl.zeros((LANES,), tl.float32), tl.zeros((LANES,), tl.float32)
    d_own_keys, step = tl.zeros((ASKED, LANES), tl.float32), length - 1
    while step >= 0:
        token = start + step + direction * (length - 1 - 2 * step)
        row = direction * tokens + token
        own = saved + row * SAVED * UNITS + unit
        d_state += tl.load(d_out + (2 * token + direction) * UNITS + unit, real, other=0.0)
        d_reset, d_update, d_candidate, d_own, d_state = gru_gradients(d_state, own, real, UNITS)

        terms = tl.zeros((ASKED, LANES), tl.float32)
        for block in range(BLOCKS):
            column = block * UNITS
            place = row * WIDTH + column + unit
            d_block = mix(d_reset, tile(input_weight + column, WIDTH, unit, unit, square))
            d_block += mix(d_update, tile(input_weight + UNITS * WIDTH + column, WIDTH, unit, unit, square))
            d_block += mix(d_candidate, tile(input_weight + 2 * UNITS * WIDTH + column, WIDTH, unit, unit, square))
            if GATED:
                gate = tl.load(saved_gates + place, real, other=0.0)
                d_gate = d_block * tl.load(saved_inputs + place, real, other=0.0) * (1 - gate)
                tl.store(d_gates + place, d_gate, real)
                terms += tile(question_gates + column, WIDTH, word, unit, question) * d_gate[None, :]
                d_block *= gate
            tl.store(d_inputs + place, d_block, real)
            if block >= BLOCKS - 2:
                values = tile(questions + column - (BLOCKS - 2) * UNITS, 2 * UNITS, word, unit, question)
                terms += values * d_block[None, :]

        weights, d_weights = tl.load(saved_weights + row * ASKED + word), tl.sum(terms, 1)
        d_scores = weights * (d_weights - tl.sum(weights * d_weights, 0))
        activations = tanh(own_keys + tl.load(own + QUERY * UNITS, real, other=0.0)[None, :])
        d_own_score += mix(d_scores, activations)
        d_sums = d_scores[:, None] * own_score[None, :] * (1 - activations * activations)
        d_own_keys += d_sums
        d_query = tl.sum(d_sums, 0)

        store_gates(d_projected + row * 3 * UNITS + unit, d_reset, d_update, d_candidate, real, UNITS)
        store_gates(d_hidden + row * 4 * UNITS + unit, d_reset, d_update, d_own, real, UNITS)
        tl.store(d_hidden + (row * 4 + 3) * UNITS + unit, d_query, real)
        d_state += mix(d_reset, tile(state_weight, UNITS, unit, unit, square))
        d_state += mix(d_update, tile(state_weight + UNITS * UNITS, UNITS, unit, unit, square))
        d_state += mix(d_own, tile(state_weight + 2 * UNITS * UNITS, UNITS, unit, unit, square))
        d_state += mix(d_query, tile(state_weight + 3 * UNITS * UNITS, UNITS, unit, unit, square))
        step -= 1
    tl.store(d_keys + first_key + word[:, None] * UNITS + unit[None, :], d_own_keys, question)
    tl.store(d_score + (2 * tl.program_id(0) + direction) * UNITS + unit, d_own_score, real)
