"""Cuts a labelled window down to a part of its context, with its answer or without."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import regex

from hf_mrc.answering.windows import Window
from hf_mrc.data.schema import Example, answer_texts
from hf_mrc.tokenization.text_encoder import Tokens
from hf_mrc.training.datasets import labels
from hf_mrc.training.datasets.window_dataset import LabelledWindow

_COMMON_SHARE, _COMMON_COUNT = 1e-3, 10  # A common token has more than both, in all questions together.
OMISSION_MARGIN = 3.0  # A few windows are soon learned by heart, and after that a weight would change nothing.
_MOST_OMITTED = 0.6  # Of a window's other statements.
_MOST_CUES, _MOST_MARGIN = 2, 3
_STATEMENT_END = regex.compile(r"[.!?;,/|](?=\s)\s*+|\n\s*+|[。！？；，]")
_SPACE = regex.compile(r"\s+")


def moved(window: Window, start: int, stop: int) -> Window:
    length = window.length + (stop - start) - (window.stop - window.start)
    shift, cls_position = window.shift + window.start - start, length - 1 if window.cls_position else 0
    return replace(window, start=start, stop=stop, shift=shift, length=length, cls_position=cls_position)


def crop(item: LabelledWindow, size: int, random: np.random.Generator) -> LabelledWindow:
    """`size` tokens, with the answer somewhere in their middle half."""
    window = item.window
    if window.stop - window.start <= size or item.positions is None:
        return item
    if not item.has_answer:
        start = int(random.integers(window.start, window.stop - size + 1))
        cropped = moved(window, start, start + size)
        return LabelledWindow(cropped, (cropped.cls_position,) * 2)
    first, last = answer_tokens(item)
    size = min(max(size, 2 * (last - first + 1)), window.stop - window.start)
    start = (first + last + 1 - size) // 2 + int(random.integers(-(size // 4), size // 4 + 1))
    start = min(max(start, window.start, last + 1 - size), window.stop - size, first)
    return _around_answer(item, start, start + size)


def common_tokens(items: Sequence[LabelledWindow]) -> frozenset[int]:
    """The ids that say nothing of what a question is about."""
    ids, counts = np.unique(np.concatenate([item.window.question[:, 0] for item in items]), return_counts=True)
    return frozenset(ids[counts > max(_COMMON_SHARE * counts.sum(), _COMMON_COUNT)].tolist())


def snippet(item: LabelledWindow, common: frozenset[int], size: int, random: np.random.Generator) -> LabelledWindow:
    """The answer with the nearest one or two of the question's uncommon words. Where none is near, a crop.

    A few words without such a cue would teach a model to take any date for the answer to "When". The question loses
    the uncommon words that the snippet lacks, since a model that knows only long questions accepts any text
    for a short one, where few words go unmatched.
    """
    window, (first, last) = item.window, answer_tokens(item)
    asked = set(window.question[:, 0].tolist()) - common
    near = [*range(max(first - size // 2, window.start), first), *range(last + 1, min(last + size // 2, window.stop))]
    cues = [at for at, token in zip(near, window.context.rows[near, 0].tolist(), strict=True) if token in asked]
    if not cues:
        return crop(item, size, random)
    cues = sorted(cues, key=lambda at: max(first - at, at - last))[: random.integers(1, _MOST_CUES + 1)]
    before, after = random.integers(0, _MOST_MARGIN + 1, 2).tolist()
    start, stop = min(first, *cues) - before, max(last, *cues) + 1 + after
    start, stop = max(start, window.start), min(stop, window.stop)
    kept = common | set(window.context.rows[start:stop, 0].tolist())
    question = window.question[[at == 0 or token in kept for at, token in enumerate(window.question[:, 0].tolist())]]
    return _with_question(_around_answer(item, start, stop), question)


def shares_cues(asking: LabelledWindow, read: LabelledWindow, common: frozenset[int]) -> bool:
    """Whether `read` has every word that ties the question to its own snippet, and so would answer it as well."""
    own, other = (set(one.context.rows[one.start : one.stop, 0].tolist()) for one in (asking.window, read.window))
    cues = own.intersection(asking.window.question[:, 0].tolist()) - common
    return bool(cues) and cues <= other


def _with_question(item: LabelledWindow, question: np.ndarray) -> LabelledWindow:
    window = item.window
    change = len(question) - len(window.question)
    # Where the context comes first, at most a special token is before it. A question that can shrink is longer.
    shift = window.shift + (change if window.start + window.shift >= len(window.question) else 0)
    cls_position = window.cls_position and window.cls_position + change
    window = replace(window, question=question, shift=shift, length=window.length + change, cls_position=cls_position)
    return replace(item, window=window, positions=labels.positions(window, answer_tokens(item)))


def answer_tokens(item: LabelledWindow) -> tuple[int, int]:
    """Its first and last token in the context."""
    assert item.positions is not None
    return item.positions[0] - item.window.shift, item.positions[1] - item.window.shift


def _around_answer(item: LabelledWindow, start: int, stop: int) -> LabelledWindow:
    window = moved(item.window, start, stop)
    return replace(item, window=window, positions=labels.positions(window, answer_tokens(item)))


def omit(item: LabelledWindow, example: Example, random: np.random.Generator) -> list[LabelledWindow]:
    """The window without its answer's statement, and without another, so that a gap says nothing by itself.

    Another text would not make the question unanswerable where all are of one kind, as forms are: it has the same
    field, with another value. A text of one statement, such as a line of a log, loses the answer and the word before
    it. Where the answer would remain, or nothing would, it is the window itself twice.
    """
    window, text, (first, last) = item.window, example["context"], answer_tokens(item)
    offsets = window.context.offsets[window.start : window.stop]
    for pattern, before in ((_STATEMENT_END, 0), (_SPACE, 1)):
        ends = np.array([found.end() for found in pattern.finditer(text, offsets[0, 0], offsets[-1, 1])], int)
        statements = ends.searchsorted(offsets[:, 0], side="right")
        lowest, highest = statements[first - window.start] - before, statements[last - window.start]
        if not (own := (lowest <= statements) & (statements <= highest)).all():
            break
    rest = text[offsets[0, 0] : offsets[own][0, 0]], text[offsets[own][-1, 1] : offsets[-1, 1]]
    if own.all() or any(answer in part for answer in answer_texts(example) for part in rest):
        return [item, item]
    drawn = random.choice(np.unique(statements[~own]))
    other = (drawn - before <= statements) & (statements <= drawn) & ~own
    # Both lose more of the rest, or each epoch would bring the same window.
    more = (random.random(statements[-1] + 1) < random.uniform(0, _MOST_OMITTED))[statements] & ~own & ~other
    other |= more
    lacking, holding = _without(item, own | more), _without(item, other)
    at = holding.window.shift - window.start - int(other[: first - window.start].sum())
    return [
        replace(lacking, positions=(lacking.window.cls_position,) * 2, margin=OMISSION_MARGIN),
        replace(holding, positions=(first + at, last + at)),
    ]


def _without(item: LabelledWindow, dropped: np.ndarray) -> LabelledWindow:
    window, context = item.window, item.window.context
    kept = window.start + np.flatnonzero(~dropped)
    tokens = Tokens(context.rows[kept], context.offsets[kept], context.word_offsets[kept])
    return LabelledWindow(moved(replace(window, context=tokens), 0, len(kept)), None)
