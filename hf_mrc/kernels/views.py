"""A module's weights as the kernels read them, if the kernels know all that the module does."""

from collections.abc import Mapping
from types import SimpleNamespace

import torch
from torch import Tensor, nn

from hf_mrc.modeling import operations
from hf_mrc.modeling.matching_cell import MatchingCell
from hf_mrc.modeling.modeling_rnet import RNetModel
from hf_mrc.modeling.rnet_layers import Encoder, GatedMatching, Pointer, QuestionPooling, SelfMatching
from hf_mrc.modeling.word_embeddings import WordEmbeddings
from hf_mrc.modeling.word_match import WordMatch

_KNOWN_MODULES = {
    *(nn.Embedding, nn.GRU, nn.GRUCell, nn.Linear, nn.ModuleList, operations.Dropout),
    *(RNetModel, WordEmbeddings, Encoder, WordMatch, GatedMatching, MatchingCell),
    *(SelfMatching, QuestionPooling, Pointer),
}


def views_of(members: Mapping[str, nn.Module | Tensor | None], device: str, inference: bool) -> SimpleNamespace | None:
    """Modules and parameters as namespaces and arrays, or None if the kernels cannot stand in for one of them."""
    views: dict[str, object] = {}
    for name, member in members.items():
        if member is None:
            continue
        if type(member) is nn.Parameter:
            on_device = member.is_cpu if device == "cpu" else member.is_cuda
            if not (on_device and member.dtype == torch.float32 and member.is_contiguous()):
                return None
            views[name] = member.numpy() if inference else member
            continue
        if not isinstance(member, nn.Module) or not _is_as_built(member):
            return None
        if inference and member.training and type(member) is operations.Dropout:
            return None
        views[name] = views_of(member._parameters | member._modules, device, inference)
        if views[name] is None:
            return None
    return SimpleNamespace(**views)


def is_unhooked(module: nn.Module) -> bool:
    """Whether calling it runs its class's `forward` and nothing else."""
    hooks = module._forward_hooks, module._forward_pre_hooks, module._backward_hooks, module._backward_pre_hooks
    return not any(hooks) and "forward" not in vars(module)


def _is_as_built(module: nn.Module) -> bool:
    """The kernels read a module's weights instead of calling it, so they must know all that it does."""
    if type(module) not in _KNOWN_MODULES or not is_unhooked(module) or operations.is_replica(module):
        return False
    if isinstance(module, nn.GRU):
        return module.num_layers == 1 and module.bidirectional and module.bias
    if type(module) in (MatchingCell, SelfMatching, Pointer):
        return all(child.bias is None for child in module._modules.values() if type(child) is nn.Linear)
    return True
