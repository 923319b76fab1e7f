"""Additive attention in Triton. A program takes TILE tokens of a sequence, and meets the others TILE at a time.

Only (TILE, TILE, CHUNK) activations exist at once, and no weights are kept: the softmax is accumulated as the
tiles pass, and the backward pass computes the scores again. Tensors are contiguous float32.
"""

import triton
import triton.language as tl

from hf_mrc.kernels.cuda.triton_parts import Pointer, tanh

TILE = tl.constexpr(16)
CHUNK = tl.constexpr(16)  # Of the units.


@triton.jit
def _rows(matrix: Pointer, tokens: tl.tensor, real: tl.tensor, columns: tl.tensor, WIDTH: tl.constexpr) -> tl.tensor:
    mask = real[:, None] & (columns < WIDTH)[None, :]
    return tl.load(matrix + tokens[:, None] * WIDTH + columns[None, :], mask, other=0.0)


@triton.jit
def _activations(
    ours: Pointer,
    own: tl.tensor,
    own_real: tl.tensor,
    theirs: Pointer,
    other: tl.tensor,
    other_real: tl.tensor,
    unit: tl.tensor,
    UNITS: tl.constexpr,
) -> tl.tensor:
    """(own, other, unit). The sum is symmetric, so either side may be the queries."""
    left, right = _rows(ours, own, own_real, unit, UNITS), _rows(theirs, other, other_real, unit, UNITS)
    return tanh(left[:, None, :] + right[None, :, :])


@triton.jit
def _scores(
    ours: Pointer,
    own: tl.tensor,
    own_real: tl.tensor,
    theirs: Pointer,
    other: tl.tensor,
    other_real: tl.tensor,
    score: Pointer,
    UNITS: tl.constexpr,
) -> tl.tensor:
    terms = tl.zeros((TILE, TILE, CHUNK), tl.float32)
    for first in range(0, UNITS, CHUNK):
        unit = first + tl.arange(0, CHUNK)
        factors = tl.load(score + unit, unit < UNITS, other=0.0)
        terms += factors[None, None, :] * _activations(ours, own, own_real, theirs, other, other_real, unit, UNITS)
    return tl.sum(terms, 2)


@triton.jit
def forward(
    tiles: Pointer,  # (programs, 3) of int64: the tile's first token, and its sequence's first token and end
    queries: Pointer,  # (tokens, units)
    keys: Pointer,  # (tokens, units)
    score: Pointer,  # (units,)
    values: Pointer,  # (tokens, width)
    out: Pointer,  # (tokens, width)
    normalisers: Pointer,  # (tokens,): the log of each softmax's denominator
    UNITS: tl.constexpr,
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,  # WIDTH, up to a power of two
) -> None:
    tile = tiles + 3 * tl.program_id(0)
    own, first, end = tl.load(tile) + tl.arange(0, TILE), tl.load(tile + 1), tl.load(tile + 2)
    column = tl.arange(0, LANES)
    highest, total = tl.full((TILE,), float("-inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    mixed = tl.zeros((TILE, LANES), tl.float32)
    while first < end:
        other = first + tl.arange(0, TILE)
        scores = _scores(queries, own, own < end, keys, other, other < end, score, UNITS)
        scores = tl.where((other < end)[None, :], scores, float("-inf"))
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights, shrink = tl.exp(scores - higher[:, None]), tl.exp(highest - higher)
        added = tl.dot(weights, _rows(values, other, other < end, column, WIDTH), input_precision="ieee")
        mixed, total, highest = mixed * shrink[:, None] + added, total * shrink + tl.sum(weights, 1), higher
        first += TILE
    mask = (own < end)[:, None] & (column < WIDTH)[None, :]
    tl.store(out + own[:, None] * WIDTH + column[None, :], mixed / total[:, None], mask)
    tl.store(normalisers + own, highest + tl.log(total), own < end)


@triton.jit
def backward(
    tiles: Pointer,
    ours: Pointer,  # the queries or, FOR_KEYS, the keys
    theirs: Pointer,  # the other of the two
    score: Pointer,
    our_vectors: Pointer,  # the output's gradient or, FOR_KEYS, the values
    their_vectors: Pointer,  # the other of the two
    normalisers: Pointer,
    means: Pointer,  # (tokens,): each output times its gradient
    d_ours: Pointer,  # (tokens, units), zero at first, and left without the factor `score`
    d_rest: Pointer,  # each query's share of the gradient of `score`, zero at first; or, FOR_KEYS, that of the values
    UNITS: tl.constexpr,
    WIDTH: tl.constexpr,
    LANES: tl.constexpr,
    FOR_KEYS: tl.constexpr,
) -> None:
    """Runs once for the queries and once for the keys, so that no two programs add to one number."""
    tile = tiles + 3 * tl.program_id(0)
    own, first, end = tl.load(tile) + tl.arange(0, TILE), tl.load(tile + 1), tl.load(tile + 2)
    column = tl.arange(0, LANES)
    own_vectors, d_values = _rows(our_vectors, own, own < end, column, WIDTH), tl.zeros((TILE, LANES), tl.float32)
    while first < end:
        other = first + tl.arange(0, TILE)
        query = other[None, :] if FOR_KEYS else own[:, None]
        scores = _scores(ours, own, own < end, theirs, other, other < end, score, UNITS)
        scores -= tl.load(normalisers + query, query < end, other=0.0)
        weights = tl.exp(tl.where((own < end)[:, None] & (other < end)[None, :], scores, float("-inf")))
        other_vectors = _rows(their_vectors, other, other < end, column, WIDTH)
        d_weights = tl.dot(own_vectors, tl.trans(other_vectors), input_precision="ieee")
        d_scores = (weights * (d_weights - tl.load(means + query, query < end, other=0.0)))[:, :, None]
        if FOR_KEYS:
            d_values += tl.dot(weights, other_vectors, input_precision="ieee")
        for first_unit in range(0, UNITS, CHUNK):
            unit = first_unit + tl.arange(0, CHUNK)
            activations = _activations(ours, own, own < end, theirs, other, other < end, unit, UNITS)
            places, mask = own[:, None] * UNITS + unit[None, :], (own < end)[:, None] & (unit < UNITS)[None, :]
            tl.atomic_add(d_ours + places, tl.sum(d_scores * (1 - activations * activations), 1), mask, sem="relaxed")
            if not FOR_KEYS:
                tl.atomic_add(d_rest + places, tl.sum(d_scores * activations, 1), mask, sem="relaxed")
        first += TILE
    if FOR_KEYS:
        inside = (own < end)[:, None] & (column < WIDTH)[None, :]
        tl.store(d_rest + own[:, None] * WIDTH + column[None, :], d_values, inside)
