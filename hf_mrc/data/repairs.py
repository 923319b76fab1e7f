"""Puts each answer's offset where its text is, and keeps count of what that took."""

import logging
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, islice

import regex

from hf_mrc.data.schema import UNKNOWN_START, Answers, Example, answer_texts, describe_ids
from hf_mrc.errors import InputError
from hf_mrc.terminal import shown
from hf_mrc.tokenization.splitting import UNSPACED

logger = logging.getLogger(__name__)

_LETTER = rf"[^\W{UNSPACED}]"
_WORD = regex.compile(rf"{_LETTER}+|[{UNSPACED}]")
_INSIDE_A_WORD = regex.compile(rf"(?<={_LETTER}){_LETTER}")
_PIECE = regex.compile(rf"{_LETTER}+|\S")
_SURE, _MOVED, _GUESSED = range(3)
_MOST_OCCURRENCES = 1000  # That are compared with each other.
_LARGE_DATA = 1000  # Questions.


@dataclass
class Repairs:
    """The ids of the questions in each state."""

    moved: list[str] = field(default_factory=list)  # An offset was wrong.
    ambiguous: list[str] = field(default_factory=list)  # There was no offset, and the text occurs several times.
    absent: list[str] = field(default_factory=list)  # No reference is in the context.
    rejected: list[str] = field(default_factory=list)  # Left out, as the annotation tool's verdict asks.
    unchecked: list[str] = field(default_factory=list)  # Left out, since others in its table are marked as checked.
    empty: list[str] = field(default_factory=list)  # Left out, for want of a question or a context.

    def repair(self, example: Example) -> None:
        """Strip each reference and find it. One that is not in the context gets the offset -1."""
        answers, context = example["answers"], example["context"]
        if not answers or not answers["text"]:
            return
        texts, starts, doubts = [], [], []
        for typed, given in zip(answers["text"], answers["answer_start"], strict=True):
            text, start, doubt = typed.strip(), UNKNOWN_START, _SURE
            if text and given >= 0:
                expected = given + len(typed) - len(typed.lstrip())
                text = text if context.startswith(text, expected) else _spaced_as_in(context, text, expected)
                start = _nearest(context, text, expected)
                doubt = _SURE if start in (expected, UNKNOWN_START) else _MOVED
            elif text:
                text = text if text in context else _spaced_as_in(context, text, 0)
                found = _occurrences(context, text)
                # A cloze answer is a word, and any occurrence stands for all.
                guess = len(found) > 1 and "candidates" not in example
                start = next(iter(found), UNKNOWN_START)
                if guess:
                    start = near_question(example["question"], context, found, len(text))
                doubt = _GUESSED if guess else _SURE
            texts.append(text)
            starts.append(start)
            doubts.append(doubt)
        # Training takes the first reference that has an offset, so the surest goes first.
        order = sorted(range(len(texts)), key=doubts.__getitem__)
        example["answers"] = Answers(text=[texts[at] for at in order], answer_start=[starts[at] for at in order])
        located = [at for at in order if starts[at] != UNKNOWN_START]
        if not located:
            self.absent.append(example["id"])
        elif _MOVED in doubts:
            self.moved.append(example["id"])
        elif doubts[located[0]] == _GUESSED:
            self.ambiguous.append(example["id"])

    def report(self, strict: bool) -> None:
        report(self.moved, "answer_start is wrong", "The nearest occurrence is used.", strict)
        problem = "The answer has no answer_start and occurs several times"
        report(self.ambiguous, problem, "The one nearest the question's words is used.", strict)
        report(self.absent, "The answer is not in the context", "They are scored, but not trained on.", strict)
        report(self.empty, "The question or the context is empty", "They are left out.", strict)
        report(self.rejected, "The annotation was rejected, ignored or not submitted", "They are left out.", False)
        report(self.unchecked, "The row is not marked as checked", "They are left out.", False)


def report(ids: list[str], problem: str, remedy: str, strict: bool) -> None:
    if ids and strict:
        raise InputError(f"{problem} in {describe_ids(ids)}. Correct them, or turn strict checking off.")
    if ids:
        logger.warning("%s in %s. %s", problem, describe_ids(ids), remedy)


