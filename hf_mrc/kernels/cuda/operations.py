"""The fused operations on CUDA: matrix products in torch, and between them the Triton kernels, with their gradients."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from triton import KernelInterface, next_power_of_2

from hf_mrc.errors import InputError
from hf_mrc.kernels.cuda import triton_attention, triton_gru, triton_matching
from hf_mrc.kernels.cuda.triton_parts import GRU_SAVED, PREVIOUS
from hf_mrc.kernels.host_layout import HostLayout
from hf_mrc.kernels.twins.gradients import Saved, needs_backward
from hf_mrc.modeling import operations
from hf_mrc.modeling.ragged import Ragged, Sequences

# Larger layers and longer questions would not fit in a program's registers, and take the plain version.
MOST_UNITS = 128
MOST_QUESTION_WORDS = 128
_FEWEST_ASKED = 32  # Each further power of two is another compilation.
_FEWEST_LANES = 16  # `tl.dot` needs as many.


def bigru(gru: nn.GRU, inputs: Sequences) -> Tensor:
    if gru.hidden_size > MOST_UNITS:
        return operations.bigru.plain(gru, inputs)
    input_weight, input_bias, weight, bias = (
        torch.stack([getattr(gru, f"{name}_l0"), getattr(gru, f"{name}_l0_reverse")])
        for name in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
    )
    projected = nn.functional.linear(inputs.table, input_weight.flatten(0, 1), input_bias.flatten())
    tensors = Sequences(projected, inputs.layout, inputs.rows).expand(), weight, bias
    layout, units = HostLayout.of(inputs.layout), gru.hidden_size
    _expect(tensors, [(_token_count(layout), 6 * units), (2, 3 * units, units), (2, 3 * units)])
    return _GruScan.apply(needs_backward(tensors), layout, *tensors)


def gated_matching(cells: nn.ModuleList, passage: Sequences, question: Sequences) -> Tensor:
    first, layout, asked = operations.matching_cells(cells)[0], *map(HostLayout.of, (passage.layout, question.layout))
    units, width = len(first.score), passage.table.shape[1]
    if units > MOST_UNITS or asked.lengths.max() > MOST_QUESTION_WORDS:
        return operations.gated_matching.plain(cells, passage, question)

    def both(name: str) -> Tensor:
        return torch.stack([cell.get_parameter(name) for cell in cells])

    words, questions = passage.expand(), question.expand()
    word_gates = question_gates = words.new_empty(1)
    if first.gate is not None:
        gate = both("gate.weight")
        word_gates, question_gates = words @ gate[..., :width].mT, questions @ gate[..., width:].mT
    tensors = [
        *(words, questions, words @ both("passage_key.weight").mT, word_gates),
        *(questions @ both("question_key.weight").mT, question_gates, both("score"), both("gru.weight_ih")),
        torch.cat([both("gru.weight_hh"), both("state_key.weight")], dim=1),
        torch.stack([both("gru.bias_ih"), both("gru.bias_hh")], dim=1),
    ]
    tokens, question_tokens = _token_count(layout), _token_count(asked)
    inputs = (4 if first.reads_passage else 2) * units
    gates = [(1,) if first.gate is None else (2, count, inputs) for count in (tokens, question_tokens)]
    shapes = [(tokens, 2 * units), (question_tokens, 2 * units), (2, tokens, units), gates[0]]
    shapes += [(2, question_tokens, units), gates[1], (2, units), (2, 3 * units, inputs), (2, 4 * units, units)]
    _expect([*tensors, question.layout.lengths], [*shapes, (2, 2, 3 * units), (len(layout),)])
    return _MatchingScan.apply(needs_backward(tensors), layout, asked, *(one.contiguous() for one in tensors))


def additive_attention(queries: Tensor, keys: Tensor, score: Tensor, values: Tensor, layout: Ragged) -> Tensor:
    if values.shape[1] > 2 * MOST_UNITS:
        return operations.additive_attention.plain(queries, keys, score, values, layout)
    host, tensors = HostLayout.of(layout), [tensor.contiguous() for tensor in (queries, keys, score, values)]
    tokens, units = _token_count(host), len(score)
    _expect(tensors, [(tokens, units), (tokens, units), (units,), (tokens, values.shape[1])])
    return _Attention.apply(host, *tensors)


def _token_count(layout: HostLayout) -> int:
    if layout.lengths.min() < 1:
        raise InputError("A Triton kernel was given an empty sequence.")
    return int(layout.lengths.sum())


def _expect(tensors: Sequence[Tensor], shapes: Sequence[tuple[int, ...]]) -> None:
    """The kernels take bare addresses. They meet no index but the layout's, since torch has expanded the rows."""
    for tensor, shape in zip(tensors, shapes, strict=True):
        if tensor.shape != shape:
            raise InputError(f"A Triton kernel needs a tensor of the shape {shape}, not {tuple(tensor.shape)}.")


