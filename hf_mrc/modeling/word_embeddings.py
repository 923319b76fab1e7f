"""Words as vectors: a table of word vectors, joined with a BiGRU's reading of each word's bytes."""

from typing import cast

import torch
from torch import Tensor, nn

from hf_mrc.errors import InputError
from hf_mrc.modeling.operations import bigru
from hf_mrc.modeling.ragged import Ragged, Sequences, unpadded
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.reader_inputs import ReaderInputs, check_reader_inputs, ids_from_types
from hf_mrc.modeling.shapes import BYTE_VALUES
from hf_mrc.modeling.word_batch import WordBatch
from hf_mrc.tokenization.words import MOST_PIECES


class WordEmbeddings(nn.Module):
    """Computes one vector for each distinct word of a batch."""

    spellings: Tensor
    identities: Tensor
    pieces: Tensor | None

    def __init__(self, config: ReaderConfig) -> None:
        super().__init__()
        self.config = config
        self.words = nn.Embedding(config.vocab_size, config.embedding_size, padding_idx=config.pad_token_id)
        self.size = config.embedding_size
        if config.use_characters:
            self.characters = nn.Embedding(BYTE_VALUES, config.char_embedding_size)
            self.character_gru = nn.GRU(config.char_embedding_size, config.char_hidden_size, bidirectional=True)
            self.size += 2 * config.char_hidden_size
        # What the tokenizer gives for each vocabulary entry, for callers that pass only `input_ids`.
        self.register_buffer("spellings", torch.zeros(config.vocab_size, config.max_word_bytes, dtype=torch.uint8))
        self.register_buffer("identities", torch.zeros(config.vocab_size, dtype=torch.int32))
        self.piece_count = (getattr(config, "contextual_shape", None) or {}).get("pieces", 0)
        pieces = torch.zeros(config.vocab_size, MOST_PIECES, dtype=torch.int32) if self.piece_count else None
        self.register_buffer("pieces", pieces)

    def complete(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        word_identity: Tensor | None = None,
        piece_ids: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
    ) -> ReaderInputs:
        """Check a model's inputs, and fill in those that were left out. A trace cannot hold the checks."""
        if torch.compiler.is_exporting():
            raise InputError("torch.export cannot follow a reader's loops over its words.")
        config, checking = self.config, not torch.jit.is_tracing()
        if input_ids is None and inputs_embeds is not None:
            given = {"token_type_ids": token_type_ids, "attention_mask": attention_mask, "word_identity": word_identity}
            self._check_vectors(inputs_embeds, given | {"char_ids": char_ids, "piece_ids": piece_ids})
            input_ids = ids_from_types(cast(Tensor, token_type_ids), attention_mask, config)
        elif input_ids is None or inputs_embeds is not None:
            raise InputError("Pass exactly one of input_ids and inputs_embeds.")
        if checking:
            char_ids = _by_word(char_ids, input_ids, config.max_word_bytes)
            piece_ids = _by_word(piece_ids, input_ids, MOST_PIECES) if self.piece_count else None
            sizes = len(self.spellings), self.piece_count
            check_reader_inputs(input_ids, attention_mask, char_ids, word_identity, piece_ids, *sizes)
        real = input_ids != config.pad_token_id if attention_mask is None else attention_mask.bool()
        separators = (input_ids == config.sep_token_id) & real
        if checking and not separators.any(1).all():
            raise InputError(
                "Each sequence must be `[CLS] question [SEP] context [SEP]`, but one has no [SEP]. "
                "Use the model's own tokenizer, with its special tokens."
            )
        if char_ids is None:
            char_ids = self.spellings[input_ids]
        if word_identity is None:
            # Entries without a saved identity are equal to themselves only, and unknown words to nothing.
            saved = self.identities[input_ids].long()
            word_identity = torch.where(saved != 0, saved, -input_ids).masked_fill(input_ids == config.unk_token_id, 0)
        if self.pieces is None:
            piece_ids = None
        elif piece_ids is None:
            piece_ids = self.pieces[input_ids]
        return ReaderInputs(input_ids, real, separators, char_ids, word_identity, piece_ids, inputs_embeds)

    def _check_vectors(self, vectors: Tensor, others: dict[str, Tensor | None]) -> None:
        """Without `input_ids`, nothing can be looked up in the vocabulary."""
        needed = {"token_type_ids": True, "word_identity": True, "char_ids": self.config.use_characters}
        needed["piece_ids"] = self.pieces is not None
        if missing := [name for name, is_needed in needed.items() if is_needed and others[name] is None]:
            raise InputError(f"inputs_embeds replaces only input_ids. Pass the tokenizer's {', '.join(missing)} too.")
        if vectors.dim() != 3 or vectors.size(2) != self.config.embedding_size or not vectors.is_floating_point():
            raise InputError(
                f"inputs_embeds must be floats of the shape (batch, length, {self.config.embedding_size}), "
                f"not {vectors.dtype} of {tuple(vectors.shape)}."
            )
        for name in ("token_type_ids", "attention_mask", "word_identity"):
            if (values := others[name]) is not None and values.shape != vectors.shape[:2]:
                raise InputError(
                    f"{name} covers {tuple(values.shape)} tokens, but inputs_embeds has {tuple(vectors.shape[:2])}."
                )

    def forward(self, batch: WordBatch) -> Tensor:
        """(distinct words, size)"""
        vectors = self.words(batch.word_ids) if batch.vectors is None else batch.vectors
        if not self.config.use_characters:
            return vectors
        return torch.cat([vectors, self._read_bytes(batch.spellings)], dim=-1)

    def _read_bytes(self, spellings: Tensor) -> Tensor:
        """The character BiGRU's two final states for each word. One without a spelling is read as a padding byte."""
        layout = Ragged((spellings != 0).sum(1).clamp(min=1))
        real = torch.arange(spellings.size(1), device=spellings.device) < layout.lengths[:, None]
        table = self.characters(torch.arange(BYTE_VALUES, device=spellings.device))
        states = bigru(self.character_gru, Sequences(table, layout, unpadded(spellings, real)))  # (bytes, 2 * units)
        # With a row for each byte and direction, the forward one ends at a word's last byte, the other at its first.
        final = torch.stack([2 * (layout.starts + layout.lengths - 1), 2 * layout.starts + 1], dim=1)
        return states.reshape(2 * states.size(0), -1).index_select(0, final.flatten()).view(spellings.size(0), -1)

    def replace_words(self, words: nn.Embedding) -> None:
        """Use another table. Entries that it adds have no saved spelling."""
        self.words = words
        added = words.num_embeddings - len(self.spellings)
        self.spellings = nn.functional.pad(self.spellings, (0, 0, 0, added))
        self.identities = nn.functional.pad(self.identities, (0, added))
        if self.pieces is not None:
            self.pieces = nn.functional.pad(self.pieces, (0, 0, 0, added))


def _by_word(values: Tensor | None, input_ids: Tensor, width: int) -> Tensor | None:
    """Gives back the axis that is lost where every input is shaped as (batch, -1), as in SHAP's example."""
    flat = (*input_ids.shape[:-1], input_ids.shape[-1:].numel() * width)
    return values.unflatten(-1, (-1, width)) if values is not None and values.shape == flat else values
