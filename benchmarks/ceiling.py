"""How fast R-Net could be if it did nothing but its arithmetic, at the speed of the core's best product.

One question falls furthest below it. No other shares the cost of the Python around the kernels or of checking that the
weights have not changed, and a lone sequence loads every recurrent weight at every step.
"""

from statistics import mean
from typing import Any

import numpy as np
import torch

from benchmarks.measuring import alternate
from hf_mrc.data.schema import Example
from hf_mrc.kernels.cpu import dense_kernel
from hf_mrc.kernels.cpu.packed import Packed


def flops_per_second(integers: bool = False) -> float:
    """The better of torch's product and our own, on matrices that stay in the cache. Only ours has 16-bit integers."""
    inputs, weight = np.ones((1536, 512), np.float32), np.ones((384, 512), np.float32)
    out = np.empty((len(inputs), len(weight)), np.float32)
    left, right, result = map(torch.from_numpy, (inputs, weight.T, out))
    packed = Packed(weight, integers=integers).matrix

    def torchs(_: int) -> int:
        torch.mm(left, right, out=result)
        return 2 * len(inputs) * weight.size

    def ours(_: int) -> int:
        dense_kernel.linear(inputs, packed, len(weight), False, integers, out)
        return 2 * len(inputs) * weight.size

    return 1 / min(map(min, alternate({"torch": torchs, "ours": ours}, rounds=41).values()))


def flops_per_question(config: Any, tokenizer: Any, examples: list[Example]) -> float:
    """The forward pass's multiplications and additions, with each distinct passage of the examples encoded once.

    Work that depends on the word alone is left out, since a large batch shares nearly all of it. So are
    exponentials and reciprocals.
    """
    units = config.hidden_size
    recurrent = 2 * 3 * units * units
    encoder = recurrent + (config.num_encoder_layers - 1) * (recurrent + 2 * 3 * units * 2 * units)
    projections = 2 * (2 * units * units + 2 * units * 4 * units)  # Matching's key and gate, in both directions.
    matching = 2 * (4 * units * 3 * units + 4 * units * units)
    self_matching = 2 * 2 * units * units + (4 * units) ** 2 + 2 * 4 * units * 3 * units + recurrent
    pointer = 2 * units * units
    words = {text: len(tokenizer.split(text)[0]) for one in examples for text in (one["question"], one["context"])}
    shared = sum(words[context] for context in {one["context"] for one in examples}) * (encoder + projections)
    own = mean(
        m * (encoder + projections) + n * (matching + self_matching + pointer + 2 * m * 7 * units + n * 4 * units)
        for m, n in ((words[one["question"]], words[one["context"]]) for one in examples)
    )
    return 2 * (shared / len(examples) + own)
