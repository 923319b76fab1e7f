"""Chooses a vocabulary from the training text and a source of word vectors."""

import os
from collections import Counter
from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np

from .splitting import normalise
from .tokenization_glove_char import GloveCharTokenizer
from .vector_sources import load_vectors

# Rarer training words stay unknown. New text has many unknown words, and the model must have met some
# in training to learn to read them by their characters.
MIN_COUNT = 3


def choose_vocabulary(
    texts: Iterable[str], splitting: str, source: str | os.PathLike[str] | None, size: int, width: int
) -> tuple[list[str], np.ndarray | None]:
    """Up to `size` words, and their vectors if there is a source.

    The frequent training words and the source's most frequent words take turns until `size` is
    reached. A training word that the source lacks gets zeros.
    """
    splitter = GloveCharTokenizer(splitting=splitting)
    typed = Counter(chain.from_iterable(splitter.split(text)[0] for text in texts))
    counts: Counter[str] = Counter()
    for word, count in typed.items():
        counts[normalise(word)] += count
    wanted = [word for word, count in counts.most_common() if count >= MIN_COUNT]
    if source is None:
        return wanted[:size], None

    found = load_vectors(source, wanted, size, width, lambda word: splitter.split(word)[0] == [word])
    entries: Counter[str] = Counter()
    for word in wanted:
        falls_back = found.uncased or (word not in found.vectors and word.lower() in found.vectors)
        entries[word.lower() if falls_back else word] += counts[word]
    in_turn = chain.from_iterable(zip_longest((word for word, _ in entries.most_common()), found.frequent))
    words = [word for word in dict.fromkeys(in_turn) if word is not None][:size]
    zeros = np.zeros_like(next(iter(found.vectors.values())))
    return words, np.stack([found.vectors.get(word, zeros) for word in words])
