"""Fused kernels for the hot operations, and the choice between them and plain PyTorch at each call.

Numba is imported when the first kernel runs. `HF_MRC_KERNELS=plain` turns the kernels off.
"""

import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from hf_mrc.errors import InputError
from hf_mrc.modeling import operations
from hf_mrc.modeling.ragged import Sequences
from hf_mrc.modeling.rnet_layers import MatchingCell

# The kernels read these modules' weights instead of calling them, so a subclass or a hook rules them out.
_KNOWN_MODULES = (nn.GRU, nn.GRUCell, nn.Linear, nn.ModuleList, MatchingCell)


def install() -> None:
    """Put the fused operations into the table that the models call."""
    for name in ("bigru", "gated_matching", "additive_attention", "dropout"):
        setattr(operations.OPERATIONS, name, _dispatcher(name))


def _dispatcher(name: str) -> Callable[..., Tensor]:
    def dispatch(*arguments: Any) -> Tensor:
        if not _enabled() or not all(map(_fits, arguments)):
            return getattr(operations, name)(*arguments)
        from hf_mrc.kernels import cpu

        if not torch.is_autocast_enabled("cpu"):
            return getattr(cpu, name)(*arguments)
        with torch.autocast("cpu", enabled=False):  # The float32 kernels beat the plain layers in any dtype.
            return getattr(cpu, name)(*map(_to_float32, arguments))

    return dispatch


def _enabled() -> bool:
    choice = os.environ.get("HF_MRC_KERNELS") or "fused"
    if choice not in ("fused", "plain"):
        raise InputError(f"HF_MRC_KERNELS must be fused or plain, not {choice!r}.")
    return choice == "fused" and not torch.jit.is_tracing()


def _fits(argument: Any) -> bool:
    if isinstance(argument, Sequences):
        return _fits(argument.table)
    if isinstance(argument, Tensor):
        lowered = torch.is_autocast_enabled("cpu") and argument.dtype == torch.get_autocast_dtype("cpu")
        return (
            argument.is_cpu
            and type(argument) in (Tensor, nn.Parameter)
            and (argument.dtype == torch.float32 or lowered)
        )
    if isinstance(argument, nn.Module):
        if type(argument) not in _KNOWN_MODULES or argument._forward_hooks or argument._forward_pre_hooks:
            return False
        weights = [weight for weight in argument._parameters.values() if weight is not None]
        return all(weight.dtype == torch.float32 and _fits(weight) for weight in weights) and all(
            map(_fits, argument._modules.values())
        )
    return True


def _to_float32(argument: Any) -> Any:
    if isinstance(argument, Sequences):
        return Sequences(argument.table.float(), argument.layout, argument.rows)
    return argument.float() if isinstance(argument, Tensor) else argument
