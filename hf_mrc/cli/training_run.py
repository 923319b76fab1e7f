"""One run of `hf-mrc train`: from a recipe and flags to a folder with the best model."""

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any

from accelerate.utils import broadcast_object_list
from huggingface_hub.errors import StrictDataclassError
from transformers import TrainingArguments, set_seed

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.question_answering import QuestionAnsweringPipeline
from hf_mrc.cli import run_folder
from hf_mrc.cli.evaluate import describe_scores, score
from hf_mrc.cli.training_settings import CONFIGS, group, training_arguments
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Examples, require_answers
from hf_mrc.errors import InputError
from hf_mrc.training.building import add_frequent_words, build_reader
from hf_mrc.training.holdout import hold_out
from hf_mrc.training.recipes import RECIPES, Recipe
from hf_mrc.training.trainer import QuestionAnsweringTrainer

DEFAULT_DATA = "rajpurkar/squad:train"
_SCORES = ("exact_match", "f1", "accuracy")


def train(command: argparse.Namespace, settings: dict[str, Any]) -> tuple[dict[str, float], int] | None:
    """Returns the saved model's validation scores and the number of questions, if there is validation data."""
    cloze = command.architecture == "aoa"
    recipe, groups = RECIPES[command.architecture][command.recipe], group(settings, command.architecture)
    if command.start is not None:
        recipe = recipe.fine_tuning or recipe
    checkpoint = run_folder.find_checkpoint(command.output, command.resume)
    edition = run_folder.recipe_edition(command.output) if checkpoint else len(recipe.earlier)
    examples, validation = _read_data(command)
    recipe = recipe.edition(edition).sized(len(examples))
    arguments = training_arguments(command.output, recipe.arguments | groups["arguments"], bool(validation), cloze)
    once, note = partial(_once, arguments), _note if arguments.process_index == 0 else str
    processes = f", in {arguments.world_size} processes" if arguments.world_size > 1 else ""
    note(f"training on {len(examples)} questions and validating on {len(validation)}{processes}.")
    chosen = {"recipe": command.recipe} | ({"teacher": command.teacher} if command.teacher else {})
    run = run_folder.describe_run(settings | chosen, edition, examples, validation)

    set_seed(arguments.seed)
    if checkpoint:
        run_folder.require_same_run(command.output, run)
        note(f"resuming from {checkpoint}.")
        model, tokenizer = _load(checkpoint, command.architecture)
    elif command.start is not None:
        model, tokenizer = once(partial(_start_from, command, groups["config"], examples, validation))
    else:
        model, tokenizer = once(partial(_build, command, recipe, groups["config"], examples))

    optimizer = None
    if recipe.optimizer and "optim" not in settings:
        optimizer = recipe.optimizer(model.to(arguments.device), arguments.learning_rate, arguments.weight_decay)
    teacher = command.teacher and QuestionAnsweringPipeline(*load_checkpoint(command.teacher), device=arguments.device)
    try:
        trainer = QuestionAnsweringTrainer(
            model,
            arguments,
            train_dataset=examples,
            eval_dataset=validation or None,
            processing_class=tokenizer,
            optimizers=(optimizer, None),
            strict=command.strict,
            teacher=teacher,
            **recipe.trainer_options(arguments) | groups["trainer"],
        )
    except RuntimeError as error:  # How Trainer says that a setting needs a library that is not installed.
        raise InputError(f"Bad training settings: {error}") from error
    del teacher
    if arguments.should_save and not checkpoint:
        run_folder.save_run(command.output, run)
    with redirect_stdout(sys.stderr):  # Trainer prints its logs.
        trainer.train(resume_from_checkpoint=checkpoint)
        trainer.save_state()
        scores = _validate(trainer) if validation else None
        if cloze and command.rerank and scores:
            note(f"the reader alone: {describe_scores(scores, len(validation))}. Fitting the re-ranker.")
            model._use_reranker(once(partial(_fit_reranker, model, tokenizer, examples, validation)))
            scores = _validate(trainer)
        elif cloze and command.rerank:
            note("there is no validation data to tune a re-ranker on, so the model has none.")
        trainer.save_model()
        trainer.create_model_card()
        note(f"saved the model in {command.output}.")
    return (scores, len(validation)) if scores and arguments.process_index == 0 else None


