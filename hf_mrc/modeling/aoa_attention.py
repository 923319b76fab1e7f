"""Attention over attention, and the attention sum. Both work in log space."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.ragged import Sequences, distinct_rows
from hf_mrc.modeling.word_batch import Part


@dataclass
class Attention:
    """Logarithms, for the documents' tokens end to end. Past a query's end they are very low, and finite."""

    alpha: Tensor  # (tokens, longest query): for each query word, a distribution over its document
    beta: Tensor  # (batch, longest query): a distribution over each query
    attended: Tensor  # (tokens,): s, a distribution over each document


def attention_over_attention(document: Sequences, query: Sequences) -> Attention:
    everyone = np.arange(len(document.layout))
    documents, in_document = document.layout.pad(document.table, everyone)
    queries, in_query = query.layout.pad(query.table, everyone)
    match = documents @ queries.mT  # (batch, document, query)
    match = match.to(torch.promote_types(match.dtype, torch.float32))
    # Not minus infinity, whose differences are NaN. A few of these can be added without overflow.
    never, past_document, past_query = masked_logit(match.dtype) / 8, ~in_document[:, :, None], ~in_query[:, None]
    alpha = match.masked_fill(past_document, never).log_softmax(1)
    rows = match.masked_fill(past_query, never).log_softmax(2)
    beta = rows.masked_fill(past_document, never).logsumexp(1) - in_document.sum(1, keepdim=True).to(match).log()
    tokens = document.layout.to_device(np.flatnonzero(np.arange(match.shape[1]) < document.layout.lengths[:, None]))
    attended = (alpha + beta[:, None]).logsumexp(2).flatten().index_select(0, tokens)
    return Attention(alpha.masked_fill(past_query, never).flatten(0, 1).index_select(0, tokens), beta, attended)


def attention_sum(attended: Tensor, document: Part) -> tuple[Tensor, Tensor]:
    """For each token, log P of its word, and whether it is that word's most attended occurrence."""
    layout, tokens = document.layout, np.arange(len(attended))
    owners = np.repeat(np.arange(len(layout)), layout.lengths)
    loners = np.where(document.identities == 0, tokens, -1)  # An identity of 0 equals nothing.
    distinct, words = distinct_rows(np.stack([owners, document.identities, loners], axis=1))
    count, word, order = len(distinct), layout.to_device(words), layout.to_device(tokens)

    peak = attended.new_zeros(count).scatter_reduce_(0, word, attended.detach(), "amax", include_self=False)[word]
    total = attended.new_zeros(count).index_add(0, word, (attended - peak).exp())
    peaks = torch.where(attended < peak, len(tokens), order)  # Of equals, the first wins.
    first = order.new_zeros(count).scatter_reduce_(0, word, peaks, "amin", include_self=False)
    return total.log()[word] + peak, first[word] == order
