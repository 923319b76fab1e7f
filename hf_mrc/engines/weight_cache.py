"""Gives a torch R-Net an engine on its own arrays, and keeps it for as long as nothing about the model changes."""

from operator import itemgetter
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from xxhash import xxh3_64_intdigest

from hf_mrc.engines.cpu_engine import CpuEngine, may_compile
from hf_mrc.graphs.session import Arrays
from hf_mrc.kernels import backend_for, turned_off
from hf_mrc.kernels.twins.modules import can_stand_in, has_global_hooks, is_unhooked
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering, rnet_logits
from hf_mrc.modeling.reader_inputs import ReaderInputs
from hf_mrc.modeling.shapes import Weights

_SWITCHES = itemgetter("training", "_forward_hooks", "_forward_pre_hooks")
_PLAIN_COST = 5  # How many times more a token loses in the plain layers than in ONNX Runtime.
_entries: "WeakKeyDictionary[RNetForQuestionAnswering, _Entry]" = WeakKeyDictionary()


def engine_for(model: nn.Module, inputs: Arrays, contextual: bool) -> CpuEngine | None:
    """For the Reader, whose inputs need no checks. None unless calling the model would do nothing else."""
    if type(model) is not RNetForQuestionAnswering or model.training or not is_unhooked(model):
        return None
    if rnet_logits.twin is None or inputs["input_ids"].max() >= model.rnet.embeddings.words.weight.shape[0]:
        return None
    return _engine_of(model, contextual)


def whole_pass(model: RNetForQuestionAnswering, inputs: ReaderInputs) -> tuple[Tensor, Tensor] | None:
    """The twin of the operation `rnet_logits`."""
    if torch.is_grad_enabled() or not inputs.ids.is_cpu or not (engine := _engine_of(model, contextual=True)):
        return None
    CpuEngine.tokens_read += _PLAIN_COST * inputs.ids.numel()
    tensors = {"input_ids": inputs.ids, "attention_mask": inputs.real, "word_identity": inputs.identities}
    tensors["char_ids"] = inputs.spellings.byte()
    if inputs.pieces is not None:
        tensors["piece_ids"] = inputs.pieces
    if found := engine.read_with_kernels({name: one.numpy() for name, one in tensors.items()}, contextual=True):
        return torch.from_numpy(found.logits[0]), torch.from_numpy(found.logits[1])
    if may_compile():
        return None
    with turned_off():  # The layers' own kernels would have to be compiled too.
        return rnet_logits.plain(model, inputs)


def _engine_of(model: RNetForQuestionAnswering, contextual: bool) -> CpuEngine | None:
    if not backend_for("rnet_logits", "cpu") or torch.is_autocast_enabled("cpu") or has_global_hooks():
        return None
    if (entry := _entries.get(model)) is None or not entry.is_current(model, contextual):
        _entries.pop(model, None)
        if not all(can_stand_in(module, "cpu", inference=True) for module in model.children()):
            return None
        entry = _entries[model] = _Entry(model)
    return entry.engine


class _Entry:
    """The contextual encoder is watched apart, so that a reading without it need not check it."""

    def __init__(self, model: RNetForQuestionAnswering) -> None:
        # First, so that a change meanwhile shows. The engine reads the table of words in place.
        encoder = [] if model.rnet.contextual is None else list(model.rnet.contextual.modules())
        others, table = [one for one in model.modules() if one not in (model, *encoder)], model.rnet.embeddings.words
        self.settings, self.layers = _settings(model), _Watched(others, table.weight)
        self.encoder, self.frozen = _Watched(encoder), [one for module in encoder for one in module.buffers(False)]
        self.versions = self._versions()
        weights = Weights({name: tensor.numpy() for name, tensor in model.state_dict().items()})
        self.engine = CpuEngine(weights, model.config, loads_at_once=True)

    def is_current(self, model: RNetForQuestionAnswering, contextual: bool) -> bool:
        if _settings(model) != self.settings or not self.layers.is_unchanged():
            return False
        return not contextual or (self.encoder.is_unchanged() and self._versions() == self.versions)

    def _versions(self) -> list[int]:
        return [one.is_inference() or one._version for one in self.frozen]


def _settings(model: RNetForQuestionAnswering) -> list[object]:
    config = model.config
    return [config.word_match, config.word_similarity, config.integer_products, *model._modules.values()]


class _Watched:
    """It holds the modules and tensors that it saw, so their ids and addresses cannot pass to others."""

    def __init__(self, modules: list[nn.Module], undigested: Tensor | None = None) -> None:
        self.modules, self.parameters = modules, [one for module in modules for one in module.parameters(False)]
        self.numbers = [one.detach().numpy().data for one in self.parameters if one is not undigested]
        self.build, self.digests = self._build(), self._digests()

    def is_unchanged(self) -> bool:
        return self._build() == self.build and self._digests() == self.digests

    def _build(self) -> list[object]:
        found: list[object] = list(map(type, self.modules))
        for own in map(vars, self.modules):
            found += *map(bool, _SWITCHES(own)), "forward" in own, *own["_modules"].values()
            found += map(id, (own["_parameters"] or own["_buffers"]).values())
        for ask in (Tensor.data_ptr, Tensor.numel, Tensor.is_contiguous):
            found += map(ask, self.parameters)
        return found

    def _digests(self) -> list[int]:
        """Of the numbers themselves: torch does not count the changes made through `.data` or NumPy."""
        return list(map(xxh3_64_intdigest, self.numbers))
