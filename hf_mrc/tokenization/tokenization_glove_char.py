"""A fast tokenizer that gives each word an id, a spelling and an identity."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from tokenizers import AddedToken, Encoding, Regex, Tokenizer, models, pre_tokenizers, processors
from transformers import BatchEncoding, PreTrainedTokenizerFast

from hf_mrc.checkpoint import CODE_MODULE, CheckpointPart, explained_if_pushing, refuse_damaged_files, save_code
from hf_mrc.errors import InputError
from hf_mrc.tokenization.splitting import PATTERNS, refuse_endless_words, without_surrogates
from hf_mrc.tokenization.words import MOST_PIECES, WordReading

SPECIAL_TOKENS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}

# Truncation and padding are settings of the Rust tokenizer, so one call at a time may set and use them.
_backend_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_backend_lock.acquire, after_in_parent=_backend_lock.release, after_in_child=_backend_lock.release
    )


class GloveCharTokenizer(WordReading, CheckpointPart, PreTrainedTokenizerFast):
    """Splits text into words, and returns two inputs beside the usual ones.

    `char_ids` holds each word's leading UTF-8 bytes plus 1, padded with 0. `word_identity` gives equal
    numbers to the equal words of a sequence, known or not, and 0 to special tokens. A word that the
    vocabulary lacks is looked up again in lower case.

    Args:
        vocab: Words, or a map from words to ids. A list gets the special tokens put first.
        splitting: "spans" also splits at hyphens and in scripts without spaces, and its identity ignores
            case. "lines" is the same, with a token for each line break or tab. "words" keeps compounds
            whole, and its identity tells case apart.
        max_word_bytes: The width of `char_ids`.
        split_pattern: The pattern of a saved tokenizer. By default, this release's for `splitting`.
        blank: For cloze questions, the word that `XXXXX`, `@placeholder`, `___` and `[MASK]` are all read as.
        stems: Give an unknown word the id of its longest known beginning, as `refund` is of `refundable`.
        pieces: The WordPiece vocabulary of a model's contextual encoder. With it there is a third input, `piece_ids`,
            which holds each word's leading pieces plus 1, padded with 0.
    """

    _tokenizer: Tokenizer  # type: ignore[assignment]
    vocab_files_names = {"tokenizer_file": "tokenizer.json"}
    model_input_names = ["input_ids", "token_type_ids", "attention_mask", "char_ids", "word_identity"]

    def __init__(
        self,
        vocab: Mapping[str, int] | Iterable[str] | None = None,
        splitting: str = "spans",
        max_word_bytes: int = 16,
        split_pattern: str | None = None,
        blank: str | None = None,
        stems: bool = False,
        pieces: Mapping[str, Any] | None = None,
        **kwargs: object,
    ) -> None:
        if splitting not in PATTERNS:
            raise InputError(f"splitting must be one of {', '.join(PATTERNS)}, not {splitting!r}.")
        if max_word_bytes < 1:
            raise InputError(f"max_word_bytes must be at least 1, not {max_word_bytes}.")
        self._set_rules(splitting, max_word_bytes, split_pattern or PATTERNS[splitting], blank, stems, pieces)
        self._has_added_words = False
        kwargs = {**SPECIAL_TOKENS, "split_special_tokens": True, **kwargs}
        if kwargs.get("tokenizer_file") is None and kwargs.get("tokenizer_object") is None:
            if vocab is None and kwargs.get("name_or_path"):
                raise InputError(f"{kwargs['name_or_path']} has no tokenizer.json, which holds the vocabulary.")
            self._tokenizer = _build_backend(vocab or [], self.split_pattern)
        if blank is not None:
            kwargs["blank"] = blank
        if stems:
            kwargs["stems"] = stems
        if pieces:
            kwargs["pieces"] = pieces
            self.model_input_names = [*self.model_input_names, "piece_ids"]
        super().__init__(splitting=splitting, max_word_bytes=max_word_bytes, split_pattern=self.split_pattern, **kwargs)
        self._note_vocabulary()

    def changed(self, **settings: Any) -> Self:
        """A copy with other arguments, such as a larger `vocab`."""
        names = "splitting", "max_word_bytes", "split_pattern", "blank", "stems", "pieces"
        copy = type(self)(**{"vocab": self.get_vocab(), **{name: getattr(self, name) for name in names}, **settings})
        copy.add_tokens([token for token in self.added_tokens_decoder.values() if not token.special])
        return copy

    def __getstate__(self) -> dict[str, object]:
        # Without the cache, so that `datasets` gives a used tokenizer the fingerprint of a new one.
        return {**self.__dict__, "_records": {}}

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str], *args: object, **kwargs: Any
    ) -> Self:
        try:
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        except Exception:  # The Rust tokenizer raises no narrower class.
            refuse_damaged_files(pretrained_model_name_or_path, kwargs)
            raise

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> tuple[str, ...]:
        self._auto_map = {"AutoTokenizer": [None, f"{CODE_MODULE}.GloveCharTokenizer"]}
        with explained_if_pushing(kwargs):
            save_code(save_directory)
            return super().save_pretrained(save_directory, *args, **kwargs)

    def split(self, text: str) -> tuple[list[str], np.ndarray]:
        """A text's words as typed, and their (start, end) offsets."""
        if not self._has_added_words:
            return super().split(text)
        refuse_endless_words(text)
        text = without_surrogates(text)
        offsets = self(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        return [text[start:end] for start, end in offsets], np.array(offsets, np.int64).reshape(-1, 2)

    def _exact_id(self, form: str) -> int | None:
        return self._tokenizer.token_to_id(form)

    def _add_tokens(self, new_tokens: Sequence[str | AddedToken], special_tokens: bool = False) -> int:
        # Whole words only: otherwise `@entity1` would split `@entity12`.
        tokens = [
            AddedToken(token, single_word=True) if isinstance(token, str) and not special_tokens else token
            for token in new_tokens
        ]
        with _backend_lock:
            count = super()._add_tokens(tokens, special_tokens)
        self._note_vocabulary()
        return count

    def _note_vocabulary(self) -> None:
        self._records.clear()
        self._has_added_words = any(not token.special for token in self.added_tokens_decoder.values())

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        encoded = self._encode_plus(text, pair, add_special_tokens=add_special_tokens, **kwargs)
        return list(self.convert_ids_to_tokens(encoded["input_ids"]))

    def _encode_plus(self, text: Any, text_pair: Any = None, **options: Any) -> BatchEncoding:  # type: ignore[override]
        """Let the Rust tokenizer split, cut and pad. Then look up the words that its offsets name."""
        text, text_pair = _cleaned(text), _cleaned(text_pair)
        tensor_type = options.pop("return_tensors", None)
        try:
            with _backend_lock:
                encoded = super()._encode_plus(text, text_pair, **options)
        except BaseException as error:  # A stride that does not fit is a Rust panic, which is no Exception.
            if "Truncation error" not in str(error) and "stride" not in str(error):
                raise
            raise InputError(
                f"max_length={options.get('max_length')} with stride={options.get('stride', 0)} leaves no room for "
                "the text to be cut. Raise max_length, lower stride, or shorten the question."
            ) from None

        pretokenized = options.get("is_split_into_words", False)
        batched = not isinstance(text, str) and not (pretokenized and (not text or isinstance(text[0], str)))
        if not batched:
            samples = [(text, text_pair)]
        elif text_pair is not None:
            samples = list(zip(text, text_pair, strict=True))
        else:
            is_pair = [not isinstance(item[0] if pretokenized and item else item, str) for item in text]
            samples = [item if pair else (item, None) for item, pair in zip(text, is_pair, strict=True)]

        encodings = encoded.encodings or []
        owners = encoded.get("overflow_to_sample_mapping", range(len(encodings)))
        windows = [
            self._window(one, samples[owner], pretokenized) for one, owner in zip(encodings, owners, strict=True)
        ]
        single = not batched and not options.get("return_overflowing_tokens")
        data = dict(encoded)
        for name in self.unpack_words(self.encode_words([])):
            data[name] = windows[0][name] if single else [window[name] for window in windows]
        if single and tensor_type is not None:
            data = {name: value if name == "length" else [value] for name, value in data.items()}
        return BatchEncoding(data, encodings, tensor_type=tensor_type)

    def _window(self, encoding: Encoding, texts: Any, pretokenized: bool) -> dict[str, list[int] | list[list[int]]]:
        places, words = [], []
        tokens = zip(encoding.sequence_ids, encoding.word_ids, encoding.offsets, strict=True)
        for place, (sequence, word, (start, end)) in enumerate(tokens):
            if sequence is not None and word is not None:
                places.append(place)
                words.append((texts[sequence][word] if pretokenized else texts[sequence])[start:end])
        found = self.encode_words(words)
        rows = np.zeros((len(encoding), found.shape[1]), np.int64)
        rows[:, 0] = encoding.ids
        rows[places] = found
        window = {name: values.tolist() for name, values in self.unpack_words(rows).items()}
        numbers = {0: 0}
        window["word_identity"] = [numbers.setdefault(key, len(numbers)) for key in window["word_identity"]]
        return window

    def _pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> Any:
        before = len(encoded_inputs["input_ids"])
        padded = super()._pad(encoded_inputs, *args, **kwargs)
        added = len(padded["input_ids"]) - before
        left = (kwargs.get("padding_side") or self.padding_side) == "left"
        fillers = {"char_ids": [0] * self.max_word_bytes, "word_identity": 0, "piece_ids": [0] * MOST_PIECES}
        for name, filler in fillers.items():
            if added and name in padded:
                padded[name] = [filler] * added + list(padded[name]) if left else list(padded[name]) + [filler] * added
        return padded


def _cleaned(text: object) -> object:
    if isinstance(text, list | tuple):
        return type(text)(map(_cleaned, text))
    return without_surrogates(text) if isinstance(text, str) else text


def _build_backend(vocab: Mapping[str, int] | Iterable[str], pattern: str) -> Tokenizer:
    if not isinstance(vocab, Mapping):
        vocab = {word: index for index, word in enumerate(dict.fromkeys([*SPECIAL_TOKENS.values(), *vocab]))}
    if missing := [token for token in SPECIAL_TOKENS.values() if token not in vocab]:
        raise InputError(f"The vocabulary lacks {', '.join(missing)}. Pass a list of words to have them added.")
    backend = Tokenizer(models.WordLevel(dict(vocab), unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(pattern), behavior="removed", invert=True)
    backend.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[(token, vocab[token]) for token in ("[CLS]", "[SEP]")],
    )
    return backend
