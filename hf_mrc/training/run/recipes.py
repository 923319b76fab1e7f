"""Named sets of model settings, training settings and word vectors."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from transformers import Trainer, TrainingArguments

from hf_mrc.errors import InputError
from hf_mrc.training.datasets import holdout
from hf_mrc.training.optimizers import Adadelta, Muon
from hf_mrc.training.options import VARIATIONS, can_vary_windows

FEW_ROWS, LARGE_DATA = 1_000, 50_000  # Questions.
LONG_TEXT = 500  # Characters.
Values = dict[str, object]


@dataclass(frozen=True)
class Recipe:
    vectors: str | None
    config: dict[str, object]
    arguments: dict[str, object]  # For `TrainingArguments`.
    trainer: dict[str, object] = field(default_factory=dict)  # For `QuestionAnsweringTrainer`.
    # From a model, a rate and a weight decay, an optimizer that `TrainingArguments.optim` cannot name.
    optimizer: Callable[[torch.nn.Module, float, float], torch.optim.Optimizer] | None = None
    held_out_share: float = holdout.SHARE
    schedule: Callable[[int, float], tuple[Values, Values]] | None = None  # More `arguments` and `trainer`.
    downloads_vectors: bool = True  # Those that the starting model names, for new words.
    crop_epochs: Callable[[int], int] | None = None  # From the number of epochs.
    fine_tuning: "Recipe | None" = None  # For a model that has been trained.
    for_few_rows: "Recipe | None" = None
    for_large_data: "Recipe | None" = None  # Savings that would leave a small data set too few whole steps.
    edition: int = 0  # A run records it and resumes with no other, so changed settings need a new number.

    def for_run(self, questions: int, is_table: bool = False) -> "Recipe":
        """Given all the questions, before any are held out. However long a filled table is, it has few fields."""
        return self.for_few_rows if self.for_few_rows and (questions < FEW_ROWS or is_table) else self

    def sized(self, questions: int, characters: float = LONG_TEXT) -> "Recipe":
        """Given the questions that are trained on, and the mean length of their texts."""
        if self.schedule:
            arguments, trainer = self.schedule(questions, characters)
            return replace(self, arguments=self.arguments | arguments, trainer=self.trainer | trainer)
        return self.for_large_data if self.for_large_data and questions >= LARGE_DATA else self

    def trainer_options(self, arguments: TrainingArguments) -> dict[str, object]:
        """`trainer`, fitted to the run's `TrainingArguments`."""
        if not can_vary_windows(arguments):
            return {name: value for name, value in self.trainer.items() if name not in VARIATIONS}
        if self.crop_epochs and arguments.max_steps < 0:
            return self.trainer | {"crop_epochs": self.crop_epochs(int(arguments.num_train_epochs))}
        return self.trainer


def _adadelta(model: torch.nn.Module, rate: float, decay: float) -> torch.optim.Optimizer:
    """With Trainer's two groups, which a saved state of the optimizer must match."""
    decayed = Trainer.get_decay_parameter_names(None, model)  # type: ignore[arg-type]
    trained = [(name, weight) for name, weight in model.named_parameters() if weight.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [weight for name, weight in trained if name in decayed], "weight_decay": decay},
        {"params": [weight for name, weight in trained if name not in decayed]},
    ]
    return Adadelta(groups, rate, rho=0.95, eps=1e-6)


def _few_rows_schedule(questions: int, characters: float) -> tuple[Values, Values]:
    """The fewer the questions, the more each must count. Short texts leave the time to be read more often.

    The texts are mostly of one kind, where `negatives` would often have an answer, so `omissions` take their place.
    """
    scale, cost = (40 / questions) ** (2 / 3), min(max((characters / LONG_TEXT) ** 2, 0.2), 1)
    often = max(scale, min(scale / cost ** (2 / 3), 1))
    arguments: Values = {
        "num_train_epochs": max(round(10 * often), 2),
        "learning_rate": min(max(5e-3 * scale, 1e-3), 2e-3),
    }
    return arguments, {"omissions": min(max(often, 0.2), 1), "replay": min(max(4 * scale, 1), 4)}


