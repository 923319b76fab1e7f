"""What the configs of both readers share: the format version, the checks, and saving with the code."""

import copy
import os
import shutil
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from transformers import PreTrainedConfig

from hf_mrc.errors import InputError

FORMAT_VERSION = 1
IN_PACKAGE = __name__.startswith("hf_mrc.")  # Or else this is a checkpoint's own copy of the code.

_CODE_ENTRIES = ("auto_map", "custom_pipelines")
_SIZES = ("vocab_size", "embedding_size", "hidden_size", "char_embedding_size", "char_hidden_size", "max_word_bytes")


class ReaderConfig(PreTrainedConfig):
    choices: ClassVar[dict[str, tuple[str, ...]]] = {}  # The values that each field of text may have.
    sizes: ClassVar[tuple[str, ...]] = ()  # Further fields that must be at least 1.

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.check()

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        # First of all, because a newer format may fail the other checks for reasons that would mislead.
        version = config_dict.get("format_version", FORMAT_VERSION)
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"This checkpoint has format version {version}, and this hf-mrc reads up to "
                f"{FORMAT_VERSION}. Upgrade hf-mrc to load it."
            )
        if IN_PACKAGE:  # The installed classes serve, and must not be mixed with the checkpoint's.
            config_dict = {name: value for name, value in config_dict.items() if name not in _CODE_ENTRIES}
        return super().from_dict(config_dict, **kwargs)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Saves the code too, so that the checkpoint loads where the package is not installed."""
        saved = copy.copy(self)
        if IN_PACKAGE:
            import_module("hf_mrc.hub.code").write_code(save_directory)
            vars(saved).update(import_module("hf_mrc.hub.code").config_entries(self.model_type))
        else:
            os.makedirs(save_directory, exist_ok=True)
            for path in Path(__file__).parent.glob("hf_mrc_*.py"):
                shutil.copyfile(path, Path(save_directory, path.name))
        PreTrainedConfig.save_pretrained(saved, save_directory, *args, **kwargs)

    def check(self) -> None:
        """Refuse impossible values. Models call this too, since fields can be set after construction."""
        for name, choices in self.choices.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}.")
        for name in _SIZES + self.sizes:
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}.")
        if not 1 <= self.format_version <= FORMAT_VERSION:
            raise InputError(f"format_version must be from 1 to {FORMAT_VERSION}, not {self.format_version}.")
        if not 0 <= self.dropout < 1:
            raise InputError(f"dropout must be at least 0 and below 1, not {self.dropout}.")
