"""Training's large matrix products. They are our own, since torch has none in integers and is slow on AMD."""

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from hf_mrc.kernels.cpu import dense_kernel
from hf_mrc.kernels.cpu.packed import Packed, row_shares
from hf_mrc.kernels.threads import run_all
from hf_mrc.kernels.twins.gradients import Saved
from hf_mrc.modeling.operations import integer_products


def packed(weight: Tensor, integers: bool) -> Packed:
    return Packed(weight.detach().numpy(), integers=integers)


def product(inputs: Tensor, weight: Tensor, integers: bool) -> Tensor:
    """`inputs @ weight.T`, without gradients."""
    return torch.from_numpy(packed(weight, integers)(_rows(inputs).detach().numpy()))


def layer_gradients(d_outputs: Tensor, inputs: Tensor, integers: bool) -> tuple[Tensor, Tensor]:
    """For a weight, `d_outputs.T @ inputs`, and for a bias, `d_outputs.sum(0)`."""
    left, right, parts = _rows(d_outputs), _rows(inputs), row_shares(len(inputs))
    weights, biases = (inputs.new_zeros(len(parts), left.shape[1], *rest) for rest in (right.shape[1:], ()))
    add = dense_kernel.add_outer_products.bind
    run_all([add(left[rows], right[rows], integers, weights[at], biases[at]) for at, rows in enumerate(parts)])
    return weights.sum(0) if len(parts) > 1 else weights[0], biases.sum(0)


def _rows(matrix: Tensor) -> Tensor:
    return matrix if matrix.stride(1) == 1 else matrix.contiguous()


class Linear(torch.autograd.Function):
    """`product` with gradients."""

    @staticmethod
    def forward(ctx: Saved, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.integers = integer_products.get()
        return product(inputs, weight, ctx.integers)

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor, Tensor]:
        inputs, weight = ctx.saved_tensors
        return product(d_out, weight.T, ctx.integers), layer_gradients(d_out, inputs, ctx.integers)[0]
