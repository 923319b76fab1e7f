"""The stages of a run, once its data and settings are known."""

import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

from torch import Tensor, nn
from transformers import ProgressCallback, TrainingArguments
from transformers.trainer_utils import EvalLoopOutput

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.metrics import describe_scores
from hf_mrc.answering.tasks import task_of_data
from hf_mrc.data.schema import Examples
from hf_mrc.errors import InputError
from hf_mrc.evaluation.by_field import FieldScores, field_scores
from hf_mrc.evaluation.report import METRICS
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.modeling.modeling_aoa import AoAForQuestionAnswering
from hf_mrc.modeling.reranker_file import RerankerFile
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
from hf_mrc.training import options as training_options
from hf_mrc.training.datasets.other_questions import Readings
from hf_mrc.training.run import initial_model, record, retention
from hf_mrc.training.run.initial_model import ModelAndTokenizer
from hf_mrc.training.run.processes import Processes
from hf_mrc.training.run.recipes import Recipe
from hf_mrc.training.run.settings import Settings
from hf_mrc.training.tasks import TaskTraining
from hf_mrc.training.trainer import QuestionAnsweringTrainer


class SaveError(OSError):
    """A model or a checkpoint could not be written."""


class RunTrainer(QuestionAnsweringTrainer):
    answers: list[str]  # Of the latest validation.

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> EvalLoopOutput:
        output = super().evaluation_loop(*args, **kwargs)
        self.answers = [one["prediction_text"] for one in cast(list[dict[str, Any]], output.predictions)]
        return output

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Tensor] | None = None) -> None:
        with self._writing(Path(str(output_dir or self.args.output_dir))):
            super()._save(output_dir, state_dict)

    def _save_checkpoint(self, model: nn.Module, trial: dict[str, object] | None) -> None:
        checkpoint = Path(str(self.args.output_dir), f"checkpoint-{self.state.global_step}")
        try:
            with self._writing(checkpoint):
                super()._save_checkpoint(model, trial)
        except SaveError:
            state = checkpoint / "trainer_state.json"  # Trainer writes it last.
            if not state.exists() or not state.stat().st_size:
                shutil.rmtree(checkpoint, ignore_errors=True)
            raise

    def save_state(self) -> None:
        with self._writing(Path(str(self.args.output_dir))):
            super().save_state()

    def _end_progress_bar(self) -> None:
        """Or it would be drawn once more, after the error."""
        for callback in self.callback_handler.callbacks:
            if isinstance(callback, ProgressCallback) and callback.training_bar is not None:
                callback.training_bar.close()

    @contextmanager
    def _writing(self, folder: Path) -> Iterator[None]:
        try:
            yield
        except SaveError:
            raise
        except Exception as error:  # torch, safetensors and tokenizers each have their own for a full disk.
            self._end_progress_bar()
            cause = error.__context__ if isinstance(error.__context__, OSError) else error
            free = shutil.disk_usage(next(path for path in (folder, *folder.absolute().parents) if path.exists())).free
            raise SaveError(
                f"Cannot write {folder}, on a disk with {free // 10**6:,} MB free: {str(cause).partition(chr(10))[0]}. "
                "Make room, and add --resume to go on from the last whole checkpoint."
            ) from error


@dataclass(frozen=True)
class Candidate:
    """A model that could be saved, in its trainer, with its validation scores."""

    trainer: RunTrainer
    scores: dict[str, float]
    loss: float
    fields: FieldScores


