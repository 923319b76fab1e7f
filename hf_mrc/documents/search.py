"""Ranks passages for a question, by its words (BM25) and by their meaning."""

import logging
from itertools import pairwise

import bm25s
import numpy as np
from scipy import sparse

from hf_mrc.documents.meanings import unit_rows, word_table
from hf_mrc.documents.terms import Terms, question_terms

SHORTLIST = 100  # At least so many passages have their words compared one by one with the question's.
# What each kind of evidence adds to a passage's logit. Rounded from a softmax regression on the tuning data.
WEIGHTS = {
    "BM25": 1.0,
    "cosine of the mean vectors": 8.5,
    "the same for the whole file": 6.0,
    "each question word's best cosine": 12.0,
    "the same in all of the file's passages on the shortlist": 8.0,
    "log of the length": -4.0,
}
_COMMON_ROWS = 500  # The table starts with the commonest words of English.

logging.getLogger("bm25s").setLevel(logging.NOTSET)  # It sets DEBUG, which would reach a user's own log.


class Search:
    def __init__(self, terms: Terms, owners: np.ndarray) -> None:
        """`owners` numbers the file of each passage, from 0 and in order."""
        self.terms, self.owners, table = terms, owners, word_table()[1]
        self.numbers = {stem: number for number, stem in enumerate(terms.stems)}
        shared = np.array(range(len(terms.stems)), object)  # Lists then hold no integers of their own.
        lists = [shared[terms.ids[start:end]].tolist() for start, end in pairwise(terms.bounds)]
        self.bm25 = bm25s.BM25(csc_backend="scipy")
        self.bm25.index((lists, self.numbers), create_empty_token=False, show_progress=False)
        counts = np.append(np.diff(self.bm25.scores["indptr"]), 0)  # The last is for a word that no passage has.
        self.rarity = np.log(1 + (len(owners) - counts + 0.5) / (counts + 0.5)).astype(np.float32)
        weights = self._weights(terms.ids, terms.rows)
        self.gists, self.file_gists = (
            unit_rows(sparse.csr_array((weights, terms.rows, bounds), (len(bounds) - 1, len(table))) @ table)
            for bounds in (terms.bounds, terms.bounds[owners.searchsorted(np.arange(owners[-1] + 2))])
        )

    def _weights(self, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """A word counts for as much as it is rare, both in these files and in English."""
        ranks = np.where(rows > 0, rows, len(word_table()[1])).astype(np.float32)
        return np.sqrt(self.rarity[ids] * np.log1p(ranks / _COMMON_ROWS))

    def evidence(self, question: str, size: int = SHORTLIST) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the shortlist's passages, and for each a row of what WEIGHTS names."""
        asked, terms, table = question_terms(question), self.terms, word_table()[1]
        ids = np.array([self.numbers.get(stem, -1) for stem in asked.stems])[asked.ids]
        weights, vectors = self._weights(ids, asked.rows), table[asked.rows]
        gist = unit_rows(weights @ vectors)
        words, gists = self.bm25.get_scores_from_ids(ids[ids >= 0]) / self.rarity[ids].sum(), self.gists @ gist
        files = (self.file_gists @ gist)[self.owners]
        best = np.sort(np.argpartition(-words - gists - files / 2, min(size, len(gists) - 1))[:size])

        lengths = terms.bounds[best + 1] - terms.bounds[best]
        firsts = lengths.cumsum() - lengths
        places = np.repeat(terms.bounds[best] - firsts, lengths) + np.arange(lengths.sum())
        rows, again = np.unique(terms.rows[places], return_inverse=True)
        cosines = (vectors @ table[rows].T).take(again, axis=1)  # (question words, words of the shortlist)
        cosines[ids[:, None] == terms.ids[places]] = 1  # Also for names and numbers, which have no vector.
        nearest = np.maximum.reduceat(cosines, firsts, axis=1)  # (question words, passages)
        _, file_firsts, owners = np.unique(self.owners[best], return_index=True, return_inverse=True)
        in_file = np.maximum.reduceat(nearest, file_firsts, axis=1)[:, owners]
        near = [weights @ one / weights.sum() for one in (nearest, in_file)]
        return best, np.stack([words[best], gists[best], files[best], *near, np.log(lengths + 20)], axis=1)

    def best(self, question: str, size: int = SHORTLIST) -> list[tuple[int, float]]:
        """The numbers of the shortlist's passages with their logits, the best first."""
        shortlist, evidence = self.evidence(question, size)
        logits = evidence @ np.array([*WEIGHTS.values()])
        return [(int(shortlist[at]), float(logits[at])) for at in np.argsort(-logits, kind="stable")]
