"""The host's twin of `modeling/word_batch.py`, for `rnet_inference.py`."""

import numpy as np

from hf_mrc.kernels.cpu import word_kernel
from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.host_layout import HostLayout


class HostBatch:
    """Tokens lie end to end, those of all the questions first. So do their `lengths`."""

    def __init__(self, inputs: dict[str, Array], separator_id: int) -> None:
        ids = np.asarray(inputs["input_ids"], np.int64)
        self.shape = self.size, _ = ids.shape
        self.lengths, self.places = word_kernel.split(ids, np.asarray(inputs["attention_mask"], np.int64), separator_id)
        self.boundary, self._tokens = sum(self.lengths[: self.size].tolist()), self.places[: -self.size]
        self.identities = np.asarray(inputs["word_identity"], np.int64).take(self._tokens)
        spellings = np.asarray(inputs["char_ids"], np.uint8).reshape(ids.size, -1)
        self.rows, self.word_ids, self.sizes, self.letters = word_kernel.distinct(self._tokens, ids.ravel(), spellings)

    def by_token(self, values: Array) -> Array:
        """From (batch, length, width)."""
        return values.reshape(-1, values.shape[-1]).take(self._tokens, 0)


def distinct_passages(lengths: Array, rows: Array) -> tuple[Array, Array, Array] | None:
    """The lengths and the `rows` of the distinct sequences, and each token's place among theirs. None if all are."""
    if len(lengths) == 1:
        return None
    seen: dict[bytes, int] = {}
    layout = HostLayout(lengths)
    bounds = zip(layout.starts.tolist(), lengths.tolist(), strict=True)
    copies = np.array([seen.setdefault(rows[at : at + length].tobytes(), len(seen)) for at, length in bounds])
    if len(seen) == len(copies):
        return None
    kept = np.unique(copies, return_index=True)[1]
    return lengths[kept], rows[layout.tokens_of(kept)], HostLayout(lengths[kept]).tokens_of(copies)
