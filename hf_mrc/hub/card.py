"""Writes a model's card, and leaves alone one that a person wrote."""

import hashlib
import json
import os
import re
from pathlib import Path

import yaml
from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Environment, StrictUndefined
from transformers import PreTrainedModel

from hf_mrc.errors import InputError
from hf_mrc.hub.record import Result, valid_results
from hf_mrc.terminal import shown
from hf_mrc.version import CHECKPOINT_REQUIREMENTS, OLDEST_PYTHON, __version__
from hf_mrc.writing import whole_file

TASK = "question-answering"
# A generated card ends in a digest of its text, so an edit shows.
_SEAL = re.compile(r"\s*<!-- Written by hf-mrc, which replaces this text unless it is edited: (\w+) -->\s*$")
_STOCK_CARDS = ("This model card has been automatically generated", "This model card has been generated automatically")
_METRICS = {"exact_match": "Exact match", "f1": "F1", "accuracy": "Accuracy"}
_MARKDOWN = re.compile(r"[\\`*_~$#|&<>\[\]]|(?<=www)\.|:(?=//)")
RERANKER_NOTICE = "The re-ranker's file holds the sentences of the training documents, which can be read back from it."


def write_card(model: PreTrainedModel, folder: str | os.PathLike[str], repo_id: str, **metadata: object) -> None:
    """Metadata that is there stays, except for a generated card's data and scores."""
    path = Path(folder, "README.md")
    old = _read(path)
    data = {"pipeline_tag": TASK, "library_name": "transformers"} | old.data.to_dict()
    data |= {name: value for name, value in metadata.items() if value is not None}
    text = old.text
    if _is_generated(text):
        results, names = valid_results(model), (model.config.training_record or {}).get("data", [])
        text = _text(model, repo_id, names, results)
        text += f"\n\n<!-- Written by hf-mrc, which replaces this text unless it is edited: {_digest(text)} -->\n"
        data.pop("model-index", None)
        tags = [data["tags"]] if isinstance(data.get("tags"), str) else data.get("tags") or []
        data["tags"] = list(dict.fromkeys([*tags, "hf-mrc", model.config.model_type]))
        if on_hub := list(dict.fromkeys(filter(None, map(_hub_name, names)))):
            data["datasets"] = on_hub
        if results:
            measured = [one for result in results for one in _eval_results(result)]
            data |= ModelCardData(model_name=_printable(repo_id), eval_results=measured).to_dict()
    elif data == old.data.to_dict():
        return
    header = yaml.safe_dump(data, sort_keys=False, allow_unicode=True)
    with whole_file(path) as file:
        file.write(f"---\n{header}---\n\n{text.lstrip()}")


def adopt_local_card(folder: Path, staged: Path) -> None:
    """A folder's card replaces the repository's, unless it is only generated and the repository has one."""
    local, target = folder / "README.md", staged / "README.md"
    if local.exists() and not (target.exists() and _is_generated(_read(local).text)):
        target.write_bytes(local.read_bytes())


def _read(path: Path) -> ModelCard:
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        return ModelCard(text if text.lstrip().startswith("---") else "---\n{}\n---\n" + text, True)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the model card {path}: {error}") from error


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


def _hub_name(name: str) -> str | None:
    match = re.fullmatch(r"([\w.-]+/[\w.-]+):.+", name, re.ASCII)
    return match[1] if match else None


def _printable(name: str) -> str:
    """On one line, and with escapes for the bytes of a file's name that were no UTF-8."""
    return shown(name).encode(errors="backslashreplace").decode()


def _measure(result: Result, metric: str) -> str:
    return _METRICS[metric] + ", re-ranked" * result["reranked"]


def _eval_results(result: Result) -> list[EvalResult]:
    name = _printable(result["data"])
    # The Hub's ids are ASCII. Scores are grouped by id, so names that differ in other characters get a digest.
    kind = _hub_name(name) or re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)
    if not _hub_name(name) and kind != name:
        kind = f"{kind}-{_digest(name)}".lstrip("-.")
    return [
        EvalResult(TASK, kind, name, metric, round(value, 3), metric_name=_measure(result, metric))
        for metric, value in result["scores"].items()
    ]


def _text(model: PreTrainedModel, repo_id: str, data: list[str], results: list[Result]) -> str:
    environment = Environment(trim_blocks=True, undefined=StrictUndefined)
    environment.filters["text"] = lambda name: _MARKDOWN.sub(r"\\\g<0>", _printable(name))
    environment.filters["literal"] = lambda name: json.dumps(_printable(name), ensure_ascii=False)
    template = environment.from_string(Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8"))
    return template.render(
        repo_id=repo_id,
        config=model.config,
        weights=sum(weight.numel() for weight in model.parameters()),
        version=__version__,
        python=OLDEST_PYTHON,
        requirements=CHECKPOINT_REQUIREMENTS,
        has_reranker=getattr(model.config, "has_reranker", False),
        reranker_notice=RERANKER_NOTICE,
        data=data,
        vectors=(source := getattr(model.config, "vector_source", None)) and public_name(source),
        results=results,
        measure=_measure,
    ).strip()


def public_name(source: str) -> str:
    """A Hub name as it is, and a file without the folders that it was in."""
    is_path = os.path.exists(source) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source)
    return Path(source).name if is_path else source