def _beside(tensor: Tensor, array: np.ndarray) -> Tensor:
    """CUDA stages ordinary memory before the call returns, so the host need not wait for the device's queue."""
    return torch.from_numpy(array).to(tensor.device, non_blocking=tensor.is_cuda)


def warps(kernel: KernelInterface, lanes: int) -> int:
    """A GRU's program keeps its weights in registers, 96 to a thread until it has eight warps."""
    return min(max(lanes * lanes // 1024, 1), 8) if kernel in (triton_gru.forward, triton_gru.backward) else 8


def _launch(kernel: KernelInterface, grid: tuple[int, ...], *arguments: object, **constants: int) -> None:
    with torch.cuda.device_of(arguments[0]):  # Triton launches on the current device, wherever the tensors are.
        kernel[grid](*arguments, **constants, num_warps=warps(kernel, constants["LANES"]))


class _GruScan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Saved, training: bool, layout: HostLayout, projected: Tensor, weight: Tensor, bias: Tensor
    ) -> Tensor:
        units = weight.shape[2]
        ctx.constants = {"UNITS": units, "LANES": next_power_of_2(units)}
        layouts = _beside(weight, np.stack([layout.starts, layout.lengths], axis=1))
        out = projected.new_empty(len(projected), 2 * units)
        saved = projected.new_empty(len(projected) if training else 1, 2, GRU_SAVED.value, units)
        arguments = (layouts, projected, weight.mT.contiguous(), bias, out, saved)
        _launch(triton_gru.forward, (len(layout), 2), *arguments, **ctx.constants, TRAINING=training)
        ctx.save_for_backward(layouts, weight, saved)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor | None, ...]:
        layouts, weight, saved = ctx.saved_tensors
        d_projected, d_hidden = (d_out.new_empty(len(d_out), *weight.shape[:2]) for _ in range(2))
        arguments = (layouts, weight, saved, d_out.contiguous(), d_projected, d_hidden)
        _launch(triton_gru.backward, (len(layouts), 2), *arguments, **ctx.constants)
        d_weight = _outer_sums(d_hidden.transpose(0, 1), saved[:, :, PREVIOUS.value].transpose(0, 1))
        return None, None, d_projected.flatten(1), d_weight, d_hidden.sum(0)


