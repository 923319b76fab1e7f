"""The loops of `KneserNey`, over these arrays:

text: the words, with each sentence between its two marks.
rows: the text's positions, sorted by the words from there on.
shared: how many words a row has in common with the row before, up to the order and to its sentence's end.
new_from: the shortest n for which a row counts towards its n-gram. Kneser-Ney counts the distinct words that
    precede an n-gram, so a row counts if it is the first with that n-gram after that word. At the highest
    order, and at the start of a sentence, every row counts.
sums: for each order, the two results of `_scan` from the first row up to every BLOCK-th.
"""

import numpy as np
from numba import njit

from hf_mrc.kernels.cpu.compiling import Kernel

Array = np.ndarray
SENTENCE_START, SENTENCE_END, FIRST_WORD = 0, 1, 2
BLOCK = 256


@Kernel
def index(text: Array, rows: Array, shared: Array, new_from: Array, rare: Array) -> None:
    """Fill `shared` and `new_from`, and `rare` with each order's numbers of n-grams counted once and twice."""
    order, by_position = len(rare), np.zeros(len(text), np.uint8)
    for row in range(1, len(rows)):
        here, before, length = rows[row], rows[row - 1], 0
        while length < order and text[here + length] == text[before + length]:
            length += 1
            if text[here + length - 1] == SENTENCE_END:
                break
        shared[row] = by_position[here] = length
    counts = np.zeros(order, np.int64)
    for row in range(len(rows) + 1):
        for n in range(shared[row] if row < len(rows) else 0, order):
            if 1 <= counts[n] <= 2:
                rare[n, counts[n] - 1] += 1
            counts[n] = 0
        if row < len(rows):
            here = rows[row]
            new_from[row] = 0 if text[here] == SENTENCE_START else by_position[here - 1]
            for n in range(order):
                counts[n] += new_from[row] <= n + 1 and (n > 0 or text[here] != SENTENCE_START)
                if text[here + n] == SENTENCE_END:
                    break


@njit
def _first_from(text: Array, rows: Array, low: int, high: int, depth: int, word: int) -> int:
    """The first of the rows whose word at `depth` is at least `word`."""
    while low < high:
        middle = (low + high) // 2
        # The bound matters only to a damaged file.
        if text[min(rows[middle] + depth, len(text) - 1)] < word:
            low = middle + 1
        else:
            high = middle
    return low


@njit
def _scan(shared: Array, new_from: Array, low: int, high: int, n: int) -> tuple[int, int]:
    total, kinds = 0, 0
    for row in range(low, high):
        total += new_from[row] <= n
        kinds += shared[row] < n
    return total, kinds


@njit
def _count(shared: Array, new_from: Array, sums: Array, low: int, high: int, n: int) -> tuple[int, int]:
    """The sum of the counts of the n-grams in a range of rows, and how many n-grams there are."""
    if high - low <= 2 * BLOCK:
        return _scan(shared, new_from, low, high, n)
    first, last = low // BLOCK, high // BLOCK
    before, after = _scan(shared, new_from, first * BLOCK, low, n), _scan(shared, new_from, last * BLOCK, high, n)
    total = sums[n - 1, 0, last] - sums[n - 1, 0, first] - before[0] + after[0]
    return total, sums[n - 1, 1, last] - sums[n - 1, 1, first] - before[1] + after[1]


@Kernel
def score(
    text: Array,
    rows: Array,
    shared: Array,
    new_from: Array,
    discounts: Array,
    sums: Array,
    outcomes: int,
    words: Array,
    out: Array,
) -> None:
    """Write the log-probability of each of `words`, which has marks like `text`."""
    order = len(discounts)
    # The rows of the last n words, for each n. Those of no words are all that do not start a sentence.
    lows, highs = np.zeros(order + 1, np.int64), np.zeros(order + 1, np.int64)
    lows[0], highs[0] = _first_from(text, rows, 0, len(rows), 0, SENTENCE_END), len(rows)
    matched = 0
    for at in range(len(words)):
        word = words[at]
        if word == SENTENCE_START:
            lows[1], highs[1], matched = 0, lows[0], min(1, order - 1)
            continue
        probability, low, high, longest = 1 / outcomes, lows[0], highs[0], 0
        for n in range(1, matched + 2):
            total, kinds = _count(shared, new_from, sums, low, high, n)
            first = _first_from(text, rows, low, high, n - 1, word)
            last = _first_from(text, rows, first, high, n - 1, word + 1)
            count, _ = _count(shared, new_from, sums, first, last, n)
            probability = (max(count - discounts[n - 1], 0) + discounts[n - 1] * kinds * probability) / total
            low, high, lows[n], highs[n] = lows[n], highs[n], first, last
            if first < last:
                longest = n
        out[at], matched = np.log(probability), min(longest, order - 1)
