"""From a text to each word's id, identity and spelling. It needs no transformers, so that an export can share it."""

import hashlib
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import regex

from hf_mrc.errors import InputError
from hf_mrc.tokenization.splitting import (
    BEYOND_LATIN,
    BLANK,
    BREAK_WORDS,
    latin_splitter,
    normalise,
    refuse_endless_words,
    without_surrogates,
)

MOST_PIECES = 6  # Of a word. The contextual encoder does not see the rest of a longer one.
_MOST_CACHED_WORDS = 200_000
_LONGEST_CACHED_WORD = 64
_SHORTEST_STEM = 4
_HEAD = struct.Struct("=2q")  # A word's id and identity.
_PIECES = struct.Struct(f"={MOST_PIECES}i")
_PLUS_ONE = bytes([*range(1, 256), 0])


class WordReading:
    """The part of a tokenizer that answering uses. `GloveCharTokenizer` documents the settings."""

    unk_token: str

    def _set_rules(
        self,
        splitting: str,
        max_word_bytes: int,
        pattern: str,
        blank: str | None,
        stems: bool,
        pieces: Mapping[str, Any] | None = None,
    ) -> None:
        self.splitting, self.max_word_bytes, self.blank, self.stems = splitting, max_word_bytes, blank, stems
        self.split_pattern, self._splitter = pattern, regex.compile(f"({pattern})")
        self.pieces, self._piece_splitter = pieces, _PieceSplitter(pieces) if pieces else None
        self._spelling_columns = (max_word_bytes + 7) // 8
        self._records: dict[str, bytes] = {}

    def _exact_id(self, form: str) -> int | None:
        raise NotImplementedError

    def split(self, text: str) -> tuple[list[str], np.ndarray]:
        """A text's words as typed, and their (start, end) offsets."""
        refuse_endless_words(text)
        # Gaps and words in turn, with a gap at each end.
        if (text.isascii() or not BEYOND_LATIN.search(text)) and (quick := latin_splitter(self.split_pattern)):
            pieces = quick.split(text)
        else:
            pieces = self._splitter.split(without_surrogates(text), concurrent=False)
        bounds = np.fromiter(map(len, pieces), np.int64, len(pieces)).cumsum()
        return pieces[1::2], bounds[:-1].reshape(-1, 2)

    def encode_words(self, words: list[str]) -> np.ndarray:
        """A row of int64 for each word: its id, a hash for its identity, then its packed spelling and pieces."""
        known = self._records.get
        records = bytearray().join([known(word) or self._record(word) for word in words])
        columns = 2 + self._spelling_columns + (_PIECES.size // 8 if self.pieces else 0)
        return np.frombuffer(records, np.int64).reshape(len(words), columns)

    def unpack_words(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Model inputs from the rows of `encode_words`, with any leading axes."""
        spellings = rows[..., 2:].view(np.uint8)[..., : self.max_word_bytes]
        inputs = {"input_ids": rows[..., 0], "word_identity": rows[..., 1], "char_ids": spellings}
        if self.pieces:
            inputs["piece_ids"] = rows[..., 2 + self._spelling_columns :].view(np.int32)
        return inputs

    def _normalised(self, typed: str) -> str:
        return self.blank if self.blank and BLANK.fullmatch(typed) else normalise(typed)

    def _record(self, typed: str) -> bytes:
        word = self._normalised(typed)
        key = word if self.splitting == "words" else word.casefold()
        identity = hashlib.blake2b(key.encode(), digest_size=8).digest()
        spelling = word[: self.max_word_bytes].encode()[: self.max_word_bytes].translate(_PLUS_ONE)
        record = _HEAD.pack(self._id_of(typed, word), int.from_bytes(identity, "little", signed=True) or 1)
        record += spelling.ljust(8 * self._spelling_columns, b"\0")
        if self._piece_splitter:
            ids = [] if word in BREAK_WORDS else self._piece_splitter(word[:_LONGEST_CACHED_WORD])
            record += _PIECES.pack(*([index + 1 for index in ids] + [0] * MOST_PIECES)[:MOST_PIECES])
        if len(typed) <= _LONGEST_CACHED_WORD:
            if len(self._records) >= _MOST_CACHED_WORDS:
                self._records.clear()
            self._records[typed] = record
        return record

    def _convert_token_to_id_with_added_voc(self, token: str) -> int:
        return self._id_of(token, self._normalised(token))

    def _id_of(self, typed: str, word: str) -> int:
        for form in (word, word.lower(), typed):
            if (index := self._exact_id(form)) is not None:
                return index
        for form in (*self._stems(word), self.unk_token):
            if (index := self._exact_id(form)) is not None:
                return index
        raise InputError(f"The vocabulary lacks {self.unk_token}.")

    def _stems(self, word: str) -> list[str]:
        """The longest first. One of under half the word is more often chance than kin."""
        if not self.stems or len(word) > _LONGEST_CACHED_WORD or not word.isalpha():
            return []
        return [word[:size].lower() for size in range(len(word) - 1, max(len(word) // 2, _SHORTEST_STEM - 1), -1)]


class PlainTokenizer(WordReading):
    """Stands in for `GloveCharTokenizer` without transformers. `settings` are those of its tokenizer_config.json."""

    is_fast = True

    def __init__(self, vocabulary: dict[str, int], settings: Mapping[str, Any]) -> None:
        self._vocabulary, self.unk_token = vocabulary, settings["unk_token"]
        self.model_max_length = settings["model_max_length"]
        rules = (settings[name] for name in ("splitting", "max_word_bytes", "split_pattern"))
        self._set_rules(*rules, settings.get("blank"), settings.get("stems", False), settings.get("pieces"))  # type: ignore[call-arg]
        for name in ("pad_token", "unk_token", "cls_token", "sep_token"):
            setattr(self, f"{name}_id", vocabulary[settings[name]])

    def __len__(self) -> int:
        return len(self._vocabulary)

    def _exact_id(self, form: str) -> int | None:
        return self._vocabulary.get(form)

    def convert_ids_to_tokens(self, ids: list[int]) -> list[str]:
        words = dict(zip(self._vocabulary.values(), self._vocabulary, strict=True))
        return [words[index] for index in ids]


class _PieceSplitter:
    def __init__(self, pieces: Mapping[str, Any]) -> None:
        from tokenizers import Tokenizer, models, normalizers, pre_tokenizers  # An export without pieces lacks it.

        vocabulary = {piece: index for index, piece in enumerate(pieces["vocabulary"].split("\n"))}
        self._splitter = Tokenizer(models.WordPiece(vocabulary, unk_token=pieces["unknown"]))
        self._splitter.normalizer = normalizers.BertNormalizer(**pieces["normalizer"])
        self._splitter.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self._is_uncased = pieces["normalizer"]["lowercase"]

    def __call__(self, word: str) -> list[int]:
        """Most words are one piece, which is far quicker to look up than to encode."""
        if word.isascii() and word.isalnum():
            whole = self._splitter.token_to_id(word.lower() if self._is_uncased else word)
            if whole is not None:
                return [whole]
        return self._splitter.encode(word).ids
