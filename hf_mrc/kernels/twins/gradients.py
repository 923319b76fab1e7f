"""What the CPU's and CUDA's autograd functions share."""

from collections.abc import Iterable
from typing import Protocol

import torch
from torch import Tensor

from hf_mrc.kernels.host_layout import HostLayout


class Saved(Protocol):
    """Autograd's context, with what the forward passes may leave in it for the backward passes."""

    saved_tensors: tuple[Tensor, ...]
    layout: HostLayout
    question: HostLayout
    rows: Tensor | None
    passage_shape: torch.Size
    integers: bool
    constants: dict[str, int]

    def save_for_backward(self, *tensors: Tensor) -> None: ...


def needs_backward(tensors: Iterable[Tensor]) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
