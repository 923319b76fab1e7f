"""The host's twin of `modeling/word_batch.py`, for `rnet_inference.py`."""

import numpy as np

from hf_mrc.kernels.cpu import word_kernel
from hf_mrc.kernels.host_layout import HostLayout
from hf_mrc.modeling.reader_inputs import ReaderInputs


class HostBatch:
    """Tokens lie end to end, those of all the questions first."""

    def __init__(self, inputs: ReaderInputs) -> None:
        real = inputs.real.numpy()
        self.shape = batch, length = real.shape
        lengths, self.cls_positions, places = (np.empty(n, np.int64) for n in (2 * batch, batch, batch * (length + 1)))
        count = word_kernel.split(real, inputs.separators.numpy(), lengths, self.cls_positions, places)
        self.places = places = places[:count]  # In the flattened input.
        self.both, self.questions, self.passages = map(HostLayout, (lengths, lengths[:batch], lengths[batch:]))
        self.boundary = int(self.both.starts[batch])

        self.identities = inputs.identities.numpy().take(places).astype(np.int64, copy=False)
        ids = inputs.ids.numpy().take(places).astype(np.int64, copy=False)
        spellings = inputs.spellings.byte().numpy().reshape(batch * length, -1).take(places, 0)
        self.rows, firsts = np.empty((2, count), np.int64)  # Each token's row among the distinct words.
        firsts = firsts[: word_kernel.distinct(ids, spellings, self.rows, firsts)]
        self.word_ids, self.spellings = ids.take(firsts), spellings.take(firsts, 0)

    def kinds(self, vectors: np.ndarray) -> np.ndarray:
        kinds = np.empty_like(self.rows)
        word_kernel.token_kinds(self.both.starts, self.both.lengths, self.identities, self.rows, vectors, kinds)
        return kinds

    def spelled(self) -> tuple[HostLayout, np.ndarray]:
        """The layout of the distinct words' bytes, and those bytes."""
        layout = HostLayout(np.maximum((self.spellings != 0).sum(1), 1))
        return layout, self.spellings[np.arange(self.spellings.shape[1]) < layout.lengths[:, None]].astype(np.int64)


def marked(table: np.ndarray, rows: np.ndarray, kinds: np.ndarray, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The twin of `WordMatch`."""
    out, out_rows = np.empty((len(rows), table.shape[1]), np.float32), np.empty_like(rows)
    return out[: word_kernel.mark(table, rows, kinds, marks, out, out_rows)], out_rows


def distinct_passages(layout: HostLayout, rows: np.ndarray) -> tuple[HostLayout, np.ndarray, np.ndarray]:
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
