"""R-Net's weights as `rnet_inference.py` reads them: joined, packed, and multiplied out where no input matters.

A layer is the last arguments of its kernel in `rnet_kernel.py`.
"""

from typing import Any

import numpy as np

from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.cpu.packed import Packed, stacked
from hf_mrc.modeling.shapes import Weights, kind_marks

Arguments = tuple[Array | int, ...]
_SIDES = "_l0", "_l0_reverse"


class BiGRU:
    def __init__(self, gru: Weights, integers: bool) -> None:
        self.units = units = gru["weight_hh_l0"].shape[1]
        self.project = Packed(*(gru[f"weight_ih{side}"] for side in _SIDES), integers=integers)
        weights = (Packed(gru[f"weight_hh{side}"], integers=integers).of_shape(3 * units, units) for side in _SIDES)
        biases = (stacked(gru[f"bias_ih{side}"], gru[f"bias_hh{side}"]) for side in _SIDES)
        self.recurrence: Arguments = stacked(*weights), stacked(*biases), integers


class Encoder:
    def __init__(self, encoder: Weights, marks: Array | None, integers: bool) -> None:
        self.first, *self.others = (BiGRU(layer, integers) for layer in encoder.listed("layers"))
        self.width = 2 * (self.first, *self.others)[-1].units
        # A projection is linear, so a word is projected once, whatever marks its tokens get.
        self.marks = None if marks is None else self.first.project(marks)


def _matching(cells: list[Weights], width: int, integers: bool) -> Arguments:
    """For each direction in turn, the first two give the keys and then the shares of the gate."""
    units, inputs = len(cells[0]["score"]), cells[0]["gru.weight_ih"].shape[1]
    gated = inputs if "gate" in cells[0] else 0
    of_words, of_questions, directions = [], [], []
    for cell in cells:
        gate = cell["gate.weight"] if gated else np.empty((0, 2 * width), np.float32)
        of_words += [cell["passage_key.weight"], gate[:, :width]]
        of_questions += [cell["question_key.weight"], gate[:, width:]]
        of_inputs = Packed(cell["gru.weight_ih"], integers=integers).of_shape(3 * units, inputs)
        of_state = Packed(cell["gru.weight_hh"], cell["state_key.weight"], integers=integers).of_shape(4 * units, units)
        directions.append((cell["score"], of_inputs, of_state, stacked(cell["gru.bias_ih"], cell["gru.bias_hh"])))
    both = (Packed(*own, integers=integers).of_shape(2 * (units + gated), width) for own in (of_words, of_questions))
    return *both, *map(stacked, *directions), inputs, gated, integers


class SelfMatching:
    def __init__(self, layer: Weights, width: int, integers: bool) -> None:
        score, self.gru = layer["score"].copy(), BiGRU(layer / "gru", integers)
        both = Packed(layer["query.weight"], layer["key.weight"], integers=integers).of_shape(2 * len(score), width)
        gate = Packed(layer["gate.weight"], integers=integers).of_shape(2 * width, 2 * width)
        self.attention: Arguments = both, score, gate, self.gru.project.of_shape(3 * width, 2 * width), integers


def _pointer(pooling: Weights, pointer: Weights, width: int, integers: bool) -> Arguments:
    no_answer_key, gru = (pointer["key.weight"] * pointer["no_answer"]).sum(1), pointer / "gru"
    vectors = stacked(pooling["key.bias"], pooling["score"], pointer["score"], no_answer_key)
    keys = pooling["key.weight"], pointer["key.weight"], pointer["query.weight"]
    return (
        vectors,
        *(Packed(weight, integers=integers).of_shape(len(no_answer_key), width) for weight in keys),
        *(Packed(gru[name], integers=integers).of_shape(3 * width, width) for name in ("weight_ih", "weight_hh")),
        stacked(gru["bias_ih"], gru["bias_hh"]),
        integers,
    )


class PackedRNet:
    """A word table of float32 is read where it lies."""

    def __init__(self, model: Weights, config: Any) -> None:
        rnet, embeddings, integers = model / "rnet", model / "rnet.embeddings", bool(config.integer_products)
        self.word_match, self.words = config.word_match, embeddings["words.weight"]
        self.compared = self.words.shape[1] if config.word_similarity else 0  # Columns, for a word's nearest.
        self.spelling = BiGRU(embeddings / "character_gru", integers) if "characters" in embeddings else None
        if self.spelling:
            self.characters = self.spelling.project(embeddings["characters.weight"])
        if self.word_match != "none":
            self.marks = kind_marks(rnet / "word_match")
        marks = self.marks if self.word_match == "encoder" else None
        self.passage_encoder, self.question_encoder = Encoder(rnet / "passage_encoder", marks, integers), None
        if "question_encoder" in rnet:
            self.question_encoder = Encoder(rnet / "question_encoder", marks, integers)
        width = self.passage_encoder.width
        self.matching = _matching(rnet.listed("matching"), width, integers)
        self.self_matching = SelfMatching(rnet / "self_matching", width, integers) if "self_matching" in rnet else None
        self.extra_gru = BiGRU(rnet / "extra_gru", integers) if "extra_gru" in rnet else None
        self.pointer = _pointer(model / "pooling", model / "pointer", width, integers)
