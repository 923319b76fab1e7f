"""One direction of R-Net's gated matching: its step, and the loop over a passage."""

import torch
from torch import Tensor, nn

from hf_mrc.errors import InputError
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.modeling.ragged import masked_softmax


def attend_once(query: Tensor, keys: Tensor, score: Tensor, values: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Additive attention with one query for each padded sequence: the mean of the values, and their weights."""
    weights = masked_softmax(torch.tanh(keys + query[:, None]) @ score, real)  # (sequences, words)
    return (weights[:, None].to(values.dtype) @ values).squeeze(1), weights


class MatchingCell(nn.Module):
    """A GRU that reads a passage word together with the question words that the word and its own state point at."""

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

    def forward(
        self,
        state: Tensor,  # (sequences, units)
        word: Tensor,  # (sequences, 2 * units)
        word_key: Tensor,  # `passage_key` of the word
        question: Tensor,  # (sequences, question words, 2 * units)
        question_keys: Tensor,  # `question_key` of the question
        real: Tensor,  # (sequences, question words)
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """One step: the next state, the weights of the question's words, and the gate if there is one."""
        context, weights = attend_once(word_key + self.state_key(state), question_keys, self.score, question, real)
        inputs = torch.cat([word, context], dim=-1) if self.reads_passage else context
        gate = None if self.gate is None else torch.sigmoid(self.gate(inputs))
        return self.gru(inputs if gate is None else gate * inputs, state), weights, gate

    def scan(self, words: Tensor, batch_sizes: Tensor, question: Tensor, real: Tensor) -> Tensor:
        """The state after each of `words`. They come as `Ragged.time_major` has them, so the batch shrinks."""
        word_keys, question_keys = self.passage_key(words), self.question_key(question)
        if torch.jit.is_tracing():
            return _scripted_scan(words, word_keys, batch_sizes, question, question_keys, real, *self._step_weights())
        state, states = words.new_zeros(len(question), word_keys.shape[-1]), []
        sizes = batch_sizes.tolist()
        for size, word, word_key in zip(sizes, words.split(sizes), word_keys.split(sizes), strict=True):
            state, _, _ = self(state[:size], word, word_key, question[:size], question_keys[:size], real[:size])
            states.append(state)
        return torch.cat(states)

    def _step_weights(self) -> tuple[Tensor, Tensor, Tensor | None, list[Tensor], bool]:
        gru, linears = self.gru, [layer for layer in (self.state_key, self.gate) if layer is not None]
        if (
            type(gru) is not nn.GRUCell
            or any(type(layer) is not nn.Linear or layer.bias is not None for layer in linears)
            or any(layer._forward_hooks or layer._forward_pre_hooks for layer in (self, gru, *linears))
        ):
            raise InputError("Gated matching cannot be traced with replaced or hooked layers. Trace the model first.")
        gate = None if self.gate is None else self.gate.weight
        gru_weights: list[Tensor] = [gru.weight_ih, gru.weight_hh, gru.bias_ih, gru.bias_hh]
        return self.state_key.weight, self.score, gate, gru_weights, self.reads_passage


@torch.jit.script_if_tracing
def _scripted_scan(
    words: Tensor,
    word_keys: Tensor,
    batch_sizes: Tensor,
    question: Tensor,
    question_keys: Tensor,
    real: Tensor,
    state_key: Tensor,
    score: Tensor,
    gate: Tensor | None,
    gru: list[Tensor],
    reads_passage: bool,
) -> Tensor:
    """A trace would unroll `MatchingCell.scan` to the example's length. A script keeps a loop, but calls no module."""
    state, states, first = torch.zeros_like(question_keys[:, 0]), [], 0
    for step in range(batch_sizes.size(0)):
        size = int(batch_sizes[step])
        query = word_keys[first : first + size] + state[:size] @ state_key.t()
        inputs, _ = attend_once(query, question_keys[:size], score, question[:size], real[:size])
        if reads_passage:
            inputs = torch.cat([words[first : first + size], inputs], dim=-1)
        if gate is not None:
            inputs = torch.sigmoid(inputs @ gate.t()) * inputs
        state = gru_update(inputs @ gru[0].t() + gru[2], state[:size] @ gru[1].t() + gru[3], state[:size])
        states.append(state)
        first += size
    return torch.cat(states)


def gru_update(inputs: Tensor, hidden: Tensor, state: Tensor) -> Tensor:
    """A GRU's next state from its projected input and state. Inside a script, ONNX cannot take `torch.gru_cell`."""
    units = state.size(1)
    gates = torch.sigmoid(inputs[:, : 2 * units] + hidden[:, : 2 * units])
    candidate = torch.tanh(inputs[:, 2 * units :] + gates[:, :units] * hidden[:, 2 * units :])
    return candidate + gates[:, units:] * (state - candidate)
