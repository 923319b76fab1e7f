"""Chooses a vocabulary from the training text and a source of word vectors."""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice, zip_longest

import numpy as np

from hf_mrc.errors import InputError
from hf_mrc.tokenization.splitting import normalise
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
from hf_mrc.vectors.sources import WordVectors, load_vectors

# Rarer training words stay unknown. New text has many unknown words, and the model must have met some
# in training to learn to read them by their characters.
MIN_COUNT = 3
MOST_NEW_WORDS = 20_000
_ANCHORS = 10_000  # How many known words relate a source to a model.


def choose_vocabulary(
    texts: Iterable[str], splitting: str, source: str | os.PathLike[str] | None, size: int, width: int
) -> tuple[list[str], np.ndarray | None]:
    """Up to `size` words, and their vectors if there is a source.

    The frequent training words and the source's most frequent words take turns until `size` is
    reached. A training word that the source lacks gets zeros.
    """
    splitter = GloveCharTokenizer(splitting=splitting)
    counts = _frequent_words(texts, splitter)
    if source is None:
        return list(counts)[:size], None
    found = load_vectors(source, list(counts), size, width, lambda word: splitter.split(word)[0] == [word])
    in_turn = chain.from_iterable(zip_longest(_entries(counts, found), found.frequent))
    words = [word for word in dict.fromkeys(in_turn) if word is not None][:size]
    zeros = np.zeros_like(next(iter(found.vectors.values())))
    return words, np.stack([found.vectors.get(word, zeros) for word in words])


def choose_new_words(
    texts: Iterable[str], tokenizer: GloveCharTokenizer, table: np.ndarray, source: str | os.PathLike[str] | None
) -> tuple[list[str], np.ndarray]:
    """The texts' frequent words that the tokenizer lacks, with vectors that fit among those of `table`.

    Without a source, new words start as the unknown word.
    """
    unknown = tokenizer.unk_token_id
    frequent = _frequent_words(texts, tokenizer).items()
    counts = {word: count for word, count in frequent if tokenizer.convert_tokens_to_ids(word) == unknown}
    counts = dict(islice(counts.items(), MOST_NEW_WORDS))
    if source is None or not counts:
        return list(counts), table[[unknown] * len(counts)]
    return vectors_among(counts, tokenizer, table, source)


def vectors_among(
    counts: dict[str, int], tokenizer: GloveCharTokenizer, table: np.ndarray, source: str | os.PathLike[str]
) -> tuple[list[str], np.ndarray]:
    """Those of the counted words that the source has, with their vectors.

    They go through the affine map that best takes the source to `table` for the words already known, which
    recovers an encoder's PCA.
    """
    known = {word: index for word, index in tokenizer.get_vocab().items() if index < _ANCHORS and table[index].any()}
    found = load_vectors(source, [*counts, *sorted(known)], 0, sys.maxsize, bool)
    words = [word for word in _entries(counts, found) if word in found.vectors]
    anchors = sorted(known.keys() & found.vectors.keys())
    if not anchors:
        raise InputError(f"{source} has none of the model's words, so its vectors cannot be matched to the model's.")
    vectors = np.stack([found.vectors[word] for word in anchors + words])
    targets = table[[known[word] for word in anchors]]
    if vectors.shape[1] != table.shape[1] or not np.allclose(vectors[: len(anchors)], targets, atol=0.01):
        vectors = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)
        vectors = vectors @ np.linalg.lstsq(vectors[: len(anchors)], targets, rcond=1e-6)[0]
    return words, vectors[len(anchors) :]


def _frequent_words(texts: Iterable[str], splitter: GloveCharTokenizer) -> dict[str, int]:
    """Normalised words and their counts, most frequent first."""
    counts: Counter[str] = Counter()
    for word, count in Counter(chain.from_iterable(splitter.split(text)[0] for text in texts)).items():
        counts[normalise(word)] += count
    return {word: count for word, count in counts.most_common() if count >= MIN_COUNT}


def _entries(counts: dict[str, int], found: WordVectors) -> list[str]:
    """The words in the case in which the source has them, most frequent first."""
    entries: Counter[str] = Counter()
    for word, count in counts.items():
        falls_back = found.uncased or (word not in found.vectors and word.lower() in found.vectors)
        entries[word.lower() if falls_back else word] += count
    return [word for word, _ in entries.most_common()]
