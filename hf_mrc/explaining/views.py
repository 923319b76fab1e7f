"""The sections of the page that show each reader's attention."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import Answer, ScoredWindow
from hf_mrc.answering.windows import collate
from hf_mrc.explaining import page
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline

MOST_COLUMNS = 40  # Context words in a heat map.
_SECTIONS = {
    "matching": ("Matching attention", "Each column is a word near the answer, and shows how it weighs the question."),
    "gate": ("Matching gate", "The darker a word, the more of it the gate lets through. Point at one for its value."),
    "self_matching": ("Self-matching", "Where the answer's words look in the passage."),
    "attended": ("Attention over attention, s", "A word's probability is the sum over its occurrences."),
    "beta": ("Document to query, β", "How much each word of the query counts."),
    "alpha": ("Query to document, α", "Each row is a query word's attention, shown for the words with the highest s."),
}


class BestWindow:
    """The window that holds the best answer."""

    def __init__(self, pipeline: QuestionAnsweringPipeline, sample: Sample, scored: ScoredWindow, best: Answer) -> None:
        self.model, window = pipeline.model, scored.window
        self.inputs: dict[str, Any] = {"contextual": scored.contextual}
        self.inputs |= pipeline.engine.tensors(collate(pipeline.encoder, [window]))
        self.question, self.context, self.shift = sample.question_text, sample.context_text, window.shift
        self.offsets = window.context.offsets[window.start : window.stop]
        self.asked_offsets = pipeline.encoder.encode(self.question).offsets[: len(window.question)]
        self.in_answer = (self.offsets[:, 0] < best["end"]) & (self.offsets[:, 1] > best["start"])

    def shaded(self, values: np.ndarray, lowest: float = 0.0) -> str:
        return page.shaded(self.context, self.offsets, values, lowest)

    def heat_map(self, values: np.ndarray, columns: np.ndarray) -> str:
        asked = [self.question[start:end] for start, end in self.asked_offsets.tolist()]
        words = [self.context[start:end] for start, end in self.offsets[columns].tolist()]
        return page.heat_map(asked or ["[CLS]"], words, values[columns].T, self.in_answer[columns])


def _rnet(window: BestWindow) -> list[str]:
    first, count = int(window.in_answer.argmax()), len(window.offsets)
    found = rnet_attention(window.model, window.inputs, slice(first, first + int(window.in_answer.sum())))
    left = max(min(first - MOST_COLUMNS // 2, count - MOST_COLUMNS), 0)
    bodies = {"matching": window.heat_map(found["matching"], np.arange(count)[left : left + MOST_COLUMNS])}
    if "gate" in found:
        bodies["gate"] = window.shaded(found["gate"], found["gate"].min())
    if "self_matching" in found:
        bodies["self_matching"] = window.shaded(found["self_matching"])
    return _sections(**bodies)


def _aoa(window: BestWindow) -> list[str]:
    found = aoa_attention(window.model, window.inputs, slice(window.shift, window.shift + len(window.offsets)))
    columns = np.sort(np.argsort(-found["attended"], kind="stable")[:MOST_COLUMNS])
    return _sections(
        attended=window.shaded(found["attended"]),
        beta=page.shaded(window.question, window.asked_offsets, found["beta"]),
        alpha=window.heat_map(found["alpha"], columns),
    )


def _sections(**bodies: str) -> list[str]:
    return [page.section(*_SECTIONS[name], body) for name, body in bodies.items()]


# For each model type, its sections and the pipeline's options that the page wants.
VIEWS: dict[str, tuple[Callable[[BestWindow], list[str]], dict[str, bool]]] = {
    "rnet": (_rnet, {}),
    "aoa": (_aoa, {"show_features": True}),
}


def rnet_attention(model: PreTrainedModel, inputs: dict[str, Tensor], focus: slice) -> dict[str, np.ndarray]:
    """matching: (context, question), the mean of the two directions.
    gate: (context,), the mean of the matching gate's values, if the model has one.
    self_matching: (context,), the mean attention of the context's words in `focus`, if the model has that layer.
    """
    matching, gate, *self_matching = _attentions(model, inputs)
    context = matching.any(axis=(0, 2))  # All other tokens have zeros.
    found = {"matching": matching.mean(0)[context]}
    if model.config.matching_input == "gated":
        found["gate"] = gate.mean(0)[context]
    if self_matching and len(focused := np.flatnonzero(context)[focus]):
        found["self_matching"] = self_matching[0][focused].mean(0)[context]
    return found


def aoa_attention(model: PreTrainedModel, inputs: dict[str, Tensor], context: slice) -> dict[str, np.ndarray]:
    """alpha: (context, question). beta: (question,). attended: (context,)."""
    alpha, beta, attended = _attentions(model, inputs)
    return {"alpha": alpha[context], "beta": beta, "attended": attended[context]}


@torch.no_grad()
def _attentions(model: PreTrainedModel, inputs: dict[str, Tensor]) -> list[np.ndarray]:
    attentions = model(**inputs, output_attentions=True, return_dict=True).attentions
    return [values[0].float().cpu().numpy() for values in attentions]
