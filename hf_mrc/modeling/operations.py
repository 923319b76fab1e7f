"""The hot operations in plain PyTorch. Each may have a fused twin, for which it is the reference.

They call sub-modules and do not read their weights, so quantized, wrapped or hooked modules keep working.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, ParamSpec, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence
from torch.utils.checkpoint import checkpoint

from hf_mrc.modeling.matching_cell import MatchingCell
from hf_mrc.modeling.ragged import Ragged, Sequences, restore_order, unpadded

# Additive attention takes as many queries at a time as keep their (queries, keys, units) activations within these.
CPU_BUDGET = 2**20
ACCELERATOR_BUDGET = 2**26

# Whether the twins may multiply in 16-bit integers. A model sets it from its config.
integer_products = ContextVar("integer_products", default=False)

_Operands = ParamSpec("_Operands")
_Outcome = TypeVar("_Outcome")


@contextmanager
def products_in_integers(allowed: bool) -> Iterator[None]:
    before = integer_products.set(allowed)
    try:
        yield
    finally:
        integer_products.reset(before)


class Operation(Generic[_Operands, _Outcome]):
    """The one door to the kernels: a plain function, and the faster twin that `hf_mrc.kernels` gives it.

    A twin returns None where it does not apply. A trace never gets one, because it could not see inside.
    """

    def __init__(self, plain: Callable[_Operands, _Outcome]) -> None:
        self.plain = plain
        self.twin: Callable[_Operands, _Outcome | None] | None = None

    def __call__(self, *args: _Operands.args, **kwargs: _Operands.kwargs) -> _Outcome:
        result = None if self.twin is None or torch.jit.is_tracing() else self.twin(*args, **kwargs)
        return self.plain(*args, **kwargs) if result is None else result


@Operation
def linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """For a layer that reads every token."""
    return layer(inputs)


@Operation
def bigru(gru: nn.GRU | nn.LSTM, inputs: Sequences) -> Tensor:
    """Both directions of a one-layer GRU or LSTM, joined: (tokens, 2 * units)."""
    vectors, layout = inputs.expand(), inputs.layout
    if torch.backends.cudnn.is_acceptable(vectors):
        gru = _ready_for_cudnn(gru)
    if torch.jit.is_tracing():  # Exporters know packing only in this form, which pads the whole batch on the way.
        padded, real = layout.pad(vectors)
        packed = pack_padded_sequence(padded, layout.lengths.cpu(), batch_first=True, enforce_sorted=False)
        return unpadded(pad_packed_sequence(gru(packed)[0], batch_first=True)[0], real)
    tokens, batch_sizes = layout.time_major(layout.longest_first())
    outputs, _ = gru(PackedSequence(vectors.index_select(0, tokens), batch_sizes.cpu()))
    # Under autocast cuDNN may answer in another half type than the rest, and `cat` refuses to mix the two.
    return restore_order(outputs.data.to(vectors.dtype), tokens)


def is_replica(module: nn.Module) -> bool:
    """Whether this is one of the copies that `nn.DataParallel` makes for each call."""
    return vars(module).get("_is_replica", False)


def _ready_for_cudnn(gru: nn.GRU | nn.LSTM) -> nn.GRU | nn.LSTM:
    if is_replica(gru):  # Its weights arrive apart, and cuDNN would warn of that at every call.
        gru.flatten_parameters()
    if torch.is_grad_enabled() and not gru.training and not gru.dropout:
        # cuDNN has a backward pass only in training mode. Other threads may be using the module, so a copy
        # with the same weights takes that mode.
        gru = copy.copy(gru)
        gru.training = True
    return gru


@Operation
def gated_matching(cells: nn.ModuleList, passage: Sequences, question: Sequences) -> Tensor:
    """A forward and a backward `MatchingCell` run over the passage, joined: (tokens, 2 * units)."""
    words, order = passage.expand(), passage.layout.longest_first()
    questions, real = question.layout.pad(question.expand())
    outputs = []
    for direction, cell in enumerate(matching_cells(cells)):
        tokens, batch_sizes = passage.layout.time_major(order, reverse=direction == 1)
        states = cell.scan(words.index_select(0, tokens), batch_sizes, questions[order], real[order])
        outputs.append(restore_order(states, tokens))
    return torch.cat(outputs, dim=-1)


def matching_cells(cells: nn.ModuleList) -> list[MatchingCell]:
    """A `ModuleList` does not know the type of its members."""
    return list(cells)  # type: ignore[arg-type]


@Operation
def additive_attention(queries: Tensor, keys: Tensor, score: Tensor, values: Tensor, layout: Ragged) -> Tensor:
    """For each token t, the values of its sequence weighted by softmax_j(score · tanh(queries_t + keys_j))."""
    budget = CPU_BUDGET if queries.is_cpu else ACCELERATOR_BUDGET
    return _attend_in_blocks(queries, keys, score, values, layout.lengths, budget)


@torch.jit.script_if_tracing
def _attend_in_blocks(
    queries: Tensor, keys: Tensor, score: Tensor, values: Tensor, lengths: Tensor, budget: int
) -> Tensor:
    sizes: list[int] = lengths.tolist()
    all_queries, all_keys, all_values = queries.split(sizes), keys.split(sizes), values.split(sizes)
    contexts = []
    for sequence in range(lengths.size(0)):
        own_queries, own_keys, own_values = all_queries[sequence], all_keys[sequence], all_values[sequence]
        step = budget // own_keys.numel() + 1
        for block in range((own_keys.size(0) + step - 1) // step):
            contexts.append(
                _attend_lightly(own_queries[block * step : (block + 1) * step], own_keys, score, own_values)
            )
    return torch.cat(contexts)


def _attend_lightly(queries: Tensor, keys: Tensor, score: Tensor, values: Tensor) -> Tensor:
    """The backward pass computes the activations again. Those of all blocks would be n × n × units."""
    if not torch.jit.is_scripting() and torch.is_grad_enabled():
        return checkpoint(_attend_block, queries, keys, score, values, use_reentrant=False, preserve_rng_state=False)
    return _attend_block(queries, keys, score, values)


def _attend_block(queries: Tensor, keys: Tensor, score: Tensor, values: Tensor) -> Tensor:
    scores = torch.tanh(queries[:, None] + keys) @ score  # (queries, keys)
    return scores.softmax(-1).to(values.dtype) @ values


@Operation
def distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows of an integer matrix, in any order, and each row's place among them."""
    distinct, places = torch.unique(rows if rows.is_cuda else rows.cpu(), dim=0, return_inverse=True)  # Not on MPS.
    return distinct.to(rows.device), places.to(rows.device)


@Operation
def dropout(inputs: Tensor, probability: float) -> Tensor:
    return nn.functional.dropout(inputs, probability)


class Dropout(nn.Dropout):
    """`nn.Dropout` through the operation."""

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training and self.p else input
