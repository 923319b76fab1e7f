"""What a model was trained on and how it scored. The config keeps it, so that any later push can write the card.

A record has these keys, each of which may be absent:
    data: The names of the training data. Private data is UNNAMED.
    results: The scores.
    own_words: How many words of the vocabulary come from private data alone.
    chosen_words: Whether private data chose among a vector source's words.
    unscreened_words: Whether an earlier version took any frequent word of private data into the vocabulary.
    screened: Always true. A record without it is of an earlier version, and names the user's files.
"""

import hashlib
from typing import Any, TypedDict

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from hf_mrc.data.names import UNNAMED, are_public, public_name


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


def screened(record: dict[str, Any] | None) -> dict[str, Any]:
    """A config's record, with only public names in it."""
    if not record or record.get("screened"):
        return {"screened": True} | (record or {})
    names = list(dict.fromkeys(map(public_name, record.get("data", []))))
    results = [one | {"data": public_name(one["data"])} for one in record.get("results", [])]
    return {"screened": True, "data": names, "results": results, "unscreened_words": not are_public(names)}


def note_data(config: PreTrainedConfig, names: list[str]) -> None:
    record = screened(config.training_record)
    config.training_record = record | {"data": list(dict.fromkeys([*record.get("data", []), *names]))}


def note_words(config: PreTrainedConfig, count: int, from_source: bool) -> None:
    """So many words have entered the vocabulary by way of private data."""
    record = screened(config.training_record)
    noted = {"chosen_words": True} if from_source else {"own_words": record.get("own_words", 0) + count}
    config.training_record = record | noted


def take_over(config: PreTrainedConfig, member: PreTrainedConfig) -> None:
    """Adds to an ensemble's record what a member's says of its data and its words."""
    record, own = screened(member.training_record), screened(config.training_record)
    words = {key: max(own.get(key, 0), value) for key, value in record.items() if key.endswith("_words")}
    config.training_record = own | words
    note_data(config, record.get("data") or [UNNAMED])


def result(model: PreTrainedModel, names: list[str], questions: int, scores: dict[str, float]) -> Result:
    data, reranked = ", ".join(names) or UNNAMED, bool(getattr(model.config, "has_reranker", False))
    return Result(data=data, questions=questions, scores=scores, reranked=reranked, weights=fingerprint(model))


def note_results(model: PreTrainedModel, results: list[Result]) -> None:
    """Keep the latest for each data set, of those that were measured on the present weights."""
    record = screened(model.config.training_record)
    if results := [*record.get("results", []), *results]:
        weights = fingerprint(model)
        latest = {(one["data"], one["questions"], one["reranked"]): one for one in results if one["weights"] == weights}
        model.config.training_record = record | {"results": list(latest.values())}


def valid_results(model: PreTrainedModel, reranks: bool) -> list[Result]:
    """Training by any other means changes the weights, and the old scores then say nothing."""
    note_results(model, [])
    return [one for one in (model.config.training_record or {}).get("results", []) if reranks or not one["reranked"]]
