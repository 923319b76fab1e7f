"""The fused operations: matrix products, and between them the kernels, with their gradients."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from hf_mrc.kernels.cpu import attention_kernel, gru_kernel, matching_kernel, rows_kernel
from hf_mrc.kernels.cpu.gru_kernel import PREVIOUS, SAVED
from hf_mrc.kernels.host_layout import HostLayout
from hf_mrc.kernels.threads import run_all, run_side_by_side, shares
from hf_mrc.kernels.twins.gradients import Saved, needs_backward
from hf_mrc.kernels.twins.products import Linear, layer_gradients, packed, product
from hf_mrc.modeling import operations
from hf_mrc.modeling.ragged import Ragged, Sequences


def linear(layer: nn.Linear, inputs: Tensor) -> Tensor | None:
    return Linear.apply(inputs, layer.weight) if layer.bias is None else None


def bigru(gru: nn.GRU, inputs: Sequences) -> Tensor:
    tensors = [inputs.table]
    for weight_ih, weight_hh, bias_ih, bias_hh in gru.all_weights:
        tensors += [weight_ih, weight_hh, torch.stack([bias_ih, bias_hh])]
    return _GRUScan.apply(needs_backward(tensors), HostLayout.of(inputs.layout), inputs.rows, *tensors)


def gated_matching(cells: nn.ModuleList, passage: Sequences, question: Sequences) -> Tensor:
    words, questions = passage.table.contiguous(), question.expand().contiguous()
    width = words.shape[1]
    tensors = []
    for cell in operations.matching_cells(cells):
        gates, values = words.new_empty(len(words), 0), questions
        if cell.gate is not None:
            gates = Linear.apply(words, cell.gate.weight[:, :width])
            values = torch.cat([questions, Linear.apply(questions, cell.gate.weight[:, width:])], dim=1)
        tensors += [
            words if cell.reads_passage else words.new_empty(len(words), 0),
            Linear.apply(words, cell.passage_key.weight),
            gates,
            Linear.apply(questions, cell.question_key.weight),
            values,
            cell.score.contiguous(),
            cell.gru.weight_ih,
            torch.cat([cell.gru.weight_hh, cell.state_key.weight]),
            torch.stack([cell.gru.bias_ih, cell.gru.bias_hh]),
        ]
    layout, asked = HostLayout.of(passage.layout), HostLayout.of(question.layout)
    return _MatchingScan.apply(needs_backward(tensors), layout, passage.rows, asked, *tensors)


def additive_attention(queries: Tensor, keys: Tensor, score: Tensor, values: Tensor, layout: Ragged) -> Tensor:
    extremes = (float(value) for tensor in (queries, keys) for value in torch.aminmax(tensor.detach()))
    if not all(abs(value) <= attention_kernel.LIMIT for value in extremes):
        return operations.additive_attention.plain(queries, keys, score, values, layout)
    tensors = [tensor.contiguous() for tensor in (queries, keys, score, values)]
    return _Attention.apply(needs_backward(tensors), HostLayout.of(layout), *tensors)


def dropout(inputs: Tensor, probability: float) -> Tensor:
    """Spends 16 bits of a fast generator on each element. Torch seeds it, so runs repeat and resume exactly."""
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw((inputs.numel() + 3) // 4)
    dropped = min(round(probability * 2**16), 2**16 - 1)
    return _Dropout.apply(inputs, torch.from_numpy(bits.view(np.uint16)[: inputs.numel()]), dropped)


def _halves(items: Sequence[Tensor]) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    """The forward direction's share of a list, and the backward direction's."""
    return items[: len(items) // 2], items[len(items) // 2 :]


def _row_numbers(rows: Tensor | None, layout: HostLayout) -> np.ndarray:
    return np.arange(layout.lengths.sum()) if rows is None else rows.numpy()


def _sum_by_row(gradient: Tensor, rows: Tensor | None, count: int) -> Tensor:
    """From gradients for each token to gradients for each row of the table that the tokens came from."""
    if rows is None:
        return gradient
    total = gradient.new_zeros(count, gradient.shape[1])
    rows_kernel.add_rows.bind(total, rows, gradient)()
    return total


def _both_directions(work: Callable[..., list[Tensor]], tensors: Sequence[Tensor]) -> list[Tensor]:
    """`work(direction, *its half of the tensors)` for both directions, joined.

    With two threads, each takes one direction from its first matrix product to its last. They then meet
    once a layer, and neither has to fetch what the other has just written.
    """
    results: list[list[Tensor]] = [[], []]

    def run(direction: int) -> None:
        with torch.no_grad():  # The mode belongs to a thread.
            results[direction] = work(direction, *_halves(tensors)[direction])

    run_side_by_side([partial(run, 0), partial(run, 1)])
    return results[0] + results[1]


def _gru_gradients(d_inputs: Tensor, inputs: Tensor, d_hidden: Tensor, saved: Tensor, integers: bool) -> list[Tensor]:
    """For a GRU's two weights and its stacked biases, from the gradients for its projected inputs and states."""
    d_input_weight, d_input_bias = layer_gradients(d_inputs, inputs, integers)
    d_state_weight, d_state_bias = layer_gradients(d_hidden, saved[:, PREVIOUS], integers)
    return [d_input_weight, d_state_weight, torch.stack([d_input_bias, d_state_bias[: len(d_input_bias)]])]


