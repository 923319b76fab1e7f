"""First weights with which a new R-Net already notices the passage's words that are in the question.

From random weights that takes epochs: the attention has no reason to find equal words until the matching GRU
can tell that it did, and the reverse. The gains and biases were set on questions of SQuAD train.
"""

from typing import Any

import torch
from torch import Tensor, nn

from hf_mrc.modeling.guided_matching import CONSTANTS, DETECTORS, detector_signs

FREQUENT_WORDS = 20_000


@torch.no_grad()
def start_matching(rnet: Any) -> None:
    """Change the weights of a new `RNetModel` whose word vectors are in place."""
    table, width = rnet.embeddings.words.weight[:FREQUENT_WORDS], 2 * rnet.config.hidden_size
    # A word's code fills a third of a layer, so that the next layer can average most of the dropout away.
    _, spreads, axes = (part[: width // 3] for part in torch.linalg.svd(table.T @ table / len(table)))
    whiten = axes / spreads.clamp(min=1e-4 * spreads[0] + 1e-12).sqrt()[:, None]
    code = _orthogonal(width, len(whiten))
    for depth, layer in enumerate(rnet.passage_encoder.layers):
        _pass_on(layer, 1.25 * code @ (code.T if depth else whiten))
    if rnet.question_encoder is not None:
        rnet.question_encoder.load_state_dict(rnet.passage_encoder.state_dict())
    for cell in rnet.matching:
        _attend_to_equals(cell, code)
        _detect_equals(cell, code)


def _orthogonal(rows: int, columns: int) -> Tensor:
    return nn.init.orthogonal_(torch.empty(rows, columns))


def _pass_on(gru: nn.GRU, mapping: Tensor) -> None:
    """Make a BiGRU's state mostly `mapping` of its current input."""
    for suffix, part in zip(("", "_reverse"), mapping.chunk(2), strict=True):
        _, update_bias, _ = getattr(gru, f"bias_ih_l0{suffix}").chunk(3)
        _, _, candidate = getattr(gru, f"weight_ih_l0{suffix}").chunk(3)
        update_bias.fill_(-2)
        candidate.mul_(0.5)[:, : part.shape[1]] += part


def _attend_to_equals(cell: Any, code: Tensor) -> None:
    """tanh(b + d) + tanh(b - d) peaks where the two words' difference d is 0. Constant states supply b."""
    pairs = len(cell.score) // 2
    keys = _orthogonal(pairs, code.shape[1]) @ code.T
    cell.question_key.weight[: 2 * pairs] = torch.cat([keys, -keys])
    cell.passage_key.weight.copy_(-cell.question_key.weight)
    cell.score[: 2 * pairs] = 0.5
    cell.state_key.weight.mul_(0.3)[:, CONSTANTS] = 0.175
    _, update_bias, candidate_bias = cell.gru.bias_ih.chunk(3)
    update_bias[CONSTANTS], candidate_bias[CONSTANTS] = -3, 3


def _detect_equals(cell: Any, code: Tensor) -> None:
    """The word u and its context c gate each other: the sum of u σ(c) - c σ(-u) grows with their dot product."""
    width = len(code)
    cell.gate.weight[:width, width:] += 3 * code @ code.T
    cell.gate.weight[width:, :width] -= 3 * code @ code.T
    gains = 0.08 * detector_signs(code)
    candidate = cell.gru.weight_ih.chunk(3)[2][DETECTORS].mul_(0.3)
    candidate[:, :width] += gains[:, None]
    candidate[:, width:] -= gains[:, None]
    _, update_bias, candidate_bias = cell.gru.bias_ih.chunk(3)
    update_bias[DETECTORS], candidate_bias[DETECTORS] = -2, -width / 11 * gains
