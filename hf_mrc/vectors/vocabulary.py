"""Chooses a vocabulary from the training text and a source of word vectors.

A vocabulary is published with its model, so it must not give private text away. From such text it takes no word with a
digit. It takes a word that the source has whole or, without a source, one that is in many documents.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import chain, islice, zip_longest

import numpy as np

from hf_mrc.errors import InputError
from hf_mrc.tokenization.splitting import normalise
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
from hf_mrc.vectors.sources import WordVectors, load_vectors

# Rarer training words stay unknown. New text has many unknown words, and the model must have met some
# in training to learn to read them by their characters.
MIN_COUNT = 3
MIN_DOCUMENTS = 5
MOST_NEW_WORDS = 20_000
_ANCHORS = 10_000  # How many known words relate a source to a model.
_PLACEHOLDER = re.compile(r"@entity\d+")  # CNN / Daily Mail's stand-in for a name.


def choose_vocabulary(
    documents: Iterable[str],
    splitting: str,
    source: str | os.PathLike[str] | None,
    size: int,
    width: int,
    public: bool = False,
) -> tuple[list[str], np.ndarray | None]:
    """Up to `size` words, and their vectors if there is a source.

    The frequent training words and the source's most frequent words take turns until `size` is
    reached. A word of `public` documents that the source lacks gets zeros.
    """
    splitter = GloveCharTokenizer(splitting=splitting)
    counts = _frequent_words(documents, splitter, public, source is not None)
    if source is None:
        return list(counts)[:size], None
    found = load_vectors(source, list(counts), size, width, lambda word: splitter.split(word)[0] == [word], public)
    own = [word for word in _entries(counts, found) if public or word in found.vectors]
    words = [word for word in dict.fromkeys(chain.from_iterable(zip_longest(own, found.frequent))) if word][:size]
    zeros = np.zeros_like(next(iter(found.vectors.values())))
    return words, np.stack([found.vectors.get(word, zeros) for word in words])


def choose_new_words(
    documents: Iterable[str],
    tokenizer: GloveCharTokenizer,
    table: np.ndarray,
    source: str | os.PathLike[str] | None,
    public: bool,
) -> tuple[list[str], np.ndarray]:
    """The documents' frequent words that the tokenizer lacks, with vectors that fit among those of `table`.

    Without a source, new words start as the unknown word.
    """
    unknown = tokenizer.unk_token_id
    frequent = _frequent_words(documents, tokenizer, public, source is not None).items()
    counts = {word: count for word, count in frequent if tokenizer.convert_tokens_to_ids(word) == unknown}
    counts = dict(islice(counts.items(), MOST_NEW_WORDS))
    if source is None or not counts:
        return list(counts), table[[unknown] * len(counts)]
    return vectors_among(counts, tokenizer, table, source, public)


def vectors_among(
    counts: dict[str, int],
    tokenizer: GloveCharTokenizer,
    table: np.ndarray,
    source: str | os.PathLike[str],
    pooled: bool = True,
) -> tuple[list[str], np.ndarray]:
    """Those of the counted words that the source has, with their vectors.

    They go through the affine map that best takes the source to `table` for the words already known, which
    recovers an encoder's PCA.
    """
    known = {word: index for word, index in tokenizer.get_vocab().items() if index < _ANCHORS and table[index].any()}
    found = load_vectors(source, [*counts, *sorted(known)], 0, sys.maxsize, bool, pooled)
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


def _frequent_words(
    documents: Iterable[str], splitter: GloveCharTokenizer, public: bool, has_source: bool
) -> dict[str, int]:
    """The normalised words that may enter a vocabulary, with their counts, most frequent first."""
    counts, spread, normalised = Counter[str](), Counter[str](), cache(normalise)
    for document in documents:
        words = list(map(normalised, splitter.split(document)[0]))
        counts.update(words)
        spread.update(set(words))

    def is_harmless(word: str) -> bool:
        is_number = any(map(str.isdigit, word)) and not _PLACEHOLDER.fullmatch(word)
        return not is_number and (has_source or spread[word] >= MIN_DOCUMENTS)

    return {word: count for word, count in counts.most_common() if count >= MIN_COUNT and (public or is_harmless(word))}


def _entries(counts: dict[str, int], found: WordVectors) -> list[str]:
    """The words in the case in which the source has them, most frequent first."""
    entries: Counter[str] = Counter()
    for word, count in counts.items():
        falls_back = found.uncased or (word not in found.vectors and word.lower() in found.vectors)
        entries[word.lower() if falls_back else word] += count
    return [word for word, _ in entries.most_common()]
