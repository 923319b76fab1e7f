import numpy as np
import pytest

from hf_mrc.documents.search import Search
from hf_mrc.documents.terms import find_terms


def test_words_are_scored_by_lucenes_bm25():
    search = Search.of(find_terms(["The rent, rents and keys", "Keys", "A blue door"]), np.array([0, 0, 2]))
    rent, keys = np.log(1 + 2.5 / 1.5), np.log(1 + 1.5 / 2.5)
    long, short = (1.5 * (0.25 + 0.75 * length / 2) for length in (3, 1))
    expected = np.array([rent * 2 / (2 + long) + keys / (1 + long), keys / (1 + short), 0]) / (rent + keys)
    shortlist, evidence = search.evidence("rent and key", 3)
    assert evidence[:, 0] == pytest.approx(expected[shortlist]) and len(shortlist) >= 2
