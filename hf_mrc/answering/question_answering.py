"""The `question-answering` pipeline, for any extractive model with a fast tokenizer."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.call_forms import Sample, read_call, with_candidates
from hf_mrc.answering.cloze import ClozeTask
from hf_mrc.answering.decoding import Answer, ScoredWindow, sure_enough
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.old_outputs import OLD_PARAMETERS, from_old_output, is_old_style, old_outputs
from hf_mrc.answering.options import Options
from hf_mrc.answering.scoring import WindowScorer
from hf_mrc.answering.stages import answer_in_stages
from hf_mrc.answering.tasks import task_of
from hf_mrc.answering.text_encoding import TextEncoder, Tokens
from hf_mrc.answering.windows import Window
from hf_mrc.checkpoint import Uploadable
from hf_mrc.errors import InputError
from hf_mrc.modeling.reader_config import ReaderConfig

Prepared = tuple[Sample, list[Window]]
Scored = tuple[Sample, list[ScoredWindow]]

# Samples are tokenized and sorted by length in rounds, which bounds the memory of a long list.
ROUND_SAMPLES = 1024
ROUND_CHARACTERS = 2_000_000
FEWEST_WORDS_TO_JUDGE = 6  # A shorter context may be all names.

# What `transformers.pipeline` passes on to a pipeline's constructor, beside the options.
_BASE_ARGUMENTS = ("task", "device", "dtype", "torch_dtype", "binary_output", "args_parser")
_PROCESSORS = ("feature_extractor", "image_processor", "processor")
_LOADING_ARGUMENTS = ("local_files_only", "framework", "modelcard")


class QuestionAnsweringPipeline(Uploadable, Pipeline):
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
        min_score: Leave out answers that score less. If none is left, give the empty answer.
        align_to_words: Widen answers to whole words.
        allow_overlap: Let a runner-up overlap a better answer.
        batch_size: Windows in each call of the model.
        num_workers: Accepted for compatibility. Tokenizing is too quick to gain from workers.
        rerank: Use an AoA model's re-ranker, if it has one.
        show_features: Give each answer of an AoA model its `features`, the log-probabilities that ranked it.
        passages: How many of the best passages of `Documents` to read.
        second_below: The second reader gets the questions whose best answer scores less, from 0 (none) to 1 (all).

    A context may be `Documents`. Answers then also have `file`, `page` and `sentence`.

    `second_reader`, at construction, is a slower and better model: a folder, a Hub name or another pipeline.
    Answers then also have `reader`, which is "first" or "second".

    An AoA model also takes `candidates`, in the call or in each dict: the words that may fill the blank. It
    reads the whole context, so the options for windows and spans do not affect it.

    Unless `device` is given, an R-Net or an AoA model stays where it is, which after loading is the CPU.
    """

    _load_tokenizer = True  # type: ignore[assignment]  # The base class leaves these as None.
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False  # type: ignore[assignment]
    _pipeline_calls_generate = False
    framework = "pt"  # Subclasses of the removed pipeline ask.

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase | None = None,
        *,
        second_reader: "str | os.PathLike[str] | QuestionAnsweringPipeline | None" = None,
        **kwargs: Any,
    ) -> None:
        base = {name: kwargs.pop(name) for name in _BASE_ARGUMENTS + _PROCESSORS if name in kwargs}
        self._warned_of_unknown_words = False
        given = {name: kwargs[name] for name in kwargs if name not in _LOADING_ARGUMENTS}
        self._has_old_postprocess = is_old_style(type(self).postprocess)
        self.options = Options.of(model.config).updated(**{} if self._has_old_postprocess else given)
        device = base.get("device")
        # One question is thousands of small operations, which a GPU runs more slowly than our CPU kernels.
        if isinstance(model.config, ReaderConfig) and device is None:
            base["device"] = None if getattr(model, "hf_device_map", None) else model.device
        super().__init__(model, tokenizer, **{"task": "question-answering", **base})  # type: ignore[arg-type]
        self.encoder = TextEncoder(tokenizer)
        self.encoder.check_model(model)
        self.reader_task = task_of(model.config)(self.encoder)
        self.model.eval()
        if self._has_old_postprocess:
            self.options, self._postprocess_params = self._old_parameters(given)
        self.second_reader = None if second_reader is None else self._second(second_reader, device)

    def _second(self, given: object, device: object) -> "QuestionAnsweringPipeline":
        if isinstance(given, str | os.PathLike):
            given = QuestionAnsweringPipeline(*load_checkpoint(given), device=device)
        if not isinstance(given, QuestionAnsweringPipeline):
            raise InputError(f"second_reader must be a folder, a Hub name or a pipeline, not {type(given).__name__}.")
        if isinstance(self.reader_task, ClozeTask) or isinstance(given.reader_task, ClozeTask):
            raise InputError("With a second reader, both models must answer with spans. An AoA model fills a blank.")
        return given

    @staticmethod
    def create_sample(question: str | list[str], context: str | list[str]) -> Sample | list[Sample]:
        """Objects that the pipeline accepts in place of dicts."""
        samples, shape = read_call((), question, context)
        return next(samples) if shape == "one" else list(samples)

    def __call__(
        self, *inputs: Any, question: Any = None, context: Any = None, candidates: Any = None, **kwargs: Any
    ) -> Any:
        inputs += tuple(kwargs.pop(name) for name in ("inputs", "data", "X") if name in kwargs)
        if self._has_old_postprocess:
            options, parameters = self._old_parameters(kwargs)
            finish = partial(self._finish_as_of_old, parameters=parameters)
        else:
            options, finish = self.options.updated(**kwargs), None
        samples, shape = read_call(inputs, question, context)
        self.reader_task.check_call(self.model, options, candidates is not None)
        samples = with_candidates(samples, shape, candidates)
        if options.handle_impossible_answer and not self.can_abstain:
            warnings.warn(
                "handle_impossible_answer=True, but this checkpoint was never trained on questions without an "
                "answer, so it will hardly ever abstain.",
                stacklevel=2,
            )
        results = self._answer(samples, options, finish)
        return next(results) if shape == "one" else list(results) if shape == "list" else results

    @property
    def can_abstain(self) -> bool:
        return getattr(self.model.config, "trained_no_answer", self.reader_task.abstains)

    @property
    def scorer(self) -> WindowScorer:
        return WindowScorer(self.model, self.encoder, self.device)

    def read(self, samples: list[Sample], options: Options | None = None) -> list[Scored]:
        """Each sample's windows with their probabilities, from which `postprocess` makes the answers."""
        options = options or self.options
        return self._forward(self.preprocess(samples, options=options), options=options)

    def _answer(
        self, samples: Iterator[Sample], options: Options, finish: Callable[[Prepared, Options], Any] | None = None
    ) -> Iterator[Answer | Sequence[Answer]]:
        while True:
            taken, characters = [], 0
            try:
                for sample in islice(samples, ROUND_SAMPLES):
                    taken.append(sample)
                    characters += len(sample.context_text)
                    if characters >= ROUND_CHARACTERS:
                        break
            except InputError:  # A stream's items before a bad one still get their answers.
                yield from self._answer(iter(taken), options, finish)
                raise
            if not taken:
                return
            if self.second_reader is not None or any(sample.documents for sample in taken):
                if finish:
                    raise InputError("A subclass with the old `postprocess` takes no Documents and no second reader.")
                yield from (own[0] if options.top_k == 1 else own for own in answer_in_stages(self, taken, options))
            elif finish:
                yield from (finish(prepared, options) for prepared in self.preprocess(taken, options=options))
            else:
                yield from self.postprocess(self.read(taken, options), options=options)

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        options = self.options.updated(**kwargs)
        if not self._has_old_postprocess:
            return ({"options": options},) * 3
        given = {"top_k" if name == "topk" else name for name in kwargs if kwargs[name] is not None}
        return {"options": options}, {}, {name: getattr(options, name) for name in OLD_PARAMETERS if name in given}

    def _old_parameters(self, given: dict[str, Any]) -> tuple[Options, dict[str, Any]]:
        """The options, and what an old `postprocess` is passed. Its class may add to that in `_sanitize_parameters`."""
        before, _, after = self._sanitize_parameters(**given)
        return before.pop("options", self.options).updated(**before), self._postprocess_params | after

    def _finish_as_of_old(self, prepared: Prepared, options: Options, parameters: dict[str, Any]) -> Any:
        return self.postprocess(old_outputs(self.scorer, *prepared, options), **parameters)

    def preprocess(self, samples: list[Sample], options: Options) -> list[Prepared]:  # type: ignore[override]
        """Each sample with its windows. Equal texts are tokenized once."""
        encode = cache(self.encoder.encode)
        prepared = []
        for sample in samples:
            context = encode(sample.context_text)
            if not len(context):
                raise InputError(f"The context {sample.context_text[:40]!r} is empty to this model's tokenizer.")
            self._check_vocabulary(context)
            prepared.append((sample, self.reader_task.windows(sample, encode(sample.question_text), context, options)))
        return prepared

    def _check_vocabulary(self, context: Tokens) -> None:
        if self._warned_of_unknown_words or len(context) < FEWEST_WORDS_TO_JUDGE:
            return
        share = np.count_nonzero(context.rows[:, 0] == self.encoder.unknown_id) / len(context)
        if share > 0.5:
            self._warned_of_unknown_words = True
            warnings.warn(
                f"{share:.0%} of a context's words are unknown to this model, so its answers may be poor. "
                "For another language, train a model with vectors for that language.",
                stacklevel=2,
            )

    def _forward(self, prepared: list[Prepared], options: Options) -> list[Scored]:  # type: ignore[override]
        scored = iter(self.scorer.score([window for _, own in prepared for window in own], options.batch_size))
        return [(sample, list(islice(scored, len(own)))) for sample, own in prepared]

    def postprocess(self, model_outputs: list[Any], *old: Any, options: Options | None = None, **named: Any) -> Any:  # type: ignore[override]
        """The answers to what `read` gives. From a subclass of the removed pipeline, those to one sample's windows."""
        if model_outputs and isinstance(model_outputs[0], dict):
            options = model_outputs[0]["options"].updated(**dict(zip(OLD_PARAMETERS, old, strict=False)), **named)
            return self._decode(model_outputs[0]["example"], list(map(from_old_output, model_outputs)), options)
        options = options or (old[0] if old else self.options)
        return [self._decode(sample, windows, options) for sample, windows in model_outputs]

    def _decode(self, sample: Sample, windows: list[ScoredWindow], options: Options) -> Answer | list[Answer]:
        answers = sure_enough(self.reader_task.decode(self.model, sample, windows, options), windows, options.min_score)
        return answers[0] if options.top_k == 1 else answers
