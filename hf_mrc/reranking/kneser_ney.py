"""An interpolated Kneser-Ney language model that is no larger than its text.

Tables of every 8-gram and shorter n-gram would be twenty times that. Instead the text's positions are
sorted by the words that follow, so each n-gram is a range of rows, and its counts are read off that range.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from hf_mrc.kernels import is_chosen
from hf_mrc.kernels.cpu.compiling import Kernel, NotCached, only_cached
from hf_mrc.reranking import ngram_kernel
from hf_mrc.reranking.ngram_kernel import BLOCK, FIRST_WORD, SENTENCE_END, SENTENCE_START

ORDER = 8
FIXED_DISCOUNT = 0.75
_FEWEST_TO_ESTIMATE = 100  # N-grams seen once, and seen twice, for a discount to be estimated from the two.
ARRAYS = {"text": np.int32, "rows": np.int32, "shared": np.uint8, "new_from": np.uint8, "discounts": np.float64}


class _Loops:
    """Runs a kernel that is not compiled yet as plain Python, until that has cost about as much as compiling."""

    words_left = 40_000  # In this process.

    @classmethod
    def run(cls, kernel: Kernel, words: int, *arguments: np.ndarray | int) -> None:
        if words > cls.words_left or is_chosen():
            kernel(*arguments)
            return
        try:
            with only_cached():
                kernel(*arguments)
        except NotCached:
            cls.words_left -= words
            kernel.interpreted()(*arguments)


def join_sentences(
    sentences: Sequence[np.ndarray], number: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> np.ndarray:
    """The words end to end, with each sentence between its two marks. `number` gives them numbers from FIRST_WORD."""
    lengths = np.array([len(sentence) + 2 for sentence in sentences])
    text, ends = np.full(lengths.sum(), FIRST_WORD, np.int32), lengths.cumsum()
    text[ends - lengths], text[ends - 1] = SENTENCE_START, SENTENCE_END
    text[text == FIRST_WORD] = number(np.concatenate(list(sentences)))
    return text


def estimate_discounts(rare: np.ndarray) -> np.ndarray:
    """From each order's numbers of n-grams that are counted once and twice."""
    once, twice = rare.T
    return np.where(rare.min(1) >= _FEWEST_TO_ESTIMATE, once / (once + 2 * twice).clip(1), FIXED_DISCOUNT)


class LanguageModel(ABC):
    """The lowest order backs off to a uniform distribution over `outcomes` words, the end of a sentence among them.

    A word that the text lacks therefore gets its context's back-off weights times 1 / `outcomes`.
    """

    parts: tuple[str, ...]  # The names of the arrays.

    def __init__(self, arrays: dict[str, np.ndarray], outcomes: int) -> None:
        self.arrays, self.outcomes = arrays, outcomes

    @classmethod
    @abstractmethod
    def is_sound(cls, arrays: dict[str, np.ndarray]) -> bool:
        """Whether a file's arrays fit together."""

    @abstractmethod
    def word_scores(self, text: np.ndarray) -> np.ndarray:
        """The log-probability of each word and sentence end of a joined text, and 0 for each start."""

    def sentence_scores(self, text: np.ndarray) -> np.ndarray:
        return np.add.reduceat(self.word_scores(text), np.flatnonzero(text == SENTENCE_START))


class KneserNey(LanguageModel):
    parts = tuple(ARRAYS)

    def __init__(self, arrays: dict[str, np.ndarray], outcomes: int) -> None:
        super().__init__(arrays, outcomes)
        blocks, orders = len(arrays["text"]) // BLOCK, len(arrays["discounts"])
        new_from, shared = (arrays[name][: blocks * BLOCK].reshape(blocks, BLOCK) for name in ("new_from", "shared"))
        self._sums = np.zeros((orders, 2, blocks + 1), np.int64)
        for n in range(1, orders + 1):
            self._sums[n - 1, :, 1:] = [(rows.sum(1, dtype=np.uint16)).cumsum() for rows in (new_from <= n, shared < n)]

    @classmethod
    def fit(cls, text: np.ndarray, outcomes: int, order: int = ORDER) -> "KneserNey":
        """`text` is from `join_sentences`."""
        padded = np.concatenate([text, np.zeros(order, np.int32)])
        rows = np.lexsort([padded[shift : shift + len(text)] for shift in reversed(range(order))]).astype(np.int32)
        shared, new_from = np.zeros(len(text), np.uint8), np.zeros(len(text), np.uint8)
        rare = np.zeros((order, 2), np.int64)
        _Loops.run(ngram_kernel.index, len(text), text, rows, shared, new_from, rare)
        arrays = {"text": text, "rows": rows, "shared": shared, "new_from": new_from}
        return cls(arrays | {"discounts": estimate_discounts(rare)}, outcomes)

    @classmethod
    def is_sound(cls, arrays: dict[str, np.ndarray]) -> bool:
        """The kernels check no index."""
        size = arrays["text"].size
        return (
            all(arrays[name].dtype == kind for name, kind in ARRAYS.items())
            and all(one.shape == ((ORDER,) if name == "discounts" else (size,)) for name, one in arrays.items())
            and size > 0
            and 0 <= arrays["rows"].min() <= arrays["rows"].max() < size
        )

    def word_scores(self, text: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(text))
        arrays = (self.arrays[name] for name in ARRAYS)
        _Loops.run(ngram_kernel.score, len(text), *arrays, self._sums, self.outcomes, text.astype(np.int32), scores)
        return scores
