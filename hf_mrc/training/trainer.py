"""A Trainer that takes question-answering examples as they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Sampler, SequentialSampler
from transformers import EvalPrediction, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments
from transformers.trainer_utils import EvalLoopOutput

from hf_mrc.answering.options import Options
from hf_mrc.answering.tasks import task_of
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Examples
from hf_mrc.data.sources import Source
from hf_mrc.errors import InputError
from hf_mrc.evaluation.by_field import may_abstain
from hf_mrc.evaluation.report import METRICS
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.hub.publishing_trainer import PublishingTrainer
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.training import options as training_options
from hf_mrc.training.datasets.cloze_dataset import ClozeDataset
from hf_mrc.training.datasets.other_questions import Readings
from hf_mrc.training.datasets.replay import replay_windows, without_surplus_empties
from hf_mrc.training.datasets.sampler import LengthSampler
from hf_mrc.training.datasets.teacher import add_soft_labels
from hf_mrc.training.datasets.varied_windows import VariedWindows
from hf_mrc.training.datasets.window_dataset import LabelledWindow, WindowCollator, WindowDataset
from hf_mrc.training.losses import TARGETS, added_loss
from hf_mrc.training.options import TrainingOptions
from hf_mrc.training.tasks import training_for

# A model counts as trained to abstain once this share of its training windows lacks the answer.
NO_ANSWER_SHARE = 0.05
# The limit on an answer's length is raised, if need be, to admit this many per cent of the training answers.
ANSWER_PERCENTILE = 95


class QuestionAnsweringTrainer(PublishingTrainer):
    """Cuts examples into windows, labels them, groups them by length, and reports exact match and F1.

    With an AoA model it reads whole documents, and reports accuracy.

    Data sets are whatever `read_examples` takes or returns, and `processing_class` is the tokenizer.
    `predict` gives `{"id", "prediction_text", "score", "start", "end"}` for each example, decoded as the
    pipeline does. A `compute_metrics` gets those as `predictions`, and the examples as `label_ids`.

    The arguments are Trainer's without `data_collator`, and:
        max_seq_len, doc_stride, max_question_len: As in the pipeline.
        max_answer_len: As in the pipeline, whose default it becomes. By default it suits the training answers.
        strict: Refuse training examples with a wrong offset or an absent answer, instead of
            reporting them and repairing or skipping them.
        questions_together: Keep up to this many questions of a passage in one batch, which encodes it once.
        negatives: For each question, how many windows without the answer to draw from other passages in each epoch.
        snippets: For this share of the answers, add in each epoch a few words with the answer and a few without.
        omissions: For this share of them, add the window without the answer's sentence or line, and without another.
        replay: For each question, how many other questions to add in each epoch, with the answers that the model gave
            before training. A question that few of its texts answer then loses most of those that do not.
        start: The model and tokenizer that give those answers, if not the ones that are trained.
        any_occurrence: Where the answer's text recurs, every place counts as right. Like `replay`, it is for R-Net.
        crop_epochs, crop_len: For this many first epochs, cut each window to this many tokens around its answer.
        teacher: A question-answering pipeline, whose guesses give half of the loss.
        teacher_questions: Ask the teacher only this many of the questions.
    """

    def __init__(
        self,
        model: PreTrainedModel | None = None,
        args: TrainingArguments | None = None,
        data_collator: None = None,
        train_dataset: Source | None = None,
        eval_dataset: Source | dict[str, Source] | None = None,
        processing_class: PreTrainedTokenizerBase | None = None,
        *,
        max_seq_len: int | None = None,
        doc_stride: int | None = None,
        max_question_len: int | None = None,
        max_answer_len: int | None = None,
        strict: bool = False,
        teacher: QuestionAnsweringPipeline | None = None,
        start: tuple[PreTrainedModel, PreTrainedTokenizerBase] | None = None,
        **kwargs: Any,
    ) -> None:
        if processing_class is None:
            raise InputError("QuestionAnsweringTrainer needs the tokenizer: pass processing_class=tokenizer.")
        if data_collator is not None:
            raise InputError("QuestionAnsweringTrainer makes its own batches: leave data_collator out.")
        self._encoder = TextEncoder(processing_class)
        self._training = TrainingOptions(
            **{name: kwargs.pop(name) for name in training_options.NAMES if name in kwargs}
        )
        if teacher is None and self._training.teacher_questions is not None:
            raise InputError("teacher_questions needs a teacher.")
        self._extra_metrics = kwargs.pop("compute_metrics", None)
        examples = None if train_dataset is None else load_examples(train_dataset, strict)
        # The data is cut afterwards, since with `model_init` there is no model yet to say how.
        super().__init__(model, args, WindowCollator(self._encoder), examples, eval_dataset, processing_class, **kwargs)

        self._encoder.check_model(self.model)
        if (self._training.replay or self._training.any_occurrence) and self._config.model_type != "rnet":
            raise InputError("replay and any_occurrence are for R-Net.")
        self._start = start or (self.accelerator.unwrap_model(self.model), processing_class)
        self._dataset_class = training_for(self._config).dataset
        self._options = Options.of(self._config).updated(
            max_seq_len=max_seq_len,
            doc_stride=doc_stride,
            max_question_len=max_question_len,
            max_answer_len=max_answer_len,
        )
        if examples is not None:
            # In a distributed run, the other processes then find the first one's caches.
            with self.args.main_process_first(desc="preparing the data"):
                self.train_dataset = self._training_windows(examples, strict, teacher, max_answer_len is None)
        self.eval_dataset = self._windows(eval_dataset)

    def _training_windows(
        self, examples: Examples, strict: bool, teacher: QuestionAnsweringPipeline | None, fit_answer_len: bool
    ) -> WindowDataset | VariedWindows | ClozeDataset:
        taught = without_surplus_empties(examples) if self._training.replay else examples
        dataset = self._dataset_class(taught, self._encoder, self._options, True, strict)
        varied, variations = self._training.varies_windows, ", ".join(training_options.VARIATIONS)
        if not isinstance(dataset, WindowDataset):
            if varied or teacher is not None:
                raise InputError(f"{variations} and teacher are for models that answer with spans.")
            return dataset
        if varied and not training_options.can_vary_windows(self.args):
            raise InputError(f"{variations} cannot go with persistent workers or sequential sampling.")
        if teacher is not None:
            add_soft_labels(dataset, teacher, self._training.teacher_questions)
        if self._training.any_occurrence:
            dataset.accept_any_occurrence()
        if fit_answer_len:
            usual = int(np.percentile(dataset.answer_lengths or [1], ANSWER_PERCENTILE, method="higher"))
            self._options = replace(self._options, max_answer_len=max(usual, self._options.max_answer_len))
        if not varied:
            return dataset
        replay = self._replay(examples) if self._training.replay else []
        return VariedWindows(dataset, self._training, self._data_seed, self._encoder.unknown_id, replay)

    def _replay(self, examples: Examples) -> list[LabelledWindow]:
        """As many windows as suit the run's length."""
        args, (model, tokenizer) = self.args, self._start
        draws = self._training.replay * len(examples) * args.num_train_epochs
        if args.max_steps > 0:
            draws = args.max_steps * args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        start = Readings(model.to(args.device), tokenizer)
        return replay_windows(start, self._encoder, examples, draws, self._data_seed)

    @property
    def _config(self) -> PreTrainedConfig:
        return self.accelerator.unwrap_model(self.model).config

    @property
    def _data_seed(self) -> int:
        return self.args.seed if self.args.data_seed is None else self.args.data_seed

    def _windows(self, data: Any) -> Any:
        if data is None or isinstance(data, WindowDataset | ClozeDataset):
            return data
        if isinstance(data, dict):
            return {name: self._windows(part) for name, part in data.items()}
        examples = load_examples(data)
        abstain = may_abstain(examples, getattr(self._config, "trained_no_answer", False))
        options = replace(self._options, handle_impossible_answer=abstain)
        return self._dataset_class(examples, self._encoder, options, training=False)

    def get_train_dataloader(self) -> DataLoader[LabelledWindow]:
        if isinstance(self.train_dataset, WindowDataset | VariedWindows):
            self._config.max_answer_len = self._options.max_answer_len
            if hasattr(self._config, "trained_no_answer"):  # Training only on answerable questions unlearns abstaining.
                taught = self.train_dataset.share_without_answer() >= NO_ANSWER_SHARE
                self._config.trained_no_answer = taught or bool(
                    self._training.replay and self._config.trained_no_answer
                )
        self._note_data(getattr(self.train_dataset, "names", []))
        return super().get_train_dataloader()

    def _run_epoch(self, *args: Any, **kwargs: Any) -> None:
        """Resumed at its last step, Trainer would take one more."""
        if self.state.global_step < self.state.max_steps:
            super()._run_epoch(*args, **kwargs)

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Tensor], return_outputs: bool = False, *args: Any, **kwargs: Any
    ) -> Any:
        targets = {name: inputs.pop(name) for name in TARGETS if name in inputs}
        loss, outputs = super().compute_loss(model, inputs, True, *args, **kwargs)
        if targets:
            logits = torch.stack([outputs.start_logits, outputs.end_logits], dim=1).float()
            # R-Net adds the start's loss to the end's. Other models take the mean of the two.
            loss = loss + added_loss(logits, targets) / (1 if self._config.model_type == "rnet" else 2)
        return (loss, outputs) if return_outputs else loss

    def get_eval_dataloader(self, eval_dataset: Any = None) -> DataLoader[LabelledWindow]:
        named = (
            isinstance(self.eval_dataset, dict) and isinstance(eval_dataset, str) and eval_dataset in self.eval_dataset
        )
        with self._whole_evaluation():
            return super().get_eval_dataloader(eval_dataset if named else self._windows(eval_dataset))

    def get_test_dataloader(self, test_dataset: Any) -> DataLoader[LabelledWindow]:
        with self._whole_evaluation():
            return super().get_test_dataloader(self._windows(test_dataset))

    @contextmanager
    def _whole_evaluation(self) -> Iterator[None]:
        """Decoding needs the logits of every window, in one array, whatever the arguments say."""
        before = self.args.dataloader_drop_last, self.args.eval_do_concat_batches
        self.args.dataloader_drop_last, self.args.eval_do_concat_batches = False, True
        try:
            yield
        finally:
            self.args.dataloader_drop_last, self.args.eval_do_concat_batches = before

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler[int] | None:
        dataset: Any = self.train_dataset if train_dataset is None else train_dataset
        if self.args.train_sampling_strategy == "sequential":
            return SequentialSampler(dataset)
        # Grouped by the batch of a whole optimizer step, so that how it is divided does not change the order.
        batch_size = self._train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size
        return LengthSampler(dataset, batch_size, self._data_seed, self._training.questions_together)

    def _get_eval_sampler(self, eval_dataset: Any) -> Sampler[int] | None:
        return SequentialSampler(eval_dataset)  # Decoding relies on the order.

    def evaluation_loop(
        self,
        dataloader: DataLoader[LabelledWindow],
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> EvalLoopOutput:
        with self._whole_evaluation():
            loss_only = self.args.prediction_loss_only
            output = super().evaluation_loop(dataloader, description, loss_only, ignore_keys, metric_key_prefix)
        if output.predictions is None:
            return output
        dataset: Any = dataloader.dataset
        answers = dataset.answers(*output.predictions[:2], self.model)
        texts = [answer.pop("answer") for answer in answers]
        predictions: Any = [
            {"id": example["id"], "prediction_text": text, **answer}
            for example, text, answer in zip(dataset.examples, texts, answers, strict=True)
        ]
        scores = METRICS[task_of(self._config)].scores(texts, dataset.examples) if dataset.labelled else {}
        if scores:
            self._note_scores(dataset.names, len(texts), scores)
        if dataset.labelled and self._extra_metrics is not None:
            scores = scores | self._extra_metrics(EvalPrediction(predictions, dataset.examples))
        named = {f"{metric_key_prefix}_{name}": value for name, value in scores.items()}
        return EvalLoopOutput(predictions, None, {**(output.metrics or {}), **named}, len(predictions))
