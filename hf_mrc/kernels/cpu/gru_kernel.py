"""The recurrent part of a GRU, in torch's convention: the gates are reset, update and candidate.

A call runs one direction over some of a batch's sequences, given longest first. It steps ROWS of
them together, so that each weight it loads serves all of those. The processor cannot foresee so
many streams through memory, so each step prefetches for the token that is `ahead` of it, by 1 or -1, and
the `following` row of the inputs. It does so between its sums, because a burst of prefetches stalls the core.
"""

import numpy as np

from hf_mrc.kernels.cpu.checks import expect, expect_rows, expect_share
from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.kernels.cpu.integers import apply_weight, expect_packed, room
from hf_mrc.kernels.cpu.linalg import (
    ROWS,
    Array,
    clear,
    copy_row,
    padded,
    scratch,
    whole_vectors,
)
from hf_mrc.kernels.cpu.simd import LANES, helper, load, load_whole, prefetch, sigmoid, store, store_whole, tanh

# What a step saves for the backward pass, along the middle axis of a (tokens, SAVED, units) array.
RESET, UPDATE, CANDIDATE, HIDDEN_CANDIDATE, PREVIOUS = range(5)
SAVED = 5
_INPUT_BIAS, _STATE_BIAS, _GATES = range(3)


@helper
def token_at(starts: Array, lengths: Array, sequence: int, step: int, reverse: bool) -> int:
    return starts[sequence] + (lengths[sequence] - 1 - step if reverse else step)


@helper
def count_running(lengths: Array, group: Array, step: int) -> int:
    running = len(group)
    while lengths[group[running - 1]] <= step:
        running -= 1
    return running


@helper
def step_room(biases: Array) -> Array:
    """The input's and the state's biases, added up for the first two gates, and room for ROWS rows of gates."""
    units, made = biases.shape[1] // 3, padded(_GATES + ROWS, biases.shape[1])
    for j in range(biases.shape[1]):
        made[_INPUT_BIAS, j] = biases[0, j] + biases[1, j] if j < 2 * units else biases[0, j]
        made[_STATE_BIAS, j] = biases[1, j]
    return made


