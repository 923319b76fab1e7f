"""Fused kernels for the hot operations, and the choice between them and plain PyTorch at each call.

Numba is imported when the first kernel runs. `HF_MRC_KERNELS=plain` turns the kernels off, and
`HF_MRC_KERNELS=triton` adds those for CUDA.
"""

import os
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from hf_mrc.errors import InputError
from hf_mrc.modeling import operations
from hf_mrc.modeling.modeling_rnet import RNetModel
from hf_mrc.modeling.ragged import Sequences
from hf_mrc.modeling.rnet_layers import Encoder, MatchingCell, Pointer, QuestionPooling, SelfMatching
from hf_mrc.modeling.word_batch import WordBatch
from hf_mrc.modeling.word_embeddings import WordEmbeddings
from hf_mrc.modeling.word_match import WordMatch

TRITON_DEVICE = "cuda"  # Triton's interpreter takes CPU tensors instead.
_KNOWN_MODULES = {
    *(nn.Embedding, nn.GRU, nn.GRUCell, nn.Linear, nn.ModuleList, operations.Dropout),
    *(RNetModel, WordEmbeddings, Encoder, WordMatch, MatchingCell, SelfMatching, QuestionPooling, Pointer),
}


def install() -> None:
    """Put the fused operations into the table that the models call."""
    for name in ("bigru", "gated_matching", "additive_attention", "dropout"):
        setattr(operations.OPERATIONS, name, _dispatcher(name))
    operations.OPERATIONS.rnet_logits = _rnet_logits


def needs_backward(tensors: Iterable[Tensor]) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _dispatcher(name: str) -> Callable[..., Tensor]:
    def dispatch(*arguments: Any) -> Tensor:
        tables = (argument.table if isinstance(argument, Sequences) else argument for argument in arguments)
        device = next(table for table in tables if isinstance(table, Tensor)).device.type
        backend = backend_for(name, device)
        if backend is None or not all(_fits(argument, device) for argument in arguments):
            return getattr(operations, name)(*arguments)
        fused = getattr(_fused_operations(backend), name)
        if not torch.is_autocast_enabled(device):
            return fused(*arguments)
        with torch.autocast(device, enabled=False):  # The kernels are float32, and on a CPU beat any other dtype.
            return fused(*map(_to_float32, arguments))

    return dispatch


def _fused_operations(backend: str) -> ModuleType:
    if backend == "cuda":
        from hf_mrc.kernels.cuda import operations as on_cuda

        return on_cuda
    from hf_mrc.kernels.cpu import operations as on_cpu

    return on_cpu


def backend_for(name: str, device: str) -> str | None:
    """The module with this operation's kernels for this device, if they are to be used."""
    choice = os.environ.get("HF_MRC_KERNELS") or "fused"
    if choice not in ("fused", "plain", "triton"):
        raise InputError(f"HF_MRC_KERNELS must be fused, plain or triton, not {choice!r}.")
    if choice == "plain" or torch.jit.is_tracing():
        return None
    if choice == "triton" and device == TRITON_DEVICE and name in ("bigru", "gated_matching", "additive_attention"):
        if not _is_installed("triton"):
            raise InputError("HF_MRC_KERNELS=triton needs Triton: pip install triton.")
        return "cuda"
    return "cpu" if device == "cpu" and _has_numba() else None


@cache
def _is_installed(name: str) -> bool:
    return find_spec(name) is not None


@cache
def _has_numba() -> bool:
    """It is a dependency, but a source tree may be run where nothing was installed."""
    if not (found := _is_installed("numba")):
        warnings.warn("Numba is not installed, so the CPU runs without its fast kernels.", stacklevel=2)
    return found


def _rnet_logits(model: Any, batch: WordBatch) -> tuple[Tensor, Tensor] | None:
    if (
        torch.is_grad_enabled()
        or torch.is_autocast_enabled("cpu")
        or not backend_for("rnet_logits", batch.passage.layout.device.type)
    ):
        return None
    weights = _views(model._modules, "cpu", inference=True)
    if weights is None:
        return None
    from hf_mrc.kernels.cpu import rnet_inference

    return rnet_inference.logits(model, weights, batch)


def _views(members: dict[str, Any], device: str, inference: bool) -> SimpleNamespace | None:
    """Modules and parameters as namespaces and arrays, or None if the kernels cannot stand in for one of them."""
    views: dict[str, Any] = {}
    for name, member in members.items():
        if member is None:
            continue
        on_device = type(member) is nn.Parameter and (member.is_cpu if device == "cpu" else member.is_cuda)
        if on_device and member.dtype == torch.float32 and member.is_contiguous():
            views[name] = member.numpy() if inference else member
            continue
        if not _is_as_built(member) or (inference and member.training and type(member) is operations.Dropout):
            return None
        views[name] = _views(member._parameters | member._modules, device, inference)
        if views[name] is None:
            return None
    return SimpleNamespace(**views)


def _is_as_built(module: Any) -> bool:
    """The kernels read a module's weights instead of calling it, so they must know all that it does."""
    kind = type(module)
    if kind not in _KNOWN_MODULES or module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module):
        return False
    if kind is nn.GRU:
        return module.num_layers == 1 and module.bidirectional and module.bias
    if kind in (MatchingCell, SelfMatching, Pointer):
        return all(child.bias is None for child in module._modules.values() if type(child) is nn.Linear)
    return True


def _fits(argument: Any, device: str) -> bool:
    if isinstance(argument, Sequences):
        return _fits(argument.table, device)
    if isinstance(argument, Tensor):
        lowered = torch.is_autocast_enabled(device) and argument.dtype == torch.get_autocast_dtype(device)
        plain = type(argument) in (Tensor, nn.Parameter)
        return argument.device.type == device and plain and (argument.dtype == torch.float32 or lowered)
    return not isinstance(argument, nn.Module) or _views({"module": argument}, device, inference=False) is not None


def _to_float32(argument: Any) -> Any:
    if isinstance(argument, Sequences):
        return Sequences(argument.table.float(), argument.layout, argument.rows)
    return argument.float() if isinstance(argument, Tensor) else argument
