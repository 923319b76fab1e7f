"""Training's large matrix products. On one thread they are our own, since torch's MKL runs at half speed on AMD."""

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from hf_mrc.kernels.cpu import dense_kernel
from hf_mrc.kernels.gradients import Saved
from hf_mrc.kernels.threads import thread_count


def linear(inputs: Tensor, weight: Tensor) -> Tensor:
    """`inputs @ weight.T`, without gradients."""
    if thread_count() > 1:
        return inputs @ weight.T
    out = inputs.new_empty(len(inputs), len(weight))
    dense_kernel.linear.bind(_rows(inputs), _rows(weight), False, False, out)()
    return out


def weight_gradient(d_outputs: Tensor, inputs: Tensor) -> Tensor:
    """`d_outputs.T @ inputs`"""
    if thread_count() > 1:  # MKL is faster with the narrower matrix on the left.
        return (inputs.T @ d_outputs).T if inputs.shape[1] < d_outputs.shape[1] else d_outputs.T @ inputs
    out = inputs.new_zeros(d_outputs.shape[1], inputs.shape[1])
    dense_kernel.add_outer_products.bind(_rows(d_outputs), _rows(inputs), out)()
    return out


def _rows(matrix: Tensor) -> Tensor:
    return matrix if matrix.stride(1) == 1 else matrix.contiguous()


class Linear(torch.autograd.Function):
    """`linear` with gradients."""

    @staticmethod
    def forward(ctx: Saved, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return linear(inputs, weight)

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_out: Tensor) -> tuple[Tensor, Tensor]:
        inputs, weight = ctx.saved_tensors
        return linear(d_out, weight.T), weight_gradient(d_out, inputs)
