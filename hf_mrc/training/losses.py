"""What a batch adds to the model's own loss. The collator puts each term's targets beside the inputs."""

import torch
from torch import Tensor

REPLAY_TEMPERATURE = 2  # It brings out how near a sure model was to another answer, or to none.
TARGETS = ("soft_positions", "soft_weights", "spans", "margins", "replayed")
_LOWEST = -1e4  # Of a masked place's log-probability, so that a weight of 0 cancels it.


def added_loss(logits: Tensor, targets: dict[str, Tensor]) -> Tensor:
    """The batch's mean, of the start's term plus the end's. `logits` are (batch, 2, length)."""
    loss = logits.new_zeros(len(logits))
    if "soft_positions" in targets:  # A teacher's.
        soft = logits.log_softmax(-1).gather(-1, targets["soft_positions"])
        loss = loss - (soft * targets["soft_weights"]).sum((1, 2))
    if "spans" in targets:  # (batch, 2, spans), padded with -1. Any of a window's spans is right.
        spans, absent = targets["spans"].clamp(min=0), targets["spans"][:, 0] < 0
        lowered = logits.scatter_add(-1, spans[..., :1], -targets["margins"].view(-1, 1, 1).expand(-1, 2, 1))
        each = lowered.log_softmax(-1).gather(-1, spans).sum(1).masked_fill(absent, _LOWEST)
        loss = loss - each.logsumexp(-1) * ~absent[:, 0]
    if "replayed" in targets:  # The starting model's probabilities, and zeros for other windows.
        wanted, given = targets["replayed"], (logits / REPLAY_TEMPERATURE).log_softmax(-1).clamp(min=_LOWEST)
        loss = loss + REPLAY_TEMPERATURE**2 * (torch.xlogy(wanted, wanted) - wanted * given).sum((1, 2))
    return loss.mean()
