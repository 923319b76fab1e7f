"""Muon (Jordan et al. 2024) for a model's weight matrices, with AdamW for the rest."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAM_UPDATE_SIZE = 0.2  # The usual root mean square of AdamW's update, so that one rate suits both.


class Muon(torch.optim.AdamW):
    """Steps each matrix of a linear or recurrent layer along its momentum, made orthogonal. Only those decay.

    `torch.optim.Muon` takes matrices alone, and computes in bfloat16, which most CPUs have to emulate.
    """

    def __init__(self, model: nn.Module, lr: float, weight_decay: float) -> None:
        layers = (one for one in model.modules() if isinstance(one, nn.Linear | nn.RNNBase | nn.RNNCellBase))
        matrices = {id(weight) for layer in layers for weight in layer.parameters() if weight.dim() == 2}
        trained = [weight for weight in model.parameters() if weight.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in trained if id(weight) in matrices], "weight_decay": weight_decay},
            {"params": [weight for weight in trained if id(weight) not in matrices], "weight_decay": 0.0},
        ]
        super().__init__(groups, lr=lr, fused=True)
        self._step_supports_amp_scaling = False  # AdamW's fused step would unscale only its own gradients.

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        group = self.param_groups[0]
        gradients = [(weight, weight.grad) for weight in group["params"] if weight.grad is not None]
        by_shape: dict[tuple[torch.Size, torch.dtype, torch.device], list[Any]] = {}
        for weight, _ in gradients:
            by_shape.setdefault((weight.shape, weight.dtype, weight.device), []).append(weight)
            if not self.state[weight]:  # AdamW expects a count of steps when it loads a state.
                self.state[weight].update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        for weights in by_shape.values():  # Together, since on a GPU the launches cost more than the arithmetic.
            momenta, slopes = [self.state[weight]["momentum"] for weight in weights], [one.grad for one in weights]
            torch._foreach_lerp_(momenta, slopes, 1 - _MOMENTUM)
            steps = orthogonalise(torch.stack(torch._foreach_lerp(slopes, momenta, _MOMENTUM))).contiguous()
            size = group["lr"] * _ADAM_UPDATE_SIZE * max(steps.shape[1:]) ** 0.5
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(weights, steps.unbind(), alpha=size)
        for weight, _ in gradients:
            weight.grad = None  # AdamW passes over weights without a gradient.
        super().step()
        for weight, gradient in gradients:
            weight.grad = gradient
        return loss


def orthogonalise(matrices: Tensor) -> Tensor:
    """A batch of matrices with their singular values all brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ITERATIONS):
        square = torch.bmm(matrices, matrices.mT)
        matrices = torch.baddbmm(matrices, torch.baddbmm(square, square, square, beta=b, alpha=c), matrices, beta=a)
    return matrices
