"""Marks for the words of a question and a passage that have a counterpart in the other."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hf_mrc.modeling.ragged import distinct_values, to_device
from hf_mrc.modeling.word_batch import WordBatch

_STEPS = 8  # Similarity is rounded to eighths, so that most repeats of a word still share one row.
SHORTEST = 1e-12
UNIT = 1024  # Vectors get whole numbers of this length. Their products are then exact, whatever the batch.
# A token's kind is 4 * its similarity in steps + 2 * whether the other text has it + whether the passage has it once.
_KINDS = np.arange(4 * (_STEPS + 1))
KIND_FEATURES = np.stack([_KINDS % 4 // 2, _KINDS % 2, _KINDS // 4 * 2 / _STEPS - 0.5], axis=1).astype(np.float32)


class WordMatch(nn.Module):
    """Adds a learned vector for each of a token's KIND_FEATURES: all three with `similarity`, and else the first."""

    def __init__(self, size: int, similarity: bool) -> None:
        super().__init__()
        self.mark = nn.Parameter(torch.empty((KIND_FEATURES.shape[1], size) if similarity else size))

    def forward(self, table: Tensor, rows: np.ndarray, kinds: np.ndarray) -> tuple[Tensor, np.ndarray]:
        """A table with a row for each pair of row and kind that occurs, and each token's row in it."""
        sources, kinds, rows = marked_rows(rows, kinds)
        marks = marks_by_kind(self.mark, to_device(KIND_FEATURES, table.device).to(self.mark))
        marks = marks.index_select(0, to_device(kinds, table.device)).to(table.dtype)
        return table.index_select(0, to_device(sources, table.device)) + marks, rows


def marks_by_kind(mark: Any, features: Any) -> Any:
    """For tensors and for arrays."""
    mark = mark.reshape(-1, mark.shape[-1])
    return (features[:, : len(mark), None] * mark).sum(1)


def marked_rows(rows: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row and the kind of each distinct pair of the two, and each token's pair."""
    pairs, places = distinct_values(len(_KINDS) * rows + kinds)
    return pairs // len(_KINDS), pairs % len(_KINDS), places


def token_kinds(batch: WordBatch, closest: np.ndarray | None) -> np.ndarray:
    """For the questions' tokens and then the passages'. `closest` is from `closest_products`."""
    question, passage = batch.question, batch.passage
    kinds = 2 * np.concatenate([question.matched, passage.matched])
    if closest is None:
        return kinds
    (asked, asked_real), (read, read_real) = (part.layout.padded_tokens(slice(None)) for part in (question, passage))
    equal = (question.identities[asked][:, :, None] == passage.identities[read][:, None]) & read_real[:, None]
    single = equal.sum(2) == 1
    once = np.concatenate([single[asked_real], (equal & single[:, :, None]).any(1)[read_real]])
    steps = np.fmax(np.rint(closest * (_STEPS / UNIT**2)), 0).astype(np.int64)  # A NaN becomes 0.
    return 4 * np.minimum(steps, _STEPS) + kinds + (once & (kinds > 0))


def closest_products(batch: WordBatch, vectors: Tensor) -> np.ndarray:
    """Each token's largest product with a token of the other text. `vectors` are those of the distinct words."""
    vectors = (vectors if vectors.is_cuda else vectors.cpu()).float()  # Not every device has float64.
    # In float64, so that the order of the sum does not change the rounding.
    scales = (UNIT / vectors.double().norm(dim=1, keepdim=True).clamp(SHORTEST)).float()
    whole, padded, masks = (vectors * scales).round(), [], []
    for part in (batch.question, batch.passage):
        tokens, real = part.layout.padded_tokens(slice(None))  # A repeated token changes no maximum.
        padded.append(nn.functional.embedding(to_device(part.words[tokens], whole.device), whole))
        masks.append(real)
    with torch.autocast(whole.device.type, enabled=False):
        products = padded[0] @ padded[1].mT
    return np.concatenate([products.amax(axis).cpu().numpy()[real] for axis, real in zip((2, 1), masks, strict=True)])
