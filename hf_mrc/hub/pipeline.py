"""The `question-answering` pipeline: the Reader, for any extractive model of transformers with a fast tokenizer."""

import os
from functools import partial
from typing import Any

from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.call_forms import Sample, read_call
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.options import Options
from hf_mrc.answering.reader import Reader
from hf_mrc.answering.windows import Window
from hf_mrc.checkpoint import Uploadable
from hf_mrc.engines.torch_engine import TorchEngine
from hf_mrc.errors import InputError
from hf_mrc.hub.old_outputs import OLD_PARAMETERS, from_old_output, old_outputs
from hf_mrc.modeling.reader_config import ReaderConfig
from hf_mrc.tokenization.text_encoder import TextEncoder

# What `transformers.pipeline` passes on to a pipeline's constructor, beside the options.
_BASE_ARGUMENTS = ("task", "device", "dtype", "torch_dtype", "binary_output", "args_parser")
_PROCESSORS = ("feature_extractor", "image_processor", "processor")
_LOADING_ARGUMENTS = ("local_files_only", "framework", "modelcard")


class QuestionAnsweringPipeline(Reader, Uploadable, Pipeline):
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
        handle_impossible_answer: Let the empty answer at 0:0 compete. By default it does only for `Documents`.
        whole_sentences: Answer a yes-or-no, how-to or why question with its sentence or its steps. By default that
            holds only for `Documents`.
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
        second_reader: str | os.PathLike[str] | Reader | None = None,
        **kwargs: Any,
    ) -> None:
        base = {name: kwargs.pop(name) for name in _BASE_ARGUMENTS + _PROCESSORS if name in kwargs}
        given = {name: kwargs[name] for name in kwargs if name not in _LOADING_ARGUMENTS}
        self._has_own_postprocess = type(self).postprocess is not QuestionAnsweringPipeline.postprocess
        self.options = Options.of(model.config)
        if not self._has_own_postprocess:
            self.options = self.options.updated(**given)
        device = base.get("device")
        # One question is thousands of small operations, which a GPU runs more slowly than our CPU kernels.
        if isinstance(model.config, ReaderConfig) and device is None:
            base["device"] = None if getattr(model, "hf_device_map", None) else model.device
        Pipeline.__init__(self, model, tokenizer, **{"task": "question-answering", **base})  # type: ignore[arg-type]
        self.model.eval()
        if self._has_own_postprocess:
            self.options, self._postprocess_params = self._subclass_parameters(given)
        if isinstance(second_reader, str | os.PathLike):
            second_reader = QuestionAnsweringPipeline(*load_checkpoint(second_reader), device=device)
        if not isinstance(second_reader, Reader | None):
            kind = type(second_reader).__name__
            raise InputError(f"second_reader must be a folder, a Hub name or a pipeline, not {kind}.")
        TextEncoder(tokenizer).check_model(model)
        Reader.__init__(self, self.engine, tokenizer, self.options, second_reader)

    @property
    def engine(self) -> TorchEngine:
        """Made anew, since a caller may replace `model`."""
        return TorchEngine(self.model, self.device)

    @staticmethod
    def create_sample(question: str | list[str], context: str | list[str]) -> Sample | list[Sample]:
        """Objects that the pipeline accepts in place of dicts."""
        samples, shape = read_call((), question, context)
        return next(samples) if shape == "one" else list(samples)

    def __call__(
        self, *inputs: Any, question: Any = None, context: Any = None, candidates: Any = None, **kwargs: Any
    ) -> Any:
        inputs += tuple(kwargs.pop(name) for name in ("inputs", "data", "X") if name in kwargs)
        if not self._has_own_postprocess:
            return self._call(inputs, question, context, candidates, self.options.updated(**kwargs), self.answer)
        options, parameters = self._subclass_parameters(kwargs)
        return self._call(inputs, question, context, candidates, options, partial(self._answer_in_steps, parameters))

    # The rest is transformers' three steps, which run only for a subclass that overrides `postprocess`.

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        options = self.options.updated(**kwargs)
        given = {"top_k" if name == "topk" else name for name in kwargs if kwargs[name] is not None}
        return {"options": options}, {}, {name: getattr(options, name) for name in OLD_PARAMETERS if name in given}

    def _subclass_parameters(self, given: dict[str, Any]) -> tuple[Options, dict[str, Any]]:
        """The options, and what `postprocess` is passed. The subclass may add to that in `_sanitize_parameters`."""
        before, _, after = self._sanitize_parameters(**given)
        return before.pop("options", self.options).updated(**before), self._postprocess_params | after

    def _answer_in_steps(self, parameters: dict[str, Any], samples: list[Sample], options: Options) -> list[Any]:
        if self.second_reader is not None or any(sample.documents for sample in samples):
            raise InputError("A subclass with its own `postprocess` takes no Documents and no second reader.")
        outputs = (self._forward(self.preprocess(sample, options), options) for sample in samples)
        return [self.postprocess(own, **parameters) for own in outputs]

    def preprocess(self, sample: Sample, options: Options) -> tuple[Sample, list[Window]]:  # type: ignore[override]
        return sample, self.windows([sample], options)[0]

    def _forward(self, prepared: tuple[Sample, list[Window]], options: Options) -> list[dict[str, Any]]:  # type: ignore[override]
        return old_outputs(self.engine, self.encoder, *prepared, options)

    def postprocess(self, model_outputs: list[dict[str, Any]], *old: Any, **named: Any) -> Any:  # type: ignore[override]
        """The answers from one question's windows."""
        options = model_outputs[0]["options"].updated(**dict(zip(OLD_PARAMETERS, old, strict=False)), **named)
        return self.decode(model_outputs[0]["example"], list(map(from_old_output, model_outputs)), options)
