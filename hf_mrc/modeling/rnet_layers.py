"""R-Net's layers. Tensors are (tokens, features), with a batch's sequences end to end."""

import torch
from torch import Tensor, nn

from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.frozen_encoder import FrozenEncoder, FrozenStates
from hf_mrc.modeling.matching_cell import MatchingCell
from hf_mrc.modeling.operations import Dropout, additive_attention, bigru, gated_matching, linear, matching_cells
from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.ragged import Ragged, Sequences, masked_softmax
from hf_mrc.modeling.shapes import EncoderShape
from hf_mrc.modeling.word_batch import Part


class Encoder(nn.Module):
    """A stack of BiGRUs."""

    def __init__(self, input_size: int, config: RNetConfig) -> None:
        super().__init__()
        sizes = [input_size] + [2 * config.hidden_size] * (config.num_encoder_layers - 1)
        self.layers = nn.ModuleList(nn.GRU(size, config.hidden_size, bidirectional=True) for size in sizes)
        self.dropout = Dropout(config.dropout)

    def forward(self, inputs: Sequences) -> Tensor:
        for layer in self.layers:
            inputs = Sequences(self.dropout(bigru(layer, inputs)), inputs.layout)  # type: ignore[arg-type]
        return inputs.table


class ContextualVectors(nn.Module):
    """As with ELMo, learned mixes of a frozen encoder's layers. Each is added at one of R-Net's steps."""

    def __init__(self, shape: EncoderShape, sizes: tuple[int, ...], dropout: float) -> None:
        super().__init__()
        self.encoder = FrozenEncoder(shape)
        self.mixes = nn.Parameter(torch.empty(len(sizes), shape.layers))
        self.projections = nn.ModuleList(nn.Linear(shape.width + shape.features, size, bias=False) for size in sizes)
        self.dropout = Dropout(dropout)

    def forward(self, states: FrozenStates) -> list[Tensor]:
        mixed = (self.mixes.softmax(1) @ states.layers.flatten(1)).view(-1, *states.layers.shape[1:])
        return [
            linear(projection, torch.cat([self.dropout(mix), states.features.to(mix.dtype)], dim=1))  # type: ignore[arg-type]
            for projection, mix in zip(self.projections, mixed.unbind(), strict=True)
        ]


class GatedMatching(nn.ModuleList):
    """A `MatchingCell` for each direction."""

    @classmethod
    def of(cls, config: RNetConfig) -> "GatedMatching":
        return cls([MatchingCell(config), MatchingCell(config)])

    def forward(self, passage: Sequences, question: Sequences) -> Tensor:
        return gated_matching(self, passage, question)

    def attention(self, passage: Sequences, question: Sequences, states: Tensor, part: Part) -> tuple[Tensor, Tensor]:
        """The weights (tokens, 2, question words) and the mean gates (tokens, 2) that led to `states`.

        The scans keep neither. With every step's earlier state known, the cells take all their steps again at once.
        """
        words, tokens = passage.expand(), torch.arange(states.size(0), device=states.device)
        questions, real = (padded[part.owners] for padded in question.layout.pad(question.expand()))
        weights, gates = [], []
        for cell, own_states, shift in zip(matching_cells(self), states.chunk(2, dim=1), (-1, 1), strict=True):
            before = (tokens + shift).clamp(0, states.size(0) - 1)
            is_first = (before == tokens) | (part.owners[before] != part.owners)
            earlier = own_states[before].masked_fill(is_first[:, None], 0)
            _, own_weights, gate = cell(
                earlier, words, cell.passage_key(words), questions, cell.question_key(questions), real
            )
            weights.append(own_weights)
            gates.append(torch.ones_like(own_weights[:, 0]) if gate is None else gate.mean(1))
        return torch.stack(weights, dim=1), torch.stack(gates, dim=1)


class SelfMatching(nn.Module):
    """Each passage word attends to the whole passage, and a BiGRU reads both behind a gate."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.key = nn.Linear(2 * units, units, bias=False)
        self.query = nn.Linear(2 * units, units, bias=False)
        self.score = nn.Parameter(torch.empty(units))
        self.gate = nn.Linear(4 * units, 4 * units, bias=False)
        self.gru = nn.GRU(4 * units, units, bidirectional=True)

    def forward(self, words: Tensor, layout: Ragged) -> Tensor:
        inputs = torch.cat([words, self._attend(words, words, layout)], dim=-1)  # (tokens, 4 * units)
        return bigru(self.gru, Sequences(torch.sigmoid(linear(self.gate, inputs)) * inputs, layout))

    def attention(self, words: Tensor, part: Part) -> Tensor:
        """The weights as (tokens, length). They are the attention's result for values that are one-hot positions."""
        length = part.mask.size(1)
        positions = (part.places - part.owners * length)[:, None] == torch.arange(length, device=words.device)
        return self._attend(words, positions.to(words.dtype), part.layout)

    def _attend(self, words: Tensor, values: Tensor, layout: Ragged) -> Tensor:
        return additive_attention(linear(self.query, words), linear(self.key, words), self.score, values, layout)


class QuestionPooling(nn.Module):
    """Attention over the question with a learned query, which is the bias of `key`."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.key = nn.Linear(2 * units, units)
        self.score = nn.Parameter(torch.empty(units))

    def forward(self, states: Tensor, layout: Ragged) -> Tensor:
        padded, real = layout.pad(states)  # (batch, question words, 2 * units)
        weights = masked_softmax(torch.tanh(self.key(padded)) @ self.score, real)
        return (weights[:, None].to(padded.dtype) @ padded).squeeze(1)


class Pointer(nn.Module):
    """Points at the answer's start and then at its end, or at a learned "no answer" vector."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.key = nn.Linear(2 * units, units, bias=False)
        self.query = nn.Linear(2 * units, units, bias=False)
        self.score = nn.Parameter(torch.empty(units))
        self.gru = nn.GRUCell(2 * units, 2 * units)
        self.no_answer = nn.Parameter(torch.empty(2 * units))

    def forward(self, states: Tensor, state: Tensor, passage: Part, at_cls: Tensor) -> tuple[Tensor, Tensor]:
        """Start and end logits as (batch, length), with "no answer" at `[CLS]` and the rest masked."""
        keys, no_answer_key = linear(self.key, states), self.key(self.no_answer[None])

        def point(state: Tensor) -> Tensor:
            query = self.query(state)  # (batch, units)
            words = (keys + query.index_select(0, passage.owners)).tanh_() @ self.score  # (tokens,)
            no_answer = torch.tanh(no_answer_key + query) @ self.score  # (batch,)
            return torch.where(at_cls, no_answer[:, None], passage.aligned(words, masked_logit(words.dtype)))

        start_logits = point(state)
        weights = masked_softmax(start_logits, passage.mask).flatten().index_select(0, passage.places)  # (tokens,)
        weighted = weights[:, None].to(torch.promote_types(states.dtype, torch.float32)) * states
        summary = weighted.new_zeros(state.shape).scatter_add(0, passage.owners[:, None].expand_as(weighted), weighted)
        return start_logits, point(self.gru(summary.to(state.dtype), state))
