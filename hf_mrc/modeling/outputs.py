"""What both readers share: the checks on labels, and the shape of outputs."""

import warnings

import torch
from torch import Tensor, nn

from hf_mrc.errors import InputError
from hf_mrc.modeling.operations import is_replica
from hf_mrc.modeling.word_batch import WordBatch

IGNORED = -100  # The label that transformers uses for "no loss here".


def masked_logit(dtype: torch.dtype) -> float:
    """Half the lowest value, so that the sum of a start and an end logit stays finite."""
    return torch.finfo(dtype).min / 2


def aligned_states(question: Tensor, passage: Tensor, batch: WordBatch) -> Tensor:
    """The tokens' states as (batch, length, width), with zeros at special tokens and padding."""
    states = batch.passage.aligned(passage)
    return states.flatten(0, 1).index_copy(0, batch.question.places, question.to(states.dtype)).view_as(states)


def gatherable(weights: Tensor, model: nn.Module, batch: WordBatch) -> Tensor:
    """`nn.DataParallel` joins its replicas' outputs, so there an axis of question words gets the input's length."""
    if not is_replica(model):
        return weights
    return nn.functional.pad(weights, (0, batch.at_cls.size(1) - weights.size(-1)))


def checked_labels(positions: Tensor, allowed: Tensor, name: str) -> Tensor:
    """For each sequence IGNORED, or a position at which the (batch, length) mask `allowed` is true."""
    labels, checking = positions.reshape(-1).to(allowed.device, torch.int64), not torch.jit.is_tracing()
    count, length = allowed.shape
    if checking and len(labels) != count:
        raise InputError(f"{name} has {len(labels)} labels for {count} sequences.")
    usable = (allowed & (torch.arange(length, device=labels.device) == labels[:, None])).any(1)
    if checking and (unusable := ~usable & (labels != IGNORED)).any():
        for row in unusable.nonzero()[:, 0].tolist():
            if not 0 <= labels[row] < length:
                raise InputError(
                    f"{name}[{row}] is {int(labels[row])}, outside the sequence of {length} tokens. "
                    "Label a window that lacks the answer with the index of [CLS]."
                )
        # The usual labelling loops make a few of these, where an answer touches a window's edge.
        warnings.warn(f"Some {name} are neither a context word nor [CLS]. The loss leaves them out.", stacklevel=2)
    return labels.masked_fill(~usable, IGNORED)
