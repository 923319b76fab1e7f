"""What the Triton kernels share."""

from typing import TypeAlias

import triton
import triton.language as tl

Pointer: TypeAlias = tl.tensor
# What a GRU's step saves for the backward pass, `units` numbers each.
RESET, UPDATE, CANDIDATE, HIDDEN, PREVIOUS, GRU_SAVED = (tl.constexpr(index) for index in range(6))


@triton.jit
def tanh(values: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * values) - 1


@triton.jit
def tile(start: Pointer, stride: tl.constexpr, rows: tl.tensor, columns: tl.tensor, mask: tl.tensor) -> tl.tensor:
    return tl.load(start + rows[:, None] * stride + columns[None, :], mask, other=0.0)


@triton.jit
def mix(weights: tl.tensor, matrix: tl.tensor) -> tl.tensor:
    """A sum down the columns stays within a thread, and one along the rows does not. So matrices come input first."""
    return tl.sum(weights[:, None] * matrix, 0)


@triton.jit
def store_gates(
    start: Pointer, reset: tl.tensor, update: tl.tensor, candidate: tl.tensor, real: tl.tensor, UNITS: tl.constexpr
) -> None:
    tl.store(start + RESET * UNITS, reset, real)
    tl.store(start + UPDATE * UNITS, update, real)
    tl.store(start + CANDIDATE * UNITS, candidate, real)


@triton.jit
def gru_step(
    reset: tl.tensor,  # before the sigmoid, as is `update`
    update: tl.tensor,
    candidate: tl.tensor,  # the input's part
    hidden: tl.tensor,  # the state's part of the candidate
    state: tl.tensor,
    saved: Pointer,
    real: tl.tensor,
    UNITS: tl.constexpr,
    TRAINING: tl.constexpr,
) -> tl.tensor:
    reset, update = tl.sigmoid(reset), tl.sigmoid(update)
    candidate = tanh(candidate + reset * hidden)
    if TRAINING:
        store_gates(saved, reset, update, candidate, real, UNITS)
        tl.store(saved + HIDDEN * UNITS, hidden, real)
        tl.store(saved + PREVIOUS * UNITS, state, real)
    return candidate + update * (state - candidate)


@triton.jit
def gru_gradients(d_state: tl.tensor, saved: Pointer, real: tl.tensor, UNITS: tl.constexpr) -> tuple[tl.tensor, ...]:
    """For the first five arguments of `gru_step`."""
    reset, update = tl.load(saved + RESET * UNITS, real, other=0.0), tl.load(saved + UPDATE * UNITS, real, other=0.0)
    candidate = tl.load(saved + CANDIDATE * UNITS, real, other=0.0)
    d_candidate = d_state * (1 - update) * (1 - candidate * candidate)
    d_update = d_state * (tl.load(saved + PREVIOUS * UNITS, real, other=0.0) - candidate) * update * (1 - update)
    d_reset = d_candidate * tl.load(saved + HIDDEN * UNITS, real, other=0.0) * reset * (1 - reset)
    return d_reset, d_update, d_candidate, d_candidate * reset, d_state * update
