"""R-Net's layers. Tensors are (tokens, features), with a batch's sequences end to end."""

import numpy as np
import torch
from torch import Tensor, nn

from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.operations import OPERATIONS, Dropout
from hf_mrc.modeling.outputs import masked_logit
from hf_mrc.modeling.ragged import Sequences, masked_softmax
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
            inputs = Sequences(self.dropout(OPERATIONS.bigru(layer, inputs)), inputs.layout)  # type: ignore[arg-type]
        return inputs.table


class MatchingCell(nn.Module):
    """The weights of one direction of gated matching. `OPERATIONS.gated_matching` runs them."""

    def __init__(self, config: RNetConfig) -> None:
        super().__init__()
        units = config.hidden_size
        self.reads_passage = config.matching_input != "context"
        input_size = 4 * units if self.reads_passage else 2 * units
        self.question_key = nn.Linear(2 * units, units, bias=False)
        self.passage_key = nn.Linear(2 * units, units, bias=False)
        self.state_key = nn.Linear(units, units, bias=False)
        self.score = nn.Parameter(torch.empty(units))
        self.gate = nn.Linear(input_size, input_size, bias=False) if config.matching_input == "gated" else None
        self.gru = nn.GRUCell(input_size, units)


class SelfMatching(nn.Module):
    """Each passage word attends to the whole passage, and a BiGRU reads both behind a gate."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.key = nn.Linear(2 * units, units, bias=False)
        self.query = nn.Linear(2 * units, units, bias=False)
        self.score = nn.Parameter(torch.empty(units))
        self.gate = nn.Linear(4 * units, 4 * units, bias=False)
        self.gru = nn.GRU(4 * units, units, bidirectional=True)

    def forward(self, passage: Sequences) -> Tensor:
        words = passage.table
        context = OPERATIONS.additive_attention(self.query(words), self.key(words), self.score, words, passage.layout)
        inputs = torch.cat([words, context], dim=-1)
        return OPERATIONS.bigru(self.gru, Sequences(torch.sigmoid(self.gate(inputs)) * inputs, passage.layout))


class QuestionPooling(nn.Module):
    """Attention over the question with a learned query, which is the bias of `key`."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.key = nn.Linear(2 * units, units)
        self.score = nn.Parameter(torch.empty(units))

    def forward(self, states: Tensor, question: Part) -> Tensor:
        padded, real = question.layout.pad(states, np.arange(len(question.layout)))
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

    def forward(self, states: Tensor, passage: Part, cls_positions: np.ndarray, state: Tensor) -> tuple[Tensor, Tensor]:
        """Start and end logits as (batch, length), with "no answer" at `[CLS]` and the rest masked."""
        layout = passage.layout
        batch, length = passage.mask.shape
        owners, places = layout.owners(), passage.places()
        cls_places = layout.to_device(np.arange(batch) * length + cls_positions)
        keys, no_answer_key = self.key(states), self.key(self.no_answer[None])

        def point(state: Tensor) -> Tensor:
            query = self.query(state)
            words = (keys + query.index_select(0, owners)).tanh_() @ self.score
            logits = words.new_full((batch * length,), masked_logit(words.dtype))
            logits.index_copy_(0, places, words)
            logits.index_copy_(0, cls_places, torch.tanh(no_answer_key + query) @ self.score)
            return logits.view(batch, length)

        start_logits = point(state)
        weights = masked_softmax(start_logits, layout.to_device(passage.mask)).flatten().index_select(0, places)
        weighted = weights[:, None].to(torch.promote_types(states.dtype, torch.float32)) * states
        summary = weighted.new_zeros(state.shape).index_add_(0, owners, weighted).to(state.dtype)
        return start_logits, point(self.gru(summary, state))
