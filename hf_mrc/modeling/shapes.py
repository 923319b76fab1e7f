"""What the PyTorch layers share with the ONNX graphs and the kernels: constants, and the weights' names and shapes.

It imports no torch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hf_mrc.tokenization.words import MOST_PIECES

FORMAT_VERSION = 1
# Trainer uploads its output folder, but no file there whose name starts with `_`.
RERANKER_FILES = "reranker.safetensors", "_private_reranker.safetensors"
BYTE_VALUES = 256  # 0 is padding. UTF-8 never uses the byte 255, so "byte plus 1" fits too.
MASKED_LOGIT = float(np.finfo(np.float32).min / 2)  # Half the lowest, so that a start's plus an end's is finite.

SIMILARITY_STEPS = 8  # Similarity is rounded to eighths, so that most repeats of a word still share one row.
SHORTEST_NORM = 1e-12
WHOLE_NORM = 1024  # Vectors get whole numbers of this length. Their products are then exact, whatever the batch.
# A token's kind is 4 * its similarity in steps + 2 * whether the other text has it + whether the passage has it once.
KIND_COUNT = 4 * (SIMILARITY_STEPS + 1)
# For each kind: whether the other text has the word, whether the passage has it once, and the similarity.
KIND_FEATURES = [(kind % 4 // 2, kind % 2, kind // 4 * 2 / SIMILARITY_STEPS - 0.5) for kind in range(KIND_COUNT)]

# These give the contextual encoder's features about the spread of its states.
COSINE_SCALE, RELEVANCE_SCALE = 4.0, 0.2
# The columns of those features whose means over the question's words make a passage's `Rating`, with their scales.
RATING_FEATURES = {-1: RELEVANCE_SCALE, -3: COSINE_SCALE}

Shapes = dict[str, tuple[int, ...]]


class EncoderShape(NamedTuple):
    """A config's `contextual_shape`."""

    pieces: int
    positions: int
    width: int
    inner_width: int
    layers: int
    heads: int
    epsilon: float
    cls_id: int
    sep_id: int

    @property
    def most_question_pieces(self) -> int:
        return self.positions * 3 // 4

    @property
    def features(self) -> int:
        return 2 * self.layers + 1


