"""R-Net's first weights, which the paper leaves open.

With the usual ones, states shrink to a twentieth on their way through the layers. Matching multiplies two of
them, so it then takes AdaDelta epochs to find that the question matters at all.
"""

import torch
from torch import Tensor, nn

_INPUT_GAIN = 2.5  # Keeps a GRU's states as large as its inputs, at a standard deviation of about 0.5.
_UPDATE_BIAS = -1.0  # A state starts as mostly its own word.
_GATE_COUPLING = 2.0


def initialise(module: nn.Module) -> None:
    """Of a module's own tensors. Modules come after their children."""
    for name, parameter in module.named_parameters(recurse=False):
        if not _was_loaded(parameter):
            _fill(name, parameter, isinstance(module, nn.Embedding))
    for buffer in module.buffers(recurse=False):
        nn.init.zeros_(buffer)
    if hasattr(module, "reads_passage") and module.gate is not None and not _was_loaded(module.gate.weight):
        # Each feature of the word opens the gate for the same feature of the question's context, and back.
        for offset in (len(module.gate.weight) // 2, -len(module.gate.weight) // 2):
            module.gate.weight.diagonal(offset).add_(_GATE_COUPLING)
    if getattr(module, "question_encoder", None) is not None:
        # Two encoders start alike, so that a word starts with like states in the question and in the passage.
        for own, other in zip(module.question_encoder.parameters(), module.passage_encoder.parameters(), strict=True):
            if not _was_loaded(own):
                own.copy_(other)


def _fill(name: str, parameter: Tensor, is_table: bool) -> None:
    if is_table or name == "mark":
        nn.init.normal_(parameter, std=0.5)
    elif name.startswith("bias"):
        nn.init.zeros_(parameter)
        if name.startswith("bias_ih"):
            parameter.chunk(3)[1].fill_(_UPDATE_BIAS)
    elif name.startswith("weight_ih"):
        nn.init.normal_(parameter, std=_INPUT_GAIN / parameter.shape[1] ** 0.5)
    elif parameter.dim() == 2:
        nn.init.xavier_uniform_(parameter)
    else:
        nn.init.normal_(parameter, std=len(parameter) ** -0.5)


def _was_loaded(parameter: torch.Tensor) -> bool:
    """transformers marks the tensors that a checkpoint supplied."""
    return getattr(parameter, "_is_hf_initialized", False)
