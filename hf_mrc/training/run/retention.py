"""How much of its start a fine-tuned R-Net keeps. Validation cannot show that, since it asks what training did."""

from collections.abc import Sequence

from hf_mrc.answering import metrics
from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import Answer, best_spans, score_window
from hf_mrc.answering.options import Options
from hf_mrc.data.schema import Answers, Example
from hf_mrc.training.datasets.other_questions import OtherQuestions, Readings, first_windows

MOST_QUESTIONS = 200
SURE = 0.5  # The start's score, from which its answer or its "no answer" is worth keeping.
ENOUGH = 80  # Per cent. An answer that differs from the start's is often as good.
_FEWEST = 10  # Questions of a kind, for a figure.


def retained(start: Readings, tuned: Readings, examples: Sequence[Example]) -> dict[str, float]:
    """F1 against the start's sure `answers` to other questions, and the share of its sure `abstentions`."""
    samples = OtherQuestions(start, examples, 0, checking=True).draw(min(MOST_QUESTIONS, 4 * len(examples)))
    sure = [
        (one, given) for one, given in zip(samples, _answers(start, samples), strict=True) if given["score"] >= SURE
    ]
    found = {}
    for name, has_answer in (("answers", True), ("abstentions", False)):
        own = [(sample, given) for sample, given in sure if bool(given["answer"]) == has_answer]
        if len(own) >= _FEWEST:
            texts = [one["answer"] for one in _answers(tuned, [sample for sample, _ in own])]
            found[name] = metrics.score(texts, [_as_example(*pair) for pair in own])["f1"]
    return found


def describe(shares: dict[str, float]) -> str:
    kept = " and ".join(f"{share:.0f}% of its sure {name}" for name, share in shares.items())
    warning = " It has forgotten much, so use the starting model for those." if min(shares.values()) < ENOUGH else ""
    return f"on other questions, it agrees with the starting model on {kept}.{warning}"


def _answers(reader: Readings, samples: list[Sample]) -> list[Answer]:
    config = reader.model.config
    options = Options.of(config).updated(handle_impossible_answer=config.trained_no_answer)
    rows = zip(samples, first_windows(reader.encoder, samples), reader(samples), strict=True)
    return [
        best_spans(sample.context_text, [score_window(window, logits.numpy())], options)[0]
        for sample, window, logits in rows
    ]


def _as_example(sample: Sample, given: Answer) -> Example:
    answers = Answers(text=[given["answer"]], answer_start=[given["start"]])
    return Example(id="", title="", context=sample.context_text, question=sample.question_text, answers=answers)
