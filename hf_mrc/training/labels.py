"""From an example's answer to the positions that a window is trained on."""

import numpy as np

from hf_mrc.answering.text_encoding import Tokens
from hf_mrc.answering.windows import Window
from hf_mrc.data.schema import Answers


def locate(context: str, answers: Answers) -> tuple[int, int, bool] | None:
    """An answer's start and end without its outer white space, and whether its offset was wrong.

    The first reference that is where it says it is wins. Failing that, the first that occurs at all is
    taken at its nearest occurrence.
    """
    references = [
        (text.strip(), start + len(text) - len(text.lstrip()))
        for text, start in zip(answers["text"], answers["answer_start"], strict=True)
        if text.strip()
    ]
    for text, start in references:
        if start >= 0 and context.startswith(text, start):
            return start, start + len(text), False
    for text, start in references:
        near = max(start, 0)
        if found := [at for at in (context.rfind(text, 0, near + len(text)), context.find(text, near)) if at >= 0]:
            nearest = min(found, key=lambda at: abs(at - near))
            return nearest, nearest + len(text), True
    return None


def token_span(context: Tokens, start: int, end: int) -> tuple[int, int] | None:
    """The first and last tokens that the characters touch, so a label that cuts a word is widened."""
    first = int(np.searchsorted(context.offsets[:, 1], start, side="right"))
    last = int(np.searchsorted(context.offsets[:, 0], end)) - 1
    return (first, last) if first <= last else None


def holds(window: Window, span: tuple[int, int] | None) -> bool:
    return span is not None and window.start <= span[0] and span[1] < window.stop


def positions(window: Window, span: tuple[int, int] | None) -> tuple[int, int]:
    """The span in the model's input, or [CLS] twice where the window does not hold all of it."""
    if span is None or not holds(window, span):
        return window.cls_position, window.cls_position
    return span[0] + window.shift, span[1] + window.shift
