"""Writes a model's card, and leaves alone one that a person wrote."""

import hashlib
import json
import os
import re
import shutil
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, StrictUndefined
from transformers import PreTrainedModel

from hf_mrc.data.names import hub_dataset
from hf_mrc.errors import InputError
from hf_mrc.hub.record import Result, screened, valid_results
from hf_mrc.terminal import shown
from hf_mrc.vectors.sources import published_source
from hf_mrc.version import CHECKPOINT_REQUIREMENTS, OLDEST_PYTHON, __version__
from hf_mrc.writing import whole_file

TASK = "question-answering"
# A generated card ends in a digest of its text, so an edit shows.
_SEAL = re.compile(r"\s*<!-- Written by hf-mrc, which replaces this text unless it is edited: (\w+) -->\s*$")
_STOCK_CARDS = ("This model card has been automatically generated", "This model card has been generated automatically")
_METRICS = {"exact_match": "Exact match", "f1": "F1", "accuracy": "Accuracy"}
_MARKDOWN = re.compile(r"[\\`*_~$#|&<>\[\]]|(?<=www)\.|:(?=//)")
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


class _Card(NamedTuple):
    header: str  # The YAML, as it was written.
    data: dict[str, Any]
    text: str


def write_card(
    model: PreTrainedModel, folder: str | os.PathLike[str], repo_id: str, rerank: bool = True, **metadata: object
) -> None:
    """Metadata that is there stays, except for the data and the scores that an earlier generated card gave.

    `rerank` says whether the model's re-ranker, if it has one, goes with the card.
    """
    path = Path(folder, "README.md")
    old = _read(path)
    data = {"pipeline_tag": TASK, "library_name": "transformers"} | old.data
    data |= {name: value for name, value in metadata.items() if value is not None}
    text = old.text
    if _is_generated(text):
        rerank = rerank and getattr(model.config, "has_reranker", False)
        results, names = valid_results(model, rerank), screened(model.config.training_record).get("data", [])
        text = _text(model, repo_id, names, results, rerank)
        seal = f"<!-- Written by hf-mrc, which replaces this text unless it is edited: {_digest(text)} -->"
        text = f"\n{text}\n\n{seal}\n"
        data["tags"] = list(dict.fromkeys([*_listed(data.get("tags")), "hf-mrc", model.config.model_type]))
        if on_hub := list(filter(None, map(hub_dataset, names))):
            data["datasets"] = list(dict.fromkeys([*_listed(data.get("datasets")), *on_hub]))
        if index := _model_index(old, repo_id, results):
            data["model-index"] = index
        else:
            data.pop("model-index", None)
    _write(path, old, data, text)


def restore_card(path: Path, original: Path) -> None:
    """Replaces a card by the one that it was made from, and keeps only the tags that were added."""
    old, tags = _read(original), _listed(_read(path).data.get("tags"))
    own = _listed(old.data.get("tags"))
    added = [tag for tag in tags if tag not in own]
    shutil.copyfile(original, path)
    _write(path, old, old.data | ({"tags": own + added} if added else {}), old.text)


def adopt_local_card(folder: Path, staged: Path) -> None:
    """A folder's card replaces the repository's. If it is only generated, it just adds to the other's metadata."""
    local, target = folder / "README.md", staged / "README.md"
    if not local.exists():
        return
    own, other = _read(local), _read(target)
    if not target.exists() or not _is_generated(own.text):
        target.write_bytes(local.read_bytes())
    elif _is_generated(other.text):
        metadata = {name: value for name, value in own.data.items() if name != "model-index" or not own.text.strip()}
        _write(target, other, other.data | metadata, other.text)


def _read(path: Path) -> _Card:
    """Not as a `ModelCard`, which merges or drops what it does not understand of a `model-index`."""
    try:
        content = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        match = _HEADER.match(content)
        header, text = (match[1], content[match.end() :]) if match else ("", content)
        data = yaml.safe_load(header) or {}
        if not isinstance(data, dict):
            raise ValueError("its metadata is no mapping")
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the model card {path}: {error}") from error
    return _Card(header, data, text)


