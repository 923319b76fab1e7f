"""Whether the kernels know all that a module does, so that they can read its weights instead of calling it."""

import torch
from torch import Tensor, nn
from torch.nn.modules import module as all_modules

from hf_mrc.modeling import operations
from hf_mrc.modeling.frozen_encoder import FrozenEncoder, FrozenLayer, FrozenNorm, Int8Linear
from hf_mrc.modeling.matching_cell import MatchingCell
from hf_mrc.modeling.modeling_rnet import RNetModel
from hf_mrc.modeling.rnet_layers import (
    ContextualVectors,
    Encoder,
    GatedMatching,
    Pointer,
    QuestionPooling,
    SelfMatching,
)
from hf_mrc.modeling.word_embeddings import WordEmbeddings
from hf_mrc.modeling.word_match import WordMatch

_KNOWN_MODULES = {
    *(nn.Embedding, nn.GRU, nn.GRUCell, nn.Linear, nn.ModuleList, operations.Dropout),
    *(RNetModel, WordEmbeddings, Encoder, WordMatch, GatedMatching, MatchingCell),
    *(SelfMatching, QuestionPooling, Pointer),
    *(ContextualVectors, FrozenEncoder, FrozenLayer, FrozenNorm, Int8Linear),
}


def can_stand_in(module: nn.Module, device: str, inference: bool) -> bool:
    """For the module and all that are inside it."""
    for member in module.modules():
        if not _is_as_built(member) or (inference and member.training and type(member) is operations.Dropout):
            return False
        for weight in member._parameters.values():
            if weight is not None and (type(weight) is not nn.Parameter or not _is_readable(weight, device)):
                return False
    return not isinstance(module, FrozenEncoder) or _is_readable(module.positions, device)


def _is_readable(weight: Tensor, device: str) -> bool:
    on_device = weight.is_cpu if device == "cpu" else weight.is_cuda
    return on_device and weight.dtype == torch.float32 and weight.is_contiguous()


def has_global_hooks() -> bool:
    """Those of `register_module_forward_hook` and its kin, which are due at every module's call."""
    return bool(
        all_modules._global_forward_hooks
        or all_modules._global_forward_pre_hooks
        or all_modules._global_backward_hooks
        or all_modules._global_backward_pre_hooks
    )


def is_unhooked(module: nn.Module) -> bool:
    """Whether calling it runs its class's `forward` and nothing else."""
    hooks = module._forward_hooks, module._forward_pre_hooks, module._backward_hooks, module._backward_pre_hooks
    return not any(hooks) and "forward" not in vars(module)


def _is_as_built(module: nn.Module) -> bool:
    if type(module) not in _KNOWN_MODULES or not is_unhooked(module) or operations.is_replica(module):
        return False
    if isinstance(module, nn.GRU):
        return module.num_layers == 1 and module.bidirectional and module.bias
    if type(module) in (MatchingCell, SelfMatching, Pointer):
        return all(child.bias is None for child in module._modules.values() if type(child) is nn.Linear)
    return True
