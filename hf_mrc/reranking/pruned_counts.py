"""Kneser-Ney from a table of the frequent n-grams' counts, which holds no text."""

import numpy as np

from hf_mrc.reranking.kneser_ney import ORDER, LanguageModel, estimate_discounts
from hf_mrc.reranking.ngram_kernel import SENTENCE_START

_NOWHERE, _ROOT = -1, 0


class PrunedKneserNey(LanguageModel):
    """An n-gram is a row: its last word, the row of the words before, its count, and the sum of the counts of all
    that go on from it. That sum includes the pruned n-grams, whose share of the probability goes to the lower order.

    The rows are sorted by parent and word. The first is the n-gram of no words.
    """

    parts = ("parents", "words", "counts", "totals", "discounts")

    def __init__(self, arrays: dict[str, np.ndarray], outcomes: int) -> None:
        super().__init__(arrays, outcomes)
        self._keys = _keys(arrays["parents"], arrays["words"])
        self._seen = np.bincount(arrays["parents"][1:], arrays["counts"][1:], len(self._keys))
        self._kinds = np.bincount(arrays["parents"][1:], arrays["counts"][1:] > 0, len(self._keys))

    @classmethod
    def fit(cls, text: np.ndarray, outcomes: int, min_count: int, order: int = ORDER) -> "PrunedKneserNey":
        """Keeps every word, and the longer n-grams that occur `min_count` times."""
        # Of the order before: the n-gram that each position follows, among all n-grams, and their rows in the table.
        before, rows = np.zeros(len(text), np.int64), np.array([_ROOT])
        parents, words, counts = [np.array([_NOWHERE])], [np.array([0])], [np.array([0])]
        totals, rare = [], []
        for n in range(1, order + 1):
            ends = np.flatnonzero(before != _NOWHERE)
            _, first, grams, occurrences = np.unique(
                _keys(before[ends], text[ends]), return_index=True, return_inverse=True, return_counts=True
            )
            first, count = ends[first], occurrences
            if n < order:  # Kneser-Ney counts the distinct words before an n-gram, unless it starts a sentence.
                preceded = np.unique(_keys(grams, text[ends - n])) >> 32
                count = np.where(text[first - n + 1] == SENTENCE_START, occurrences, np.bincount(preceded))
            count = count * (text[first] != SENTENCE_START)
            rare.append([np.count_nonzero(count == times) for times in (1, 2)])
            totals.append(np.bincount(before[first], count, len(rows))[rows != _NOWHERE])
            kept = (occurrences >= min_count) | (n == 1)
            parents.append(rows[before[first[kept]]])
            rows = np.where(kept, sum(map(len, words)) + kept.cumsum() - 1, _NOWHERE)
            words.append(text[first[kept]])
            counts.append(count[kept])
            before = np.full(len(text) + 1, _NOWHERE)
            before[ends + 1] = grams
            before = np.where(text == SENTENCE_START, _NOWHERE, before[:-1])
        columns = parents, words, counts, [*totals, np.zeros(len(words[-1]))]
        arrays = {
            name: np.concatenate(column).astype(np.int32) for name, column in zip(cls.parts, columns, strict=False)
        }
        return cls(arrays | {"discounts": estimate_discounts(np.array(rare))}, outcomes)

    @classmethod
    def is_sound(cls, arrays: dict[str, np.ndarray]) -> bool:
        parents, *others, discounts = (arrays[name] for name in cls.parts)
        return (
            all(values.dtype == np.int32 and values.shape == (parents.size,) for values in (parents, *others))
            and discounts.shape == (ORDER,)
            and parents.size > 1
            and 0 <= parents[1:].min() <= parents.max() < parents.size
        )

    def word_scores(self, text: np.ndarray) -> np.ndarray:
        is_start = text == SENTENCE_START
        probabilities, before = np.full(len(text), 1 / self.outcomes), np.full(len(text), _ROOT)
        for discount in self.arrays["discounts"]:
            keys = _keys(before, text)
            rows = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
            found, total = (self._keys[rows] == keys) & (before != _NOWHERE), self.arrays["totals"][before]
            own = (self.arrays["counts"][rows] - discount).clip(0) * found
            left = total - self._seen[before] + discount * self._kinds[before]
            known = (before != _NOWHERE) & (total > 0)
            np.divide(own + left * probabilities, total, out=probabilities, where=known)
            before = np.where(is_start, _NOWHERE, np.roll(np.where(found, rows, _NOWHERE), 1))
        return np.where(is_start, 0, np.log(probabilities))


def _keys(rows: np.ndarray, words: np.ndarray) -> np.ndarray:
    return (rows.astype(np.int64) << 32) + words