@helper
def gru_gates(inputs: Array, input_row: int, following: int, hidden: Array, row: int, own: Array) -> None:
    """A step's first half. Callers take all rows through it before `gru_step`, which then need not wait for it."""
    for j in range(0, own.shape[1] // 3 * 2, LANES):
        total = load(inputs, (input_row, j)) + load_whole(own, (_INPUT_BIAS, j)) + load_whole(hidden, (row, j))
        store_whole(own, (_GATES + row % ROWS, j), sigmoid(total))
        prefetch(inputs, (following, j))


@helper
def gru_step(
    inputs: Array,
    input_row: int,
    following: int,
    hidden: Array,
    row: int,
    own: Array,
    state: Array,
    out: Array,
    saved: Array,
    token: int,
    ahead: int,
) -> None:
    """Update `state[row]` from the two projections. `own` is `step_room`; `hidden` and `state` are `padded`."""
    units, gates = out.shape[1], _GATES + row % ROWS
    for j in range(0, units, LANES):
        # Lanes past `units` compute with the next gate's numbers, and reach only the padding.
        reset, update, n = load_whole(own, (gates, j)), load_whole(own, (gates, units + j)), 2 * units + j
        hidden_candidate = load_whole(hidden, (row, n)) + load_whole(own, (_STATE_BIAS, n))
        candidate = tanh(load(inputs, (input_row, n)) + load_whole(own, (_INPUT_BIAS, n)) + reset * hidden_candidate)
        previous = load_whole(state, (row, j))
        current = candidate + update * (previous - candidate)
        store_whole(state, (row, j), current)
        store(out, (token, j), current)
        prefetch(out, (token + ahead, j))
        prefetch(inputs, (following, n))
        if len(saved):
            for part in range(SAVED):
                prefetch(saved, (token + ahead, part, j))
            store(saved, (token, RESET, j), reset)
            store(saved, (token, UPDATE, j), update)
            store(saved, (token, CANDIDATE, j), candidate)
            store(saved, (token, HIDDEN_CANDIDATE, j), hidden_candidate)
            store(saved, (token, PREVIOUS, j), previous)


@helper
def gru_step_backward(
    d_out: Array,
    saved: Array,
    token: int,
    d_direct: Array,
    d_projected: Array,
    row: int,
    d_inputs: Array,
    d_hidden: Array,
    ahead: int,
) -> None:
    """Gradients for a step's projected input and state, both as (tokens, gates, units).

    The state's gradient arrives in two parts: directly through the update gate, which this
    replaces by the previous state's, and through the recurrent weights.
    """
    for j in range(0, d_out.shape[1], LANES):
        prefetch(d_out, (token + ahead, j))
        for part in range(SAVED):
            prefetch(saved, (token + ahead, part, j))
        for part in range(3):
            prefetch(d_inputs, (token + ahead, part, j))
            prefetch(d_hidden, (token + ahead, part, j))
        d_state = load(d_out, (token, j)) + load(d_direct, (row, j)) + load(d_projected, (row, j))
        reset, update = load(saved, (token, RESET, j)), load(saved, (token, UPDATE, j))
        candidate = load(saved, (token, CANDIDATE, j))
        d_candidate = d_state * (1 - update) * (1 - candidate * candidate)
        d_update = d_state * (load(saved, (token, PREVIOUS, j)) - candidate) * update * (1 - update)
        d_reset = d_candidate * load(saved, (token, HIDDEN_CANDIDATE, j)) * reset * (1 - reset)
        store(d_direct, (row, j), d_state * update)
        store(d_inputs, (token, RESET, j), d_reset)
        store(d_inputs, (token, UPDATE, j), d_update)
        store(d_inputs, (token, CANDIDATE, j), d_candidate)
        store(d_hidden, (token, RESET, j), d_reset)
        store(d_hidden, (token, UPDATE, j), d_update)
        store(d_hidden, (token, CANDIDATE, j), d_candidate * reset)


@Kernel
def forward(
    sequences: Array,
    starts: Array,
    lengths: Array,
    reverse: bool,
    inputs: Array,  # (rows, 3 * units): projected, without bias
    input_rows: Array,  # (tokens,)
    weight: Array,  # (3 * units, units), packed
    biases: Array,  # (2, 3 * units)
    out: Array,  # (tokens, units)
    saved: Array,  # (tokens or 0, SAVED, units)
    integers: bool,
) -> None:
    tokens, units = out.shape
    expect_share(sequences, starts, lengths, tokens, tokens)
    expect_rows(input_rows, tokens, len(inputs))
    expect(inputs, (len(inputs), 3 * units))
    expect_packed(weight, 3 * units, units, integers)
    expect(biases, (2, 3 * units))
    expect(out, (tokens, units))
    if len(saved):
        expect(saved, (tokens, SAVED, units))

    spare, ahead, following = room(ROWS, units), -1 if reverse else 1, np.empty(ROWS, np.int64)
    state, hidden, own = scratch(units), scratch(whole_vectors(3 * units)), step_room(biases)
    for first in range(0, len(sequences), ROWS):
        group = sequences[first : first + ROWS]
        clear(state)
        clear(hidden)
        for step in range(lengths[group[0]]):
            running = count_running(lengths, group, step)
            if step:
                apply_weight(hidden, state, weight, running, integers, spare)
            for row in range(running):
                token = token_at(starts, lengths, group[row], step, reverse)
                following[row] = input_rows[token + ahead if step + 1 < lengths[group[row]] else token]
                gru_gates(inputs, input_rows[token], following[row], hidden, row, own)
            for row in range(running):
                token = token_at(starts, lengths, group[row], step, reverse)
                gru_step(inputs, input_rows[token], following[row], hidden, row, own, state, out, saved, token, ahead)


@Kernel
def backward(
    sequences: Array,
    starts: Array,
    lengths: Array,
    reverse: bool,
    weight: Array,  # its transpose, packed
    saved: Array,
    d_out: Array,
    d_inputs: Array,  # (tokens, 3, units)
    d_hidden: Array,  # (tokens, 3, units)
    d_hidden_flat: Array,  # the same memory as (tokens, 3 * units)
    integers: bool,
) -> None:
    tokens, units = d_out.shape
    expect_share(sequences, starts, lengths, tokens, tokens)
    expect_packed(weight, units, 3 * units, integers)
    expect(saved, (tokens, SAVED, units))
    expect(d_out, (tokens, units))
    expect(d_inputs, (tokens, 3, units))
    expect(d_hidden, (tokens, 3, units))
    expect(d_hidden_flat, (tokens, 3 * units))

    spare = room(ROWS, 3 * units)
    d_direct, d_projected, d_gates = scratch(units), scratch(whole_vectors(units)), scratch(3 * units)
    for first in range(0, len(sequences), ROWS):
        group = sequences[first : first + ROWS]
        clear(d_direct)
        clear(d_projected)
        for step in range(lengths[group[0]] - 1, -1, -1):
            running = count_running(lengths, group, step)
            for row in range(running):
                token = token_at(starts, lengths, group[row], step, reverse)
                gru_step_backward(
                    d_out, saved, token, d_direct, d_projected, row, d_inputs, d_hidden, 1 if reverse else -1
                )
                copy_row(d_gates, row, d_hidden_flat, token)
            if step:
                apply_weight(d_projected, d_gates, weight, running, integers, spare)
