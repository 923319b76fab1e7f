"""What each reader attends to in one window, as arrays over its context's and its question's words."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_mrc.modeling.operations import OPERATIONS
from hf_mrc.modeling.word_batch import WordBatch


@torch.no_grad()
def rnet_attention(model: Any, inputs: dict[str, Tensor], focus: slice) -> dict[str, np.ndarray]:
    """The fused scans keep no weights, so they are computed again from the states that the scans return.

    matching: (context, question), the mean of the two directions.
    gate: (context,), the mean of the matching gate's values, if the model has one.
    self_matching: (context,), the mean attention of the words in `focus`, if the model has that layer.
    """
    rnet = model.rnet
    batch: WordBatch = rnet.embeddings.split(**inputs)
    question, passage = rnet._encode(batch)
    asked, words = question.expand(), passage.expand()
    states = OPERATIONS.gated_matching(rnet.matching, passage, question)
    forward, backward = states.chunk(2, dim=1)
    start = torch.zeros_like(forward[:1])
    earlier = torch.cat([start, forward[:-1]]), torch.cat([backward[1:], start])
    weights, gates = [], []
    for cell, previous in zip(rnet.matching, earlier, strict=True):
        queries = cell.passage_key(words) + cell.state_key(previous)
        weights.append(_additive(queries, cell.question_key(asked), cell.score))
        if cell.gate is not None:
            gates.append(cell.gate(torch.cat([words, weights[-1] @ asked], dim=1)).sigmoid().mean(1))
    found = {"matching": torch.stack(weights).mean(0)}
    if gates:
        found["gate"] = torch.stack(gates).mean(0)
    if (layer := rnet.self_matching) is not None and len(states[focus]):
        found["self_matching"] = _additive(layer.query(states[focus]), layer.key(states), layer.score).mean(0)
    return {name: values.float().cpu().numpy() for name, values in found.items()}


def _additive(queries: Tensor, keys: Tensor, score: Tensor) -> Tensor:
    return (torch.tanh(queries[:, None] + keys) @ score).softmax(1)


@torch.no_grad()
def aoa_attention(model: Any, inputs: dict[str, Tensor], context: slice) -> dict[str, np.ndarray]:
    """alpha: (context, question). beta: (question,). attended: (context,)."""
    attentions = model(**inputs, output_attentions=True, return_dict=True).attentions
    alpha, beta, attended = (values[0].float().cpu().numpy() for values in attentions)
    return {"alpha": alpha[context], "beta": beta, "attended": attended[context]}
