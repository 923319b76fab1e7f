"""Writes a model's card, and leaves alone one that a person wrote."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from hf_mrc.errors import InputError
from hf_mrc.hub.record import valid_results

TASK = "question-answering"
# A generated card ends in a digest of its text, so an edit shows.
_SEAL = re.compile(r"\s*<!-- Written by hf-mrc, which replaces this text unless it is edited: (\w+) -->\s*$")
_STOCK_CARDS = ("This model card has been automatically generated", "This model card has been generated automatically")
_METRICS = {"exact_match": "Exact match", "f1": "F1", "accuracy": "Accuracy"}
_KINDS = {
    "rnet": (
        "An R-Net (Wang et al., ACL 2017), which answers a question with a span of a text.",
        "Where does Sarah live?",
        "Wolfgang lives in Berlin. Sarah lives in London.",
    ),
    "aoa": (
        "An Attention-over-Attention reader (Cui et al., ACL 2017), which fills a blank with a word of a text.",
        "Then ___ fed the cat .",
        "Ida had a cat . She was fond of it .",
    ),
}
RERANKER_NOTICE = "The re-ranker's file holds the sentences of the training documents, which can be read back from it."


def write_card(model: Any, folder: str | os.PathLike[str], repo_id: str, **metadata: Any) -> None:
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
            data |= ModelCardData(model_name=repo_id, eval_results=measured).to_dict()
    elif data == old.data.to_dict():
        return
    header = yaml.safe_dump(data, sort_keys=False, allow_unicode=True)
    path.write_text(f"---\n{header}---\n\n{text.lstrip()}", encoding="utf-8")


def adopt_local_card(folder: Path, staged: str) -> None:
    """A folder's card replaces the repository's, unless it is only generated and the repository has one."""
    local, target = folder / "README.md", Path(staged, "README.md")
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
    match = re.fullmatch(r"([\w.-]+/[\w.-]+):.+", name)
    return match and match[1]


def _eval_results(result: dict[str, Any]) -> list[EvalResult]:
    name, suffix = result["data"], ", re-ranked" * result["reranked"]
    kind = _hub_name(name) or re.sub(r"[^\w.-]+", "-", name)
    return [
        EvalResult(TASK, kind, name, metric, round(value, 3), metric_name=_METRICS[metric] + suffix)
        for metric, value in result["scores"].items()
    ]


def _text(model: Any, repo_id: str, data: list[str], results: list[dict[str, Any]]) -> str:
    about, question, context = _KINDS[model.config.model_type]
    weights = sum(weight.numel() for weight in model.parameters())
    parts = [
        f"# {repo_id.rpartition('/')[2]}",
        f"{about} It has {weights:,} weights, word vectors included, and was made with hf-mrc.",
        "## Use",
        "```python\nfrom transformers import pipeline\n\n"
        f'ask = pipeline("{TASK}", model="{repo_id}", trust_remote_code=True)\n'
        f'print(ask(question="{question}", context="{context}"))\n```',
        "After `import hf_mrc`, it needs no `trust_remote_code` and runs on fast CPU kernels.",
    ]
    if getattr(model.config, "has_reranker", False):
        parts.append(f"Re-ranking needs the package. {RERANKER_NOTICE}")
    parts += ["## Data", f"Trained on {', '.join(data)}." if data else "The training data was not recorded."]
    if model.config.vector_source:
        parts.append(f"The word vectors are from {public_name(model.config.vector_source)}.")
    rows = [
        f"| {one['data']} | {one['questions']:,} | {_METRICS[metric]}{', re-ranked' * one['reranked']} | {value:.1f} |"
        for one in results
        for metric, value in one["scores"].items()
    ]
    table = "\n".join(["| Data | Questions | Measure | Per cent |", "|---|---|---|---|", *rows])
    caution = "Data that chose the checkpoint, or tuned a re-ranker, scores a little higher than new data will."
    return "\n\n".join([*parts, "## Scores", *([table, caution] if rows else ["These weights have not been scored."])])


def public_name(source: str) -> str:
    """A Hub name as it is, and a file without the folders that it was in."""
    is_path = os.path.exists(source) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source)
    return Path(source).name if is_path else source
