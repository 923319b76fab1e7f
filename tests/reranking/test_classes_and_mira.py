from collections import Counter

import numpy as np
import pytest

from hf_mrc.reranking import mira
from hf_mrc.reranking.kneser_ney import join_sentences
from hf_mrc.reranking.word_classes import induce_classes


def likelihood(text, classes):
    pairs = Counter((classes[a], classes[b]) for a, b in zip(text, text[1:], strict=False) if a != 1)
    return sum(n * np.log(n) for n in pairs.values()) - 2 * sum(n * np.log(n) for n in Counter(classes[text]).values())


def test_planted_classes_are_found():
    random, groups = np.random.default_rng(0), np.arange(2, 26).reshape(4, 6)
    text = join_sentences([np.array([random.choice(group) for group in groups]) for _ in range(400)])
    classes = induce_classes(text, 4)
    assert classes[:2].tolist() == [0, 1] and sorted(sorted(set(row)) for row in classes[groups]) == [
        [2],
        [3],
        [4],
        [5],
    ]


def test_no_single_move_improves_the_result():
    random = np.random.default_rng(1)
    text = join_sentences([2 + (random.zipf(1.4, 9) - 1) % 14 for _ in range(60)])  # With words that repeat at once.
    classes = induce_classes(text, 4, passes=99)
    best = likelihood(text, classes)
    assert best > likelihood(text, induce_classes(text, 4, passes=0))
    for word in range(2, 16):
        for other in range(2, 6):
            assert likelihood(text, np.where(np.arange(16) == word, other, classes)) <= best + 1e-6


def test_mira_finds_the_weights_that_made_the_lists():
    random, truth = np.random.default_rng(0), np.array([1.0, 0.5, -0.8, 0.0])
    lists = list(random.normal(size=(300, 5, 4)) * 3)
    gains = [np.eye(5)[(items @ truth).argmax()] for items in lists]
    weights = mira.tune(lists, gains, np.array([1.0, 0, 0, 0]))
    assert weights / weights[0] == pytest.approx(truth, abs=0.06)


def test_a_step_is_capped_and_otherwise_closes_the_margin(monkeypatch):
    monkeypatch.setattr(mira, "PASSES", 1)
    gains = [np.array([0.0, 1.0])]
    assert mira.tune([np.array([[0.0], [2.0]])], gains, np.zeros(1)) == pytest.approx([0.01 * 2])
    assert mira.tune([np.array([[0.0], [50.0]])], gains, np.zeros(1)) == pytest.approx([1 / 50])


def test_lists_that_teach_nothing_leave_the_weights():
    assert mira.tune([np.eye(2)] * 2, [np.zeros(2), np.ones(2)], np.array([1.0, 0.0])).tolist() == [1, 0]
