"""What a model was trained on and how it scored. The config keeps it, so that any later push can write the card."""

import hashlib
from typing import TypedDict

import torch
from transformers import PreTrainedConfig, PreTrainedModel


class Result(TypedDict):
    data: str
    questions: int
    scores: dict[str, float]
    reranked: bool
    weights: str  # Their fingerprint.


def fingerprint(model: PreTrainedModel) -> str:
    """Of the weights, rounded so that saving them as float16 changes nothing."""
    digest = hashlib.sha256()
    for _, weight in sorted(model.named_parameters(), key=lambda pair: pair[0]):
        digest.update(weight.detach().to("cpu", torch.float16).contiguous().numpy().data)
    return digest.hexdigest()[:16]


def note_data(config: PreTrainedConfig, names: list[str]) -> None:
    record = config.training_record or {}
    config.training_record = record | {"data": list(dict.fromkeys([*record.get("data", []), *names]))}


def result(model: PreTrainedModel, names: list[str], questions: int, scores: dict[str, float]) -> Result:
    data, reranked = ", ".join(names) or "unnamed data", bool(getattr(model.config, "has_reranker", False))
    return Result(data=data, questions=questions, scores=scores, reranked=reranked, weights=fingerprint(model))


def note_results(model: PreTrainedModel, results: list[Result]) -> None:
    """Keep the latest for each data set, of those that were measured on the present weights."""
    record = model.config.training_record or {}
    if results := [*record.get("results", []), *results]:
        weights = fingerprint(model)
        latest = {(one["data"], one["questions"], one["reranked"]): one for one in results if one["weights"] == weights}
        model.config.training_record = record | {"results": list(latest.values())}


def valid_results(model: PreTrainedModel) -> list[Result]:
    """Training by any other means changes the weights, and the old scores then say nothing."""
    note_results(model, [])
    reranks = getattr(model.config, "has_reranker", False)
    return [one for one in (model.config.training_record or {}).get("results", []) if reranks or not one["reranked"]]
