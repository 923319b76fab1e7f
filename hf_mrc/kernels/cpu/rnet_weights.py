"""R-Net's weights as `rnet_inference.py` reads them: joined, packed, and multiplied out where no input matters."""

from functools import partial
from typing import Any

import numpy as np

from hf_mrc.kernels.cpu.linalg import Array
from hf_mrc.kernels.cpu.packed import Packed, aligned
from hf_mrc.modeling.shapes import Weights, kind_marks


class BiGRU:
    def __init__(self, gru: Weights, integers: bool) -> None:
        self.units = units = gru["weight_hh_l0"].shape[1]
        self.project = Packed(gru["weight_ih_l0"], gru["weight_ih_l0_reverse"], integers=integers)
        self.directions = [
            (Packed(weight, integers=integers).of_shape(3 * units, units), aligned(*biases))
            for weight, *biases in (
                (gru["weight_hh_l0"], gru["bias_ih_l0"], gru["bias_hh_l0"]),
                (gru["weight_hh_l0_reverse"], gru["bias_ih_l0_reverse"], gru["bias_hh_l0_reverse"]),
            )
        ]


class Encoder:
    def __init__(self, encoder: Weights, marks: Array | None, integers: bool) -> None:
        self.layers = [BiGRU(layer, integers) for layer in encoder.listed("layers")]
        # A projection is linear, so a word is projected once, whatever marks its tokens get.
        self.marks = None if marks is None else self.layers[0].project(marks)


class Matching:
    """For each direction in turn, `of_words` and `of_questions` give the keys and then the shares of the gate."""

    def __init__(self, cells: list[Weights], integers: bool) -> None:
        pack, of_words, of_questions, self.directions = partial(Packed, integers=integers), [], [], []
        for cell in cells:
            (self.units, width), self.inputs = cell["passage_key.weight"].shape, cell["gru.weight_ih"].shape[1]
            gate = cell["gate.weight"] if "gate" in cell else np.empty((0, 2 * width), np.float32)
            of_words += [cell["passage_key.weight"], gate[:, :width]]
            of_questions += [cell["question_key.weight"], gate[:, width:]]
            inputs = pack(cell["gru.weight_ih"]).of_shape(3 * self.units, self.inputs)
            state = pack(cell["gru.weight_hh"], cell["state_key.weight"]).of_shape(4 * self.units, self.units)
            self.directions.append((cell["score"], inputs, state, aligned(cell["gru.bias_ih"], cell["gru.bias_hh"])))
        self.of_words, self.of_questions = pack(*of_words), pack(*of_questions)


class SelfMatching:
    def __init__(self, layer: Weights, integers: bool) -> None:
        self.queries_and_keys = Packed(layer["query.weight"], layer["key.weight"], integers=integers)
        self.score, self.gate = layer["score"], Packed(layer["gate.weight"], integers=integers)
        self.gru = BiGRU(layer / "gru", integers)


class Pointer:
    def __init__(self, pooling: Weights, pointer: Weights, integers: bool) -> None:
        pack, gru = partial(Packed, integers=integers), pointer / "gru"
        self.pooling_key, self.pooling_query = pack(pooling["key.weight"]), pooling["key.bias"][None]
        self.pooling_score, self.score = pooling["score"], pointer["score"]
        self.key, self.query = pack(pointer["key.weight"]), pack(pointer["query.weight"])
        self.no_answer_key = (pointer["key.weight"] * pointer["no_answer"]).sum(1)
        self.of_inputs, self.of_state = pack(gru["weight_ih"]), pack(gru["weight_hh"])
        self.biases = aligned(gru["bias_ih"], gru["bias_hh"])


class PackedRNet:
    """A word table of float32 is read where it lies."""

    def __init__(self, model: Weights, config: Any) -> None:
        word_match, integers, self.similarity = config.word_match, config.integer_products, config.word_similarity
        rnet, embeddings = model / "rnet", model / "rnet.embeddings"
        self.integers, self.word_match, self.words = integers, word_match, embeddings["words.weight"]
        self.spelling = BiGRU(embeddings / "character_gru", integers) if "characters" in embeddings else None
        if self.spelling:
            self.characters = self.spelling.project(embeddings["characters.weight"])
        if word_match != "none":
            self.marks = kind_marks(rnet / "word_match")
        encoder = partial(Encoder, marks=self.marks if word_match == "encoder" else None, integers=integers)
        self.passage_encoder = encoder(rnet / "passage_encoder")
        self.question_encoder = encoder(rnet / "question_encoder") if "question_encoder" in rnet else None
        self.matching = Matching(rnet.listed("matching"), integers)
        self.self_matching = SelfMatching(rnet / "self_matching", integers) if "self_matching" in rnet else None
        self.extra_gru = BiGRU(rnet / "extra_gru", integers) if "extra_gru" in rnet else None
        self.pointer = Pointer(model / "pooling", model / "pointer", integers)
