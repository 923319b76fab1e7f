"""The `question-answering` pipeline, for any extractive model with a fast tokenizer."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from transformers import Pipeline

from hf_mrc.answering.call_forms import Sample, read_call, with_candidates
from hf_mrc.answering.cloze import ClozeReader
from hf_mrc.answering.decoding import Answer, ScoredWindow, decode, score_window
from hf_mrc.answering.options import Options
from hf_mrc.answering.text_encoding import TextEncoder, Tokens
from hf_mrc.answering.windows import Window, collate, make_windows
from hf_mrc.checks import checked_candidates
from hf_mrc.errors import InputError
from hf_mrc.kernels.threads import run_side_by_side
from hf_mrc.reranking import reranker_of

# Samples are tokenized and sorted by length in rounds, which bounds the memory of a long list.
ROUND_SAMPLES = 1024
ROUND_CHARACTERS = 2_000_000
# Windows in a batch. An RNN gains from stepping many sequences together; a transformer on a CPU hardly does.
RNN_BATCH_SIZE = 32
OTHER_BATCH_SIZE = 8
MOST_BATCH_TOKENS = 32_768  # Unless `batch_size` is given. Whole documents can be long.
FEWEST_WORDS_TO_JUDGE = 6  # A shorter context may be all names.

# What `transformers.pipeline` passes on to a pipeline's constructor, beside the options.
_BASE_ARGUMENTS = ("task", "device", "dtype", "torch_dtype", "binary_output", "args_parser")
_LOADING_ARGUMENTS = ("local_files_only", "framework", "modelcard")


def _run_in_turn(calls: Iterable[Callable[[], None]]) -> None:
    for call in calls:
        call()


class QuestionAnsweringPipeline(Pipeline):
    """Finds the span of a context that answers a question or, with an AoA model, the word that fills its blank.

    Call it with `question=` and `context=`, each a string or a list; with the two as positional
    arguments; or with a dict, or a list, dataset or generator of dicts, that has those keys. An answer
    is `{"score", "start", "end", "answer"}`, where `context[start:end] == answer`. One question gives one
    answer, or a list of them if `top_k` is above 1. A list gives a list of those, and a generator an iterator.

    Options, at construction or at a call:
        top_k: How many answers to give for each question.
        max_answer_len: The longest answer, in tokens. By default the config's, or 15.
        max_seq_len: The length of a window with its question, in tokens. 384 by default.
        doc_stride: The overlap between windows. By default 128, or half a window if that is less.
        max_question_len: Longer questions are cut.
        handle_impossible_answer: Let the empty answer at 0:0 compete.
        align_to_words: Widen answers to whole words.
        allow_overlap: Let a runner-up overlap a better answer.
        batch_size: Windows in each call of the model.
        num_workers: Accepted for compatibility. Tokenizing is too quick to gain from workers.
        rerank: Use an AoA model's re-ranker, if it has one.
        show_features: Give each answer of an AoA model its `features`, the log-probabilities that ranked it.

    An AoA model also takes `candidates`, in the call or in each dict: the words that may fill the blank. It
    reads the whole context, so the options for windows and spans do not affect it.
    """

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_feature_extractor: Any = False
    _load_video_processor: Any = False
    _pipeline_calls_generate = False

    def __init__(self, model: Any, tokenizer: Any = None, **kwargs: Any) -> None:
        base = {name: kwargs.pop(name) for name in _BASE_ARGUMENTS if name in kwargs}
        self._warned_of_unknown_words = False
        self._options = Options.of(model.config).updated(
            **{name: kwargs[name] for name in kwargs if name not in _LOADING_ARGUMENTS}
        )
        super().__init__(model, tokenizer, **{"task": "question-answering", **base})
        self._encoder = TextEncoder(tokenizer)
        self._encoder.check_model(model)
        self._cloze = ClozeReader(self._encoder) if model.config.model_type == "aoa" else None
        self.model.eval()

    @staticmethod
    def create_sample(question: str | list[str], context: str | list[str]) -> Sample | list[Sample]:
        """Objects that the pipeline accepts in place of dicts."""
        samples, shape = read_call((), question, context)
        return next(samples) if shape == "one" else list(samples)

    def __call__(
        self, *inputs: Any, question: Any = None, context: Any = None, candidates: Any = None, **kwargs: Any
    ) -> Any:
        inputs += tuple(kwargs.pop(name) for name in ("inputs", "data", "X") if name in kwargs)
        options = self._options.updated(**kwargs)
        samples, shape = read_call(inputs, question, context)
        if self._cloze is None and (candidates is not None or options.show_features):
            raise InputError("candidates and show_features are for an AoA model. This one answers with spans.")
        samples = with_candidates(samples, shape, candidates)
        if options.handle_impossible_answer and not getattr(self.model.config, "trained_no_answer", not self._cloze):
            warnings.warn(
                "handle_impossible_answer=True, but this checkpoint was never trained on questions without an "
                "answer, so it will hardly ever abstain.",
                stacklevel=2,
            )
        results = self._answer(samples, options)
        return next(results) if shape == "one" else list(results) if shape == "list" else results

    def _answer(self, samples: Iterator[Sample], options: Options) -> Iterator[Answer | list[Answer]]:
        while True:
            taken, characters = [], 0
            try:
                for sample in islice(samples, ROUND_SAMPLES):
                    taken.append(sample)
                    characters += len(sample.context_text)
                    if characters >= ROUND_CHARACTERS:
                        break
            except InputError:  # A stream's items before a bad one still get their answers.
                yield from self._answer(iter(taken), options)
                raise
            if not taken:
                return
            yield from self.postprocess(
                self._forward(self.preprocess(taken, options=options), options=options), options=options
            )

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        return ({"options": self._options.updated(**kwargs)},) * 3

    def preprocess(self, samples: list[Sample], options: Options) -> list[tuple[Sample, list[Window]]]:  # type: ignore[override]
        """Each sample with its windows. Equal texts are tokenized once."""
        encode = cache(self._encoder.encode)
        prepared = []
        for sample in samples:
            context = encode(sample.context_text)
            if not len(context):
                raise InputError(f"The context {sample.context_text[:40]!r} is empty to this model's tokenizer.")
            self._check_vocabulary(context)
            question = encode(sample.question_text)
            if self._cloze is None:
                prepared.append((sample, make_windows(self._encoder, question, context, options)))
            else:
                window = self._cloze.window(sample.question_text, question, sample.context_text, context)
                prepared.append((replace(sample, candidates=checked_candidates(sample.candidates, "")), [window]))
        return prepared

    def _check_vocabulary(self, context: Tokens) -> None:
        if self._warned_of_unknown_words or len(context) < FEWEST_WORDS_TO_JUDGE:
            return
        share = np.count_nonzero(context.rows[:, 0] == self._encoder.unknown_id) / len(context)
        if share > 0.5:
            self._warned_of_unknown_words = True
            warnings.warn(
                f"{share:.0%} of a context's words are unknown to this model, so its answers may be poor. "
                "For another language, train a model with vectors for that language.",
                stacklevel=2,
            )

    def _forward(  # type: ignore[override]
        self, prepared: list[tuple[Sample, list[Window]]], options: Options
    ) -> list[tuple[Sample, list[ScoredWindow]]]:
        windows = [window for _, own in prepared for window in own]
        if self._encoder.whole_words:  # Equal passages side by side, so that the model encodes them once.
            places = {id(window.context): place for place, window in enumerate(windows)}
            windows.sort(key=lambda window: (window.start - window.stop, places[id(window.context)], window.start))
        else:
            windows.sort(key=lambda window: -window.length)
        size = RNN_BATCH_SIZE if self._encoder.whole_words else OTHER_BATCH_SIZE
        scored: dict[int, ScoredWindow] = {}

        def read(batch: list[Window]) -> None:
            inputs = {name: values.to(self.device) for name, values in collate(self._encoder, batch).items()}
            with torch.inference_mode():
                output = self.model(**inputs, return_dict=True)
            logits = torch.stack([output.start_logits, output.end_logits], dim=1).cpu().double().numpy()
            scored.update({id(window): score_window(window, own) for window, own in zip(batch, logits, strict=True)})

        calls, first = [], 0
        while first < len(windows):
            count = options.batch_size or min(size, max(MOST_BATCH_TOKENS // windows[first].length, 1))
            calls.append(partial(read, windows[first : first + count]))
            first += count
        # An RNN's operations are too small to share well, so each thread takes whole batches.
        if self._encoder.whole_words and self.device.type == "cpu" and not torch.is_autocast_enabled("cpu"):
            run_side_by_side(calls)
        else:
            _run_in_turn(calls)
        return [(sample, [scored[id(window)] for window in own]) for sample, own in prepared]

    def postprocess(  # type: ignore[override]
        self, scored: list[tuple[Sample, list[ScoredWindow]]], options: Options
    ) -> list[Answer | list[Answer]]:
        if self._cloze is None:
            answers = [decode(sample.context_text, windows, options) for sample, windows in scored]
        else:
            reranker = reranker_of(self.model) if options.rerank else None
            answers = [
                self._cloze.decode(sample.context_text, window, sample.candidates, options, reranker)
                for sample, (window,) in scored
            ]
        return [best[0] if options.top_k == 1 else best for best in answers]
