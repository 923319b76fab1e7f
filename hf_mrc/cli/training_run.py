"""One run of `hf-mrc train`: from a recipe and flags to a folder with the best model."""

import argparse
import difflib
import hashlib
import json
import sys
from contextlib import redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from transformers import TrainingArguments, set_seed

from hf_mrc.cli.loading import load_checkpoint
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import require_answers
from hf_mrc.errors import InputError
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.training.building import build_reader
from hf_mrc.training.holdout import hold_out
from hf_mrc.training.recipes import RECIPES
from hf_mrc.training.trainer import QuestionAnsweringTrainer

DEFAULT_DATA = "rajpurkar/squad:train"
RUN_FILE = "run.json"
_GROUPS = {
    "config": list(RNetConfig.__annotations__),
    "arguments": [field.name for field in fields(TrainingArguments) if field.init and field.name != "output_dir"],
    "windows": ["max_seq_len", "doc_stride", "max_question_len", "max_answer_len"],
}
_ARGUMENTS: dict[str, Any] = {
    "per_device_train_batch_size": 32,
    "per_device_eval_batch_size": 64,
    "logging_steps": 100,
    "save_steps": 500,
    "save_total_limit": 2,
    "report_to": "none",
}
# A resumed run may change these, since they do not change the steps already taken.
_FREE_ON_RESUME = (
    "num_train_epochs",
    "max_steps",
    "logging_steps",
    "disable_tqdm",
    "use_cpu",
    "dataloader_num_workers",
)


def train(command: argparse.Namespace, settings: dict[str, Any]) -> tuple[dict[str, float], int] | None:
    """Returns the saved model's validation scores and the number of questions, if there is validation data."""
    recipe, groups = RECIPES[command.recipe], _group(settings)
    checkpoint = _find_checkpoint(command.output, command.resume)
    examples = [example for source in command.train or [DEFAULT_DATA] for example in load_examples(source)]
    require_answers(examples, "Training")
    if command.validation:
        validation = load_examples(command.validation)
        require_answers(validation, "Validation")
    else:
        examples, validation = hold_out(examples, seed=0)
    _note(f"training on {len(examples)} questions and validating on {len(validation)}.")
    arguments = _training_arguments(command.output, recipe.arguments | groups["arguments"], bool(validation))
    run = {name: value for name, value in settings.items() if name not in _FREE_ON_RESUME} | {
        "recipe": command.recipe,
        "data": hashlib.sha256(json.dumps([examples, validation]).encode()).hexdigest(),
    }

    set_seed(arguments.seed)
    if checkpoint:
        _require_same_run(command.output / RUN_FILE, run)
        _note(f"resuming from {checkpoint}.")
        model, tokenizer = load_checkpoint(checkpoint)
    elif command.start:
        model, tokenizer = load_checkpoint(command.start, **groups["config"])
        if not isinstance(model.config, RNetConfig):
            raise InputError(f"{command.start} is a {model.config.model_type} model, not an R-Net.")
    else:
        try:
            config = RNetConfig(**recipe.config | groups["config"])
        except StrictDataclassError as error:
            raise InputError(str(error)) from error
        vectors = command.vectors or recipe.vectors
        model, tokenizer = build_reader(config, examples, None if vectors == "none" else vectors)

    optimizer = None
    if recipe.optimizer and "optim" not in settings:  # Trainer gives such an optimizer no rate of its own accord.
        optimizer = recipe.optimizer, {"lr": arguments.learning_rate, **recipe.optimizer_settings}
    trainer = QuestionAnsweringTrainer(
        model,
        arguments,
        train_dataset=examples,
        eval_dataset=validation or None,
        processing_class=tokenizer,
        optimizer_cls_and_kwargs=optimizer,
        strict=command.strict,
        **groups["windows"],
    )
    if arguments.should_save:
        command.output.mkdir(parents=True, exist_ok=True)
        (command.output / RUN_FILE).write_text(json.dumps(run, indent=2))
    with redirect_stdout(sys.stderr):  # Trainer prints its logs.
        trainer.train(resume_from_checkpoint=checkpoint)
        trainer.save_model()
        trainer.save_state()
        _note(f"saved the model in {command.output}.")
        scores = trainer.evaluate() if validation else None
    if scores is None or not arguments.should_save:
        return None
    return {name: scores[f"eval_{name}"] for name in ("exact_match", "f1")}, len(validation)


def _note(text: str) -> None:
    print(f"hf-mrc: {text}", file=sys.stderr)


def _group(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    known = [name for names in _GROUPS.values() for name in names]
    for name in settings:
        if name not in known:
            hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, known, n=1))
            raise InputError(f"--set {name} is no field of RNetConfig or TrainingArguments.{hint}")
    return {group: {name: settings[name] for name in names if name in settings} for group, names in _GROUPS.items()}


def _training_arguments(output: Path, chosen: dict[str, Any], validating: bool) -> TrainingArguments:
    values: dict[str, Any] = _ARGUMENTS | {"dataloader_pin_memory": torch.cuda.is_available()} | chosen
    for field in fields(TrainingArguments):
        value = values.get(field.name, field.default)
        if type(field.default) in (bool, int, float) and not isinstance(value, int | float):
            raise InputError(f"{field.name} must be like its default, {json.dumps(field.default)}, not {value!r}.")
    for name in ("num_train_epochs", "max_steps", "per_device_train_batch_size", "per_device_eval_batch_size"):
        if not values.get(name, 1) > 0:
            raise InputError(f"{name} must be above 0, not {values[name]}.")
    if validating:
        best = {"load_best_model_at_end": True, "metric_for_best_model": "f1"}
        values = (
            best | {"eval_strategy": values.get("save_strategy", "steps"), "eval_steps": values["save_steps"]} | values
        )
    try:
        return TrainingArguments(str(output), **values)
    except (ValueError, TypeError, ImportError) as error:
        raise InputError(f"Bad training settings: {error}") from error


def _find_checkpoint(output: Path, resume: bool) -> str | None:
    """The latest checkpoint whose saving was finished. Trainer writes its state last."""
    if output.is_file():
        raise InputError(f"--output {output} is a file, not a folder.")
    states = sorted(output.glob("checkpoint-[0-9]*/trainer_state.json"), key=lambda path: (len(str(path)), path))
    whole = [state.parent for state in states if state.read_bytes().rstrip().endswith(b"\n}")]
    if resume and whole:
        return str(whole[-1])
    if whole or (output / "config.json").exists():
        fix = "Add --resume to go on, or choose" if whole else "Choose"
        raise InputError(
            f"{output} already holds a model{'' if whole else ' and no checkpoint'}. {fix} another --output."
        )
    if resume:
        _note(f"{output} has no checkpoint, so training starts from the beginning.")
    return None


def _require_same_run(path: Path, run: dict[str, Any]) -> None:
    try:
        earlier = json.loads(path.read_text())
    except (OSError, ValueError) as error:
        raise InputError(f"--resume needs the {RUN_FILE} that `hf-mrc train` wrote: {error}") from error
    if changed := [name for name in earlier | run if earlier.get(name) != run.get(name)]:
        raise InputError(f"--resume must repeat the run's command, but this one changes: {', '.join(changed)}.")
