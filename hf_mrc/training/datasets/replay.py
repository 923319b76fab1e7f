"""Windows that hold a fine-tuned model to its start, wherever the training data has nothing to teach."""

import logging
from collections.abc import Sequence

from hf_mrc.data.schema import Example, Examples, answer_texts
from hf_mrc.errors import InputError
from hf_mrc.terminal import shown
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.training.datasets.other_questions import (
    OtherQuestions,
    Readings,
    first_windows,
    most_without_answer,
    scarce_fields,
)
from hf_mrc.training.datasets.window_dataset import LabelledWindow
from hf_mrc.training.losses import REPLAY_TEMPERATURE

logger = logging.getLogger(__name__)

TIMES_EACH, MOST_WINDOWS = 2.5, 2_400  # A new window costs the encoder's time, and a repeated one does not.
CAUTION = 0.75  # Added to the logits of "no answer", against the pull of labels that nearly all have one.
_MOST_NAMED = 20


def without_surplus_empties(examples: Examples) -> Examples:
    """A field with hardly any answers would teach the model never to answer it."""
    fields = scarce_fields(examples)
    room = {question: most_without_answer(answered) for question, answered in fields.items()}
    kept = Examples(names=examples.names)
    for example in examples:
        if example["question"] in room and not answer_texts(example):
            room[example["question"]] -= 1
            if room[example["question"]] < 0:
                continue
        kept.append(example)
    if not kept:
        raise InputError("No question to train on has an answer, so the model could learn only to give none. Add some.")
    for question, answered in list(fields.items())[:_MOST_NAMED]:
        logger.warning(
            "%s has an answer in %s of the texts to train on, so %d of its empty cells are left out, "
            "or the model would learn never to answer it. To teach it, add texts that have an answer.",
            shown(repr(question[:80])),
            f"only {answered}" if answered else "none",
            -room[question],
        )
    return kept


def replay_windows(
    start: Readings, encoder: TextEncoder, examples: Sequence[Example], draws: float, seed: int
) -> list[LabelledWindow]:
    """Enough for so many `draws`. `encoder` is the trained model's, which may know more words than the start's."""
    samples = OtherQuestions(start, examples, seed).draw(min(max(round(draws / TIMES_EACH), 2), MOST_WINDOWS))
    replayed = []
    for window, logits in zip(first_windows(encoder, samples), start(samples), strict=True):
        logits[:, window.cls_position] += CAUTION
        wanted = (logits / REPLAY_TEMPERATURE).softmax(1).numpy()
        replayed.append(LabelledWindow(window, (window.cls_position,) * 2, replayed=wanted))
    return replayed