class Weights:
    """A model's arrays by their names in torch. `weights / "pointer"` is those of one module."""

    def __init__(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        self.arrays, self.prefix = arrays, prefix

    def __truediv__(self, module: str) -> "Weights":
        return Weights(self.arrays, f"{self.prefix}{module}.")

    def __getitem__(self, name: str) -> np.ndarray:
        """Floats come as float32."""
        array = self.arrays[self.prefix + name]
        return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array

    def __contains__(self, module: str) -> bool:
        return any(name.startswith(f"{self.prefix}{module}.") for name in self.arrays)

    def listed(self, module: str) -> list["Weights"]:
        """The members of a `ModuleList`."""
        members: list[Weights] = []
        while f"{module}.{len(members)}" in self:
            members.append(self / f"{module}.{len(members)}")
        return members


def kind_marks(word_match: Weights) -> np.ndarray:
    """What `WordMatch` adds to a token of each kind."""
    learned = np.atleast_2d(word_match["mark"])
    return np.einsum("kf,fs->ks", np.array(KIND_FEATURES, np.float32)[:, : len(learned)], learned)


def weight_shapes(config: Any) -> Shapes:
    """The state dict that a reader for question answering has with this config. The tests hold it to the models."""
    units, words = config.hidden_size, config.vocab_size
    size = config.embedding_size + (2 * config.char_hidden_size if config.use_characters else 0)
    embeddings: Shapes = {"words.weight": (words, config.embedding_size)}
    embeddings |= {"spellings": (words, config.max_word_bytes), "identities": (words,)}
    if config.use_characters:
        embeddings["characters.weight"] = (BYTE_VALUES, config.char_embedding_size)
        embeddings |= _two_way("character_gru", config.char_embedding_size, config.char_hidden_size)
    shapes = _within("embeddings", embeddings)
    if config.model_type == "aoa":
        gates = {"gru": 3, "lstm": 4}[config.cell]
        shapes |= _two_way("document_encoder", size, units, gates) | _two_way("query_encoder", size, units, gates)
        return _within("aoa", shapes)
    head = _linear("pooling.key", 2 * units, units) | {"pooling.key.bias": (units,), "pooling.score": (units,)}
    head |= _within("pointer", _attention(units) | _cell("gru", 2 * units, 2 * units) | {"no_answer": (2 * units,)})
    return _within("rnet", shapes | _rnet_layers(config, size)) | head


def _rnet_layers(config: Any, size: int) -> Shapes:
    units = config.hidden_size
    shapes: Shapes = {}
    for encoder in ["passage_encoder"] if config.share_encoder else ["passage_encoder", "question_encoder"]:
        for layer in range(config.num_encoder_layers):
            shapes |= _two_way(f"{encoder}.layers.{layer}", 2 * units if layer else size, units)
    if marked := {"none": 0, "encoder": size, "matching": 2 * units}[config.word_match]:
        shapes["word_match.mark"] = (3, marked) if config.word_similarity else (marked,)
    inputs = {"gated": 4, "joined": 4, "context": 2}[config.matching_input] * units
    cell = _linear("question_key", 2 * units, units) | _linear("passage_key", 2 * units, units) | {"score": (units,)}
    cell |= _linear("state_key", units, units) | _cell("gru", inputs, units)
    if config.matching_input == "gated":
        cell |= _linear("gate", inputs, inputs)
    shapes |= _within("matching.0", cell) | _within("matching.1", cell)
    if config.self_matching:
        layer_shapes = _attention(units) | _linear("gate", 4 * units, 4 * units) | _two_way("gru", 4 * units, units)
        shapes |= _within("self_matching", layer_shapes)
    if config.extra_bigru:
        shapes |= _two_way("extra_gru", 2 * units, units)
    if config.contextual_shape:
        shape = EncoderShape(**config.contextual_shape)
        shapes |= {"embeddings.pieces": (config.vocab_size, MOST_PIECES), "contextual.mixes": (3, shape.layers)}
        for number, outputs in enumerate((size, 2 * units, 2 * units)):
            shapes |= _linear(f"contextual.projections.{number}", shape.width + shape.features, outputs)
        shapes |= _within("contextual.encoder", _frozen_encoder(shape))
    return shapes


def _frozen_encoder(shape: EncoderShape) -> Shapes:
    def linear(name: str, inputs: int, outputs: int) -> Shapes:
        return _within(name, {"weight": (outputs, inputs), "scale": (outputs,), "bias": (outputs,)})

    width = shape.width
    norm: Shapes = {"weight": (width,), "bias": (width,)}
    layer = linear("attention", width, 3 * width) | linear("attention_out", width, width)
    layer |= linear("inner", width, shape.inner_width) | linear("out", shape.inner_width, width)
    layer |= _within("attention_norm", norm) | _within("out_norm", norm)
    shapes: Shapes = {"pieces": (shape.pieces, width), "piece_scales": (shape.pieces, 1)}
    shapes |= {"positions": (shape.positions, width), "types": (2, width)} | _within("norm", norm)
    for number in range(shape.layers):
        shapes |= _within(f"layers.{number}", layer)
    return shapes | linear("pooler", width, width) | linear("relevance", width, 1)


def _within(module: str, shapes: Shapes) -> Shapes:
    return {f"{module}.{name}": shape for name, shape in shapes.items()}


def _linear(module: str, inputs: int, outputs: int) -> Shapes:
    return {f"{module}.weight": (outputs, inputs)}


def _attention(units: int) -> Shapes:
    return _linear("key", 2 * units, units) | _linear("query", 2 * units, units) | {"score": (units,)}


def _cell(module: str, inputs: int, units: int, gates: int = 3) -> Shapes:
    rows = gates * units
    shapes: Shapes = {"weight_ih": (rows, inputs), "weight_hh": (rows, units), "bias_ih": (rows,), "bias_hh": (rows,)}
    return _within(module, shapes)


def _two_way(module: str, inputs: int, units: int, gates: int = 3) -> Shapes:
    cell = _cell(module, inputs, units, gates)
    return {name + suffix: shape for name, shape in cell.items() for suffix in ("_l0", "_l0_reverse")}
