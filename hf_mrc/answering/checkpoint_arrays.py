"""Reads an R-Net's or an AoA reader's folder without torch or transformers."""

import hashlib
import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from xxhash import xxh3_128

from hf_mrc.engines.cpu_engine import CpuEngine
from hf_mrc.modeling.shapes import FORMAT_VERSION, RERANKER_FILES, Weights, weight_shapes
from hf_mrc.tokenization.text_encoder import check_spellings
from hf_mrc.tokenization.words import PlainTokenizer

# The config fields that the first checkpoints lack.
_ADDED_FIELDS = {"word_similarity": False, "integer_products": False, "contextual_shape": None, "has_reranker": False}
_DTYPES = {"F32": "<f4", "F16": "<f2", "I32": "<i4", "I8": "i1", "U8": "u1"}


def read_arrays(folder: Path) -> tuple[CpuEngine, PlainTokenizer] | None:
    """None for any other folder, and for one that is unusual or faulty. transformers loads it or says what is wrong."""
    try:
        config = SimpleNamespace(**_ADDED_FIELDS | _json(folder / "config.json"))
        if config.model_type not in ("rnet", "aoa") or not 1 <= config.format_version <= FORMAT_VERSION:
            return None
        if config.contextual_shape and not 0 <= config.contextual_below <= 1:
            return None
        tokenizer, arrays = _tokenizer(folder), _mapped(folder / "model.safetensors")
        if tokenizer is None or {name: array.shape for name, array in arrays.items()} != weight_shapes(config):
            return None
        if len(tokenizer) > config.vocab_size or bool(tokenizer.pieces) != bool(config.contextual_shape):
            return None
        check_spellings(tokenizer, arrays[f"{config.model_type}.embeddings.spellings"])
        with (folder / "model.safetensors").open("rb") as file:  # Going through the arrays would load them all.
            fingerprint = hashlib.file_digest(file, xxh3_128).hexdigest()
        reranker = _reranker(folder) if config.has_reranker else None
        return CpuEngine(Weights(arrays), config, reranker, fingerprint=fingerprint), tokenizer
    except (OSError, ValueError, TypeError, LookupError, AttributeError, SafetensorError):
        return None


def _json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def _mapped(path: Path) -> dict[str, np.ndarray]:
    """safetensors would copy every array, though a short job reads few rows of the large tables."""
    arrays, data = {}, np.asarray(np.memmap(path, mode="c"))
    with safe_open(path, "np") as file:  # It checks that the arrays fill the rest of the file, without gaps.
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        for name in file.offset_keys():
            part = file.get_slice(name)
            arrays[name] = np.ndarray(part.get_shape(), _DTYPES[part.get_dtype()], data, start)
            start += arrays[name].nbytes
    return arrays


def _tokenizer(folder: Path) -> PlainTokenizer | None:
    settings, saved = _json(folder / "tokenizer_config.json"), _json(folder / "tokenizer.json")
    if settings["tokenizer_class"] != "GloveCharTokenizer" or not all(one["special"] for one in saved["added_tokens"]):
        return None
    return PlainTokenizer(saved["model"]["vocab"], settings)


def _reranker(folder: Path) -> Any:
    from hf_mrc.reranking.reranker import Reranker  # It imports Numba.

    usual, private = (folder / name for name in RERANKER_FILES)
    return Reranker.from_bytes((usual if usual.exists() else private).read_bytes())
