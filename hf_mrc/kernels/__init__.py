"""Fused kernels for the hot operations, and the choice between them and plain PyTorch at each call.

Numba is imported when the first kernel runs. `HF_MRC_KERNELS=plain` turns the kernels off.
"""

import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from hf_mrc.errors import InputError
from hf_mrc.modeling import operations
from hf_mrc.modeling.modeling_rnet import RNetModel
from hf_mrc.modeling.ragged import Sequences
from hf_mrc.modeling.rnet_layers import Encoder, MatchingCell, Pointer, QuestionPooling, SelfMatching, WordMatch
from hf_mrc.modeling.word_batch import WordBatch
from hf_mrc.modeling.word_embeddings import WordEmbeddings

# The kernels read these modules' weights instead of calling them, so a subclass or a hook rules them out.
_KNOWN_MODULES = {
    *(nn.Embedding, nn.GRU, nn.GRUCell, nn.Linear, nn.ModuleList, operations.Dropout),
    *(RNetModel, WordEmbeddings, Encoder, WordMatch, MatchingCell, SelfMatching, QuestionPooling, Pointer),
}


def install() -> None:
    """Put the fused operations into the table that the models call."""
    for name in ("bigru", "gated_matching", "additive_attention", "dropout"):
        setattr(operations.OPERATIONS, name, _dispatcher(name))
    operations.OPERATIONS.rnet_logits = _rnet_logits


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


def _rnet_logits(model: Any, batch: WordBatch) -> tuple[Tensor, Tensor] | None:
    if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or not _enabled():
        return None
    weights = _views(model._modules, inference=True)
    if weights is None:
        return None
    from hf_mrc.kernels import rnet_inference

    return rnet_inference.logits(model, weights, batch)


def _views(members: dict[str, Any], inference: bool) -> SimpleNamespace | None:
    """Modules and parameters as namespaces and arrays, or None if the kernels cannot stand in for one of them."""
    views: dict[str, Any] = {}
    for name, member in members.items():
        if member is None:
            continue
        if type(member) is nn.Parameter and member.is_cpu and member.dtype == torch.float32 and member.is_contiguous():
            views[name] = member.numpy() if inference else member
            continue
        if type(member) not in _KNOWN_MODULES or member._forward_hooks or member._forward_pre_hooks:
            return None
        if inference and member.training and type(member) is operations.Dropout:
            return None
        views[name] = _views(member._parameters | member._modules, inference)
        if views[name] is None:
            return None
    return SimpleNamespace(**views)


def _fits(argument: Any) -> bool:
    if isinstance(argument, Sequences):
        return _fits(argument.table)
    if isinstance(argument, Tensor):
        lowered = torch.is_autocast_enabled("cpu") and argument.dtype == torch.get_autocast_dtype("cpu")
        plain = type(argument) in (Tensor, nn.Parameter)
        return argument.is_cpu and plain and (argument.dtype == torch.float32 or lowered)
    return not isinstance(argument, nn.Module) or _views({"module": argument}, inference=False) is not None


def _to_float32(argument: Any) -> Any:
    if isinstance(argument, Sequences):
        return Sequences(argument.table.float(), argument.layout, argument.rows)
    return argument.float() if isinstance(argument, Tensor) else argument
