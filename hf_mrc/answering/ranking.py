"""One ranked list of answers from several passages, by both the search and the reader."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NotRequired

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.options import Options
from hf_mrc.documents.excerpts import Passage

# A passage's logit is raised by -weight * log(its no-answer score + floor).
_READER_WEIGHT = 0.65
_NO_ANSWER_FLOOR = 1e-4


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


def reweighed(passages: Sequence[Passage], predictions: Sequence[Prediction]) -> list[Passage]:
    """The passages, with the reader's no-answer score added to the search's logit."""
    return [
        replace(passage, match=passage.match - _READER_WEIGHT * math.log(prediction.no_answer + _NO_ANSWER_FLOOR))
        for passage, prediction in zip(passages, predictions, strict=True)
    ]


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
