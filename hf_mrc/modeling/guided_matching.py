"""The training loss of `guided_matching`. It has no weights of its own.

It needs the first weights that the trainer sets: after 400 steps, held-out F1 was 12 with the loss alone, 18 with those
weights alone, and 32 with both. Cutting questions to two words costs a two-epoch model 40 F1 with it, and 9 without.
"""

import torch
from torch import Tensor, nn

from hf_mrc.modeling.ragged import unpadded
from hf_mrc.modeling.word_batch import WordBatch

# Units of each direction of gated matching.
CONSTANTS = slice(0, 4)
DETECTORS = slice(4, 12)
_WEIGHT = 10
_PRIOR = -2  # The log-odds that a passage's word is in the question.


def detector_signs(like: Tensor) -> Tensor:
    """Every other detector answers with the opposite sign."""
    return like.new_tensor([1, -1] * ((DETECTORS.stop - DETECTORS.start) // 2))


def guidance_loss(states: Tensor, batch: WordBatch) -> Tensor:
    """How badly the detectors among gated matching's `states` tell which words are in the question."""
    detectors = states.unflatten(1, (2, -1))[:, :, DETECTORS].to(torch.promote_types(states.dtype, torch.float32))
    logits = (detectors * detector_signs(detectors)).sum(-1) + _PRIOR
    in_question = unpadded(batch.equal_words().any(1), batch.passage.layout.grid()[1])
    labels = in_question.to(logits.dtype)[:, None].expand_as(logits)
    return _WEIGHT * nn.functional.binary_cross_entropy_with_logits(logits, labels)
