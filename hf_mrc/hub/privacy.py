"""Takes what is private out of a checkpoint that is about to be uploaded, and says what of the data remains."""

import json
import warnings
from pathlib import Path
from typing import Any

from hf_mrc.data.names import are_public
from hf_mrc.hub.record import screened
from hf_mrc.modeling import reranker_file
from hf_mrc.terminal import note
from hf_mrc.vectors.sources import published_source


def has_public_data(record: dict[str, Any] | None) -> bool:
    return are_public(screened(record).get("data", []))


def screen(staged: Path, rerank: bool | None = None) -> None:
    """Changes a copy of a checkpoint. Unless `rerank` says otherwise, only a re-ranker of public data stays."""
    for name in (reranker_file.PRIVATE_NAME, reranker_file.UNUSED_NAME):
        (staged / name).unlink(missing_ok=True)
    path = staged / "config.json"
    config = json.loads(path.read_bytes()) if path.exists() else {}
    if "training_record" not in config:  # A tokenizer alone, or another package's model.
        return
    record = screened(config["training_record"])
    if config["training_record"]:
        config["training_record"] = record
    for part in (config, *config.get("members", [])):
        if "vector_source" in part:
            part["vector_source"] = published_source(part["vector_source"])
    if config.get("has_reranker") and not (has_public_data(record) if rerank is None else rerank):
        if rerank is None:
            warnings.warn(
                "The re-ranker is left out, since the training text can be read back from it. "
                "`hf-mrc push --rerank` uploads it.",
                stacklevel=2,
            )
        config["has_reranker"] = False
        (staged / reranker_file.NAME).unlink(missing_ok=True)
    path.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
    if words := _describe_words(record):
        note(f"the upload holds what was learned from your data: the weights, and {words}.")


def _describe_words(record: dict[str, Any]) -> str | None:
    if record.get("unscreened_words"):
        return "any word that it has three times, even a name or a number. Read tokenizer.json, or train again"
    if count := record.get("own_words"):
        return f"{count:,} words in tokenizer.json, which are in many of its documents and have no digit"
    if record.get("chosen_words"):
        return "the choice of the words in tokenizer.json among those of the word vectors"
    return "no word in tokenizer.json" if record.get("data") and not are_public(record["data"]) else None
