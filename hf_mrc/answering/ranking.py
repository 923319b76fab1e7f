"""One ranked list of answers from several passages, by both the search and the reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NotRequired

import numpy as np

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.options import Options
from hf_mrc.documents.found import Passage


class CitedAnswer(Answer):
    file: NotRequired[str | None]
    page: NotRequired[int | None]
    sentence: NotRequired[str]
    reader: NotRequired[str]


@dataclass
class Reading:
    """What a reader made of one passage."""

    passage: Passage
    spans: list[Answer]
    no_answer: float


def rank_answers(readings: Sequence[Reading], options: Options) -> list[CitedAnswer]:
    matches = np.array([reading.passage.match for reading in readings])
    weights = np.exp(matches - matches.max())
    shares = (weights / weights.sum()).tolist()
    found = [
        (share * span["score"], span, one.passage)
        for share, one in zip(shares, readings, strict=True)
        for span in one.spans
    ]
    found.sort(key=lambda entry: -entry[0])
    answers = [_cited(*entry) for entry in found[: options.top_k]]
    doubt = sum(share * reading.no_answer for share, reading in zip(shares, readings, strict=True))
    nothing = CitedAnswer(score=doubt, start=0, end=0, answer="", file=None, page=None, sentence="")
    if options.handle_impossible_answer:
        answers = sorted([*answers, nothing], key=lambda answer: -answer["score"])[: options.top_k]
    return [answer for answer in answers if answer["score"] >= options.min_score] or [nothing]


def _cited(score: float, span: Answer, passage: Passage) -> CitedAnswer:
    start, end = passage.start + span["start"], passage.start + span["end"]
    place = {"file": passage.file, "page": passage.page_at(start), "sentence": passage.sentence_around(start, end)}
    return {**span, "score": score, "start": start, "end": end, **place}  # type: ignore[typeddict-item]