def _drop(values: Tensor, draws: Tensor, dropped: int) -> Tensor:
    flat = values.detach().contiguous().view(-1).numpy()
    return torch.from_numpy(rows_kernel.drop(flat, draws.numpy(), dropped).reshape(values.shape))


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Saved, inputs: Tensor, draws: Tensor, dropped: int) -> Tensor:
        ctx.save_for_backward(draws)
        ctx.constants = {"dropped": dropped}
        return _drop(inputs, draws, dropped)

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor, None, None]:
        return _drop(d_out, ctx.saved_tensors[0], ctx.constants["dropped"]), None, None


class _GRUScan(torch.autograd.Function):
    """Takes the table of inputs, and for each direction the two weights and the two biases."""

    @staticmethod
    def forward(
        ctx: Saved, training: bool, layout: HostLayout, rows: Tensor | None, table: Tensor, *tensors: Tensor
    ) -> Tensor:
        numbers, units = _row_numbers(rows, layout), tensors[1].shape[1]
        out = table.new_empty(len(numbers), 2 * units)
        ctx.integers = integers = operations.integer_products.get()

        def scan(direction: int, input_weight: Tensor, weight: Tensor, biases: Tensor) -> list[Tensor]:
            saved = out.new_empty(len(numbers) if training else 0, SAVED, units)
            inputs, half = product(table, input_weight, integers), out.chunk(2, dim=1)[direction]
            recurrent = packed(weight, integers).of_shape(3 * units, units)
            arguments = (direction == 1, inputs, numbers, recurrent, biases, half, saved, integers)
            run_all([gru_kernel.forward.bind(*share, *arguments) for share in shares(layout)])
            return [input_weight, weight, saved]

        ctx.save_for_backward(table, *_both_directions(scan, tensors))
        ctx.layout, ctx.rows = layout, rows
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor | None, ...]:
        table, *kept = ctx.saved_tensors
        d_outs, integers = d_out.contiguous().chunk(2, dim=1), ctx.integers

        def scan(direction: int, input_weight: Tensor, weight: Tensor, saved: Tensor) -> list[Tensor]:
            d_inputs, d_hidden = (saved.new_empty(len(saved), 3, saved.shape[2]) for _ in range(2))
            arguments = (direction == 1, packed(weight.T, integers).matrix, saved, d_outs[direction])
            outputs = d_inputs, d_hidden, d_hidden.flatten(1)
            run_all([gru_kernel.backward.bind(*share, *arguments, *outputs, integers) for share in shares(ctx.layout)])
            d_inputs, d_hidden = _sum_by_row(d_inputs.flatten(1), ctx.rows, len(table)), d_hidden.flatten(1)
            d_table = product(d_inputs, input_weight.T, integers)
            return [d_table, *_gru_gradients(d_inputs, table, d_hidden, saved, integers)]

        (d_table, *forward), (d_other, *backward) = _halves(_both_directions(scan, kept))
        return None, None, None, d_table.add_(d_other), *forward, *backward


