"""R-Net's settings."""

# No `from __future__ import annotations` here: it would turn the type checks of `strict` off.
from huggingface_hub.dataclasses import strict

from hf_mrc.errors import InputError
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.shapes import FORMAT_VERSION, EncoderShape


@strict
class RNetConfig(ReaderConfig):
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
        word_similarity: With `word_match`, also mark how near a word's vector is to the nearest of the other
            text, and whether a shared word occurs just once in the passage.
        contextual_encoder: A BERT, such as `cross-encoder/ms-marco-MiniLM-L6-v2`, whose frozen states R-Net reads
            beside its words. `build_reader` copies it into the model.
        contextual_shape: That encoder's sizes, which `build_reader` sets.
        contextual_below: Below 1, answering first reads a window without the encoder, and again with it if that
            reading is less sure than this, or gives a span where it may abstain. Training then trains both readings.
        guided_matching: Help gated matching learn which words are in the question, with first weights from
            `build_reader` and a second loss in training. It changes no layer and no input.
        integer_products: Let the CPU kernels answer and train with products of 16-bit integers, which is faster and
            moves a score by up to about 1e-3. Other devices are not affected.
        dropout: Dropout between layers.
        vector_source: Where the word vectors came from, so that fine-tuning can add more words.
        max_answer_len: The pipeline's default for the longest answer, in words.
        trained_no_answer: Whether training showed the model enough windows without an answer.
        training_record: The data and the scores that the model card shows. The trainer sets it.
        format_version: The checkpoint format. Newer ones than this release knows are refused.
    """

    model_type = "rnet"
    choices = {"matching_input": ("gated", "joined", "context"), "word_match": ("none", "encoder", "matching")}
    sizes = ("num_encoder_layers", "max_answer_len")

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
    word_similarity: bool = False
    contextual_encoder: str | None = None
    contextual_shape: dict | None = None
    contextual_below: float | int = 1.0
    guided_matching: bool = False
    integer_products: bool = False
    dropout: float | int = 0.2
    vector_source: str | None = None
    max_answer_len: int = 15
    trained_no_answer: bool = False
    training_record: dict | None = None
    format_version: int = FORMAT_VERSION
    pad_token_id: int = 0
    unk_token_id: int = 1
    sep_token_id: int = 3

    def check(self) -> None:
        super().check()
        if self.contextual_shape is not None and set(self.contextual_shape) != set(EncoderShape._fields):
            raise InputError(f"contextual_shape must have {', '.join(EncoderShape._fields)}. build_reader sets it.")
        if not 0 <= self.contextual_below <= 1:
            raise InputError(f"contextual_below must be from 0 to 1, not {self.contextual_below}.")
        if self.guided_matching and (self.matching_input != "gated" or self.hidden_size < 16):
            raise InputError('guided_matching needs matching_input="gated" and a hidden_size of at least 16.')
