"""From the logits of a context's windows to its best answers."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np

from hf_mrc.answering.options import Options
from hf_mrc.answering.windows import Window
from hf_mrc.engines.engine import Rating
from hf_mrc.errors import InputError
from hf_mrc.tokenization.addresses import with_whole_addresses

SURE_OF_NO_ANSWER = 0.6  # From this score, "no answer" stands without the contextual encoder.


class Answer(TypedDict):
    score: float
    start: int
    end: int
    answer: str
    features: NotRequired[dict[str, float]]


@dataclass
class ScoredWindow:
    window: Window
    starts: np.ndarray  # The probability that the answer starts at each of the window's context tokens.
    ends: np.ndarray
    no_answer: float
    contextual: bool = True  # False for a reading that left out the contextual encoder.
    rating: Rating | None = None  # That encoder's, where it was asked for.


def score_window(window: Window, logits: np.ndarray, contextual: bool = True) -> ScoredWindow:
    """Softmax of the (2, length) start and end logits over the context and [CLS] alone."""
    context = logits[:, window.start + window.shift : window.stop + window.shift]
    used = np.concatenate([context, logits[:, window.cls_position, None]], axis=1, dtype=np.float64)
    highest = used.max(axis=1, keepdims=True)
    if not np.isfinite(highest).all():
        raise InputError("The model's logits are not finite. Its weights are damaged, or its dtype is too narrow.")
    weights = np.exp(used - highest)
    starts, ends = weights / weights.sum(axis=1, keepdims=True)
    return ScoredWindow(window, starts[:-1], ends[:-1], float(starts[-1] * ends[-1]), contextual)


def best_spans(text: str, windows: Sequence[ScoredWindow], options: Options) -> list[Answer]:
    """The `top_k` best spans, each once, best first.

    A span scores p(start) × p(end) in the window that likes it most, and "no answer" scores the same
    product at [CLS] in the window that likes it least. Ties go to the earlier span.
    """
    ranked = [_spans(text, scored, options) for scored in windows]
    if options.handle_impossible_answer:
        ranked.append(iter([(-min(scored.no_answer for scored in windows), 0, 0)]))
    answers: dict[tuple[int, int], Answer] = {}
    taken = bytearray(0 if options.allow_overlap else len(text))  # 1 at each character of a better answer.
    for cost, start, end in heapq.merge(*ranked) if len(ranked) > 1 else ranked[0]:
        if (start, end) in answers or taken.find(1, start, end) >= 0:
            continue
        if taken:
            taken[start:end] = b"\1" * (end - start)
        answers[start, end] = Answer(score=-cost, start=start, end=end, answer=text[start:end])
        if len(answers) == options.top_k:
            break
    return list(answers.values())


def sure_enough(answers: list[Answer], windows: Sequence[ScoredWindow], min_score: float) -> list[Answer]:
    """Those that reach `min_score` or, if none does, the empty answer."""
    kept = [answer for answer in answers if answer["score"] >= min_score]
    return kept or [Answer(score=min(scored.no_answer for scored in windows), start=0, end=0, answer="")]


def doubtful_windows(windows: Sequence[ScoredWindow], below: float, options: Options) -> list[int]:
    """Which of a question's windows the contextual encoder should read, after a reading without it.

    That reading takes near misses with high scores, so where the reader may abstain, only a sure "no answer" stands.
    """
    if below and (options.handle_impossible_answer or options.min_score):
        return [at for at, scored in enumerate(windows) if scored.no_answer < SURE_OF_NO_ANSWER]
    spans = [next(_token_spans(scored, options.max_answer_len))[0] for scored in windows]
    doubtful = [at for at, scored in enumerate(windows) if max(spans[at], scored.no_answer) < below]
    return doubtful or ([spans.index(max(spans))] if max(spans) < below else [])


def _spans(text: str, scored: ScoredWindow, options: Options) -> Iterator[tuple[float, int, int]]:
    """A window's (-score, start, end) in order. Only a window whose best span is taken gets sorted."""
    window = scored.window
    offsets = window.context.word_offsets if options.align_to_words else window.context.offsets
    for score, first, last in _token_spans(scored, options.max_answer_len):
        start, end = int(offsets[window.start + first, 0]), int(offsets[window.start + last, 1])
        span = text[start:end]
        if stripped := span.strip():  # Some tokenizers count the space before a word as part of it.
            start += len(span) - len(span.lstrip())
            yield -score, *with_whole_addresses(text, start, start + len(stripped))


def _token_spans(scored: ScoredWindow, max_length: int) -> Iterator[tuple[float, int, int]]:
    count = len(scored.starts)
    width = min(max_length, count)

    def table() -> np.ndarray:
        """Scores by first token and length. Spans that run past the window score 0."""
        ends = np.concatenate([scored.ends, np.zeros(width - 1)])
        band = np.ndarray((count, width), ends.dtype, ends, strides=ends.strides * 2)
        return (scored.starts[:, None] * band).ravel()

    first, last = int(scored.starts.argmax()), int(scored.ends.argmax())
    if not 0 <= last - first < width:
        first, extra = divmod(int(table().argmax()), width)
        last = first + extra
    yield float(scored.starts[first] * scored.ends[last]), first, last
    best, scores = (first, last), table()  # Only now, so that a long context does not hold a table for every window.
    for index in np.argsort(-scores, kind="stable").tolist():
        first, last = index // width, index // width + index % width
        if last < count and (first, last) != best:
            yield float(scores[index]), first, last
