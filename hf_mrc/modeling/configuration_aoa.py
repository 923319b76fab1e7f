"""The Attention-over-Attention reader's settings."""

# No `from __future__ import annotations` here: it would turn the type checks of `strict` off.
from huggingface_hub.dataclasses import strict

from hf_mrc.errors import InputError
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.shapes import FORMAT_VERSION


@strict
class AoAConfig(ReaderConfig):
    """The defaults are the model of Cui et al., "Attention-over-Attention Neural Networks" (ACL 2017).

    Args:
        vocab_size: Rows of the word table. For `build_reader`, the most words to keep.
        embedding_size: Width of the word vectors.
        freeze_embeddings: Keep the word vectors fixed in training.
        embedding_l2: In training, the loss gains this times the sum of the squares of a table that is not frozen.
        hidden_size: Units in each direction. Hidden states are twice as wide.
        cell: "gru" or "lstm".
        use_characters: Join each word's vector with a BiGRU's reading of its bytes.
        char_embedding_size: Width of a byte's vector.
        char_hidden_size: Units in each direction of the character BiGRU.
        max_word_bytes: Leading UTF-8 bytes of a word that the character BiGRU reads.
        integer_products: Let the CPU kernels answer and train with products of 16-bit integers, as in `RNetConfig`.
        dropout: Dropout on the word vectors.
        vector_source: Where the word vectors came from, so that fine-tuning can add more words.
        has_reranker: Whether the checkpoint has a re-ranker's file. `fit_reranker` sets it.
        training_record: The data and the scores that the model card shows. The trainer sets it.
        format_version: The checkpoint format. Newer ones than this release knows are refused.
    """

    model_type = "aoa"
    choices = {"cell": ("gru", "lstm")}

    vocab_size: int = 100_000
    embedding_size: int = 384
    freeze_embeddings: bool = False
    embedding_l2: float | int = 1e-4
    hidden_size: int = 256
    cell: str = "gru"
    use_characters: bool = False
    char_embedding_size: int = 16
    char_hidden_size: int = 32
    max_word_bytes: int = 16
    integer_products: bool = False
    dropout: float | int = 0.1
    vector_source: str | None = None
    has_reranker: bool = False
    training_record: dict | None = None
    format_version: int = FORMAT_VERSION
    pad_token_id: int = 0
    unk_token_id: int = 1
    sep_token_id: int = 3

    def check(self) -> None:
        super().check()
        if not self.embedding_l2 >= 0:
            raise InputError(f"embedding_l2 must be at least 0, not {self.embedding_l2}.")
