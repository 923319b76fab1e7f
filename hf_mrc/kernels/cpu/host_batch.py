"""The NumPy twin of `modeling/word_batch.py`, for `rnet_inference.py`."""

from dataclasses import dataclass

import numpy as np
import torch

from hf_mrc.kernels.host_layout import HostLayout, distinct_values, first_of_each_row
from hf_mrc.modeling.reader_inputs import ReaderInputs


@dataclass
class HostPart:
    """The questions, or the passages, of a batch."""

    layout: HostLayout
    mask: np.ndarray  # (batch, length): where the part lies in the input
    rows: np.ndarray  # (tokens,): each token's row among the batch's distinct words


class HostBatch:
    def __init__(self, inputs: ReaderInputs) -> None:
        ids, real, separators = inputs.ids.numpy(), inputs.real.numpy(), inputs.separators.numpy()
        batch, first_separators = np.arange(len(ids)), separators.argmax(1)
        self.identities, self.cls_positions = inputs.identities.numpy(), real.argmax(1)
        after_question = np.arange(ids.shape[1]) >= first_separators[:, None]
        in_question, in_passage = real & ~after_question, real & after_question & ~separators
        in_question[batch, self.cls_positions] = False
        # An empty part is read as the special token before it.
        in_question[batch, self.cls_positions] = ~in_question.any(1)
        in_passage[batch, first_separators] = ~in_passage.any(1)

        used = in_question | in_passage
        used_ids, spellings = ids[used], inputs.spellings.to(torch.uint8).numpy()[used]
        first, inverse = first_of_each_row(np.hstack([used_ids[:, None].view(np.uint8), spellings]))
        self.word_ids, self.spellings = used_ids[first], spellings[first]
        rows = np.zeros(ids.shape, np.int64)
        rows[used] = inverse
        self.question, self.passage = (
            HostPart(HostLayout(mask.sum(1)), mask, rows[mask]) for mask in (in_question, in_passage)
        )

    def matches(self, with_once: bool) -> np.ndarray:
        """2 * whether the other text has a token's word + whether the passage has it once. Questions come first."""
        columns = np.flatnonzero(self.question.mask.any(0))
        in_question, in_passage = self.question.mask[:, columns], self.passage.mask
        equal = np.where(in_question, self.identities[:, columns], 0)[:, :, None] == self.identities[:, None]
        equal &= (in_passage & (self.identities != 0))[:, None]  # (batch, columns, length)
        asked, read = 2 * equal.any(2), 2 * equal.any(1)
        if with_once:
            once = equal.sum(2) == 1
            asked, read = asked + once, read + (equal & once[:, :, None]).any(1)
        return np.concatenate([asked[in_question], read[in_passage]])

    def spelled(self) -> tuple[HostLayout, np.ndarray, np.ndarray]:
        """The layout of the distinct words' bytes, the distinct bytes, and each byte's place among those."""
        layout = HostLayout(np.maximum((self.spellings != 0).sum(1), 1))
        return layout, *distinct_values(self.spellings[np.arange(self.spellings.shape[1]) < layout.lengths[:, None]])


def distinct_passages(layout: HostLayout, rows: np.ndarray) -> tuple[HostLayout, np.ndarray, np.ndarray]:
    """The layout and the `rows` of the distinct sequences, and each token's place among their tokens."""
    seen: dict[bytes, int] = {}
    bounds = zip(layout.starts.tolist(), layout.lengths.tolist(), strict=True)
    copies = np.array([seen.setdefault(rows[at : at + length].tobytes(), len(seen)) for at, length in bounds])
    if len(seen) == len(copies):
        return layout, rows, np.arange(len(rows))
    kept = np.unique(copies, return_index=True)[1]
    distinct = HostLayout(layout.lengths[kept])
    return distinct, rows[layout.tokens_of(kept)], distinct.tokens_of(copies)
