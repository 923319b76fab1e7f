"""From an example's answer to the positions that a window is trained on."""

import numpy as np

from hf_mrc.answering.windows import Window
from hf_mrc.data.schema import UNKNOWN_START, Answers, Example
from hf_mrc.tokenization.text_encoder import Tokens


def locate(answers: Answers | None) -> tuple[int, int] | None:
    """The start and end of the first reference that is in the context, in an example that has been repaired."""
    references = zip(answers["text"], answers["answer_start"], strict=True) if answers else ()
    return next(((start, start + len(text)) for text, start in references if start != UNKNOWN_START), None)


def token_span(context: Tokens, start: int, end: int) -> tuple[int, int] | None:
    """The first and last tokens that the characters touch, so a label that cuts a word is widened."""
    first = int(np.searchsorted(context.offsets[:, 1], start, side="right"))
    last = int(np.searchsorted(context.offsets[:, 0], end)) - 1
    return (first, last) if first <= last else None


def answer_span(context: Tokens, example: Example) -> tuple[int, int] | None:
    found = locate(example["answers"])
    return token_span(context, *found) if found else None


def repeats(window: Window, span: tuple[int, int]) -> tuple[tuple[int, int], ...]:
    """The other spans of the window that have the same tokens."""
    rows, (first, last) = window.context.rows, span
    starts = np.arange(window.start, window.stop - (last - first))
    for offset, row in enumerate(rows[first : last + 1]):
        starts = starts[(rows[starts + offset] == row).all(1)]
    return tuple((start, start + last - first) for start in starts.tolist() if start != first)


def holds(window: Window, span: tuple[int, int] | None) -> bool:
    return span is not None and window.start <= span[0] and span[1] < window.stop


def positions(window: Window, span: tuple[int, int] | None) -> tuple[int, int]:
    """The span in the model's input, or [CLS] twice where the window does not hold all of it."""
    if span is None or not holds(window, span):
        return window.cls_position, window.cls_position
    return span[0] + window.shift, span[1] + window.shift
