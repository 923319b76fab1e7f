"""One ranked list of answers from several passages, by both the search and the reader."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NotRequired

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.options import Options
from hf_mrc.documents.excerpts import Passage
from hf_mrc.engines.engine import Rating

# All of these were chosen on the tuning folders.
_SPAN_WEIGHT = 0.6  # Of the log of a first reading's best score, beside the search's logit.
_FURTHEST_BEHIND = 10  # In that sum. A passage further behind the best is not read again.
_FEWEST_REREAD, _TOKENS_REREAD = 4, 650  # Beyond so many passages, only so many tokens are read again.
_SEARCH_WEIGHT, _RELEVANCE_WEIGHT, _LIKENESS_WEIGHT = 0.4, 0.6, 24  # Those of a rated passage's logit.
# Reading raises a passage's logit by -weight * log(its no-answer score + floor).
_READER_WEIGHT, _RATED_READER_WEIGHT = 0.65, 0.5
_NO_ANSWER_FLOOR = 1e-4
# What is added to the logit of "no answer". People word a question unlike their documents, which makes the reader doubt
# a span more than it should. It has too little doubt where a sentence is wanted.
_SPAN_BIAS, _SENTENCE_BIAS = -3.0, 0.25
_RELEVANCE_BIAS, _USUAL_RELEVANCE = -0.15, -5  # For each point of relevance above the usual.


class CitedAnswer(Answer):
    file: NotRequired[str | None]
    page: NotRequired[int | None]
    place: NotRequired[str | None]
    sentence: NotRequired[str]
    reader: NotRequired[str]


@dataclass
class Prediction:
    """A reader's best spans in one excerpt, and its no-answer score."""

    spans: list[Answer]  # The best first, with offsets in the excerpt's source.
    no_answer: float


def most_promising(passages: Sequence[Passage], best_scores: Sequence[float], lengths: Sequence[int]) -> list[int]:
    """Which passages the contextual encoder should read, by the search and by a first reading's best spans."""
    promise = [
        one.match + _SPAN_WEIGHT * math.log(score + 1e-30) for one, score in zip(passages, best_scores, strict=True)
    ]
    chosen: list[int] = []
    tokens, lowest = 0, max(promise) - _FURTHEST_BEHIND
    for at in sorted(range(len(passages)), key=lambda at: -promise[at]):
        tokens += lengths[at]
        if promise[at] < lowest or (len(chosen) >= _FEWEST_REREAD and tokens > _TOKENS_REREAD):
            break
        chosen.append(at)
    return chosen


def rated(passage: Passage, rating: Rating) -> Passage:
    own = _RELEVANCE_WEIGHT * rating.relevance + _LIKENESS_WEIGHT * rating.likeness
    return replace(passage, match=_SEARCH_WEIGHT * passage.match + own, relevance=rating.relevance)


def reweighed(passages: Sequence[Passage], predictions: Sequence[Prediction]) -> list[Passage]:
    """The passages, with the reader's no-answer score added to their logits."""
    weight = _READER_WEIGHT if passages[0].relevance is None else _RATED_READER_WEIGHT
    return [
        replace(passage, match=passage.match - weight * math.log(prediction.no_answer + _NO_ANSWER_FLOOR))
        for passage, prediction in zip(passages, predictions, strict=True)
    ]


def no_answer_score(passages: Sequence[Passage], predictions: Sequence[Prediction], wants_sentence: bool) -> float:
    """The share-weighted mean of the passages' no-answer scores, with the biases above."""
    shares, bias = passage_shares(passages), _SENTENCE_BIAS if wants_sentence else _SPAN_BIAS
    for share, passage in zip(shares, passages, strict=True):
        if passage.relevance is not None:
            bias += _RELEVANCE_BIAS * share * (passage.relevance - _USUAL_RELEVANCE)
    mean = min(sum(share * one.no_answer for share, one in zip(shares, predictions, strict=True)), 1.0)
    return mean * math.exp(bias) / (mean * math.exp(bias) + 1 - mean)


def passage_shares(passages: Sequence[Passage]) -> list[float]:
    """How likely each is to be the one with the answer. Together they make 1."""
    best = max(passage.match for passage in passages)
    weights = [math.exp(passage.match - best) for passage in passages]
    total = sum(weights)
    return [weight / total for weight in weights]


def rank_answers(
    passages: Sequence[Passage], predictions: Sequence[Prediction], shares: Sequence[float], options: Options
) -> list[CitedAnswer]:
    """A span scores its passage's share of the reader's score."""
    found = [
        (share * span["score"], passage, span)
        for passage, prediction, share in zip(passages, predictions, shares, strict=True)
        for span in prediction.spans
    ]
    answers: list[CitedAnswer] = []
    for score, passage, span in sorted(found, key=lambda entry: -entry[0]):
        start, end = span["start"], span["end"]
        taken = [(one["start"], one["end"]) for one in answers if end and one["file"] == passage.file]
        if (start, end) in taken or (not options.allow_overlap and any(start < b and a < end for a, b in taken)):
            continue  # A file's title is part of each of its passages.
        page, place, sentence = passage.page_at(start), passage.place_at(start), passage.sentence_around(start, end)
        answers.append(
            {**span, "score": score, "file": passage.file, "page": page, "place": place, "sentence": sentence}
        )
        if len(answers) == options.top_k:
            break
    return answers
