"""One run of `hf-mrc train`: from a recipe and flags to a folder with the best model."""

import argparse
import hashlib
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from huggingface_hub.errors import StrictDataclassError
from transformers import set_seed

from hf_mrc.answering.question_answering import QuestionAnsweringPipeline
from hf_mrc.cli.evaluate import describe_scores, predict
from hf_mrc.cli.loading import load_checkpoint
from hf_mrc.cli.training_settings import group, training_arguments
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Example, require_answers
from hf_mrc.errors import InputError
from hf_mrc.modeling.configuration_rnet import RNetConfig
from hf_mrc.training import metrics
from hf_mrc.training.building import add_frequent_words, build_reader
from hf_mrc.training.holdout import hold_out
from hf_mrc.training.recipes import RECIPES
from hf_mrc.training.trainer import QuestionAnsweringTrainer

DEFAULT_DATA = "rajpurkar/squad:train"
RUN_FILE = "run.json"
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
    recipe, groups = RECIPES[command.recipe], group(settings)
    checkpoint = _find_checkpoint(command.output, command.resume)
    examples = [example for source in command.train or [DEFAULT_DATA] for example in load_examples(source)]
    require_answers(examples, "Training")
    if command.validation:
        validation = load_examples(command.validation)
        require_answers(validation, "Validation")
    else:
        examples, validation = hold_out(examples, seed=0)
    _note(f"training on {len(examples)} questions and validating on {len(validation)}.")
    arguments = training_arguments(command.output, recipe.arguments | groups["arguments"], bool(validation))
    run = {name: value for name, value in settings.items() if name not in _FREE_ON_RESUME} | {
        "recipe": command.recipe,
        "data": hashlib.sha256(json.dumps([examples, validation]).encode()).hexdigest(),
    }

    set_seed(arguments.seed)
    if checkpoint:
        _require_same_run(command.output / RUN_FILE, run)
        _note(f"resuming from {checkpoint}.")
        model, tokenizer = load_checkpoint(checkpoint)
    elif command.start is not None:
        model, tokenizer = load_checkpoint(command.start, **groups["config"])
        if not isinstance(model.config, RNetConfig):
            raise InputError(f"{command.start} is a {model.config.model_type} model, not an R-Net.")
        if validation:
            _note(f"before training: {describe_scores(_score(model, tokenizer, validation), len(validation))}")
        tokenizer = _add_words(model, tokenizer, examples, command.vectors)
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
    try:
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
    except RuntimeError as error:  # How Trainer says that a setting needs a library that is not installed.
        raise InputError(f"Bad training settings: {error}") from error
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


def _score(model: Any, tokenizer: Any, examples: list[Example]) -> dict[str, float]:
    return metrics.score(predict(QuestionAnsweringPipeline(model, tokenizer, device="cpu"), examples), examples)


def _add_words(model: Any, tokenizer: Any, examples: list[Example], vectors: str | None) -> Any:
    if vectors == "none":
        return tokenizer
    source = vectors or model.config.vector_source
    try:
        grown = add_frequent_words(model, tokenizer, examples, source)
    except InputError as error:
        raise InputError(
            f"{error} Name the model's vectors with --vectors, or add no words with --vectors none."
        ) from error
    model.config.vector_source = source
    _note(f"added {len(grown) - len(tokenizer)} frequent words of the training data to the vocabulary.")
    return grown


def _note(text: str) -> None:
    print(f"hf-mrc: {text}", file=sys.stderr)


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
