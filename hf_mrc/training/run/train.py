"""One run of training: from a recipe and data files to a folder with the best model."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import cast

from transformers import set_seed

from hf_mrc.data.examples import load_examples
from hf_mrc.data.names import are_public
from hf_mrc.data.schema import Examples, require_answers
from hf_mrc.data.sources import Source
from hf_mrc.errors import InputError
from hf_mrc.evaluation.by_field import FieldScores, places_by_field
from hf_mrc.training.datasets.holdout import hold_out
from hf_mrc.training.run import initial_model, record
from hf_mrc.training.run.folder import RunFolder
from hf_mrc.training.run.processes import Processes
from hf_mrc.training.run.recipes import Recipe, find_recipe
from hf_mrc.training.run.settings import CONFIGS, Settings, keep_to_one_gpu, training_arguments
from hf_mrc.training.run.stages import Stages
from hf_mrc.training.state_cache import remembered_states
from hf_mrc.training.tasks import TaskTraining, training_for

Name = str | os.PathLike[str]
Loader = Callable[[Source], Examples]


@dataclass(frozen=True)
class TrainingResult:
    folder: Path
    questions: int  # Of the validation data. Without any, the scores are empty.
    scores: dict[str, float]  # Of the saved model.
    scores_before: dict[str, float]  # Of the starting model, if there was one.
    kept_start: bool  # Whether training made it worse, so that the starting model is the saved one.
    # For each field of a filled table, the saved model's scores as `evaluate` gives them, and the starting model's.
    fields: FieldScores = field(default_factory=dict)
    fields_before: FieldScores = field(default_factory=dict)
    # In per cent, how many of the start's sure `answers` and `abstentions` on other questions a trained R-Net keeps.
    retained: dict[str, float] = field(default_factory=dict)


def train(
    architecture: str,
    data: Source | Sequence[Name] | None = None,
    *,
    output: Name,
    validation: Source | None = None,
    recipe: str = "fast",
    vectors: Name | None = None,
    start: Name | None = None,
    teacher: Name | None = None,
    rerank: bool = True,
    epochs: float | None = None,
    max_steps: int | None = None,
    resume: bool = False,
    strict: bool = False,
    public_data: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    settings: Mapping[str, object] | None = None,
) -> TrainingResult:
    """Do what `hf-mrc train` does. Notes on the way go to stderr.

    Args:
        architecture: "rnet" or "aoa".
        data: Whatever `read_examples` takes, or a list of files. For R-Net, SQuAD by default.
        output: The folder for checkpoints and the best model.
        validation: By default, whole documents are held out of `data`.
        recipe: "fast", "paper" or, for R-Net, "paper-tuned".
        vectors: As for `build_reader`, or "none". By default the recipe's, or the starting model's.
        start: The checkpoint to fine-tune, as with `--from`. It is saved instead if training makes it worse.
        teacher: A checkpoint whose guesses an R-Net also learns from.
        rerank: Fit an AoA model's re-ranker.
        resume: Go on from the last whole checkpoint in `output`.
        strict: Refuse wrong offsets, and ambiguous or absent answers.
        public_data: Says that the data is public, under this name. Otherwise only a public Hub dataset counts as such.
        columns, encoding: As for `read_examples`. They hold for all of `data` and for `validation`.
        settings: Fields of the model's config or of `TrainingArguments`, and the trainer's options, as with `--set`.
    """
    vectors, start, teacher = (None if name is None else os.fspath(name) for name in (vectors, start, teacher))
    plan = find_recipe(architecture, recipe, fine_tuning=start is not None)
    lengths = {"num_train_epochs": epochs, "max_steps": max_steps}
    given = {**(settings or {}), **{name: value for name, value in lengths.items() if value is not None}}
    chosen, task = Settings.sort(given, architecture), training_for(CONFIGS[architecture]())
    folder = RunFolder(Path(output).expanduser())
    folder.check(resume)
    earlier = record.load(folder.path) if resume and folder.has_checkpoints() else None

    load = partial(load_examples, strict=strict, columns=columns, encoding=encoding)
    everything = _read(data, task, load)
    if public_data:
        everything.names = [public_data]
    plan = plan.for_run(len(everything), is_table=bool(places_by_field(everything)))
    examples, held_out = _split(everything, validation, plan, load)
    if public_data and validation is not None and not are_public(held_out.names):
        held_out = Examples(held_out, [f"validation data for {public_data}"])
    plan = plan.sized(len(examples), sum(len(one["context"]) for one in examples) / len(examples))
    arguments = training_arguments(folder.path, plan.arguments | chosen.arguments, bool(held_out), task.metrics)
    processes = Processes(arguments)
    note = processes.note
    sources = {"--from": start and os.path.normpath(start), "--vectors": vectors and os.path.normpath(vectors)}
    choices = {"recipe": recipe, record.EDITION: plan.edition, **sources} | ({"teacher": teacher} if teacher else {})
    this_run = record.describe(given | choices, examples, held_out)
    if earlier:
        record.require_same(earlier, this_run, note)
    checkpoint = folder.last_whole_checkpoint(not arguments.save_only_model, note) if resume else None
    keep_to_one_gpu(arguments, note)
    in_processes = f", in {processes.count} processes" if processes.count > 1 else ""
    note(f"training on {len(examples)} questions and validating on {len(held_out)}{in_processes}.")

    stages = Stages(architecture, task, plan, chosen, arguments, processes, examples, held_out)
    with remembered_states() if start else nullcontext():
        baseline = None if start is None else stages.score_start(start, rerank, resuming=checkpoint is not None)
        unchanged = stages.unchanged_start(start, resuming=checkpoint is not None)
        set_seed(arguments.seed)
        if checkpoint:
            note(f"resuming from {checkpoint}.")
            reader = initial_model.load(str(checkpoint), architecture, {}, note)
        else:
            reader = processes.once(partial(stages.first_model, start, vectors))
        trainer = stages.trainer(reader, unchanged, teacher, strict)
        if arguments.should_save and not checkpoint:
            record.save(folder.path, this_run)
        with warnings.catch_warnings():
            # We set it, not the user, and `TrainingArguments` cannot name its successor.
            warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated", FutureWarning)
            trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
        trainer.save_state()

        trained = stages.finish(trainer, reader, rerank)
        best = stages.better(baseline, trained) if baseline else trained
        retained = stages.retained(unchanged, reader) if unchanged and best is trained else {}
    best.trainer.save_model()
    if folder.has_foreign_readme():
        note(f"{folder.path} has a README.md of its own, so no model card is written.")
    else:
        best.trainer.create_model_card()
    note(f"saved the model in {folder.path}.")
    before, fields_before = (baseline.scores, baseline.fields) if baseline else ({}, {})
    return TrainingResult(
        folder.path, len(held_out), best.scores, before, best is baseline, best.fields, fields_before, retained
    )


def _read(data: Source | Sequence[Name] | None, task: TaskTraining, load: Loader) -> Examples:
    if data is None:
        if task.default_data is None:
            raise InputError("Name the questions to train on with --train. This reader has no default.")
        data = task.default_data
    listed = data if isinstance(data, list | tuple) else []
    files = [one for one in listed if isinstance(one, str | os.PathLike)]
    sources: Sequence[Source] = files if files and len(files) == len(listed) else [cast(Source, data)]
    parts = [load(source) for source in sources]
    examples = Examples([one for part in parts for one in part], [name for part in parts for name in part.names])
    require_answers(examples, "Training")
    return examples


def _split(examples: Examples, validation: Source | None, plan: Recipe, load: Loader) -> tuple[Examples, Examples]:
    if validation is None:
        training, held_out = hold_out(examples, 0, plan.held_out_share)
        names = [f"held out of {', '.join(examples.names)}"]
        return Examples(training, examples.names), Examples(held_out, names)
    given = load(validation)
    require_answers(given, "Validation")
    return examples, given
