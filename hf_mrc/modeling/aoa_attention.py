"""Attention over attention, and the attention sum. Both work in log space."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hf_mrc.modeling.operations import distinct_rows
from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.ragged import Sequences, unpadded
from hf_mrc.modeling.word_batch import Part


@dataclass
class Attention:
    """Logarithms, for the documents' tokens end to end. Past a query's end they are very low, and finite."""

    alpha: Tensor  # (tokens, longest query): for each query word, a distribution over its document
    beta: Tensor  # (batch, longest query): a distribution over each query
    attended: Tensor  # (tokens,): s, a distribution over each document


def attention_over_attention(document: Sequences, query: Sequences) -> Attention:
    documents, in_document = document.layout.pad(document.table)
    queries, in_query = query.layout.pad(query.table)
    match = documents @ queries.transpose(1, 2)  # (batch, document, query)
    match = match.to(torch.promote_types(match.dtype, torch.float32))
    # Not minus infinity, whose differences are NaN. A few of these can be added without overflow.
    never, past_document, past_query = masked_logit(match.dtype) / 8, ~in_document[:, :, None], ~in_query[:, None]
    alpha = match.masked_fill(past_document, never).log_softmax(1)
    rows = match.masked_fill(past_query, never).log_softmax(2)
    beta = rows.masked_fill(past_document, never).logsumexp(1) - document.layout.lengths[:, None].to(match.dtype).log()
    attended = (alpha + beta[:, None]).logsumexp(2)
    return Attention(unpadded(alpha.masked_fill(past_query, never), in_document), beta, unpadded(attended, in_document))


def attention_sum(attended: Tensor, document: Part) -> tuple[Tensor, Tensor]:
    """For each token, log P of its word, and whether it is that word's most attended occurrence."""
    identities = document.identities.long()
    loners = document.places.masked_fill(identities != 0, -1)  # An identity of 0 equals nothing.
    _, word = distinct_rows(torch.stack([document.owners, identities, loners], dim=1))

    def highest_of_word(values: Tensor) -> Tensor:
        return torch.full_like(values, -torch.inf).scatter_reduce(0, word, values, "amax")[word]

    peak = highest_of_word(attended.detach())
    total = torch.zeros_like(attended).scatter_add(0, word, (attended - peak).exp())
    # Of equals, the first wins. Positions are compared as floats, because MPS cannot reduce int64.
    earliness = (document.owners * document.mask.size(1) - document.places).to(attended.dtype)
    return total[word].log() + peak, highest_of_word(earliness.masked_fill(attended < peak, -torch.inf)) == earliness
