"""Makes a question unanswerable by leaving the statement with its answer out of its own text.

Another text will not do where all are of one kind, as forms are: it has the same field, with another value.
"""

from dataclasses import replace

import numpy as np
import regex

from hf_mrc.data.schema import Example, answer_texts
from hf_mrc.tokenization.text_encoder import Tokens
from hf_mrc.training.datasets import cropping
from hf_mrc.training.datasets.window_dataset import LabelledWindow

_STATEMENT_END = regex.compile(r"[.!?;,/|](?=\s)\s*+|\n\s*+|[。！？；，]")


def omit(item: LabelledWindow, example: Example, random: np.random.Generator) -> list[LabelledWindow]:
    """The window without its answer's statement, and without another, so that a gap says nothing by itself.

    Where the answer would remain, or nothing would, it is the window itself twice.
    """
    window, text, (first, last) = item.window, example["context"], cropping.answer_tokens(item)
    offsets = window.context.offsets[window.start : window.stop]
    ends = np.array([found.end() for found in _STATEMENT_END.finditer(text, offsets[0, 0], offsets[-1, 1])], int)
    statements = ends.searchsorted(offsets[:, 0], side="right")
    own = (statements[first - window.start] <= statements) & (statements <= statements[last - window.start])
    rest = text[offsets[0, 0] : offsets[own][0, 0]], text[offsets[own][-1, 1] : offsets[-1, 1]]
    if own.all() or any(answer in part for answer in answer_texts(example) for part in rest):
        return [item, item]
    other = statements == random.choice(np.unique(statements[~own]))
    lacking, holding = _without(item, own), _without(item, other)
    at = holding.window.shift - window.start - int(other[: first - window.start].sum())
    return [
        replace(lacking, positions=(lacking.window.cls_position,) * 2),
        replace(holding, positions=(first + at, last + at)),
    ]


def _without(item: LabelledWindow, dropped: np.ndarray) -> LabelledWindow:
    window, context = item.window, item.window.context
    kept = window.start + np.flatnonzero(~dropped)
    tokens = Tokens(context.rows[kept], context.offsets[kept], context.word_offsets[kept])
    return LabelledWindow(cropping.moved(replace(window, context=tokens), 0, len(kept)), None)
