"""What each reader attends to in one window, as arrays over its context's and its question's words."""

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel


def rnet_attention(model: PreTrainedModel, inputs: dict[str, Tensor], focus: slice) -> dict[str, np.ndarray]:
    """matching: (context, question), the mean of the two directions.
    gate: (context,), the mean of the matching gate's values, if the model has one.
    self_matching: (context,), the mean attention of the context's words in `focus`, if the model has that layer.
    """
    matching, gate, *self_matching = _attentions(model, inputs)
    context = matching.any(axis=(0, 2))  # All other tokens have zeros.
    found = {"matching": matching.mean(0)[context]}
    if model.config.matching_input == "gated":
        found["gate"] = gate.mean(0)[context]
    if self_matching and len(focused := np.flatnonzero(context)[focus]):
        found["self_matching"] = self_matching[0][focused].mean(0)[context]
    return found


def aoa_attention(model: PreTrainedModel, inputs: dict[str, Tensor], context: slice) -> dict[str, np.ndarray]:
    """alpha: (context, question). beta: (question,). attended: (context,)."""
    alpha, beta, attended = _attentions(model, inputs)
    return {"alpha": alpha[context], "beta": beta, "attended": attended[context]}


@torch.no_grad()
def _attentions(model: PreTrainedModel, inputs: dict[str, Tensor]) -> list[np.ndarray]:
    attentions = model(**inputs, output_attentions=True, return_dict=True).attentions
    return [values[0].float().cpu().numpy() for values in attentions]