def require_most_labels(examples: list[Example], lost: list[Example], cause: str) -> None:
    """Refuse to train without most of the labels of one question, or of all. `cause` says why they were `lost`.

    The reader would learn to answer that question with the labels of the others, and be sure of it.
    """
    fewest = 3 if len(examples) < _LARGE_DATA else 10  # Fewer could be a coincidence.
    labelled = Counter(example["question"] for example in examples if answer_texts(example))
    groups = defaultdict(list)
    for example in lost:
        groups[example["question"]].append(example)
    cases = [(f"The question {question[:80]!r}", own, labelled[question]) for question, own in groups.items()]
    for subject, own, total in [*cases, ("The training data", lost, labelled.total())]:
        if len(own) >= fewest and 2 * len(own) > total:
            first = f"{answer_texts(own[0])[0][:80]!r} of {own[0]['id']}"
            raise InputError(shown(f"{subject} has lost {len(own)} of its {total} labels, such as {first}. {cause}"))


def _spaced_as_in(context: str, text: str, near: int) -> str:
    """The text with the context's own white space, from the nearest place where the two differ in nothing else.

    A space may stand for a line break, or be left out beside punctuation. It may not split a word or join two.
    """
    joined, places, spans = _pieces(context)
    wanted = _PIECE.findall(text)
    sought = f" {' '.join(wanted)} "
    target = places[min(bisect_left(spans, (near,)), len(places) - 1)]
    found = [at for at in (joined.rfind(sought, 0, target + len(sought)), joined.find(sought, target)) if at >= 0]
    if not found or not wanted:
        return text
    first = min((bisect_left(places, at) for at in found), key=lambda piece: abs(spans[piece][0] - near))
    return context[spans[first][0] : spans[first + len(wanted) - 1][1]]


@lru_cache(1)
def _pieces(context: str) -> tuple[str, list[int], list[tuple[int, int]]]:
    """The words and marks between single spaces, the place of the space before each, and their spans in the context."""
    spans = [match.span() for match in _PIECE.finditer(context)]
    places = list(accumulate((end - start + 1 for start, end in spans), initial=0))
    return f" {' '.join(context[start:end] for start, end in spans)} ", places, spans


def _nearest(context: str, text: str, near: int) -> int:
    if context.startswith(text, near):
        return near
    found = [at for at in (context.rfind(text, 0, near + len(text)), context.find(text, near)) if at >= 0]
    candidates = [at for at in [*found, *_occurrences(context, text)] if _is_whole(context, at, len(text))] or found
    return min(candidates, key=lambda at: abs(at - near), default=UNKNOWN_START)


def _is_whole(context: str, start: int, length: int) -> bool:
    return not _INSIDE_A_WORD.match(context, start) and not _INSIDE_A_WORD.match(context, start + length)


def _occurrences(context: str, text: str) -> list[int]:
    """Those that are whole words, if there are any: "Al" and not the start of "Also"."""
    found, whole, at = list[int](), list[int](), context.find(text)
    while at >= 0 and len(whole) < _MOST_OCCURRENCES:
        if len(found) < _MOST_OCCURRENCES:
            found.append(at)
        if _is_whole(context, at, len(text)):
            whole.append(at)
        at = context.find(text, at + len(text))
    return whole or found


def near_question(question: str, context: str, starts: list[int], length: int) -> int:
    """Each word of the question pulls by its nearness to an occurrence, and a common word pulls less."""
    asked = {word.casefold() for word in islice(_WORD.findall(question), 100)}
    places = defaultdict(list)
    for word in _WORD.finditer(context):
        if word[0].casefold() in asked:
            places[word[0].casefold()].append(word.span())

    def pull(start: int) -> float:
        total, end = 0.0, start + length
        for spans in places.values():
            before, after = bisect_left(spans, (start,)), bisect_left(spans, (end,))
            gaps = [start - stop for _, stop in spans[max(before - 1, 0) : before]]
            gaps += [first - end for first, _ in spans[after : after + 1]]
            total += max((1 / (20 + abs(gap)) for gap in gaps), default=0) / len(spans)
        return total

    return max(starts, key=pull)
