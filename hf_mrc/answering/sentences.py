"""Whole sentences and steps, for the questions that no short span answers: yes or no, how to, and why."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
import regex

from hf_mrc.answering.decoding import Answer, ScoredWindow
from hf_mrc.documents.excerpts import Excerpt, sentence_spans

Kind = Literal["whether", "how", "why"]
LONGEST_ANSWER = 1_500  # Characters, before and after the sentence that the reader points at.

_VERB = r"(?:am|is|are|was|were|do|does|did|has|have|had|can|could|may|might|must|shall|should|will|would|need)"
_START = r"\W*+(?:(?:if|when|after|before|as|hi|hello|please)\b[^,]{0,200},\s*)?"
_OPENINGS: dict[Kind, str] = {
    "why": r"(?:why|how come)\b",
    "how": rf"how (?:to|{_VERB} (?:i|we|you|one)|can|should|must)\b(?! (?:spell|say|pronounce)\b)"
    r"|how (?:do|does) .{1,80} work\W*$"
    rf"|what (?:{_VERB} (?:i|we|you)|to) (?:need to |have to )?do\b"
    r"|what(?: is| are|['’]s) the (?:steps|procedure|process) (?:to|for)\b",
    # "Can you tell me who ...?" is a polite way to ask who.
    "whether": rf"(?:{_VERB}(?:n?['’]t|not)?|won['’]t) "
    r"(?!(?:you|anyone) (?:please )?(?:tell|know|give|find|show|say|name|list|remind))",
}
_MARK = r"(?:(?:step )?\d{1,2}[.):]|[a-z][.)]|[-*•◦▪‣–·])"
_ITEM = regex.compile(rf"{_MARK}\s", regex.IGNORECASE)
_STEP = regex.compile(
    r"""(?:first|second|third|then|next|finally|lastly|afterwards|after\ that|now|you\ then
        |(?:in|on|from|under)\ [^,]+,)?
    (?:(?<=\S)\W|\s*(?:add|apply|attach|check|choose|click|close|complete|confirm|connect|enter|fill|go|hold|insert|lift
        |log|navigate|open|place|press|pull|push|put|remove|restart|save|scroll|select|send|set|sign|submit|switch|tap
        |turn|type|unplug|upload|wait)\ )""",
    regex.IGNORECASE | regex.VERBOSE,
)
_REASON = regex.compile(
    r"(?:(?:this|that|it)(?: is| was|['’]s) (?:because|due|so)|because|otherwise|the reason|this (?:way|ensures))\b",
    regex.IGNORECASE,
)
_BARE_REPLY = regex.compile(r"(?:yes|no)\W*", regex.IGNORECASE)


def kind_of(question: str) -> Kind | None:
    """By its last sentence. None for a question that a span answers, and for other languages than English."""
    words = " ".join(question[-400:].split())
    words = words[max((start for start, _ in sentence_spans(words)), default=0) :].lower()
    return next((kind for kind, opening in _OPENINGS.items() if regex.match(f"{_START}(?:{opening})", words)), None)


def sentence_likelihoods(sentences: Sequence[tuple[int, int]], windows: Sequence[ScoredWindow]) -> np.ndarray:
    """The probability that the answer starts in each sentence, in the window that rates it highest."""
    firsts, likelihoods = np.array([start for start, _ in sentences]), np.zeros(len(sentences))
    for scored in windows:
        window = scored.window
        owners = firsts.searchsorted(window.context.offsets[window.start : window.stop, 1]) - 1
        likelihoods = np.maximum(likelihoods, np.bincount(owners.clip(0), scored.starts, len(sentences)))
    return likelihoods


def sentence_answers(kind: Kind, excerpt: Excerpt, windows: Sequence[ScoredWindow], count: int) -> list[Answer]:
    """The best first, with offsets in the excerpt's source. Sentences that lead to one answer add up their scores."""
    own, (first, last) = sentence_spans(excerpt.text), excerpt.parts[-1]
    likelihoods, scores = sentence_likelihoods(own, windows), Counter[tuple[int, int]]()
    for at in np.argsort(-likelihoods, kind="stable")[: count + 8].tolist():
        start = max(excerpt.locate(*own[at])[0], first)  # A file's title stands for the start of its passage.
        scores[_Surroundings(excerpt, min(start, last - 1)).answer(kind)] += likelihoods[at]
    answers: list[Answer] = []
    for (start, end), score in scores.most_common():
        if all(end <= one["start"] or one["end"] <= start for one in answers):
            answers.append(Answer(score=min(float(score), 1.0), start=start, end=end, answer=excerpt.source[start:end]))
    return answers[:count]


class _Surroundings:
    """The sentences around a place in a source, which may reach past the excerpt that was read."""

    def __init__(self, excerpt: Excerpt, place: int) -> None:
        self.source = source = excerpt.source
        begin, end = max(place - LONGEST_ANSWER, 0), min(place + LONGEST_ANSWER, len(source))
        spans = sentence_spans(source, begin, end)
        # The range may cut the outer two.
        self.spans = spans[1 if begin else 0 : -1 if end < len(source) else None] or spans
        self.texts = [source[a:b] for a, b in self.spans]
        self.headings = {start for start, _, _ in excerpt.headings if begin <= start < end}
        self.at = next((at for at, (_, stop) in enumerate(self.spans) if stop > place), len(self.spans) - 1)

    def answer(self, kind: Kind) -> tuple[int, int]:
        first, final = self.at, len(self.spans) - 1
        while first < final and (self._is_heading(first) or self.texts[first].endswith("?")):  # As in an FAQ.
            first += 1
        if (listed := self._list_around(first)) and (kind == "how" or self.texts[listed[0]].endswith(":")):
            first, last = listed
        elif kind == "how":
            first, last = self._steps_around(first)
        else:
            last = first + 1 if first < final and self._needs_next(first, kind) else first
        return self.spans[first][0], self.spans[last][1]

    def _needs_next(self, at: int, kind: Kind) -> bool:
        """After a bare yes or no, or where the next sentence gives the reason."""
        if self._is_heading(at + 1):
            return False
        return bool(_BARE_REPLY.fullmatch(self.texts[at]) or (kind == "why" and _REASON.match(self.texts[at + 1])))

    def _is_heading(self, at: int) -> bool:
        return self.spans[at][0] in self.headings

    def _breaks_before(self, at: int) -> int:
        """How many line breaks part a sentence from the one before. The first starts a paragraph."""
        return self.source.count("\n", self.spans[at - 1][1], self.spans[at][0]) if at else 2

    def _list_around(self, at: int) -> tuple[int, int] | None:
        """Its first and last sentence, from the line that leads into it with a colon, if there is one."""
        first = last = None
        for index, text in enumerate(self.texts):
            breaks, is_open = self._breaks_before(index), first is not None and last == index - 1
            is_item = bool(breaks and _ITEM.match(text))
            if self._is_heading(index):
                continue
            if is_open and (is_item or breaks < 2 or self.texts[index - 1].endswith(":")):
                last = index
            elif index > at:
                break
            elif is_item or text.endswith(":"):
                first = last = index
        if first is None or last is None or first == last:
            return None
        return (first, last) if first <= at <= last else None

    def _steps_around(self, at: int) -> tuple[int, int]:
        """The run of instructions that a sentence belongs to or leads into."""
        is_step = [bool(_STEP.match(text)) and not self._is_heading(index) for index, text in enumerate(self.texts)]
        first = last = at
        while first and is_step[first] and is_step[first - 1]:
            first -= 1
        while last + 1 < len(is_step) and is_step[last + 1]:
            last += 1
        return first, last
