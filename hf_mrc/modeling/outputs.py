"""What both readers share: the checks on labels, and the shape of outputs."""

import warnings

import torch
from torch import Tensor

from hf_mrc.errors import InputError
from hf_mrc.modeling.word_batch import WordBatch

IGNORED = -100  # The label that transformers uses for "no loss here".


def masked_logit(dtype: torch.dtype) -> float:
    """Half the lowest value, so that the sum of a start and an end logit stays finite."""
    return torch.finfo(dtype).min / 2


def aligned_states(question: Tensor, passage: Tensor, batch: WordBatch) -> Tensor:
    """The tokens' states as (batch, length, width), with zeros at special tokens and padding."""
    states = passage.new_zeros(batch.passage.mask.size, passage.shape[-1])
    states.index_copy_(0, batch.question.places(), question.to(states.dtype))
    states.index_copy_(0, batch.passage.places(), passage)
    return states.view(*batch.passage.mask.shape, -1)


def checked_labels(positions: Tensor, batch: WordBatch, name: str) -> list[int]:
    """For each sequence a context word, `[CLS]` or IGNORED."""
    labels, (count, length) = positions.reshape(-1).long().tolist(), batch.passage.mask.shape
    if len(labels) != count:
        raise InputError(f"{name} has {len(labels)} labels for {count} sequences.")
    for row, position in enumerate(labels):
        if position == IGNORED:
            continue
        if not 0 <= position < length:
            raise InputError(
                f"{name}[{row}] is {position}, outside the sequence of {length} tokens. "
                "Label a window that lacks the answer with the index of [CLS]."
            )
        # The usual labelling loops make a few of these, where an answer touches a window's edge.
        if not batch.passage.mask[row, position] and position != batch.cls_positions[row]:
            warnings.warn(f"Some {name} are neither a context word nor [CLS]. The loss leaves them out.", stacklevel=2)
            labels[row] = IGNORED
    return labels
