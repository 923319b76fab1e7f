"""The hot operations in plain PyTorch, and the table through which layers call them.

These versions are the reference for the fused kernels, and the path for other devices and dtypes.
They call sub-modules and never read their weights, so quantized or wrapped modules keep working.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence
from torch.utils.checkpoint import checkpoint

from hf_mrc.modeling.ragged import Ragged, Sequences, masked_softmax, restore_order
from hf_mrc.modeling.word_batch import WordBatch

# Additive attention takes a few queries at a time: at most this many, and fewer where their
# (sequences, queries, keys, units) activations would pass the budget of elements.
MAX_QUERIES = 32
CPU_BUDGET = 2**20
ACCELERATOR_BUDGET = 2**26


def bigru(gru: nn.GRU | nn.LSTM, inputs: Sequences) -> Tensor:
    """Both directions of a one-layer GRU or LSTM, joined: (tokens, 2 * units)."""
    tokens, batch_sizes = inputs.layout.time_major()
    outputs, _ = gru(PackedSequence(inputs.expand()[tokens], torch.tensor(batch_sizes, device="cpu")))
    # Under autocast cuDNN may answer in another half type than the rest, and `cat` refuses to mix the two.
    return restore_order(outputs.data.to(inputs.table.dtype), tokens)


def gated_matching(cells: nn.ModuleList, passage: Sequences, question: Sequences) -> Tensor:
    """A forward and a backward `MatchingCell` run over the passage, joined: (tokens, 2 * units)."""
    words = passage.expand()
    questions, real = question.layout.pad(question.expand(), passage.layout.longest_first)
    outputs = []
    for direction, cell in enumerate(cells):
        tokens, batch_sizes = passage.layout.time_major(reverse=direction == 1)
        outputs.append(restore_order(_match(cell, words[tokens], batch_sizes, questions, real), tokens))
    return torch.cat(outputs, dim=-1)


def _match(cell: Any, words: Tensor, batch_sizes: list[int], questions: Tensor, real: Tensor) -> Tensor:
    question_keys = cell.question_key(questions)  # (sequences, question, units)
    state = words.new_zeros(batch_sizes[0], question_keys.shape[-1])
    states = []
    for word, word_key in zip(words.split(batch_sizes), cell.passage_key(words).split(batch_sizes), strict=True):
        running = len(word)
        state = state[:running]
        query = word_key + cell.state_key(state)
        scores = torch.tanh(question_keys[:running] + query[:, None]) @ cell.score
        weights = masked_softmax(scores, real[:running])
        context = (weights[:, None].to(questions.dtype) @ questions[:running]).squeeze(1)
        inputs = torch.cat([word, context], dim=-1) if cell.reads_passage else context
        if cell.gate is not None:
            inputs = torch.sigmoid(cell.gate(inputs)) * inputs
        state = cell.gru(inputs, state)
        states.append(state)
    return torch.cat(states)


def additive_attention(queries: Tensor, keys: Tensor, score: Tensor, values: Tensor, layout: Ragged) -> Tensor:
    """For each token t, the values of its sequence weighted by softmax_j(score · tanh(queries_t + keys_j))."""
    budget = CPU_BUDGET if queries.device.type == "cpu" else ACCELERATOR_BUDGET
    order, contexts = layout.longest_first, []
    done = 0
    while done < len(order):
        # Neighbours in length are padded together, so one long sequence does not widen the rest.
        longest = int(layout.lengths[order[done]])
        per_query = longest * keys.shape[-1]
        step = min(max(budget // per_query, 1), MAX_QUERIES)
        group = order[done : done + max(budget // (per_query * step), 1)]
        group_keys, real = layout.pad(keys, group)
        group_values, _ = layout.pad(values, group)
        parts = []
        for part in layout.pad(queries, group)[0].split(step, dim=1):
            arguments = (part, group_keys, score, group_values, real)
            if torch.is_grad_enabled():  # Recompute in the backward pass: keeping every part would be n × n × units.
                parts.append(checkpoint(_attend, *arguments, use_reentrant=False, preserve_rng_state=False))
            else:
                parts.append(_attend(*arguments))
        padded = torch.cat(parts, dim=1)
        contexts += [padded[row, :length] for row, length in enumerate(layout.lengths[group].tolist())]
        done += len(group)
    return restore_order(torch.cat(contexts), layout.to_device(layout.tokens_of(order)))


def _attend(queries: Tensor, keys: Tensor, score: Tensor, values: Tensor, real: Tensor) -> Tensor:
    scores = torch.tanh(queries[:, :, None] + keys[:, None]) @ score  # (sequences, queries, keys)
    return masked_softmax(scores, real[:, None]).to(values.dtype) @ values


def dropout(inputs: Tensor, probability: float) -> Tensor:
    return nn.functional.dropout(inputs, probability)


@dataclass
class Operations:
    """The package replaces these entries with its fused kernels when it is imported."""

    bigru: Callable[[nn.GRU, Sequences], Tensor]
    gated_matching: Callable[[nn.ModuleList, Sequences, Sequences], Tensor]
    additive_attention: Callable[[Tensor, Tensor, Tensor, Tensor, Ragged], Tensor]
    dropout: Callable[[Tensor, float], Tensor]
    # A shortcut through the whole of R-Net, which returns None where it does not apply.
    rnet_logits: Callable[[Any, WordBatch], tuple[Tensor, Tensor] | None]


OPERATIONS = Operations(bigru, gated_matching, additive_attention, dropout, lambda model, batch: None)


class Dropout(nn.Dropout):
    """`nn.Dropout` through the table."""

    def forward(self, input: Tensor) -> Tensor:
        return OPERATIONS.dropout(input, self.p) if self.training and self.p else input
