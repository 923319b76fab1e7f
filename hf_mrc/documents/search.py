"""Ranks passages for a question, by its words (BM25) and by their meaning."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hf_mrc.documents.terms import Terms, question_terms, unit_rows, word_table, word_vectors

SHORTLIST = 300  # At least so many passages have their words compared one by one with the question's.
# What each kind of evidence adds to a passage's logit. Rounded from a softmax regression on the tuning data.
WEIGHTS = {
    "BM25": 1.5,
    "cosine of the mean vectors": 8.5,
    "the same for the whole file": 1.5,
    "each question word's best cosine": 15.0,
    "the same in all of the file's passages on the shortlist": 2.0,
    "log of the length": -3.5,
    "has the kind of answer that is asked for, such as an amount": 3.0,
}
_SYNONYM = 0.7  # Words with this cosine count as much as equal ones.
_COMMON_ROWS = 500  # The table starts with the commonest words of English.
_K1, _B = 1.5, 0.75  # BM25's: how soon a word's repeats stop counting, and how much a passage's length matters.


@dataclass
class Search:
    """All but the stems are arrays, which a saved index holds as they are."""

    stems: list[str]
    ids: np.ndarray  # These four are the passages' `Terms`.
    rows: np.ndarray
    bounds: np.ndarray
    kinds: np.ndarray
    owners: np.ndarray  # The file of each passage, from 0 and in order.
    rarity: np.ndarray  # Of each stem. The last is for a word that no passage has.
    stem_bounds: np.ndarray  # Each stem's `passages`, and its BM25 `scores` in them, lie between two of these.
    passages: np.ndarray
    scores: np.ndarray
    gists: np.ndarray  # The mean word vector of each passage.
    file_gists: np.ndarray

    @classmethod
    def of(cls, terms: Terms, owners: np.ndarray) -> "Search":
        lengths, total = np.diff(terms.bounds), len(owners)
        pairs, repeats = np.unique(terms.ids * np.int64(total) + np.arange(total).repeat(lengths), return_counts=True)
        stems, passages = np.divmod(pairs, total)
        stem_bounds = stems.searchsorted(np.arange(len(terms.stems) + 1))
        counts = np.append(np.diff(stem_bounds), 0)
        rarity = np.log(1 + (total - counts + 0.5) / (counts + 0.5)).astype(np.float32)
        damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        scores = (rarity[stems] * repeats / (repeats + damping[passages])).astype(np.float32)
        bm25 = rarity, stem_bounds, passages.astype(np.int32), scores

        used = np.bincount(terms.rows) > 0
        vectors, places = word_vectors(np.flatnonzero(used)), (used.cumsum(dtype=np.int32) - 1)[terms.rows]
        weights, sums = _weights(rarity[terms.ids], terms.rows), np.empty((total, vectors.shape[1]), np.float32)
        for number, (start, end) in enumerate(pairwise(terms.bounds.tolist())):
            sums[number] = weights[start:end] @ vectors.take(places[start:end], 0)
        files = np.split(sums, owners.searchsorted(np.arange(1, owners[-1] + 1)))
        gists = unit_rows(sums), unit_rows(np.stack([file.sum(0) for file in files]))
        return cls(terms.stems, terms.ids, terms.rows, terms.bounds, terms.kinds, owners, *bm25, *gists)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {stem: number for number, stem in enumerate(self.stems)}

    def _bm25(self, ids: np.ndarray) -> np.ndarray:
        """Each passage's score for these stems, by Lucene's formula."""
        scores = np.zeros(len(self.owners), np.float32)
        for start, end in zip(self.stem_bounds[ids], self.stem_bounds[ids + 1], strict=True):
            np.add.at(scores, self.passages[start:end], self.scores[start:end])
        return scores

    def evidence(self, question: str, size: int = SHORTLIST) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the shortlist's passages, and for each a row of what WEIGHTS names."""
        asked = question_terms(question)
        ids = np.array([self._numbers.get(stem, -1) for stem in asked.stems])[asked.ids]
        weights, vectors = _weights(self.rarity[ids], asked.rows), word_vectors(asked.rows)
        gist = unit_rows(weights @ vectors)
        words, gists = self._bm25(ids[ids >= 0]) / self.rarity[ids].sum(), self.gists @ gist
        files = (self.file_gists @ gist)[self.owners]
        best = np.sort(np.argpartition(-words - gists - files / 2, min(size, len(gists) - 1))[:size])

        lengths = self.bounds[best + 1] - self.bounds[best]
        firsts = lengths.cumsum() - lengths
        places = np.repeat(self.bounds[best] - firsts, lengths) + np.arange(lengths.sum())
        rows, again = np.unique(self.rows[places], return_inverse=True)
        cosines = (vectors @ word_vectors(rows).T).take(again, axis=1)  # (question words, words of the shortlist)
        cosines[ids[:, None] == self.ids[places]] = 1  # Also for names and numbers, which have no vector.
        nearest = np.maximum.reduceat(cosines, firsts, axis=1)  # (question words, passages)
        _, file_firsts, owners = np.unique(self.owners[best], return_index=True, return_inverse=True)
        in_file = np.maximum.reduceat(nearest, file_firsts, axis=1)[:, owners]
        near = [weights @ one / weights.sum() for one in (nearest.clip(max=_SYNONYM), in_file)]
        kinds = (self.kinds[best] & asked.kinds).sum(1)
        return best, np.stack([words[best], gists[best], files[best], *near, np.log(lengths + 20), kinds], axis=1)

    def best(self, question: str, size: int = SHORTLIST) -> list[tuple[int, float]]:
        """The numbers of the shortlist's passages with their logits, the best first."""
        shortlist, evidence = self.evidence(question, size)
        logits = evidence @ np.array([*WEIGHTS.values()])
        return [(int(shortlist[at]), float(logits[at])) for at in np.argsort(-logits, kind="stable")]


def _weights(rarities: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A word counts for as much as it is rare, both in these files and in English."""
    ranks = np.where(rows > 0, rows, len(word_table()[1])).astype(np.float32)
    return np.sqrt(rarities * np.log1p(ranks / _COMMON_ROWS))
