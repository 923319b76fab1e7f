"""Marks for the words of a question and a passage that have a counterpart in the other."""

import torch
from torch import Tensor, nn

from hf_mrc.modeling.shapes import KIND_COUNT, KIND_FEATURES, SHORTEST_NORM, SIMILARITY_STEPS, WHOLE_NORM
from hf_mrc.modeling.word_batch import WordBatch


class WordMatch(nn.Module):
    """Adds a learned vector for each of a token's features: all three with `similarity`, and else the first."""

    def __init__(self, size: int, similarity: bool) -> None:
        super().__init__()
        self.mark = nn.Parameter(torch.empty((3, size) if similarity else size))

    def forward(self, table: Tensor, rows: Tensor, kinds: Tensor) -> tuple[Tensor, Tensor]:
        """A table with a row for each pair of row and kind that occurs, and each token's row in it."""
        mark = self.mark if self.mark.dim() == 2 else self.mark[None]
        marks = (mark.new_tensor(KIND_FEATURES)[:, : mark.size(0), None] * mark).sum(1).to(table.dtype)
        pairs, rows = torch.unique(KIND_COUNT * rows + kinds, return_inverse=True)
        return table.index_select(0, pairs // KIND_COUNT) + marks.index_select(0, pairs % KIND_COUNT), rows


def token_kinds(batch: WordBatch, vectors: Tensor | None) -> Tensor:
    """In the order of `batch.rows`. Without the distinct words' `vectors`, a kind tells only of the match."""
    equal = batch.equal_words()  # (batch, question words, passage words)
    asked, read = 2 * equal.any(2).long(), 2 * equal.any(1).long()
    if vectors is not None:
        once = equal.sum(2) == 1
        products = _whole_products(batch, vectors)
        asked = asked + once.long() + 4 * _similarity_steps(products.amax(2)).to(asked.device)
        read = read + (equal & once[:, :, None]).any(1).long() + 4 * _similarity_steps(products.amax(1)).to(read.device)
    return batch.by_token(asked, read)


def _whole_scales(vectors: Tensor) -> Tensor:
    """What gives each row the length WHOLE_NORM. In float64, so that the order of the sum does not change it."""
    return (WHOLE_NORM / vectors.double().norm(dim=1, keepdim=True).clamp(min=SHORTEST_NORM)).float()


def _whole_products(batch: WordBatch, vectors: Tensor) -> Tensor:
    """The cosines times WHOLE_NORM²: (batch, question words, passage words). Padding repeats a real word."""
    vectors = (vectors if vectors.is_cuda else vectors.cpu()).float()  # Not every device has float64.
    whole = (vectors * _whole_scales(vectors)).round()
    asked, read = (
        nn.functional.embedding(part.layout.pad(rows)[0].to(whole.device), whole)
        for part, rows in zip((batch.question, batch.passage), batch.parted(batch.rows), strict=True)
    )
    with torch.autocast(whole.device.type, enabled=False):
        return asked @ read.transpose(1, 2)


def _similarity_steps(products: Tensor) -> Tensor:
    steps = (products * (SIMILARITY_STEPS / WHOLE_NORM**2)).round()
    return torch.where(steps > 0, steps, 0.0).clamp(max=SIMILARITY_STEPS).long()  # A NaN becomes 0.
