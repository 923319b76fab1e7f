"""What the configs of both readers share: the format version, the checks, and saving with the code."""

import copy
import os
from typing import Any, ClassVar, Self

from transformers import CONFIG_MAPPING, PreTrainedConfig

from hf_mrc.checkpoint import CODE_MODULE, CheckpointPart, explained_if_pushing, save_code
from hf_mrc.errors import InputError
from hf_mrc.modeling.shapes import FORMAT_VERSION

_AUTO_CLASSES = "AutoConfig", "AutoModel", "AutoModelForQuestionAnswering"
_CODE_ENTRIES = ("auto_map", "custom_pipelines")
_SIZES = ("vocab_size", "embedding_size", "hidden_size", "char_embedding_size", "char_hidden_size", "max_word_bytes")


class ReaderConfig(CheckpointPart, PreTrainedConfig):
    choices: ClassVar[dict[str, tuple[str, ...]]] = {}  # The values that each field of text may have.
    sizes: ClassVar[tuple[str, ...]] = ()  # Further fields that must be at least 1.

    def __post_init__(self, **kwargs: object) -> None:
        super().__post_init__(**kwargs)
        self.check()

    @classmethod
    def from_dict(cls, config_dict: dict[str, object], **kwargs: object) -> Self:
        # First of all, because a newer format may fail the other checks for reasons that would mislead.
        version = config_dict.get("format_version", FORMAT_VERSION)
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"This checkpoint has format version {version}, and this hf-mrc reads up to "
                f"{FORMAT_VERSION}. Upgrade hf-mrc to load it."
            )
        # Where classes are registered, they serve, and must not be mixed with the checkpoint's.
        if cls.model_type in CONFIG_MAPPING:
            config_dict = {name: value for name, value in config_dict.items() if name not in _CODE_ENTRIES}
        return super().from_dict(config_dict, **kwargs)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        saved = copy.copy(self)
        vars(saved).update(_code_entries(self.class_names()))
        with explained_if_pushing(kwargs):
            save_code(save_directory, self.model_type)
            PreTrainedConfig.save_pretrained(saved, save_directory, *args, **kwargs)

    @classmethod
    def class_names(cls) -> tuple[str, str, str]:
        """Of this model type's config, base model and model for question answering. A user's subclass keeps them."""
        config = next(one for one in reversed(cls.__mro__) if issubclass(one, ReaderConfig) and one.model_type)
        stem = config.__name__.removesuffix("Config")
        return config.__name__, f"{stem}Model", f"{stem}ForQuestionAnswering"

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


def _code_entries(class_names: tuple[str, str, str]) -> dict[str, object]:
    """What tells transformers where in the checkpoint's code each class is."""
    classes = zip(_AUTO_CLASSES, class_names, strict=True)
    pipeline = {"impl": f"{CODE_MODULE}.QuestionAnsweringPipeline", "pt": ["AutoModelForQuestionAnswering"]}
    return {
        "auto_map": {auto: f"{CODE_MODULE}.{name}" for auto, name in classes},
        "custom_pipelines": {"question-answering": pipeline | {"type": "text"}},
    }