def _write(path: Path, old: _Card, data: dict[str, Any], text: str) -> None:
    """Where keys are only added, the old header stays to the letter, with its comments."""
    if (data, text) == (old.data, old.text):
        return
    dump = partial(yaml.safe_dump, sort_keys=False, allow_unicode=True)
    added = {name: value for name, value in data.items() if name not in old.data}
    header = old.header + (dump(added) if added else "")
    try:
        is_right = yaml.safe_load(header) == data
    except yaml.YAMLError:
        is_right = False
    with whole_file(path) as file:
        file.write(f"---\n{header if is_right else dump(data)}---\n{text}")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _model_index(old: _Card, repo_id: str, results: list[Result]) -> list[Any]:
    """The old card's, with `results` in place of those that its generated table of scores lists."""

    def is_ours(result: Any) -> bool:
        dataset = result.get("dataset") if isinstance(result, dict) else None
        return isinstance(dataset, dict) and f"\n| {_as_text(str(dataset.get('name')))} | " in old.text

    index = []
    for entry in _listed(old.data.get("model-index")):
        if not isinstance(entry, dict):
            index.append(entry)
        elif others := [result for result in _listed(entry.get("results")) if not is_ours(result)]:
            index.append(entry | {"results": others})
    if not results:
        return index
    measured = [one for result in results for one in _eval_results(result)]
    (ours,) = ModelCardData(model_name=_printable(repo_id), eval_results=measured).to_dict()["model-index"]
    if index and isinstance(index[0], dict):  # The Hub reads the first entry.
        return [index[0] | {"results": index[0]["results"] + ours["results"]}, *index[1:]]
    return [ours, *index]


def _digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]


def _is_generated(text: str) -> bool:
    if seal := _SEAL.search(text):
        return seal[1] == _digest(text[: seal.start()])
    # The cards of transformers are forms. One counts as untouched while its description is still blank.
    untouched = re.search(
        r"\*\*Developed by:\*\* \[More Information|## Model description\s+More information needed", text
    )
    return not text.strip() or bool(untouched and any(mark in text for mark in _STOCK_CARDS))


def _as_text(name: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _printable(name))


def _printable(name: str) -> str:
    """On one line, and with escapes for the bytes of a file's name that were no UTF-8."""
    return shown(name).encode(errors="backslashreplace").decode()


def _measure(result: Result, metric: str) -> str:
    return _METRICS[metric] + (", re-ranked" if result["reranked"] else "")


def _eval_results(result: Result) -> list[EvalResult]:
    name = _printable(result["data"])
    # The Hub's ids are ASCII. Scores are grouped by id, so names that differ in other characters get a digest.
    kind = hub_dataset(name) or re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)
    if not hub_dataset(name) and kind != name:
        kind = f"{kind}-{_digest(name)}".lstrip("-.")
    return [
        EvalResult(TASK, kind, name, metric, round(value, 3), metric_name=_measure(result, metric))
        for metric, value in result["scores"].items()
    ]


def _text(model: PreTrainedModel, repo_id: str, data: list[str], results: list[Result], rerank: bool) -> str:
    environment = Environment(trim_blocks=True, undefined=StrictUndefined)
    environment.filters["text"] = _as_text
    environment.filters["literal"] = lambda name: json.dumps(_printable(name), ensure_ascii=False)
    template = environment.from_string(Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8"))
    return template.render(
        repo_id=repo_id,
        config=model.config,
        weights=sum(weight.numel() for weight in model.parameters()),
        version=__version__,
        python=OLDEST_PYTHON,
        requirements=CHECKPOINT_REQUIREMENTS,
        has_reranker=rerank,
        data=data,
        vectors=published_source(getattr(model.config, "vector_source", None)),
        results=results,
        measure=_measure,
    ).strip()
