"""Ties the kernels to torch: each operation's fused twin, and the choice between it and plain PyTorch at each call."""

from collections.abc import Callable
from types import ModuleType

import torch
from torch import Tensor, nn

from hf_mrc.kernels import backend_for
from hf_mrc.kernels.host_layout import first_of_each_row
from hf_mrc.kernels.twins.modules import can_stand_in, has_global_hooks
from hf_mrc.modeling import operations
from hf_mrc.modeling.frozen_encoder import FrozenEncoder, FrozenStates, frozen_states
from hf_mrc.modeling.ragged import Sequences
from hf_mrc.modeling.word_batch import WordBatch


def install() -> None:
    """Give each of the models' operations its twin."""
    for name in ("linear", "bigru", "gated_matching", "additive_attention", "dropout"):
        getattr(operations, name).twin = _twin(name)
    operations.distinct_rows.twin = _distinct_rows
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
    from hf_mrc.kernels.twins import cpu as on_cpu

    return on_cpu


def _distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor] | None:
    """On a CPU, `torch.unique` makes a tensor of every row."""
    if type(rows) is not Tensor or not backend_for("distinct_rows", rows.device.type):
        return None
    first, places = first_of_each_row(rows.numpy())
    return torch.from_numpy(rows.numpy()[first]), torch.from_numpy(places)


def _frozen_states(encoder: FrozenEncoder, batch: WordBatch, piece_ids: Tensor) -> FrozenStates | None:
    if not backend_for("frozen_states", piece_ids.device.type) or not _fits(encoder, "cpu"):
        return None
    from hf_mrc.kernels.twins import encoder as twin

    return twin.frozen_states(encoder, batch, piece_ids)


def _fits(argument: object, device: str) -> bool:
    if isinstance(argument, Sequences):
        return _fits(argument.table, device)
    if isinstance(argument, Tensor):
        lowered = torch.is_autocast_enabled(device) and argument.dtype == torch.get_autocast_dtype(device)
        plain = type(argument) in (Tensor, nn.Parameter)
        return argument.device.type == device and plain and (argument.dtype == torch.float32 or lowered)
    if isinstance(argument, nn.Module):
        return not has_global_hooks() and can_stand_in(argument, device, inference=False)
    return True


def _to_float32(argument: object) -> object:
    if isinstance(argument, Sequences):
        return Sequences(argument.table.float(), argument.layout, argument.rows)
    return argument.float() if isinstance(argument, Tensor) else argument