_ADAMW: dict[str, object] = {"num_train_epochs": 3, "learning_rate": 2.5e-3, "warmup_steps": 0.02, "weight_decay": 0.05}
_FEW_ROWS = Recipe(
    None,
    {},
    {"warmup_steps": 0.03, "per_device_train_batch_size": 16},
    trainer={"any_occurrence": True},
    optimizer=Muon,
    held_out_share=0.2,
    schedule=_few_rows_schedule,
    downloads_vectors=False,
    edition=5,
)
_FAST = Recipe(
    vectors="google-bert/bert-base-uncased",
    config={
        "vocab_size": 30_000,
        "embedding_size": 256,
        "hidden_size": 64,
        "num_encoder_layers": 2,
        "share_encoder": True,
        "char_hidden_size": 32,
        "word_match": "encoder",
        "word_similarity": True,
        "dropout": 0.1,
        "integer_products": True,
    },
    arguments=_ADAMW | {"num_train_epochs": 5, "learning_rate": 6e-3},
    trainer={"negatives": 0.3},
    optimizer=Muon,
    fine_tuning=Recipe(
        None,
        {},
        _ADAMW | {"learning_rate": 1e-3},
        trainer={"negatives": 0.3, "snippets": 0.3, "replay": 1},
        for_few_rows=_FEW_ROWS,
        edition=4,
    ),
    edition=2,
)
_LARGE = replace(_FAST, arguments=_FAST.arguments | {"per_device_train_batch_size": 64})

RECIPES = {
    "rnet": {
        "fast": replace(
            _FAST,
            for_large_data=replace(
                _LARGE,
                config=_FAST.config | {"dropout": 0.15},
                arguments=_LARGE.arguments | {"num_train_epochs": 12},
                trainer={"negatives": 0.2},
                crop_epochs=lambda epochs: epochs // 2,
            ),
        ),
        # The paper gives no batch size, clipping or number of epochs.
        "paper": Recipe(
            vectors="glove.840B.300d",
            config={"integer_products": True},
            arguments={
                "num_train_epochs": 10,
                "learning_rate": 1.0,
                "lr_scheduler_type": "constant",
                "max_grad_norm": 5.0,
            },
            trainer={"questions_together": 5},
            optimizer=_adadelta,
        ),
        # The same layers and inputs. tools/ablations.py measures what each other setting gains.
        "paper-tuned": Recipe(
            vectors="glove.840B.300d",
            config={"guided_matching": True, "integer_products": True},
            arguments=_LARGE.arguments | {"num_train_epochs": 10},
            optimizer=Muon,
            crop_epochs=lambda epochs: epochs // 2,
        ),
    },
    "aoa": {
        "fast": Recipe(
            vectors="google-bert/bert-base-uncased",
            config={
                "vocab_size": 40_000,
                "embedding_size": 128,
                "freeze_embeddings": True,
                "hidden_size": 96,
                "use_characters": True,
                "char_hidden_size": 16,
                "integer_products": True,
            },
            arguments={"num_train_epochs": 1, "learning_rate": 5e-3, "warmup_steps": 0.02, "weight_decay": 0.05},
            optimizer=Muon,
            fine_tuning=Recipe(None, {}, _ADAMW | {"learning_rate": 1e-3}),
        ),
        "paper": Recipe(
            vectors=None,
            config={"integer_products": True},
            arguments={
                "num_train_epochs": 5,
                "learning_rate": 1e-3,
                "lr_scheduler_type": "constant",
                "max_grad_norm": 5.0,
            },
        ),
    },
}


def find_recipe(architecture: str, name: str, fine_tuning: bool) -> Recipe:
    if architecture not in RECIPES:
        raise InputError(f"The architecture must be one of {', '.join(RECIPES)}, not {architecture!r}.")
    if name not in RECIPES[architecture]:
        raise InputError(f"The recipe must be one of {', '.join(RECIPES[architecture])}, not {name!r}.")
    recipe = RECIPES[architecture][name]
    return recipe.fine_tuning if fine_tuning and recipe.fine_tuning else recipe
