"""The words that the search goes by, each with its stem and its vector."""

import json
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import regex
from safetensors import safe_open
from Stemmer import Stemmer

from hf_mrc.pretrained import FAST_MODEL
from hf_mrc.tokenization.splitting import UNSPACED, normalise

WIDTH = 128  # The last so many columns.
_TERM = regex.compile(rf"(?:[^\W_{UNSPACED}]|\xad)++|[{UNSPACED}]")
# NLTK's English stop words.
_STOP_WORDS = frozenset(
    _TERM.findall(
        """a about above after again against ain all am an and any are aren as at be because been before being below
        between both but by can couldn d did didn do does doesn doing don down during each few for from further had
        hadn has hasn have haven having he her here hers herself him himself his how i if in into is isn it its itself
        just ll m ma me mightn more most mustn my myself needn no nor not now o of off on once only or other our ours
        ourselves out over own re s same shan she should shouldn so some such t than that the their theirs them
        themselves then there these they this those through to too under until up ve very was wasn we were weren what
        when where which while who whom why will with won wouldn y you your yours yourself yourselves"""
    )
)
_ASKING = regex.compile(r"\bhow (?:much|many|long|often|big|soon)\b", regex.IGNORECASE)  # No answer repeats these.
_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
# Kinds of answer: how a question asks for one, and how a text shows that it has one. All in lower case.
_KINDS = [
    (
        r"\b(?:how much|cost|fee|price|charge|pay|rate|allowance|budget|salary)\b",
        r"\p{Sc}|\b(?:usd|eur|gbp|dollars|euros)\b",
    ),
    (
        r"^when|what time|how (?:long|often|soon|early|late|frequently|quickly|fast)|deadline|which (?:day|month)",
        rf"(?:day|week|month|year|hour|minute|second)s?\b|\d ?[ap]m\b|\d:\d\d|\b(?:\d{{4}}|noon|{_MONTHS})\b"
        r"|\bat (?:\d\d?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|midnight)\b",
    ),
]
_ASKED_KINDS, _SHOWN_KINDS = ([regex.compile(pattern) for pattern in own] for own in zip(*_KINDS, strict=True))
_MOST_QUESTION_CHARACTERS = 1_000


@cache
def word_table() -> tuple[dict[str, int], np.ndarray]:
    """Each word's row, and the rows as they are stored. Row 0 is zero, and stands for a word that the table lacks."""
    folder = Path(FAST_MODEL)
    vocabulary = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    with safe_open(folder / "model.safetensors", "np") as weights:
        name = next(name for name in weights.keys() if name.endswith("embeddings.words.weight"))  # noqa: SIM118
        table = weights.get_slice(name)
        return vocabulary, table[:, table.get_shape()[1] - WIDTH :]


def word_vectors(rows: np.ndarray) -> np.ndarray:
    """Those rows of the table, with a length of 1."""
    return unit_rows(word_table()[1][rows].astype(np.float32))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


@dataclass
class Terms:
    """Those of several texts, end to end."""

    stems: list[str]  # Each once.
    ids: np.ndarray  # Each word's place in `stems`.
    rows: np.ndarray  # Each word's row in the table.
    bounds: np.ndarray  # Where each text starts, and where the last one ends.
    kinds: np.ndarray  # (texts, kinds): which kinds of answer each text has, or as a question, asks for.


def find_terms(texts: Iterable[str]) -> Terms:
    numbers: dict[str, int] = {}
    found, bounds, kinds = array("i"), [0], []
    for text in map(str.lower, texts):
        words = [word for word in _TERM.findall(text) if word not in _STOP_WORDS] or [""]
        found.extend([numbers.setdefault(word, len(numbers)) for word in words])
        bounds.append(len(found))
        kinds.append([bool(pattern.search(text)) for pattern in _SHOWN_KINDS])
    words, row = list(map(normalise, numbers)), word_table()[0].get
    stems = Stemmer("english", 0).stemWords(words)  # A stemmer serves one thread.
    places = {stem: place for place, stem in enumerate(dict.fromkeys(stems))}
    ids = np.array([places[stem] for stem in stems], np.int32)
    rows = np.array([row(word) or row(stem, 0) for word, stem in zip(words, stems, strict=True)], np.int32)
    return Terms(list(places), ids[found], rows[found], np.array(bounds), np.array(kinds))


def question_terms(question: str) -> Terms:
    question = question[:_MOST_QUESTION_CHARACTERS].lower()
    kinds = np.array([[bool(pattern.search(question)) for pattern in _ASKED_KINDS]])
    return replace(find_terms([_ASKING.sub("", question)]), kinds=kinds)
