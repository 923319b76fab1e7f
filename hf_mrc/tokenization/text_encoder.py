"""Tokenizes each question and context once, by itself, for any fast tokenizer.

Windows are then cut from the tokens, so no call touches the truncation settings that threads share.
"""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex

from hf_mrc.errors import InputError
from hf_mrc.tokenization.splitting import without_surrogates

_WORDS_COMPARED = 32
# What `align_to_words` keeps whole. A subword tokenizer's own words will not do: SentencePiece's reach
# from space to space, which in Japanese is the whole text.
_WORD = regex.compile(
    r"(?:[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]|[\p{N}\p{M}\xad])++|\X"
)


@dataclass
class Tokens:
    rows: np.ndarray  # (tokens, columns) of int64. Column 0 is the id; the tokenizer may define more.
    offsets: np.ndarray  # (tokens, 2): start and end in the text
    word_offsets: np.ndarray  # (tokens, 2): the same for the whole word that the token is part of

    def __len__(self) -> int:
        return len(self.rows)


class TextEncoder:
    """Knows a tokenizer's tokens for a text, and the special tokens that it puts around a pair."""

    def __init__(self, tokenizer: Any) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise InputError(
                f"Question answering needs a fast tokenizer for its offsets, not {type(tokenizer).__name__}."
            )
        self.tokenizer = tokenizer
        self.whole_words = hasattr(tokenizer, "encode_words")
        self.question_first = self.whole_words or tokenizer.padding_side == "right"
        self.pad_id, self.unknown_id = tokenizer.pad_token_id or 0, tokenizer.unk_token_id
        self.uses_types = not self.whole_words and "token_type_ids" in tokenizer.model_input_names
        # The ids before, between and after the two texts.
        if self.whole_words:
            cls, sep = np.array([tokenizer.cls_token_id]), np.array([tokenizer.sep_token_id])
            self.special_ids = [cls, sep, sep]
        else:
            self.special_ids = self._study_subwords()
        self.special_count = sum(map(len, self.special_ids))
        # Where a model points for "no answer": at [CLS], which a few tokenizers put last.
        self.cls_last = tokenizer.cls_token_id in self.special_ids[2].tolist()[-1:] and not self.question_first

    def _study_subwords(self) -> list[np.ndarray]:
        self._backend = copy.deepcopy(self.tokenizer.backend_tokenizer)
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True
        probe = self.tokenizer("a", "b", return_token_type_ids=True)
        first, second = ([at for at, part in enumerate(probe.sequence_ids()) if part == side] for side in (0, 1))
        ids, types = np.array(probe["input_ids"]), np.array(probe["token_type_ids"])
        parts = slice(first[0]), slice(first[-1] + 1, second[0]), slice(second[-1] + 1, None)
        self.special_types = [types[part] for part in parts]
        self.text_types = types[first[0]], types[second[0]]
        return [ids[part] for part in parts]

    def check_model(self, model: Any) -> None:
        """Refuse another model's tokenizer, whose ids would give answers that look sound and are not."""
        if not any(hasattr(getattr(model, "config", None), name) for name in ("max_word_bytes", "reader_type")):
            return
        if not self.whole_words:
            raise InputError(f"This model needs its own GloveCharTokenizer, not a {type(self.tokenizer).__name__}.")
        if getattr(model.config, "contextual_shape", None) and not self.tokenizer.pieces:
            raise InputError("The tokenizer is not this model's: it lacks the pieces of the contextual encoder.")
        spellings = getattr(getattr(model.base_model, "embeddings", None), "spellings", None)
        if spellings is None or spellings.is_meta:
            return
        check_spellings(self.tokenizer, spellings.cpu().numpy())

    def encode(self, text: str) -> Tokens:
        if self.whole_words:
            words, offsets = self.tokenizer.split(text)
            return Tokens(self.tokenizer.encode_words(words), offsets, offsets)
        encoding = self._backend.encode(without_surrogates(text), add_special_tokens=False)
        offsets = np.array(encoding.offsets, np.int64).reshape(-1, 2)
        return Tokens(np.array(encoding.ids, np.int64)[:, None], offsets, _widened(text, offsets))

    def unpack(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Model inputs from (batch, length, columns) rows."""
        return self.tokenizer.unpack_words(rows) if self.whole_words else {"input_ids": rows[..., 0]}


def check_spellings(tokenizer: Any, spellings: np.ndarray) -> None:
    """`spellings` are those that a model has saved for its vocabulary."""
    ids = np.linspace(0, min(len(spellings), len(tokenizer)) - 1, _WORDS_COMPARED).astype(int)
    saved = spellings[ids]
    ids, saved = ids[saved.any(1)], saved[saved.any(1)]  # Special and added words have none.
    words = tokenizer.convert_ids_to_tokens(ids.tolist())
    typed = tokenizer.unpack_words(tokenizer.encode_words(words))["char_ids"]
    width = min(saved.shape[1], typed.shape[1])
    if (wrong := (saved[:, :width] != typed[:, :width]).any(1)).any():
        at = int(wrong.argmax())
        own = bytes(saved[at][saved[at] > 0] - 1).decode(errors="replace")
        raise InputError(
            f"The tokenizer is not this model's: word {ids[at]} is {words[at]!r} to it, and {own!r} to the model."
        )


def _widened(text: str, offsets: np.ndarray) -> np.ndarray:
    """Offsets moved outwards to the nearest edges of words."""
    edges = np.cumsum([0, *map(len, _WORD.findall(text))])
    starts, ends = edges.searchsorted(offsets[:, 0], side="right") - 1, edges.searchsorted(offsets[:, 1])
    return np.stack([edges[starts], edges[ends]], axis=1)
