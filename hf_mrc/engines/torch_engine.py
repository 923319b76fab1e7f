"""Runs any transformers model for question answering, on any device."""

import hashlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from transformers import PreTrainedModel

from hf_mrc.engines.cpu_engine import run_reader_batches
from hf_mrc.engines.engine import Engine, Rated
from hf_mrc.engines.weight_cache import engine_for
from hf_mrc.graphs.session import Arrays
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.reranking import reranker_of

if TYPE_CHECKING:
    from hf_mrc.reranking.reranker import Reranker


class TorchEngine(Engine):
    def __init__(self, model: PreTrainedModel, device: torch.device | None = None) -> None:
        self.model, self.config, self.device = model, model.config, model.device if device is None else device

    def tensors(self, inputs: Arrays) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(one).to(self.device) for name, one in inputs.items()}

    def logits(self, inputs: Arrays, contextual: bool) -> np.ndarray:
        if self.device.type == "cpu" and (quicker := engine_for(self.model, inputs, contextual)):
            return quicker.logits(inputs, contextual)
        switch = {} if contextual else {"contextual": False}
        with torch.inference_mode():
            output = self.model(**self.tensors(inputs), **switch, return_dict=True)
        return torch.stack([output.start_logits, output.end_logits]).cpu().double().numpy()

    @property
    def rates_passages(self) -> bool:
        contextual = getattr(getattr(self.model, "rnet", None), "contextual", None)
        return contextual is not None and bool(contextual.encoder.relevance.weight.any())

    def rated_logits(self, inputs: Arrays) -> Rated:
        if self.device.type == "cpu" and (quicker := engine_for(self.model, inputs, True)):
            return quicker.rated_logits(inputs)
        with torch.inference_mode():
            ratings = self.model.get_submodule("rnet").ratings(**self.tensors(inputs))  # type: ignore[operator]
        return Rated(self.logits(inputs, True), ratings.cpu().double().numpy())

    def run_batches(self, calls: Sequence[Callable[[], None]], tokens: int) -> None:
        if isinstance(self.config, ReaderConfig) and self.device.type == "cpu" and not torch.is_autocast_enabled("cpu"):
            run_reader_batches(calls, tokens)
        else:
            super().run_batches(calls, tokens)

    def reranker(self) -> "Reranker | None":
        return reranker_of(self.model)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for weights in self.model.parameters():
            digest.update(weights.detach().cpu().flatten().view(torch.uint8).numpy().data)
        return digest.hexdigest()
