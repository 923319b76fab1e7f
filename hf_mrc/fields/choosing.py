"""From the reader's best spans to a field's answer. A typed field chooses among the text's values of its type."""

import re
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.options import Options
from hf_mrc.data.values.mention import Mention

TOP_SPANS, TOP_TEXTS = 30, 8  # That are weighed for a typed field or a list, and for one plain answer.
_LEAST_SCORE = 0.01  # Below it, the reader has found something else, and this value is merely the only one of its type.
_LEAST_WEAK_SCORE = 0.3
_LEAST_NEXT_TEXT, _LEAST_NEXT_VALUE = 0.4, 0.2
_LEAST_PART = 0.002  # Of the score of the span that it is part of.
_LAST_JOINT = re.compile(r"\b(?:and|or)\b")
_NOTHING = ""


class Choice(NamedTuple):
    """An answer, which is 0:0 for none, with what shows how far to trust it."""

    start: int
    end: int
    score: float
    support: float  # The sum over the spans that say the same.
    agreement: float  # The same, in a reading without the contextual encoder.
    rival: tuple[int, int, float] = (0, 0, 0.0)  # The best other answer of either reading, and its support.


class _Option(NamedTuple):
    start: int
    end: int
    support: float


_Options = dict[Hashable, _Option]  # By what they say.


def choose_text(answers: list[Answer], second_opinion: list[Answer]) -> Choice:
    best = answers[0]
    ours, theirs = _texts(answers), _texts(second_opinion)
    return _choice(_said(best["answer"]), ours, theirs)._replace(score=round(best["score"], 4))


def choose_items(answers: list[Answer], second_opinion: list[Answer], text: str) -> list[Choice]:
    """A list's next. If the reader has parts of its best span in mind too, those are taken: all three of
    "Ida, Bo and Cy", and the likelier of "Sales and Marketing Manager".
    """
    best = answers[0]
    joints = list(_joints(best["answer"]).finditer(text, best["start"], best["end"]))
    starts, ends = [best["start"], *(one.end() for one in joints)], [*(one.start() for one in joints), best["end"]]
    parts, least = list(zip(starts, ends, strict=True)), _LEAST_PART * best["score"]
    if len(joints) > 1 and [bool(_LAST_JOINT.search(one[0])) for one in joints] == [False] * len(joints[1:]) + [True]:
        runs = [one for one in answers[1:] if one["start"] in starts and one["end"] in ends]
        if sum(one["score"] for one in runs) >= least:
            each = (Answer(score=best["score"], start=a, end=b, answer=text[a:b]) for a, b in parts if a < b)
            return [_as_part(part, answers, second_opinion) for part in each]
    likely = (one for one in answers if one["score"] >= least and (one["start"], one["end"]) in parts)
    return [_as_part(next(likely, best), answers, second_opinion)]


def _as_part(part: Answer, answers: list[Answer], second_opinion: list[Answer]) -> Choice:
    def merged(found: list[Answer]) -> list[Answer]:
        """A span that holds the part speaks for it."""
        holding = [one for one in found if part["end"] and one["start"] <= part["start"] and part["end"] <= one["end"]]
        rest = [one for one in found if one not in holding]
        return [{**part, "score": min(sum(one["score"] for one in holding), 1.0)}, *rest] if part["end"] else found

    return choose_text(merged(answers), merged(second_opinion))


def _joints(words: str) -> re.Pattern[str]:
    """Beside a digit, a comma or a line break is more likely part of one address or date."""
    marks = "[;|]" if any(map(str.isdigit, words)) else r"[;|,\n]|\s/"
    return re.compile(rf"(?:\s*(?:{marks}|\n\s*[-*•]|\s(?:and|or)\b))+[\s*•-]*(?:an? |the )?")


def choose_value(
    answers: list[Answer], second_opinion: list[Answer], mentions: list[Mention], options: Options, is_list: bool
) -> Choice:
    """A value scores the sum of the spans that touch it, wherever the text repeats it. No answer scores the rest."""
    ours, theirs = (_values(own, mentions, is_list) for own in (answers, second_opinion))
    least = options.min_score
    if options.handle_impossible_answer:
        least = max(least, _LEAST_SCORE, *(one["score"] for one in answers if not one["answer"]))
    enough = (key for key in ours if key != _NOTHING and ours[key].support >= least)
    return _choice(max(enough, key=lambda key: ours[key].support, default=_NOTHING), ours, theirs)


def apart(answers: list[Answer], before: list[Choice]) -> list[Answer]:
    """Those that could be a list's next item: not a mark that is left over, nor a span across an earlier item."""
    return [
        one
        for one in answers
        if not one["answer"]
        or (any(map(str.isalnum, one["answer"])) and all(one["end"] <= a or b <= one["start"] for a, b, *_ in before))
    ] or [Answer(score=1.0, start=0, end=0, answer="")]


def as_next_item(choice: Choice, is_text: bool) -> Choice:
    """Once a list's items are gone, the reader is apt to take whatever is left. So an unsure one ends the list."""
    if not choice.end or choice.score >= (_LEAST_NEXT_TEXT if is_text else _LEAST_NEXT_VALUE):
        return choice
    return Choice(0, 0, 1 - choice.score, 1 - choice.score, 1 - choice.agreement, choice[:3])


def _choice(key: Hashable, ours: _Options, theirs: _Options) -> Choice:
    start, end, support = ours[key]
    others = [one for own in (ours, theirs) for other, one in own.items() if other != key]
    rival = max(others, key=lambda one: one.support, default=_Option(0, 0, 0.0))
    support, agreement = min(support, 1.0), min(theirs[key].support, 1.0) if key in theirs else 0.0
    return Choice(start, end, round(support, 4), support, agreement, rival[:])


def _said(words: str) -> str:
    return re.sub(r"[\W_]", "", words).casefold() or words


def _texts(answers: list[Answer]) -> _Options:
    found: _Options = {}
    for one in answers:
        start, end, support = found.get(key := _said(one["answer"]), (one["start"], one["end"], 0.0))
        found[key] = _Option(start, end, support + one["score"])
    return found


def _values(answers: list[Answer], mentions: list[Mention], is_list: bool) -> _Options:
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
    found: _Options = {}
    for key, own in groups.items():
        best, support = mentions[own[0]], sum(scores[at] for at in own)
        if support >= _LEAST_WEAK_SCORE or not best.is_weak:
            found[key] = _Option(best.start, best.end, support)
    return found | {_NOTHING: _Option(0, 0, max(1 - sum(one.support for one in found.values()), 0.0))}
