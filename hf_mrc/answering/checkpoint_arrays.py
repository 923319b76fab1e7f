"""Reads an R-Net's or an AoA reader's folder without torch or transformers."""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from safetensors import SafetensorError

from hf_mrc.engines.cpu_engine import CpuEngine
from hf_mrc.engines.weights_file import WeightsFile
from hf_mrc.modeling.shapes import FORMAT_VERSION, RERANKER_FILES, Weights, weight_shapes
from hf_mrc.tokenization.text_encoder import check_spellings
from hf_mrc.tokenization.words import PlainTokenizer

# The config fields that the first checkpoints lack.
_ADDED_FIELDS = {"word_similarity": False, "integer_products": False, "contextual_shape": None, "has_reranker": False}


def read_arrays(folder: Path) -> tuple[CpuEngine, PlainTokenizer] | None:
    """None for any other folder, and for one that is unusual or faulty. transformers loads it or says what is wrong."""
    try:
        config = SimpleNamespace(**_ADDED_FIELDS | _json(folder / "config.json"))
        if config.model_type not in ("rnet", "aoa") or not 1 <= config.format_version <= FORMAT_VERSION:
            return None
        if config.contextual_shape and not 0 <= config.contextual_below <= 1:
            return None
        tokenizer, file = _tokenizer(folder), WeightsFile(folder / "model.safetensors")
        if tokenizer is None or file.shapes != weight_shapes(config):
            return None
        if len(tokenizer) > config.vocab_size or bool(tokenizer.pieces) != bool(config.contextual_shape):
            return None
        check_spellings(tokenizer, file[f"{config.model_type}.embeddings.spellings"])
        reranker = _reranker(folder) if config.has_reranker else None
        return CpuEngine(Weights(file), config, reranker, file=file), tokenizer
    except (OSError, ValueError, TypeError, LookupError, AttributeError, SafetensorError):
        return None


def _json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def _tokenizer(folder: Path) -> PlainTokenizer | None:
    settings, saved = _json(folder / "tokenizer_config.json"), _json(folder / "tokenizer.json")
    if settings["tokenizer_class"] != "GloveCharTokenizer" or not all(one["special"] for one in saved["added_tokens"]):
        return None
    return PlainTokenizer(saved["model"]["vocab"], settings)


def _reranker(folder: Path) -> Any:
    from hf_mrc.reranking.reranker import Reranker  # It imports Numba.

    usual, private = (folder / name for name in RERANKER_FILES)
    return Reranker.from_bytes((usual if usual.exists() else private).read_bytes())
