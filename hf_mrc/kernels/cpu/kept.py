"""Keeps a model's packed weights between calls, for as long as nothing about the model changes."""

from operator import itemgetter
from weakref import WeakKeyDictionary

from torch import Tensor
from xxhash import xxh3_64_intdigest

from hf_mrc.kernels.cpu.rnet_weights import Weights
from hf_mrc.kernels.views import views_of
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering

_SWITCHES = itemgetter("training", "_forward_hooks", "_forward_pre_hooks")
_kept: "WeakKeyDictionary[RNetForQuestionAnswering, _Kept]" = WeakKeyDictionary()


def kept_weights(model: RNetForQuestionAnswering) -> Weights | None:
    """Those of an earlier call, if they are still the model's."""
    if (kept := _kept.get(model)) is not None and kept.is_current(model):
        return kept.weights
    _kept.pop(model, None)
    return None


def pack_weights(model: RNetForQuestionAnswering) -> Weights | None:
    """None if the kernels cannot stand in for the model."""
    if (views := views_of(model._modules, "cpu", inference=True)) is None:
        return None
    kept = _Kept(model)  # First, so that a change made meanwhile shows at the next call.
    kept.weights = Weights(views, model.config)
    _kept[model] = kept
    return kept.weights


class _Kept:
    """It holds the modules and parameters that it saw, so their ids and addresses cannot pass to others."""

    weights: Weights

    def __init__(self, model: RNetForQuestionAnswering) -> None:
        self.modules, self.parameters = list(model.modules())[1:], list(model.parameters())
        table = model.get_input_embeddings().weight
        self.numbers = [parameter.numpy().data for parameter in self.parameters if parameter is not table]
        self.build, self.digests = self._build(model), self._digests()

    def is_current(self, model: RNetForQuestionAnswering) -> bool:
        return self._build(model) == self.build and self._digests() == self.digests

    def _build(self, model: RNetForQuestionAnswering) -> list[object]:
        config = model.config
        found: list[object] = [config.word_match, config.word_similarity, config.integer_products]
        found += model._modules.values()
        for own in map(vars, self.modules):
            found += *map(bool, _SWITCHES(own)), "forward" in own, *own["_modules"].values()
            found += map(id, own["_parameters"].values())
        found += map(type, self.modules)
        for ask in (Tensor.data_ptr, Tensor.numel, Tensor.is_contiguous):
            found += map(ask, self.parameters)
        return found

    def _digests(self) -> list[int]:
        """Of the numbers themselves: torch does not count the changes made through `.data` or NumPy."""
        return list(map(xxh3_64_intdigest, self.numbers))
