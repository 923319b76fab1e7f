"""AdaDelta, fused on a CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from hf_mrc import kernels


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
