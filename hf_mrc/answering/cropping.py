"""Crops a context to the sentences in which the first reader looked for the answer."""

from collections.abc import Sequence

import numpy as np

from hf_mrc.answering.decoding import ScoredWindow
from hf_mrc.documents.found import Excerpt
from hf_mrc.documents.sentences import sentence_spans

CROP_SHARE = 0.8  # Of the probability that the answer starts anywhere.
CROP_CHARACTERS = 600  # No sentence is added past so many.


def cropped(text: str, windows: Sequence[ScoredWindow]) -> Excerpt:
    sentences = sentence_spans(text)
    firsts, likelihood = np.array([start for start, _ in sentences]), np.zeros(len(sentences))
    for scored in windows:
        window = scored.window
        owners = firsts.searchsorted(window.context.offsets[window.start : window.stop, 1]) - 1
        likelihood = np.maximum(likelihood, np.bincount(owners.clip(0), scored.starts, len(sentences)))
    kept, characters, missing = [], 0, CROP_SHARE * likelihood.sum()
    for at in np.argsort(-likelihood, kind="stable").tolist():
        kept.append(at)
        characters, missing = characters + sentences[at][1] - sentences[at][0], missing - likelihood[at]
        if missing <= 0 or characters >= CROP_CHARACTERS:
            break
    parts: list[tuple[int, int]] = []
    for at in sorted(kept):
        parts.append((parts.pop()[0] if at - 1 in kept else sentences[at][0], sentences[at][1]))
    return Excerpt(text, parts)
