"""Fused twins of the models' operations, and the choice between a twin and plain PyTorch at each call.

Numba is imported when the first kernel runs. `HF_MRC_KERNELS=plain` turns the kernels off, and
`HF_MRC_KERNELS=triton` adds those for CUDA.
"""

import os
import warnings
from collections.abc import Callable
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from itertools import count
from types import ModuleType

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules import module as all_modules

from hf_mrc.errors import InputError
from hf_mrc.kernels.host_layout import first_of_each_row
from hf_mrc.kernels.views import is_unhooked, views_of
from hf_mrc.modeling import operations
from hf_mrc.modeling.frozen_encoder import FrozenEncoder, FrozenStates, frozen_states
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering, rnet_logits
from hf_mrc.modeling.ragged import Sequences
from hf_mrc.modeling.reader_inputs import ReaderInputs
from hf_mrc.modeling.word_batch import WordBatch

TRITON_DEVICE = "cuda"  # Triton's interpreter takes CPU tensors instead.
MOST_TOKENS_UNCOMPILED = 4096  # In a process's first batch.
_answered, _turned_off = count(), ContextVar("turned_off", default=False)


def install() -> None:
    """Give each of the models' operations its twin."""
    for name in ("linear", "bigru", "gated_matching", "additive_attention", "dropout"):
        getattr(operations, name).twin = _twin(name)
    operations.distinct_rows.twin = _distinct_rows
    rnet_logits.twin = _rnet_logits
    frozen_states.twin = _frozen_states


def _twin(name: str) -> Callable[..., Tensor | None]:
    def twin(*arguments: object) -> Tensor | None:
        tables = (argument.table if isinstance(argument, Sequences) else argument for argument in arguments)
        device = next(table for table in tables if isinstance(table, Tensor)).device.type
        backend = backend_for(name, device)
        if backend is None or not all(_fits(argument, device) for argument in arguments):
            return None
        fused = getattr(_fused_operations(backend), name)
        if not torch.is_autocast_enabled(device):
            return fused(*arguments)
        with torch.autocast(device, enabled=False):  # The kernels are float32, and on a CPU beat any other dtype.
            return fused(*map(_to_float32, arguments))

    return twin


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
    if choice == "plain" or _turned_off.get():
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


def _distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor] | None:
    """On a CPU, `torch.unique` makes a tensor of every row."""
    if type(rows) is not Tensor or not backend_for("distinct_rows", rows.device.type):
        return None
    first, places = first_of_each_row(rows.numpy())
    return torch.from_numpy(rows.numpy()[first]), torch.from_numpy(places)


def _frozen_states(encoder: FrozenEncoder, batch: WordBatch, piece_ids: Tensor) -> FrozenStates | None:
    if not piece_ids.is_cpu or encoder.positions.dtype != torch.float32 or not backend_for("frozen_states", "cpu"):
        return None
    from hf_mrc.kernels import encoder as twin

    return twin.frozen_states(encoder, batch, piece_ids)


def _rnet_logits(model: RNetForQuestionAnswering, inputs: ReaderInputs) -> tuple[Tensor, Tensor] | None:
    if torch.is_grad_enabled() or not _whole_pass_applies(inputs.ids.device.type):
        return None
    from hf_mrc.kernels.cpu import compiling, host_batch, kept, rnet_inference

    # A script that asks one question would wait far longer for the compiler than for the plain layers.
    can_wait = next(_answered) > 0 or inputs.ids.numel() > MOST_TOKENS_UNCOMPILED
    with suppress(compiling.NotCached), nullcontext() if can_wait else compiling.only_cached():
        if not (weights := kept.kept_weights(model) or kept.pack_weights(model)):
            return None
        fields = inputs.ids, inputs.real, inputs.separators, inputs.spellings.byte(), inputs.identities
        logits = rnet_inference.logits(weights, host_batch.HostBatch(*(field.numpy() for field in fields)))
        return None if logits is None else (torch.from_numpy(logits[0]), torch.from_numpy(logits[1]))
    token = _turned_off.set(True)
    try:
        return rnet_logits.plain(model, inputs)
    finally:
        _turned_off.reset(token)


def logits_without_torch(model: nn.Module, inputs: dict[str, np.ndarray]) -> np.ndarray | None:
    """For the pipeline, whose inputs need no checks: an R-Net's (2, batch, length) logits, with no tensor between.

    None unless an earlier call of the model took the kernels, and calling it again would do nothing else.
    """
    if type(model) is not RNetForQuestionAnswering or model.training or not is_unhooked(model):
        return None
    if rnet_logits.twin is None or not _whole_pass_applies("cpu"):
        return None
    from hf_mrc.kernels.cpu import host_batch, kept, rnet_inference

    ids, real = inputs["input_ids"], inputs["attention_mask"] != 0
    if not (weights := kept.kept_weights(model)) or ids.max() >= len(weights.words):
        return None
    fields = ids, real, ids == model.config.sep_token_id, inputs["char_ids"], inputs["word_identity"]
    return rnet_inference.logits(weights, host_batch.HostBatch(*fields))


def _whole_pass_applies(device: str) -> bool:
    return bool(backend_for("rnet_logits", device)) and not torch.is_autocast_enabled("cpu") and not _has_global_hooks()


def _has_global_hooks() -> bool:
    """Those of `register_module_forward_hook` and its kin, which are due at every module's call."""
    return bool(
        all_modules._global_forward_hooks
        or all_modules._global_forward_pre_hooks
        or all_modules._global_backward_hooks
        or all_modules._global_backward_pre_hooks
    )


def _fits(argument: object, device: str) -> bool:
    if isinstance(argument, Sequences):
        return _fits(argument.table, device)
    if isinstance(argument, Tensor):
        lowered = torch.is_autocast_enabled(device) and argument.dtype == torch.get_autocast_dtype(device)
        plain = type(argument) in (Tensor, nn.Parameter)
        return argument.device.type == device and plain and (argument.dtype == torch.float32 or lowered)
    if isinstance(argument, nn.Module):
        return not _has_global_hooks() and views_of({"module": argument}, device, inference=False) is not None
    return True


def _to_float32(argument: object) -> object:
    if isinstance(argument, Sequences):
        return Sequences(argument.table.float(), argument.layout, argument.rows)
    return argument.float() if isinstance(argument, Tensor) else argument