def _read_data(command: argparse.Namespace) -> tuple[Examples, Examples]:
    if not command.train and command.architecture == "aoa":
        raise InputError("Name the cloze questions to train on with --train.")
    parts = [load_examples(source, command.strict) for source in command.train or [DEFAULT_DATA]]
    examples = Examples([example for part in parts for example in part], [part.names[0] for part in parts])
    require_answers(examples, "Training")
    if not command.validation:
        training, held_out = hold_out(examples, seed=0)
        return Examples(training, examples.names), Examples(held_out, [f"held out of {', '.join(examples.names)}"])
    validation = load_examples(command.validation, command.strict)
    require_answers(validation, "Validation")
    return examples, validation


def _once(arguments: TrainingArguments, work: Callable[[], Any]) -> Any:
    """The first process does the work, and all get its result or its error."""
    if arguments.world_size == 1:
        return work()
    try:
        result = work() if arguments.process_index == 0 else None
    except InputError as error:
        result = error
    (result,) = broadcast_object_list([result])
    if isinstance(result, InputError):
        raise result
    return result


def _load(name: str, architecture: str, **config: Any) -> tuple[Any, Any]:
    model, tokenizer = load_checkpoint(name, **config)
    if model.config.model_type != architecture:
        raise InputError(f"{name} is a {model.config.model_type} model, not an {architecture}.")
    return model, tokenizer


def _build(command: argparse.Namespace, recipe: Recipe, changes: dict[str, Any], examples: Examples) -> tuple[Any, Any]:
    try:
        config = CONFIGS[command.architecture](**recipe.config | changes)
    except StrictDataclassError as error:
        raise InputError(str(error)) from error
    vectors = command.vectors or recipe.vectors
    return build_reader(config, examples, None if vectors == "none" else vectors)


def _start_from(
    command: argparse.Namespace, changes: dict[str, Any], examples: Examples, validation: Examples
) -> tuple[Any, Any]:
    model, tokenizer = _load(command.start, command.architecture, **changes)
    if validation:
        scores = score(QuestionAnsweringPipeline(model, tokenizer, device="cpu"), validation)
        _note(f"before training: {describe_scores(scores, len(validation))}")
    if command.architecture == "aoa":
        model._use_reranker(None)
    if command.vectors == "none":
        return model, tokenizer
    source = command.vectors or model.config.vector_source
    try:
        grown = add_frequent_words(model, tokenizer, examples, source)
    except InputError as error:
        raise InputError(
            f"{error} Name the model's vectors with --vectors, or add no words with --vectors none."
        ) from error
    model.config.vector_source = source
    _note(f"added {len(grown) - len(tokenizer)} frequent words of the training data to the vocabulary.")
    return model, grown


def _validate(trainer: QuestionAnsweringTrainer) -> dict[str, float]:
    logged = trainer.evaluate()
    return {name: logged[f"eval_{name}"] for name in _SCORES if f"eval_{name}" in logged}


def _fit_reranker(model: Any, tokenizer: Any, examples: Examples, validation: Examples) -> Any:
    from hf_mrc.training.reranker_fitting import fit_reranker  # It imports Numba.

    try:
        weights = fit_reranker(model, tokenizer, examples, validation)
    except InputError as error:  # The reader is still worth saving.
        _note(f"the model has no re-ranker: {error}")
        return None
    _note(f"the re-ranker's weights: {', '.join(f'{name} {weight:.3f}' for name, weight in weights.items())}.")
    _note("they are tuned on the validation data, so its re-ranked accuracy is a little high.")
    return model._reranker


def _note(text: str) -> None:
    print(f"hf-mrc: {text}", file=sys.stderr)
