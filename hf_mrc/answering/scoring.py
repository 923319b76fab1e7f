"""Runs a model over windows, in batches of similar length."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from transformers import PreTrainedModel

from hf_mrc.answering.decoding import ScoredWindow, score_window
from hf_mrc.answering.text_encoding import TextEncoder
from hf_mrc.answering.windows import Window, collate
from hf_mrc.kernels import logits_without_torch
from hf_mrc.kernels.threads import run_side_by_side

# Windows in a batch. An RNN gains from stepping many sequences together; a transformer on a CPU hardly does.
RNN_BATCH_SIZE = 32
OTHER_BATCH_SIZE = 8
MOST_BATCH_TOKENS = 32_768  # Unless `batch_size` is given. Whole documents can be long.


class WindowScorer:
    def __init__(self, model: PreTrainedModel, encoder: TextEncoder, device: torch.device) -> None:
        self.model, self.encoder, self.device = model, encoder, device

    def inputs(self, windows: Sequence[Window]) -> dict[str, torch.Tensor]:
        return self._tensors(collate(self.encoder, windows))

    def _tensors(self, arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(one).to(self.device) for name, one in arrays.items()}

    def _logits(self, windows: Sequence[Window]) -> np.ndarray:
        """(2, windows, length)"""
        arrays = collate(self.encoder, windows)
        if self.device.type == "cpu" and (logits := logits_without_torch(self.model, arrays)) is not None:
            return logits
        with torch.inference_mode():
            output = self.model(**self._tensors(arrays), return_dict=True)
        return torch.stack([output.start_logits, output.end_logits]).cpu().double().numpy()

    def score(self, windows: Sequence[Window], batch_size: int | None = None) -> list[ScoredWindow]:
        """In the order given."""
        scored: dict[int, ScoredWindow] = {}

        def read(batch: list[Window]) -> None:
            logits = self._logits(batch).swapaxes(0, 1)
            scored.update({id(window): score_window(window, own) for window, own in zip(batch, logits, strict=True)})

        calls = [partial(read, batch) for batch in self._batches(windows, batch_size)]
        # An RNN's operations are too small to share well, so each thread takes whole batches.
        if self.encoder.whole_words and self.device.type == "cpu" and not torch.is_autocast_enabled("cpu"):
            run_side_by_side(calls)
        else:
            for call in calls:
                call()
        return [scored[id(window)] for window in windows]

    def _batches(self, windows: Sequence[Window], batch_size: int | None) -> Iterator[list[Window]]:
        if self.encoder.whole_words:  # Equal passages side by side, so that the model encodes them once.
            places = {id(window.context): place for place, window in enumerate(windows)}
            ordered = sorted(windows, key=lambda one: (one.start - one.stop, places[id(one.context)], one.start))
        else:
            ordered = sorted(windows, key=lambda one: -one.length)
        size, first = RNN_BATCH_SIZE if self.encoder.whole_words else OTHER_BATCH_SIZE, 0
        while first < len(ordered):
            count = batch_size or min(size, max(MOST_BATCH_TOKENS // ordered[first].length, 1))
            yield ordered[first : first + count]
            first += count
