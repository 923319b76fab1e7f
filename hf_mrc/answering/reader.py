"""The Reader, through which the pipeline, the commands, the page and an export all answer."""

import copy
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from hf_mrc.answering.call_forms import Sample, read_call, with_candidates
from hf_mrc.answering.decoding import Answer, ScoredWindow, sure_enough
from hf_mrc.answering.options import Options
from hf_mrc.answering.scoring import WindowScorer
from hf_mrc.answering.stages import answer_in_stages
from hf_mrc.answering.tasks import ClozeTask
from hf_mrc.engines.engine import Engine
from hf_mrc.errors import InputError, OnNote

# Samples are tokenized and sorted by length in rounds, which bounds the memory of a long list.
ROUND_SAMPLES = 1024
ROUND_CHARACTERS = 2_000_000


class Reader(WindowScorer):
    """Is called as `QuestionAnsweringPipeline` is, with the same options and results."""

    def __init__(self, engine: Engine, tokenizer: Any, options: Options, second_reader: "Reader | None" = None) -> None:
        super().__init__(engine, tokenizer, options)
        if second_reader and any(isinstance(one.reader_task, ClozeTask) for one in (self, second_reader)):
            raise InputError("With a second reader, both models must answer with spans. An AoA model fills a blank.")
        self.second_reader = second_reader

    def noting(self, on_note: OnNote) -> "Reader":
        """A reader with the same model that gives its notes to `on_note`, where this one warns."""
        twin = copy.copy(self)
        twin._on_note, twin._noted_unknown_words = on_note, False
        twin.second_reader = self.second_reader and self.second_reader.noting(on_note)
        return twin

    def __call__(
        self, *inputs: Any, question: Any = None, context: Any = None, candidates: Any = None, **options: Any
    ) -> Any:
        return self._call(inputs, question, context, candidates, self.options.updated(**options), self.answer)

    def _call(
        self,
        inputs: tuple[Any, ...],
        question: Any,
        context: Any,
        candidates: Any,
        options: Options,
        answer: Callable[[list[Sample], Options], list[Any]],
    ) -> Any:
        samples, shape = read_call(inputs, question, context)
        self.reader_task.check_call(self.engine, options, candidates is not None)
        samples = with_candidates(samples, shape, candidates)
        if options.handle_impossible_answer and not self.can_abstain:
            self._note(
                "handle_impossible_answer=True, but this checkpoint was never trained on questions without an "
                "answer, so it will hardly ever abstain."
            )
        results = (result for taken in _in_rounds(samples) for result in answer(taken, options))
        return next(results) if shape == "one" else list(results) if shape == "list" else results

    def answer(self, samples: list[Sample], options: Options) -> list[Any]:
        """For each sample its answer, or a list of them if `top_k` is above 1."""
        if (
            self.second_reader is None
            and not options.whole_sentences
            and not any(sample.documents for sample in samples)
        ):
            return [self.decode(sample, windows, options) for sample, windows in self.read(samples, options)]
        found = answer_in_stages(self, self.second_reader, samples, options)
        return [own[0] if options.top_k == 1 else own for own in found]

    def decode(self, sample: Sample, windows: list[ScoredWindow], options: Options) -> Answer | list[Answer]:
        found = self.reader_task.decode(self.engine, sample, windows, options)
        answers = sure_enough(found, windows, options.min_score)
        return answers[0] if options.top_k == 1 else answers


def _in_rounds(samples: Iterator[Sample]) -> Iterator[list[Sample]]:
    while True:
        taken, characters = [], 0
        try:
            for sample in islice(samples, ROUND_SAMPLES):
                taken.append(sample)
                characters += len(sample.context_text)
                if characters >= ROUND_CHARACTERS:
                    break
        except InputError:  # A stream's items before a bad one still get their answers.
            yield taken
            raise
        if not taken:
            return
        yield taken
