"""From the reader's best spans to a field's answer. A typed field chooses among the text's values of its type."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.options import Options
from hf_mrc.data.values.mention import Mention

TOP_SPANS = 30
_LEAST_SCORE = 0.01  # Below it, the reader has found something else, and this value is merely the only one of its type.
_LEAST_WEAK_SCORE = 0.3
_LEAST_NEXT_SCORE = 0.2
_DIGITS = 4


class Choice(NamedTuple):
    """An answer, which is 0:0 for none, and the best other one."""

    start: int
    end: int
    score: float
    rival_start: int = 0
    rival_end: int = 0
    rival_score: float = 0.0


def _choice(best: Answer, rival: Answer | None) -> Choice:
    own = [(one["start"], one["end"], round(min(one["score"], 1.0), _DIGITS)) for one in (best, rival) if one]
    return Choice(*own[0], *own[1]) if rival else Choice(*own[0])


def choose_text(answers: list[Answer]) -> Choice:
    words = answers[0]["answer"].split()
    return _choice(answers[0], next((one for one in answers if one["answer"].split() != words), None))


def choose_value(answers: list[Answer], mentions: list[Mention], options: Options, is_list: bool) -> Choice:
    """A value scores the sum of the spans that touch it, wherever the text repeats it."""
    nothing = next((one for one in answers if not one["answer"]), Answer(score=0.0, start=0, end=0, answer=""))
    ranked = sorted(_values(answers, mentions, is_list), key=lambda one: -one["score"])
    least = max(options.min_score, nothing["score"], _LEAST_SCORE) if options.handle_impossible_answer else 0
    if ranked and ranked[0]["score"] >= max(least, options.min_score):
        return _choice(ranked[0], max([nothing, *ranked[1:2]], key=lambda one: one["score"]))
    return _choice({**nothing, "score": max(1 - sum(one["score"] for one in ranked), 0)}, next(iter(ranked), None))


def _values(answers: list[Answer], mentions: list[Mention], is_list: bool) -> Iterator[Answer]:
    """A span that touches several is shared among them, unless all of them are wanted."""
    scores: dict[int, float] = defaultdict(float)
    for answer in answers:
        touched = [at for at, one in enumerate(mentions) if one.start < answer["end"] and answer["start"] < one.end]
        touched = [at for at in touched if not mentions[at].is_weak] or touched
        for at in touched:
            scores[at] += answer["score"] / (1 if is_list else len(touched))
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for at in sorted(scores, key=lambda at: (-scores[at], at)):
        groups[mentions[at].values or mentions[at].hints or at].append(at)
    for own in groups.values():
        best, score = mentions[own[0]], sum(scores[at] for at in own)
        if score >= _LEAST_WEAK_SCORE or not best.is_weak:
            yield Answer(score=score, start=best.start, end=best.end, answer="")


def is_next_item(choice: Choice, words: str, before: list[Choice]) -> bool:
    """Whether a list goes on with this. Once its items are gone, the reader is apt to take whatever is left."""
    is_apart = not any(one.start < choice.end and choice.start < one.end for one in before)
    return is_apart and any(map(str.isalnum, words)) and choice.score >= _LEAST_NEXT_SCORE
