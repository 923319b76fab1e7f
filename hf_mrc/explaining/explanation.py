"""Answers a question, and lays out how the model came to the answer."""

import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import Answer, ScoredWindow
from hf_mrc.answering.tasks import ClozeTask
from hf_mrc.data.checks import checked
from hf_mrc.documents.excerpts import Searchable
from hf_mrc.errors import InputError
from hf_mrc.explaining import page
from hf_mrc.explaining.views import VIEWS, BestWindow
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.writing import whole_file

TOP_K = 5


@dataclass
class Explanation:
    """`html` is the whole page. A notebook shows it inline."""

    answers: list[Answer]
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        with whole_file(Path(path)) as stream:
            stream.write(self.html)

    def _repr_html_(self) -> str:
        # In a frame, so that its styles and the notebook's leave each other alone.
        return f'<iframe sandbox srcdoc="{escape(self.html)}" style="width:100%;height:46rem;border:0"></iframe>'


def explain(
    pipeline: QuestionAnsweringPipeline,
    question: str,
    context: str | Searchable,
    candidates: list[str] | None = None,
    **options: Any,
) -> Explanation:
    """The answer in its passage, the runners-up, and what the model attended to.

    Args:
        pipeline: A `question-answering` pipeline with an R-Net or an AoA model.
        candidates, options: As in a call of the pipeline. By default, five answers that do not overlap.
    """
    if not isinstance(pipeline, QuestionAnsweringPipeline) or pipeline.model.config.model_type not in VIEWS:
        raise InputError("explain needs a question-answering pipeline whose model is an R-Net or an AoA reader.")
    if isinstance(context, Searchable):
        context = _answering_passage(pipeline, question, context, candidates, options)
    sample, (view, defaults) = Sample(*checked(question, context, "")), VIEWS[pipeline.model.config.model_type]
    options = {"top_k": TOP_K, "allow_overlap": False} | defaults | options
    result = pipeline(question=question, context=context, candidates=candidates, **options)
    answers = result if isinstance(result, list) else [result]
    best, chosen = answers[0], pipeline.options.updated(**options)

    ((_, windows),) = pipeline.read([sample], chosen)
    window = max(windows, key=lambda scored: _support(scored, best))
    parts = [page.marked(context, best["start"], best["end"]), _answers_section(answers, len(windows))]
    parts += view(BestWindow(pipeline, sample, window, best))
    return Explanation(answers, page.document(question, parts))


def _answering_passage(
    pipeline: QuestionAnsweringPipeline, question: str, documents: Searchable, candidates: Any, options: dict[str, Any]
) -> str:
    """The passage of the best span, or for a model that reads files whole, its file."""
    forced = {"top_k": 1, "min_score": 0, "handle_impossible_answer": False, "whole_sentences": False}
    best = pipeline(question=question, context=documents, candidates=candidates, **options | forced)
    is_cloze, count = isinstance(pipeline.reader_task, ClozeTask), pipeline.options.updated(**options).passages
    passages = documents.whole_files() if is_cloze else documents.search(question, count)
    own = (passage for passage in passages if passage.file == best["file"])
    return next(one.text for one in own if any(start <= best["start"] < end for start, end in one.parts))


def _support(scored: ScoredWindow, answer: Answer) -> float:
    """How likely a window finds the answer's start and end, or -1 if it does not hold the answer."""
    offsets = scored.window.context.offsets[scored.window.start : scored.window.stop]
    first, last = (np.flatnonzero(offsets[:, side] == answer[key]) for side, key in ((0, "start"), (1, "end")))  # type: ignore[literal-required]
    return float(scored.starts[first[0]] * scored.ends[last[0]]) if len(first) and len(last) else -1.0


def _answers_section(answers: list[Answer], windows: int) -> str:
    features = list(answers[0].get("features", {}))
    rows = [
        [one["answer"] or "(no answer)", f"{one['score']:.3f}", f"{one['start']}:{one['end']}"]
        + [f"{one['features'][name]:.2f}" for name in features]
        for one in answers
    ]
    note = "The best first."
    if len(features) > 1:
        note += " The re-ranker weighs four log-probabilities: the reader's, and those of three language models."
    if windows > 1:
        note += f" The text was read in {windows} windows. The rest of this page shows the answer's."
    header = ["Answer", "Score", "Characters", *(name.replace("_", " ").capitalize() for name in features)]
    return page.section("Answers", note, page.table(header, rows))
