"""What both readers share: loading, saving and pushing."""

import os
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import PreTrainedModel

from hf_mrc.checkpoint import CheckpointPart, explained_if_pushing, give_weights_the_usual_mode, refuse_damaged_files
from hf_mrc.errors import InputError
from hf_mrc.modeling.reranker_file import NAME

_ALIGNMENT = 64  # Bytes, as torch allocates.


class ReaderPreTrainedModel(CheckpointPart, PreTrainedModel):
    accepts_loss_kwargs = False  # The loss is a mean, so Trainer must divide it by the accumulation count.

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str] | None, *args: Any, **kwargs: Any
    ) -> Any:
        """Load as float32, the fused kernels' dtype, unless another is asked for; keep frozen vectors frozen."""
        source = pretrained_model_name_or_path
        dtype = kwargs.pop("dtype", None) or kwargs.pop("torch_dtype", None)
        if kwargs.get("use_safetensors") is None:  # Never fall back to a pickle.
            kwargs["use_safetensors"] = True
        try:
            loaded = super().from_pretrained(
                source, *args, dtype=torch.float32 if dtype in (None, "auto") else dtype, **kwargs
            )
        except SafetensorError as error:
            refuse_damaged_files(str(source), kwargs)
            raise InputError(f"A file of the weights in {source} is cut short or damaged ({error}).") from error
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.get_input_embeddings().requires_grad_(not getattr(model.config, "freeze_embeddings", True))
        # Weights are mapped at their offsets in the file, and on AMD processors MKL's rounding depends on alignment.
        for weight in model.parameters():
            if weight.data_ptr() % _ALIGNMENT:
                weight.data = weight.data.clone()
        return loaded

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        card = Path(save_directory, "README.md")  # A save that pushes writes the repository's card over it.
        own_card = card.read_bytes() if kwargs.get("push_to_hub") and card.is_file() else None
        try:
            with explained_if_pushing(kwargs):
                super().save_pretrained(save_directory, *args, **kwargs)
        finally:  # A save may end in an upload that fails.
            if own_card is not None:
                card.write_bytes(own_card)
            give_weights_the_usual_mode(save_directory, kwargs.get("variant"))

    def _get_files_timestamps(self, working_dir: str | os.PathLike[str]) -> dict[str, float]:
        # The re-ranker's file too is written before transformers looks at the folder.
        found = super()._get_files_timestamps(working_dir)
        if getattr(self, "_reranker", None):
            found.pop(NAME, None)
        return found

    def _wants(self, output: str, asked: bool | None) -> bool:
        """A call's `output_attentions` or `output_hidden_states`, or else the config's."""
        return getattr(self.config, f"output_{output}") if asked is None else asked

    def _as_asked(self, output: Any, return_dict: bool | None) -> Any:
        return output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()
