"""Answers that are a span of the context, which is read in overlapping windows."""

from collections.abc import Sequence

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import Answer, ScoredWindow, best_spans
from hf_mrc.answering.labels import answer_span, positions
from hf_mrc.answering.metrics import score
from hf_mrc.answering.options import Options
from hf_mrc.answering.task import Task
from hf_mrc.answering.windows import Window, make_windows
from hf_mrc.data.schema import Example
from hf_mrc.engines.engine import Engine
from hf_mrc.errors import InputError
from hf_mrc.tokenization.text_encoder import Tokens


class SpanTask(Task):
    splitting, main_metric, abstains = "spans", "f1", True
    metric = staticmethod(score)

    def check_call(self, engine: Engine, options: Options, has_candidates: bool) -> None:
        if has_candidates or options.show_features:
            raise InputError("candidates and show_features are for an AoA model. This one answers with spans.")

    def windows(self, sample: Sample, question: Tokens, context: Tokens, options: Options) -> list[Window]:
        return make_windows(self.encoder, question, context, options)

    def positions(self, window: Window, example: Example) -> tuple[int, int]:
        return positions(window, answer_span(window.context, example))

    def decode(self, engine: Engine, sample: Sample, scored: Sequence[ScoredWindow], options: Options) -> list[Answer]:
        return best_spans(sample.context_text, scored, options)
