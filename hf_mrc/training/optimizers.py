"""The optimizers that `TrainingArguments` cannot name: AdaDelta, fused on a CPU, and Muon (Jordan et al. 2024)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hf_mrc import kernels
from hf_mrc.kernels.threads import run_all

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAM_UPDATE_SIZE = 0.2  # The usual root mean square of AdamW's update, so that one rate suits both.


class Adadelta(torch.optim.Adadelta):
    """torch's, with the same state. Its own step serves wherever the kernel does not apply."""

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        pairs = [
            (group, weight) for group in self.param_groups for weight in group["params"] if weight.grad is not None
        ]
        if closure is not None or not all(self._is_fusable(*pair) for pair in pairs):
            return super().step(closure)
        from hf_mrc.kernels.cpu.adadelta_kernel import update

        for group, weight in pairs:
            state = self.state[weight]
            state["step"] += 1
            tensors = (tensor.view(-1) for tensor in (weight, weight.grad, state["square_avg"], state["acc_delta"]))
            update.bind(
                *tensors, np.array([group[name] for name in ("lr", "rho", "eps", "weight_decay")], np.float32)
            )()
        return None

    def _is_fusable(self, group: dict[str, Any], weight: torch.Tensor) -> bool:
        """Not at the first step, in which torch makes the state."""
        return (
            bool(self.state.get(weight))
            and not group["maximize"]
            and kernels.backend_for("adadelta", weight.device.type) == "cpu"
            and weight.dtype == torch.float32
            and weight.is_contiguous()
            and weight.grad is not None
            and not weight.grad.is_sparse
            and weight.grad.is_contiguous()
        )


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
    if matrices.dtype == torch.float32 and kernels.backend_for("muon", matrices.device.type) == "cpu":
        from hf_mrc.kernels.cpu import muon_kernel, simd

        if simd.HAS_INTEGERS:
            matrices = matrices.contiguous()
            run_all([muon_kernel.iterate.bind(matrix, a, b, c, _ITERATIONS) for matrix in matrices])
            return matrices
    for _ in range(_ITERATIONS):
        square = torch.bmm(matrices, matrices.mT)
        matrices = torch.baddbmm(matrices, torch.baddbmm(square, square, square, beta=b, alpha=c), matrices, beta=a)
    return matrices
