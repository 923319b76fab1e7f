"""Ranks passages for a question, by its words (BM25) and by their meaning."""

import threading
from collections.abc import Iterable
from itertools import pairwise

import bm25s
import numpy as np
import regex
import Stemmer
from scipy import sparse

from hf_mrc.documents.meanings import unit_rows, word_table
from hf_mrc.tokenization.splitting import UNSPACED, normalise

SHORTLIST = 60  # Passages whose words are compared one by one with the question's.
WEIGHTS = {"words": 6.0, "gist": 6.0, "near words": 12.0, "file's words": 3.0, "file's gist": 3.0}
_TERM = regex.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|\xad)++")
_STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
_STEMMER, _STEMMING = Stemmer.Stemmer("english", 0), threading.Lock()


def terms(text: str) -> list[str]:
    found = _TERM.findall(text.lower())
    return [word for word in (found if text.isascii() else map(normalise, found)) if word not in _STOP_WORDS]


def _stems(words: list[str]) -> list[str]:
    with _STEMMING:
        return _STEMMER.stemWords(words)


def _table_rows(words: list[str], stems: list[str]) -> np.ndarray:
    row = word_table()[0].get
    return np.array([row(word) or row(stem, 0) for word, stem in zip(words, stems, strict=True)], np.int32)


class Search:
    def __init__(self, texts: Iterable[str], owners: np.ndarray) -> None:
        """`owners` numbers the file of each text, from 0 and in order."""
        numbers: dict[str, int] = {}
        lists = [[numbers.setdefault(word, len(numbers)) for word in terms(text) or [""]] for text in texts]
        bounds, flat = np.cumsum([0, *map(len, lists)]), np.concatenate(lists)
        stems = _stems(list(numbers))
        self.stems = {stem: at for at, stem in enumerate(dict.fromkeys(stems))}
        stem_ids = np.array([self.stems[stem] for stem in stems], np.int32)[flat]
        self.owners, file_bounds = owners, bounds[np.searchsorted(owners, np.arange(owners[-1] + 2))]
        self.words, self.file_words = (self._bm25(stem_ids, cuts) for cuts in (bounds, file_bounds))
        self.rarity = self._rarity(np.diff(self.words.scores["indptr"]))
        rows, table = _table_rows(list(numbers), stems)[flat], word_table()[1]
        self.rows, self.bounds = rows, bounds
        self.gists, self.file_gists = (
            unit_rows(sparse.csr_array((self.rarity[stem_ids], rows, cuts), (len(cuts) - 1, len(table))) @ table)
            for cuts in (bounds, file_bounds)
        )

    def _bm25(self, stem_ids: np.ndarray, bounds: np.ndarray) -> bm25s.BM25:
        index, lists = bm25s.BM25(), [stem_ids[start:end].tolist() for start, end in pairwise(bounds)]
        index.index((lists, self.stems), create_empty_token=False, show_progress=False)
        return index

    def _rarity(self, counts: np.ndarray) -> np.ndarray:
        return np.log(1 + (len(self.owners) - counts + 0.5) / (counts + 0.5)).astype(np.float32)

    def evidence(self, question: str) -> tuple[np.ndarray, np.ndarray]:
        words = terms(question) or [""]
        stems, table = _stems(words), word_table()[1]
        ids = np.array([self.stems.get(stem, -1) for stem in stems])
        rarity = np.where(ids >= 0, self.rarity[ids], self._rarity(np.zeros(1)))
        vectors = table[_table_rows(words, stems)]
        gist = unit_rows(rarity @ vectors)
        own, files = (one.get_scores_from_ids(ids[ids >= 0]) / rarity.sum() for one in (self.words, self.file_words))
        gists = self.gists @ gist
        rough = own + gists
        best = np.sort(np.argpartition(-rough, min(SHORTLIST, len(rough) - 1))[:SHORTLIST])
        lengths = self.bounds[best + 1] - self.bounds[best]
        rows = np.concatenate([self.rows[self.bounds[at] : self.bounds[at + 1]] for at in best])
        near = np.maximum.reduceat(table[rows] @ vectors.T, lengths.cumsum() - lengths) @ rarity / rarity.sum()
        owners = self.owners[best]
        return best, np.stack([own[best], gists[best], near, files[owners], self.file_gists[owners] @ gist], axis=1)

    def best(self, question: str, count: int) -> list[tuple[int, float]]:
        """The numbers of the best passages, with their logits."""
        shortlist, evidence = self.evidence(question)
        logits = evidence @ np.array([*WEIGHTS.values()])
        return [(int(shortlist[at]), float(logits[at])) for at in np.argsort(-logits, kind="stable")[:count]]
