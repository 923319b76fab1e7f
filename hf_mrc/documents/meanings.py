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
    """Each word's row, and the rows as they are stored. Row 0 is zero, and stands for a word that the table lacks."""
    folder = Path(FAST_MODEL)
    vocabulary = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    with safe_open(folder / "model.safetensors", "np") as weights:
        name = next(name for name in weights.keys() if name.endswith("embeddings.words.weight"))  # noqa: SIM118
        table = weights.get_slice(name)
        return vocabulary, table[:, table.get_shape()[1] - WIDTH :]


def word_vectors(rows: np.ndarray) -> np.ndarray:
    """Those rows of the table, with a length of 1."""
    return unit_rows(word_table()[1][rows].astype(np.float32))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
