"""Word vectors for the search: the sentence encoder's columns of the bundled reader's table."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open

from hf_mrc.pretrained import FAST_MODEL

WIDTH = 128  # The last so many columns.


@cache
def word_table() -> tuple[dict[str, int], np.ndarray]:
    """Each word's row, and rows of length 1. Row 0 is zero, and stands for a word that the table lacks."""
    folder = Path(FAST_MODEL)
    vocabulary = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    with safe_open(folder / "model.safetensors", "np") as weights:
        name = next(name for name in weights.keys() if name.endswith("embeddings.words.weight"))  # noqa: SIM118
        table = weights.get_tensor(name)[:, -WIDTH:].astype(np.float32)
    return vocabulary, unit_rows(table)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