class _MatchingScan(torch.autograd.Function):
    """Takes the arguments of `triton_matching.forward` from `words` to `biases`, with the weights as torch has them."""

    @staticmethod
    def forward(ctx: Saved, training: bool, layout: HostLayout, question: HostLayout, *tensors: Tensor) -> Tensor:
        words, questions, _, word_gates, keys, question_gates, score, input_weight, state_weight, biases = tensors
        units, width = score.shape[1], input_weight.shape[2]
        asked = max(next_power_of_2(int(question.lengths.max())), _FEWEST_ASKED)
        sizes = {"UNITS": units, "LANES": next_power_of_2(units), "ASKED": asked, "BLOCKS": width // units}
        ctx.constants = sizes | {"GATED": word_gates.dim() == 3}
        layouts = _beside(words, np.stack([layout.starts, layout.lengths, question.starts, question.lengths], axis=1))
        shapes = [(triton_matching.SAVED.value, units), (asked,), (width,), (width,)]
        saved = [words.new_empty(2, len(words) if training else 1, *shape) for shape in shapes]
        out = words.new_empty(len(words), 2 * units)
        transposed = input_weight.mT.contiguous(), state_weight.mT.contiguous()
        arguments = (layouts, *tensors[:-3], *transposed, biases, out, *saved, len(words), len(questions))
        _launch(triton_matching.forward, (len(layout), 2), *arguments, **ctx.constants, TRAINING=training)
        ctx.save_for_backward(layouts, questions, keys, question_gates, score, input_weight, state_weight, *saved)
        ctx.layout, ctx.question = layout, question
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor | None, ...]:
        _, questions, keys, _, _, _, _, saved, weights, _, inputs = kept = ctx.saved_tensors
        tokens, units, gated = len(d_out), ctx.constants["UNITS"], ctx.constants["GATED"]
        d_projected, d_hidden = (d_out.new_empty(2, tokens, parts * units) for parts in (3, 4))
        d_inputs, d_gates, d_keys = torch.empty_like(inputs), torch.empty_like(inputs), torch.empty_like(keys)
        d_score = d_out.new_empty(len(ctx.layout), 2, units)
        outputs = (d_projected, d_hidden, d_inputs, d_gates, d_keys, d_score)
        arguments = (*kept, d_out.contiguous(), *outputs, tokens, len(questions))
        _launch(triton_matching.backward, (len(ctx.layout), 2), *arguments, **ctx.constants)

        d_context = d_inputs[..., -2 * units :]
        d_mixed = torch.cat([d_context, d_gates], dim=2) if gated else d_context.contiguous()
        d_values = _unmix(weights, d_mixed, ctx.layout, ctx.question)
        return (
            *(None, None, None),
            d_inputs[..., : 2 * units].sum(0) if ctx.constants["BLOCKS"] == 4 else None,
            *(d_values[..., : 2 * units].sum(0), d_hidden[..., 3 * units :], d_gates if gated else None),
            *(d_keys, d_values[..., 2 * units :] if gated else None, d_score.sum(0)),
            *(_outer_sums(d_projected, inputs), _outer_sums(d_hidden, saved[:, :, PREVIOUS.value])),
            torch.stack([d_projected.sum(1), d_hidden[..., : 3 * units].sum(1)], dim=1),
        )


def _outer_sums(gradients: Tensor, inputs: Tensor) -> Tensor:
    """A weight's gradient for each direction. One batched product would leave its long sum to a few blocks."""
    return torch.stack([gradient.T @ values for gradient, values in zip(gradients, inputs, strict=True)])


def _unmix(weights: Tensor, d_mixed: Tensor, layout: HostLayout, question: HostLayout) -> Tensor:
    """From gradients for each token's mix of its question's words, to gradients for those words."""
    passages = Ragged(_beside(weights, layout.lengths))
    (padded, real), (gradients, _) = (passages.pad(part.transpose(0, 1)) for part in (weights, d_mixed))
    by_word = torch.einsum("stdq,stdw->dsqw", padded * real[:, :, None, None], gradients)
    asked = np.flatnonzero(np.arange(weights.shape[2]) < question.lengths[:, None])
    return by_word.flatten(1, 2).index_select(1, _beside(weights, asked))


class _Attention(torch.autograd.Function):
    """Takes the queries, the keys, the score vector and the values."""

    @staticmethod
    def forward(ctx: Saved, layout: HostLayout, *tensors: Tensor) -> Tensor:
        _, _, score, values = tensors
        starts, ends = (np.repeat(edge, layout.lengths) for edge in (layout.starts, layout.starts + layout.lengths))
        firsts = np.flatnonzero((np.arange(len(values)) - starts) % triton_attention.TILE.value == 0)
        tiles = _beside(values, np.stack([firsts, starts[firsts], ends[firsts]], axis=1))
        width = values.shape[1]
        ctx.constants = {"UNITS": len(score), "WIDTH": width, "LANES": max(next_power_of_2(width), _FEWEST_LANES)}
        out, normalisers = torch.empty_like(values), values.new_empty(len(values))
        _launch(triton_attention.forward, (len(tiles),), tiles, *tensors, out, normalisers, **ctx.constants)
        ctx.save_for_backward(tiles, *tensors, out, normalisers)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor | None, ...]:
        tiles, queries, keys, score, values, out, normalisers = ctx.saved_tensors
        d_out = d_out.contiguous()
        d_queries, d_keys, d_score, d_values = (torch.zeros_like(like) for like in (queries, keys, queries, values))
        shared = normalisers, (d_out * out).sum(1)
        for for_keys, arguments in (
            (False, (queries, keys, score, d_out, values, *shared, d_queries, d_score)),
            (True, (keys, queries, score, values, d_out, *shared, d_keys, d_values)),
        ):
            _launch(triton_attention.backward, (len(tiles),), tiles, *arguments, **ctx.constants, FOR_KEYS=for_keys)
        return None, d_queries * score, d_keys * score, d_score.sum(0), d_values
