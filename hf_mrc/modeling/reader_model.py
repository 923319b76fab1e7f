"""What both readers share: loading and pushing."""

from importlib import import_module
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import PreTrainedModel

from hf_mrc.errors import InputError
from hf_mrc.modeling.reader_config import IN_PACKAGE

_ALIGNMENT = 64  # Bytes, as torch allocates.


class ReaderPreTrainedModel(PreTrainedModel):
    accepts_loss_kwargs = False  # The loss is a mean, so Trainer must divide it by the accumulation count.

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Load as float32, the fused kernels' dtype, unless another is asked for; keep frozen vectors frozen."""
        dtype = kwargs.pop("dtype", None) or kwargs.pop("torch_dtype", None)
        if kwargs.get("use_safetensors") is None:  # Never fall back to a pickle.
            kwargs["use_safetensors"] = True
        try:
            loaded: Any = super().from_pretrained(
                *args, dtype=torch.float32 if dtype in (None, "auto") else dtype, **kwargs
            )
        except SafetensorError as error:
            raise InputError(f"The model's weights are cut short or damaged ({error}). Get the file again.") from error
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.get_input_embeddings().requires_grad_(not model.config.freeze_embeddings)
        # Weights are mapped at their offsets in the file, and on AMD processors MKL's rounding depends on alignment.
        for weight in model.parameters():
            if weight.data_ptr() % _ALIGNMENT:
                weight.data = weight.data.clone()
        return loaded

    def push_to_hub(self, *args: Any, **kwargs: Any) -> Any:
        """As in transformers. The card is written for this model, unless a person has written one."""
        if not IN_PACKAGE:
            return super().push_to_hub(*args, **kwargs)
        with import_module("hf_mrc.hub.uploading").explained_failure(kwargs.get("token")):
            return super().push_to_hub(*args, **kwargs)

    def _upload_modified_files(self, working_dir: Any, repo_id: str, *args: Any, **kwargs: Any) -> Any:
        # The one step after transformers has written its blank card, in both of its ways of pushing.
        if IN_PACKAGE:
            import_module("hf_mrc.hub.uploading").warn_of_reranker(self)
            import_module("hf_mrc.hub.uploading").warn_of_earlier_reranker(self, repo_id, kwargs.get("token"))
            import_module("hf_mrc.hub.card").write_card(self, working_dir, repo_id)
        return super()._upload_modified_files(working_dir, repo_id, *args, **kwargs)

    def _as_asked(self, output: Any, return_dict: bool | None) -> Any:
        return output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()
