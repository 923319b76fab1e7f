from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from nltk.lm import KneserNeyInterpolated
from nltk.util import everygrams

from hf_mrc.kernels.cpu.compiling import Kernel, NotCached
from hf_mrc.reranking import kneser_ney
from hf_mrc.reranking.kneser_ney import FIXED_DISCOUNT, KneserNey, join_sentences
from hf_mrc.reranking.pruned_counts import PrunedKneserNey

WORDS = range(2, 9)


def sentences(count, seed=0, words=WORDS):
    random, weights = np.random.default_rng(seed), 1 / np.arange(1, len(words) + 1) ** 1.5
    return [random.choice(words, random.integers(1, 14), p=weights / weights.sum()) for _ in range(count)]


def probability(model, history, word):
    return np.exp(model.word_scores(np.array([0, *history, word]))[-1])


@pytest.mark.parametrize("order", [2, 3, 8])
def test_it_equals_nltk(order):
    """NLTK has one discount, leaves the lowest order unsmoothed, and has no rule for a sentence's first words."""
    text = sentences(300)
    ours = KneserNey.fit(join_sentences(text), outcomes=9, order=order)
    ours.arrays["discounts"][:] = [0] + [0.6] * (order - 1)
    marked = [[str(word) for word in (0, *sentence, 1)] for sentence in text]
    theirs = KneserNeyInterpolated(order, discount=0.6)
    theirs.fit([everygrams(one, max_len=order) for one in marked], [word for one in marked for word in one])
    cases = [(one[:at], one[at]) for one in [*text[:12], *sentences(12, seed=1)] for at in range(order - 1, len(one))]
    assert len(cases) > 20
    for history, word in cases:
        expected = theirs.score(str(word), [str(earlier) for earlier in history[1 - order :]])
        assert probability(ours, history, word) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("count", [1, 5, 3000])
def test_a_table_with_nothing_pruned_gives_the_same_scores(count):
    text = join_sentences(sentences(count))
    asked = join_sentences(sentences(30) + sentences(30, seed=1, words=range(2, 11)))
    expected = KneserNey.fit(text, 10).word_scores(asked)
    assert PrunedKneserNey.fit(text, 10, min_count=1).word_scores(asked) == pytest.approx(expected, rel=1e-9)


def test_a_pruned_table_does_not_tell_the_order_of_rare_words():
    common = [np.array([2, 3])] * 3
    one, other = (PrunedKneserNey.fit(join_sentences([*common, np.array(rare)]), 6, 2) for rare in ([4, 5], [5, 4]))
    assert all(np.array_equal(one.arrays[name], other.arrays[name]) for name in one.parts)
    assert probability(one, [2], 3) > 0.5


@pytest.mark.parametrize("fit", [KneserNey.fit, partial(PrunedKneserNey.fit, min_count=3)], ids=["whole", "pruned"])
@pytest.mark.parametrize("count", [1, 5, 3000])
def test_every_distribution_sums_to_one(count, fit):
    text, outcomes = sentences(count), [1, *WORDS, 9, 10]  # The end of a sentence, and two words never seen.
    model = fit(join_sentences(text), len(outcomes))
    for sentence in [*text[:5], *sentences(5, seed=1), np.array([9, 2, 10])]:
        for at in range(len(sentence) + 1):
            each = [probability(model, sentence[:at], word) for word in outcomes]
            assert sum(each) == pytest.approx(1, abs=1e-12) and each[-1] == each[-2] > 0


def test_a_sentences_first_word_has_its_raw_count():
    model = KneserNey.fit(join_sentences([np.array([2, 3])] * 3 + [np.array([3])]), outcomes=4)
    lowest = (1 - 0.75) / 4 + 0.75 * 3 / 4 / 4  # Word 2 has one predecessor of four in all, among three words.
    assert probability(model, [], 2) == pytest.approx((3 - 0.75) / 4 + 0.75 * 2 / 4 * lowest)


def test_discounts_come_from_the_counts_of_counts_unless_those_are_thin():
    text = sentences(3000, words=range(2, 300))
    discounts = KneserNey.fit(join_sentences(text), 300, order=3).arrays["discounts"]
    trigrams = np.concatenate([np.lib.stride_tricks.sliding_window_view([0, *one, 1], 3) for one in text])
    once, twice = np.bincount(np.unique(trigrams, axis=0, return_counts=True)[1])[1:3]
    assert (discounts[0], discounts[2]) == (FIXED_DISCOUNT, once / (once + 2 * twice))


def test_a_short_job_compiles_nothing_and_gets_the_same_scores(monkeypatch):
    text, asked = join_sentences(sentences(200)), join_sentences(sentences(3, seed=1))
    monkeypatch.setenv("HF_MRC_KERNELS", "fused")
    expected = KneserNey.fit(text, outcomes=9).word_scores(asked)

    monkeypatch.delenv("HF_MRC_KERNELS")
    monkeypatch.setattr(kneser_ney._Loops, "words_left", len(text) + len(asked))
    monkeypatch.setattr(Kernel, "__call__", Mock(side_effect=NotCached))
    assert KneserNey.fit(text, outcomes=9).word_scores(asked) == pytest.approx(expected, rel=1e-12)
    with pytest.raises(NotCached):  # From here on the kernel is called, whether compiled or not.
        KneserNey.fit(text, outcomes=9)
