"""Sizes and constants that the PyTorch layers, the kernels and the ONNX graphs share."""

from typing import NamedTuple

MOST_PIECES = 6  # Of a word. The contextual encoder does not see the rest of a longer one.
# These give the contextual encoder's features about the spread of its states.
COSINE_SCALE, RELEVANCE_SCALE = 4.0, 0.2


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
