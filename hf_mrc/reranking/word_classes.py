"""Word classes by the exchange algorithm, which maximises the likelihood of a class bigram model."""

import numpy as np

from hf_mrc.kernels.cpu.compiling import Kernel
from hf_mrc.reranking.ngram_kernel import FIRST_WORD, SENTENCE_END

Array = np.ndarray
MOST_PASSES = 12
_SETTLED = 0.002  # The share of the words that may still move in the last pass.


def induce_classes(text: Array, count: int, passes: int = MOST_PASSES) -> Array:
    """The class of each word of a joined text. Classes are numbered like words, and the two marks keep their own."""
    frequencies = np.bincount(text)
    size = len(frequencies)
    words = FIRST_WORD + np.argsort(-frequencies[FIRST_WORD:], kind="stable")
    count = min(count, len(words))
    classes = np.arange(size)
    classes[words] = FIRST_WORD + np.arange(len(words)) % count

    inside = text[:-1] != SENTENCE_END
    pairs, counts = np.unique(text[:-1][inside].astype(np.int64) * size + text[1:][inside], return_counts=True)
    lefts, rights = np.divmod(pairs, size)
    by_right = rights.argsort(kind="stable")
    # For the words after each word, and then for those before it: where they start, what they are, how often.
    starts = np.array([side.searchsorted(np.arange(size + 1)) for side in (lefts, rights[by_right])])
    neighbours = starts, np.array([rights, lefts[by_right]]), np.array([counts, counts[by_right]])

    bigrams = np.zeros((2, FIRST_WORD + count, FIRST_WORD + count), np.int32)
    np.add.at(bigrams[1], (classes[lefts], classes[rights]), counts)
    bigrams[0] = bigrams[1].T
    totals = np.bincount(classes, frequencies).astype(np.int64)
    numbers = np.arange(2 * len(text) + 1)
    x_log_x = numbers * np.log(numbers.clip(1))
    for _ in range(passes):
        before = classes.copy()
        _exchange.bind(words, frequencies, *neighbours, x_log_x, classes, bigrams, totals)()
        if np.count_nonzero(classes != before) <= _SETTLED * len(words):
            break
    return classes.astype(np.int32)


@Kernel
def _exchange(
    words: Array,
    frequencies: Array,
    starts: Array,
    neighbours: Array,
    counts: Array,
    x_log_x: Array,
    classes: Array,
    bigrams: Array,  # [0, b, a] and [1, a, b] both count class a before class b, so that each is read by rows.
    totals: Array,
) -> None:
    """One pass: take each word out of its class, and put it where the likelihood gains most.

    Up to a constant, the log-likelihood is the sum of x log x over the bigrams, less twice that over the totals.
    """
    count = len(totals)
    beside, gains = np.zeros((2, count), np.int64), np.zeros(count)
    for word in words:
        repeats, frequency, best = 0, frequencies[word], classes[word]
        for side in range(2):
            for other in range(count):
                beside[side, other] = 0
            for at in range(starts[side, word], starts[side, word + 1]):
                if neighbours[side, at] != word:
                    beside[side, classes[neighbours[side, at]]] += counts[side, at]
                else:
                    repeats = counts[side, at]
        for sign in (-1, 1):
            totals[best] += sign * frequency
            for side in range(2):
                bigrams[side, best, best] += sign * repeats
                for other in range(count):
                    if beside[side, other]:
                        bigrams[side, other, best] += sign * beside[side, other]
                        bigrams[1 - side, best, other] += sign * beside[side, other]
            if sign == 1:
                break
            for new in range(count):
                gains[new] = -2 * (x_log_x[totals[new] + frequency] - x_log_x[totals[new]])
                # A class's pairs with itself gain from both sides at once. The loops below add each alone.
                old, after, before = bigrams[0, new, new], beside[0, new], beside[1, new]
                gains[new] += x_log_x[old + after + before + repeats] + x_log_x[old]
                gains[new] -= x_log_x[old + after] + x_log_x[old + before]
            for side in range(2):
                for other in range(count):
                    added = beside[side, other]
                    if added:
                        for new in range(count):
                            old = bigrams[side, other, new]
                            gains[new] += x_log_x[old + added] - x_log_x[old]
            for new in range(FIRST_WORD, count):
                if gains[new] > gains[best] + 1e-7:
                    best = new
        classes[word] = best
