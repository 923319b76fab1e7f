"""Words as vectors: a table of word vectors, joined with a BiGRU's reading of each word's bytes."""

import numpy as np
import torch
from torch import Tensor, nn

from hf_mrc.errors import InputError
from hf_mrc.modeling.operations import OPERATIONS
from hf_mrc.modeling.ragged import Ragged, Sequences, distinct_values, to_device
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.modeling.word_batch import WordBatch, split_batch

BYTE_VALUES = 256  # 0 is padding. UTF-8 never uses the byte 255, so "byte plus 1" fits too.


class WordEmbeddings(nn.Module):
    """Computes one vector for each distinct word of a batch."""

    spellings: Tensor
    identities: Tensor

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

    def split(
        self, input_ids: Tensor, attention_mask: Tensor | None, char_ids: Tensor | None, word_identity: Tensor | None
    ) -> WordBatch:
        """Check a model's inputs, fill in those that were left out, and split them."""
        if input_ids.dim() != 2 or input_ids.numel() == 0:
            raise InputError(f"input_ids must have the shape (batch, length), not {tuple(input_ids.shape)}.")
        lowest, highest = int(input_ids.min()), int(input_ids.max())
        if lowest < 0 or highest >= len(self.spellings):
            raise InputError(
                f"Word id {lowest if lowest < 0 else highest} is outside the model's {len(self.spellings)} words. "
                "Use the model's own tokenizer, and call resize_token_embeddings after adding words to it."
            )
        if attention_mask is None:
            attention_mask = input_ids != self.config.pad_token_id
        if char_ids is None:
            char_ids = self.spellings[input_ids]
        if word_identity is None:
            # Entries without a saved identity are equal to themselves only, and unknown words to nothing.
            saved = self.identities[input_ids]
            word_identity = torch.where(saved != 0, saved, -input_ids) * (input_ids != self.config.unk_token_id)
        return split_batch(input_ids, attention_mask, char_ids, word_identity, self.config.sep_token_id)

    def forward(self, batch: WordBatch) -> Tensor:
        vectors = self.words(to_device(batch.word_ids, self.spellings.device))
        if not self.config.use_characters:
            return vectors
        layout, used, rows, final = spell(batch)
        characters = Sequences(self.characters(layout.to_device(used)), layout, layout.to_device(rows))
        states = OPERATIONS.bigru(self.character_gru, characters)
        final_states = states.reshape(2 * len(states), -1).index_select(0, layout.to_device(final))
        return torch.cat([vectors, final_states.view(len(vectors), -1)], dim=-1)

    def replace_words(self, words: nn.Embedding) -> None:
        """Use another table. Entries that it adds have no saved spelling."""
        self.words = words
        added = words.num_embeddings - len(self.spellings)
        self.spellings = nn.functional.pad(self.spellings, (0, 0, 0, added))
        self.identities = nn.functional.pad(self.identities, (0, added))


def spell(batch: WordBatch) -> tuple[Ragged, np.ndarray, np.ndarray, np.ndarray]:
    """The layout of the words' bytes, the distinct bytes, each byte's place among those, and the rows that
    hold the words' final states in a matrix with a row for each byte and direction."""
    # A word without a spelling is read as one padding byte.
    layout = Ragged(np.maximum((batch.spellings != 0).sum(1), 1), batch.passage.layout.device)
    values = batch.spellings[np.arange(batch.spellings.shape[1]) < layout.lengths[:, None]]
    final = np.array([2 * (layout.starts + layout.lengths - 1), 2 * layout.starts + 1]).T.ravel()
    return layout, *distinct_values(values), final