class _MatchingScan(torch.autograd.Function):
    """For each direction, takes the arguments of `matching_kernel.forward` from `passage` to `biases`."""

    @staticmethod
    def forward(
        ctx: Saved, training: bool, layout: HostLayout, rows: Tensor | None, question: HostLayout, *tensors: Tensor
    ) -> Tensor:
        numbers, units = _row_numbers(rows, layout), tensors[1].shape[1]
        out = tensors[0].new_empty(len(numbers), 2 * units)
        ctx.integers = integers = operations.integer_products.get()

        def scan(direction: int, *inputs: Tensor) -> list[Tensor]:
            _, _, gates, keys, values, score, input_weight, state_weight, biases = inputs
            shapes = [(SAVED, units), (units,), (question.lengths.max(),), gates.shape[1:], input_weight.shape[1:]]
            saved = [out.new_empty(len(numbers) if training else 0, *shape) for shape in shapes]
            arguments = (
                *(direction == 1, question.starts, question.lengths, numbers, *inputs[:6]),
                packed(input_weight, integers).of_shape(3 * units, input_weight.shape[1]),
                packed(state_weight, integers).of_shape(4 * units, units),
                biases,
            )
            outputs = (out.chunk(2, dim=1)[direction], *saved)
            run_all([matching_kernel.forward.bind(*share, *arguments, *outputs, integers) for share in shares(layout)])
            return [keys, values, score, input_weight, state_weight, *saved]

        ctx.save_for_backward(*_both_directions(scan, tensors))
        ctx.layout, ctx.rows, ctx.question, ctx.passage_shape = layout, rows, question, tensors[0].shape
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor | None, ...]:
        tokens, units, integers = len(d_out), d_out.shape[1] // 2, ctx.integers
        d_outs, (row_count, width) = d_out.contiguous().chunk(2, dim=1), ctx.passage_shape

        def scan(direction: int, *kept: Tensor) -> list[Tensor]:
            keys, values, score, input_weight, state_weight, saved, _, _, gates, inputs = kept
            d_projected, d_hidden = d_out.new_empty(tokens, 3, units), d_out.new_empty(tokens, 4, units)
            d_mixed = d_out.new_empty(tokens, inputs.shape[1] + gates.shape[1])
            d_keys, d_values = torch.zeros_like(keys), torch.empty_like(values)
            d_score = d_out.new_zeros(len(ctx.layout), units)
            arguments = (
                *(direction == 1, ctx.question.starts, ctx.question.lengths, keys, values, score),
                *(packed(weight.T, integers).matrix for weight in (input_weight, state_weight)),
                *(*kept[5:], d_outs[direction]),
            )
            d_gru = d_projected, d_projected.flatten(1), d_hidden, d_hidden.flatten(1)
            outputs = (*d_gru, d_mixed, d_keys, d_values, d_score, integers)
            run_all([matching_kernel.backward.bind(*share, *arguments, *outputs) for share in shares(ctx.layout)])
            d_projected, d_hidden = d_projected.flatten(1), d_hidden.flatten(1)
            d_passage = d_mixed[:, :width], d_hidden[:, 3 * units :], d_mixed[:, inputs.shape[1] :]
            return [
                *(_sum_by_row(part, ctx.rows, row_count) for part in d_passage),
                *(d_keys, d_values, d_score.sum(0)),
                *_gru_gradients(d_projected, inputs, d_hidden, saved, integers),
            ]

        return None, None, None, None, *_both_directions(scan, ctx.saved_tensors)


class _Attention(torch.autograd.Function):
    """Takes the queries, the keys, the score vector and the values."""

    @staticmethod
    def forward(ctx: Saved, training: bool, layout: HostLayout, *tensors: Tensor) -> Tensor:
        out = torch.empty_like(tensors[3])
        weights = out.new_empty(len(out) if training else 0, layout.lengths.max())
        run_all([attention_kernel.forward.bind(*share, *tensors, out, weights, False) for share in shares(layout)])
        ctx.save_for_backward(*tensors, weights)
        ctx.layout = layout
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, score, values, weights = ctx.saved_tensors
        d_queries, d_keys, d_values = (torch.empty_like(tensor) for tensor in (queries, keys, values))
        d_score = score.new_empty(len(ctx.layout), len(score))
        arguments = (queries, keys, score, values, weights, d_out.contiguous(), d_queries, d_keys, d_score, d_values)
        run_all([attention_kernel.backward.bind(*share, *arguments) for share in shares(ctx.layout)])
        return None, None, d_queries, d_keys, d_score.sum(0), d_values
