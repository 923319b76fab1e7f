"""The checks with which each kernel starts. Compiled, they cost nanoseconds. Past them, nothing checks an address."""

import numpy as np

from hf_mrc.errors import InputError
from hf_mrc.kernels.cpu.linalg import Array, routine


@routine
def expect(array: Array, shape: tuple[int, ...]) -> None:
    """Floats of this shape, with contiguous rows."""
    if array.shape != shape or array.itemsize != 4:
        raise InputError("an array of the wrong shape or type")
    if array.size and shape[-1] > 1 and array.strides[-1] != 4:
        raise InputError("an array whose rows are not contiguous")


@routine
def expect_shape(array: Array, shape: tuple[int, ...]) -> None:
    """For an array that is read or written one element at a time."""
    if array.shape != shape:
        raise InputError("an array of the wrong shape")


@routine
def expect_rows(rows: Array, count: int, limit: int) -> None:
    """`count` indices below `limit`."""
    if len(rows) != count:
        raise InputError("the wrong number of indices")
    for at in range(count):
        if rows[at] < 0 or rows[at] >= limit:
            raise InputError("an index out of range")


@routine
def expect_spans(starts: Array, lengths: Array, count: int, tokens: int, longest: int) -> None:
    """`count` sequences that lie within `tokens`, and have from one token to `longest`."""
    if len(starts) != count or len(lengths) != count:
        raise InputError("the wrong number of sequences")
    for at in range(count):
        if lengths[at] < 1 or lengths[at] > longest or starts[at] < 0 or starts[at] > tokens - lengths[at]:
            raise InputError("a sequence that is empty or reaches past its array")


@routine
def starts_of(lengths: Array, tokens: int) -> Array:
    """Of sequences that lie end to end, and fill `tokens`."""
    starts, total = np.empty(len(lengths), np.int64), 0
    for at in range(len(lengths)):
        starts[at], total = total, total + lengths[at]
    expect_spans(starts, lengths, len(lengths), tokens, tokens)
    if total != tokens:
        raise InputError("sequences that do not fill their array")
    return starts


@routine
def expect_share(sequences: Array, starts: Array, lengths: Array, tokens: int, longest: int) -> None:
    """A share from `threads.shares`: some of a layout's sequences, longest first."""
    expect_spans(starts, lengths, len(lengths), tokens, longest)
    expect_rows(sequences, len(sequences), len(lengths))
    for at in range(1, len(sequences)):
        if lengths[sequences[at]] > lengths[sequences[at - 1]]:
            raise InputError("sequences that are not in order of length")
