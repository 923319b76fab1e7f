"""Cuts a labelled window down to a part of its context."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hf_mrc.answering import labels
from hf_mrc.answering.windows import Window
from hf_mrc.training.datasets.window_dataset import LabelledWindow

_COMMON_SHARE, _COMMON_COUNT = 1e-3, 10  # A common token has more than both, in all questions together.
_MOST_CUES, _MOST_MARGIN = 2, 3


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
    shift = window.shift + change * (window.start + window.shift >= len(window.question))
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
