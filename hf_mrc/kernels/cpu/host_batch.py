"""The host's twin of `modeling/word_batch.py`, for `rnet_inference.py`."""

import numpy as np

from hf_mrc.kernels.cpu import word_kernel
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.cpu.packed import empty
from hf_mrc.kernels.host_layout import HostLayout


class HostBatch:
    """Tokens lie end to end, those of all the questions first."""

    def __init__(self, ids: Array, real: Array, separators: Array, spellings: Array, identities: Array) -> None:
        """From the fields of `ReaderInputs`."""
        self.shape = batch, length = real.shape
        lengths, self.cls_places, places = (np.empty(n, np.int64) for n in (2 * batch, batch, batch * (length + 1)))
        count = word_kernel.split(real, separators, lengths, self.cls_places, places)
        self.places = places = places[:count]  # In the flattened input.
        self.both, self.questions, self.passages = map(HostLayout, (lengths, lengths[:batch], lengths[batch:]))
        self.boundary = int(self.both.starts[batch])

        self.identities = identities.take(places).astype(np.int64, copy=False)
        ids = ids.take(places).astype(np.int64, copy=False)
        spellings = spellings.reshape(batch * length, -1).take(places, 0).astype(np.uint8, copy=False)
        self.rows, firsts = np.empty((2, count), np.int64)  # Each token's row among the distinct words.
        firsts = firsts[: word_kernel.distinct(ids, spellings, self.rows, firsts)]
        self.word_ids, self.spellings = ids.take(firsts), spellings.take(firsts, 0)

    def kinds(self, vectors: Array) -> Array:
        kinds = np.empty_like(self.rows)
        word_kernel.token_kinds(self.both.starts, self.both.lengths, self.identities, self.rows, vectors, kinds)
        return kinds

    def spelled(self) -> tuple[HostLayout, Array]:
        """The layout of the distinct words' bytes, and those bytes."""
        lengths, letters = np.empty_like(self.word_ids), np.empty(self.spellings.size, np.int64)
        count = word_kernel.spell(self.spellings, lengths, letters)
        return HostLayout(lengths), letters[:count]

    def joined(self, table: Array, layout: HostLayout, states: Array) -> Array:
        """The distinct words' vectors, each with the final `states` over its bytes."""
        out = empty(len(layout), table.shape[1] + states.shape[1])
        word_kernel.join(table, self.word_ids, layout.starts, layout.lengths, states, out)
        return out


def marked(table: Array, rows: Array, kinds: Array, marks: Array) -> tuple[Array, Array]:
    """The twin of `WordMatch`."""
    out, out_rows = empty(len(rows), table.shape[1]), np.empty_like(rows)
    return out[: word_kernel.mark(table, rows, kinds, marks, out, out_rows)], out_rows


def distinct_passages(layout: HostLayout, rows: Array) -> tuple[HostLayout, Array, Array]:
    """The layout and the `rows` of the distinct sequences, and each token's place among their tokens."""
    if len(layout) == 1:
        return layout, rows, np.arange(len(rows))
    seen: dict[bytes, int] = {}
    bounds = zip(layout.starts.tolist(), layout.lengths.tolist(), strict=True)
    copies = np.array([seen.setdefault(rows[at : at + length].tobytes(), len(seen)) for at, length in bounds])
    if len(seen) == len(copies):
        return layout, rows, np.arange(len(rows))
    kept = np.unique(copies, return_index=True)[1]
    distinct = HostLayout(layout.lengths[kept])
    return distinct, rows[layout.tokens_of(kept)], distinct.tokens_of(copies)
