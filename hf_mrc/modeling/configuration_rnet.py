"""R-Net's settings."""

# No `from __future__ import annotations` here: it would turn the type checks of `strict` off.
from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

from .modeling_errors import InputError

FORMAT_VERSION = 1

_CHOICES = {
    "matching_input": ("gated", "joined", "context"),
    "word_match": ("none", "encoder", "matching"),
}
_SIZES = (
    "vocab_size",
    "embedding_size",
    "hidden_size",
    "num_encoder_layers",
    "char_embedding_size",
    "char_hidden_size",
    "max_word_bytes",
    "max_answer_len",
)


@strict
class RNetConfig(PreTrainedConfig):
    """The defaults are the model of Wang et al., "Gated Self-Matching Networks" (ACL 2017).

    Args:
        vocab_size: Rows of the word table. For `build_reader`, the most words to keep.
        embedding_size: Width of the word vectors.
        freeze_embeddings: Keep the word vectors fixed in training.
        hidden_size: Units in each GRU direction and attention. Hidden states are twice as wide.
        num_encoder_layers: BiGRU layers in each encoder.
        share_encoder: Read the question and the passage with one encoder, not two.
        use_characters: Join each word's vector with a BiGRU's reading of its bytes.
        char_embedding_size: Width of a byte's vector.
        char_hidden_size: Units in each direction of the character BiGRU.
        max_word_bytes: Leading UTF-8 bytes of a word that the character BiGRU reads.
        matching_input: What the matching GRU reads: the passage word and its question context behind
            a gate ("gated"), both without the gate ("joined"), or the context alone ("context").
        self_matching: Match the passage against itself.
        extra_bigru: Add the technical report's BiGRU before the pointer.
        word_match: Where to mark words that occur in both question and passage: nowhere ("none"), at
            the encoder's input ("encoder"), or after it ("matching"), which lets the questions of a
            batch share one encoding of their passage.
        dropout: Dropout between layers.
        vector_source: Where the word vectors came from, so that fine-tuning can add more words.
        max_answer_len: The pipeline's default for the longest answer, in words.
        trained_no_answer: Whether training showed the model enough windows without an answer.
        format_version: The checkpoint format. Newer ones than this release knows are refused.
    """

    model_type = "rnet"

    vocab_size: int = 100_000
    embedding_size: int = 300
    freeze_embeddings: bool = True
    hidden_size: int = 75
    num_encoder_layers: int = 3
    share_encoder: bool = False
    use_characters: bool = True
    char_embedding_size: int = 16
    char_hidden_size: int = 75
    max_word_bytes: int = 16
    matching_input: str = "gated"
    self_matching: bool = True
    extra_bigru: bool = False
    word_match: str = "none"
    dropout: float | int = 0.2
    vector_source: str | None = None
    max_answer_len: int = 15
    trained_no_answer: bool = False
    format_version: int = FORMAT_VERSION
    pad_token_id: int = 0
    unk_token_id: int = 1
    sep_token_id: int = 3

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
        return super().from_dict(config_dict, **kwargs)

    def check(self) -> None:
        """Refuse impossible values. Models call this too, since fields can be set after construction."""
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}.")
        for name in _SIZES:
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}.")
        if not 1 <= self.format_version <= FORMAT_VERSION:
            raise InputError(f"format_version must be from 1 to {FORMAT_VERSION}, not {self.format_version}.")
        if not 0 <= self.dropout < 1:
            raise InputError(f"dropout must be at least 0 and below 1, not {self.dropout}.")
