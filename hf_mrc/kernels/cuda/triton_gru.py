"""A BiGRU's recurrence in Triton: one launch, with a program for each sequence and direction.

On sequences of unequal length, cuDNN launches kernels at every time step. Here a program loads the
recurrent weights once and keeps them. The input arrives projected. Tensors are contiguous float32.
"""

import triton
import triton.language as tl

from hf_mrc.kernels.cuda.triton_parts import GRU_SAVED, Pointer, gru_gradients, gru_step, mix, store_gates, tile


@triton.jit
def forward(
    layouts: Pointer,  # (sequences, 2) of int64: the start and the length
    projected: Pointer,  # (tokens, 2, 3 * units)
    weight: Pointer,  # (2, units, 3 * units)
    bias: Pointer,  # (2, 3 * units)
    out: Pointer,  # (tokens, 2, units)
    saved: Pointer,  # (tokens, 2, GRU_SAVED, units)
    UNITS: tl.constexpr,
    LANES: tl.constexpr,  # UNITS, up to a power of two
    TRAINING: tl.constexpr,
) -> None:
    layout, direction = layouts + 2 * tl.program_id(0), tl.program_id(1)
    start, length = tl.load(layout), tl.load(layout + 1)
    unit = tl.arange(0, LANES)
    real = unit < UNITS
    square = real[:, None] & real[None, :]
    weight += direction * 3 * UNITS * UNITS
    bias += direction * 3 * UNITS + unit
    for_reset, for_update = (
        tile(weight, 3 * UNITS, unit, unit, square),
        tile(weight + UNITS, 3 * UNITS, unit, unit, square),
    )
    for_candidate = tile(weight + 2 * UNITS, 3 * UNITS, unit, unit, square)
    reset_bias, update_bias = tl.load(bias, real, other=0.0), tl.load(bias + UNITS, real, other=0.0)
    hidden_bias = tl.load(bias + 2 * UNITS, real, other=0.0)

    state, step = tl.zeros((LANES,), tl.float32), 0
    while step < length:
        row = 2 * (start + step + direction * (length - 1 - 2 * step)) + direction
        inputs = projected + row * 3 * UNITS + unit
        reset, update = tl.load(inputs, real, other=0.0), tl.load(inputs + UNITS, real, other=0.0)
        candidate = tl.load(inputs + 2 * UNITS, real, other=0.0)
        reset += reset_bias + mix(state, for_reset)
        update += update_bias + mix(state, for_update)
        hidden = hidden_bias + mix(state, for_candidate)
        state = gru_step(
            reset, update, candidate, hidden, state, saved + row * GRU_SAVED * UNITS + unit, real, UNITS, TRAINING
        )
        tl.store(out + row * UNITS + unit, state, real)
        step += 1


@triton.jit
def backward(
    layouts: Pointer,
    weight: Pointer,  # (2, 3 * units, units)
    saved: Pointer,
    d_out: Pointer,
    d_projected: Pointer,
    d_hidden: Pointer,  # (tokens, 2, 3 * units): for the projection of the state
    UNITS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    layout, direction = layouts + 2 * tl.program_id(0), tl.program_id(1)
    start, length = tl.load(layout), tl.load(layout + 1)
    unit = tl.arange(0, LANES)
    real = unit < UNITS
    square = real[:, None] & real[None, :]
    weight += direction * 3 * UNITS * UNITS
    for_reset, for_update = (
        tile(weight, UNITS, unit, unit, square),
        tile(weight + UNITS * UNITS, UNITS, unit, unit, square),
    )
    for_candidate = tile(weight + 2 * UNITS * UNITS, UNITS, unit, unit, square)

    d_state, step = tl.zeros((LANES,), tl.float32), length - 1
    while step >= 0:
        row = 2 * (start + step + direction * (length - 1 - 2 * step)) + direction
        d_state += tl.load(d_out + row * UNITS + unit, real, other=0.0)
        d_reset, d_update, d_candidate, d_own, d_state = gru_gradients(
            d_state, saved + row * GRU_SAVED * UNITS + unit, real, UNITS
        )
        store_gates(d_projected + row * 3 * UNITS + unit, d_reset, d_update, d_candidate, real, UNITS)
        store_gates(d_hidden + row * 3 * UNITS + unit, d_reset, d_update, d_own, real, UNITS)
        d_state += mix(d_reset, for_reset) + mix(d_update, for_update) + mix(d_own, for_candidate)
        step -= 1
