"""Keeps the tokens of a large set of texts on disk, in the Hugging Face cache."""

import hashlib
import json
import logging
import zipfile
from pathlib import Path

import numpy as np
from huggingface_hub import cached_assets_path
from transformers import PreTrainedTokenizerBase

from hf_mrc import tokenization
from hf_mrc.tokenization.text_encoder import TextEncoder, Tokens
from hf_mrc.writing import whole_binary_file

logger = logging.getLogger(__name__)

SMALLEST_CACHED = 2_000_000  # Characters. Fewer are tokenized in about a second.
MOST_ENTRIES = 8
_SETTINGS = ("splitting", "max_word_bytes", "stems", "pieces", "blank", "model_max_length", "padding_side")


def encode_texts(encoder: TextEncoder, texts: list[str]) -> list[Tokens]:
    if sum(map(len, texts)) < SMALLEST_CACHED:
        return [encoder.encode(text) for text in texts]
    name = f"{_fingerprint(encoder, texts)}.npz"
    try:
        return _load(_folder() / name, encoder.whole_words)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):  # Absent or damaged.
        tokens = [encoder.encode(text) for text in texts]
    try:
        _save(_folder() / name, tokens, encoder.whole_words)
    except OSError as error:
        logger.warning("The tokens were not cached: %s", error)
    return tokens


def _folder() -> Path:
    return cached_assets_path("hf-mrc", subfolder="tokens")


def describe_tokenizer(tokenizer: PreTrainedTokenizerBase) -> list[object]:
    """All that decides a text's tokens and windows, for the key of a cache."""
    backend = json.loads(tokenizer.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
    return [backend, *(getattr(tokenizer, name, None) for name in _SETTINGS), _code_digest()]


def _code_digest() -> str:
    """Of all the tokenizer's modules."""
    files = sorted(Path(tokenization.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _fingerprint(encoder: TextEncoder, texts: list[str]) -> str:
    return hashlib.sha256(json.dumps([describe_tokenizer(encoder.tokenizer), texts]).encode()).hexdigest()[:32]


def _fields(whole_words: bool) -> tuple[str, str, str]:
    return "rows", "offsets", "offsets" if whole_words else "word_offsets"


def _load(path: Path, whole_words: bool) -> list[Tokens]:
    with np.load(path) as stored:
        arrays = dict(stored)
    columns = [arrays[field] for field in _fields(whole_words)]
    stops = arrays["stops"].tolist()
    return [
        Tokens(*(column[start:stop] for column in columns)) for start, stop in zip([0, *stops], stops, strict=False)
    ]


def _save(path: Path, tokens: list[Tokens], whole_words: bool) -> None:
    arrays = {field: np.concatenate([getattr(one, field) for one in tokens]) for field in set(_fields(whole_words))}
    with whole_binary_file(path, private=True) as stream:
        np.savez(stream, allow_pickle=False, stops=np.cumsum([len(one) for one in tokens]), **arrays)
    for old in sorted(path.parent.glob("*.npz"), key=lambda entry: entry.stat().st_mtime)[:-MOST_ENTRIES]:
        old.unlink(missing_ok=True)