@dataclass(frozen=True)
class Stages:
    architecture: str
    task: TaskTraining
    recipe: Recipe
    settings: Settings
    arguments: TrainingArguments
    processes: Processes
    examples: Examples
    validation: Examples

    def score_start(self, start: str, rerank: bool, resuming: bool) -> Candidate | None:
        """The starting model as it is, without new words."""
        note = self.processes.note
        if not self.validation:
            note("no document is small enough to hold out, so nothing checks that training helps. Add --validation.")
            return None
        try:
            reader = self.processes.once(partial(self._load_start, start, rerank, lambda _: None))
        except InputError as error:
            if not resuming:
                raise
            note(f"the result cannot be compared with the starting model: {error}")
            return None
        windows = {name: value for name, value in self.settings.trainer.items() if name not in training_options.NAMES}
        baseline = self._validated(self._trainer(reader, **windows))
        note(f"before training: {self._describe(baseline)}")
        return baseline

    def first_model(self, start: str | None, vectors: str | None) -> ModelAndTokenizer:
        if start is None:
            fields = self.recipe.config | self.settings.config
            return initial_model.build(self.architecture, fields, self.examples, vectors or self.recipe.vectors)
        reader = self._load_start(start, False, self.processes.note)
        reader = initial_model.with_encoder_settings(reader, self.settings.config)
        if not vectors and (published := reader.model.config.vector_source):
            vectors = published if self.recipe.downloads_vectors else "none"
        vectors = vectors or record.vectors_of(Path(start).expanduser())
        return initial_model.with_frequent_words(reader, self.examples, vectors, self.processes.note)

    def _load_start(self, start: str, rerank: bool, note: Callable[[str], None]) -> ModelAndTokenizer:
        reader = initial_model.load(start, self.architecture, self.settings.config, note)
        if isinstance(reader.model, AoAForQuestionAnswering) and not rerank:
            reader.model._use_reranker(None)
        return reader

    def unchanged_start(self, start: str | None, resuming: bool) -> ModelAndTokenizer | None:
        """The R-Net whose answers to other questions are to be kept, without this run's settings and new words."""
        if start is None or self.architecture != "rnet":
            return None
        try:
            model, tokenizer = initial_model.load(start, self.architecture, {}, self.processes.note)
        except InputError as error:
            if not resuming:
                raise
            self.processes.note(f"the last checkpoint stands in for the starting model: {error}")
            return None
        return ModelAndTokenizer(model.to(self.arguments.device), tokenizer)

    def retained(self, start: ModelAndTokenizer, reader: ModelAndTokenizer) -> dict[str, float]:
        measure = partial(retention.retained, Readings(*start), Readings(*reader), self.examples + self.validation)
        if shares := self.processes.once(measure):
            self.processes.note(retention.describe(shares))
        return shares

    def trainer(
        self, reader: ModelAndTokenizer, start: ModelAndTokenizer | None, teacher: str | None, strict: bool
    ) -> RunTrainer:
        arguments, optimizer = self.arguments, None
        if self.recipe.optimizer and "optim" not in self.settings.arguments:
            model = reader.model.to(arguments.device)
            optimizer = self.recipe.optimizer(model, arguments.learning_rate, arguments.weight_decay)
        return self._trainer(
            reader,
            train_dataset=self.examples,
            optimizers=(optimizer, None),
            strict=strict,
            start=start,
            teacher=self._load_teacher(teacher) if teacher else None,
            **self.recipe.trainer_options(arguments) | self.settings.trainer,
        )

    def _load_teacher(self, name: str) -> QuestionAnsweringPipeline:
        model, tokenizer = load_checkpoint(name)
        # Among several processes, a pipeline stays wherever its model is, whatever device it is given.
        return QuestionAnsweringPipeline(model.to(self.arguments.device), tokenizer, device=self.arguments.device)

    def _trainer(self, reader: ModelAndTokenizer, **options: Any) -> RunTrainer:
        try:
            return RunTrainer(
                reader.model,
                self.arguments,
                eval_dataset=self.validation or None,
                processing_class=reader.tokenizer,
                **options,
            )
        except RuntimeError as error:  # How Trainer says that a setting needs a library that is not installed.
            raise InputError(f"Bad training settings: {error}") from error

    def finish(self, trainer: RunTrainer, reader: ModelAndTokenizer, rerank: bool) -> Candidate:
        """Score the trained model, with a re-ranker if it is to have one."""
        model, note = reader.model, self.processes.note
        if rerank and isinstance(model, AoAForQuestionAnswering):
            if self.validation:
                note(f"the reader alone: {self._describe(self._validated(trainer))}. Fitting the re-ranker.")
                model._use_reranker(self.processes.once(partial(self._fit_reranker, model, reader.tokenizer)))
            else:
                note("there is no validation data to tune a re-ranker on, so the model has none.")
        return self._validated(trainer) if self.validation else Candidate(trainer, {}, math.nan, {})

    def _fit_reranker(self, model: AoAForQuestionAnswering, tokenizer: GloveCharTokenizer) -> RerankerFile | None:
        from hf_mrc.training.reranker_fitting import fit_reranker  # It imports Numba.

        note = self.processes.note
        try:
            weights = fit_reranker(model, tokenizer, self.examples, self.validation)
        except InputError as error:  # The reader is still worth saving.
            note(f"the model has no re-ranker: {error}")
            return None
        note(f"the re-ranker's weights: {', '.join(f'{name} {weight:.3f}' for name, weight in weights.items())}.")
        note("they are tuned on the validation data, so its re-ranked accuracy is a little high.")
        return model._reranker

    def better(self, baseline: Candidate, trained: Candidate) -> Candidate:
        """By the measure that chose among the checkpoints. A tie, common on few questions, goes to training."""
        metric = str(self.arguments.metric_for_best_model or self.task.metrics[0]).removeprefix("eval_")
        before, after = (-one.loss if metric == "loss" else one.scores[metric] for one in (baseline, trained))
        note, outcome = self.processes.note, f"after training: {self._describe(trained)}."
        if after >= before:
            note(f"{outcome} That is {'better' if after > before else 'no worse'}, so the trained model is kept.")
            return trained
        if not self.settings.arguments.get("load_best_model_at_end", True):
            note(f"{outcome} That is worse, but load_best_model_at_end is off, so the trained model is kept.")
            return trained
        note(f"{outcome} That is worse, so the starting model is kept.")
        if checkpoint := trained.trainer.state.best_model_checkpoint:
            note(f"the trained one is in {checkpoint}.")
        return baseline

    def _validated(self, trainer: RunTrainer) -> Candidate:
        logged = trainer.evaluate()
        scores = {name: logged[f"eval_{name}"] for name in sorted(self.task.metrics)}
        fields = field_scores(METRICS[task_of_data(self.validation)], trainer.answers, self.validation)
        return Candidate(trainer, scores, logged["eval_loss"], fields)

    def _describe(self, candidate: Candidate) -> str:
        return describe_scores(candidate.scores, len(self.validation))
