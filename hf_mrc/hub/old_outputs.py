"""Windows as the pipeline of transformers 4.57 gave them to `postprocess`, for subclasses that override it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import ScoredWindow, score_window
from hf_mrc.answering.options import Options
from hf_mrc.answering.windows import Window, collate
from hf_mrc.engines.torch_engine import TorchEngine
from hf_mrc.tokenization.text_encoder import TextEncoder

# The parameters of the old `postprocess`, in order.
OLD_PARAMETERS = ("top_k", "handle_impossible_answer", "max_answer_len", "align_to_words")
_RULED_OUT = -10_000.0


@dataclass
class WindowEncoding:
    """The part of `tokenizers.Encoding` that leads from a token to its characters in the context."""

    offsets: list[tuple[int, int]]  # (0, 0) outside the context.

    def token_to_chars(self, token: int) -> tuple[int, int]:
        return self.offsets[token]


def old_outputs(
    engine: TorchEngine, encoder: TextEncoder, sample: Sample, windows: list[Window], options: Options
) -> list[dict[str, Any]]:
    """Each window's inputs and logits as a batch of one, without padding, on the CPU."""
    outputs = []
    for window in windows:
        inputs = engine.tensors(collate(encoder, [window]))
        with torch.no_grad():
            logits = engine.model(**inputs, return_dict=True)
        context = slice(window.start + window.shift, window.stop + window.shift)
        p_mask = torch.ones(1, window.length, dtype=torch.bool)  # True where no answer can be.
        p_mask[0, context] = p_mask[0, window.cls_position] = False
        offsets = [(0, 0)] * window.length
        offsets[context] = map(tuple, window.context.offsets[window.start : window.stop].tolist())
        outputs.append(
            {
                **{name: values.cpu() for name, values in inputs.items()},
                "start": logits.start_logits.float().cpu(),
                "end": logits.end_logits.float().cpu(),
                "example": sample,
                "p_mask": p_mask,
                "encoding": WindowEncoding(offsets),
                "is_last": window is windows[-1],
                "window": window,
                "options": options,
            }
        )
    return outputs


def from_old_output(output: Mapping[str, Any]) -> ScoredWindow:
    """With any changes that a subclass has made to the logits or the mask."""
    logits = np.stack([torch.as_tensor(output[name]).double().numpy().ravel() for name in ("start", "end")])
    ruled_out = torch.as_tensor(output["p_mask"]).bool().numpy().ravel()
    return score_window(output["window"], np.where(ruled_out, _RULED_OUT, logits))
