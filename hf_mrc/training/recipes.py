"""Named sets of model settings, training settings and word vectors."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from hf_mrc.training.adadelta import Adadelta
from hf_mrc.training.muon import Muon
from hf_mrc.training.training_options import can_vary_windows

LARGE_DATA = 50_000  # Questions.


@dataclass(frozen=True)
class Recipe:
    vectors: str | None
    config: dict[str, Any]
    arguments: dict[str, Any]  # For `TrainingArguments`.
    trainer: dict[str, Any] = field(default_factory=dict)  # For `QuestionAnsweringTrainer`.
    # From a model, a rate and a weight decay, an optimizer that `TrainingArguments.optim` cannot name.
    optimizer: Callable[[torch.nn.Module, float, float], torch.optim.Optimizer] | None = None
    fine_tuning: "Recipe | None" = None  # Gentler settings for a model that has been trained.
    for_large_data: "Recipe | None" = None  # Savings that would leave a small data set too few whole steps.
    crop_epochs: Callable[[int], int] | None = None  # From the number of epochs.
    earlier: tuple["Recipe", ...] = ()  # The training settings of each earlier edition, whose runs must still resume.

    def edition(self, number: int) -> "Recipe":
        return self.earlier[number] if number < len(self.earlier) else self

    def sized(self, questions: int) -> "Recipe":
        return self.for_large_data if self.for_large_data and questions >= LARGE_DATA else self

    def trainer_options(self, arguments: Any) -> dict[str, Any]:
        """`trainer`, fitted to the run's `TrainingArguments`."""
        if not can_vary_windows(arguments):
            return {name: value for name, value in self.trainer.items() if name not in ("negatives", "snippets")}
        if self.crop_epochs and arguments.max_steps < 0:
            return self.trainer | {"crop_epochs": self.crop_epochs(int(arguments.num_train_epochs))}
        return self.trainer


def _adadelta(model: torch.nn.Module, rate: float, decay: float) -> torch.optim.Optimizer:
    """With Trainer's two groups, which a saved state of the optimizer must match."""
    from transformers import Trainer  # Slow, and every command imports the recipes' names.

    decayed = Trainer.get_decay_parameter_names(None, model)  # type: ignore[arg-type]
    trained = [(name, weight) for name, weight in model.named_parameters() if weight.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [weight for name, weight in trained if name in decayed], "weight_decay": decay},
        {"params": [weight for name, weight in trained if name not in decayed]},
    ]
    return Adadelta(groups, rate, rho=0.95, eps=1e-6)


_ADAMW = {"num_train_epochs": 3, "learning_rate": 2.5e-3, "warmup_steps": 0.02, "weight_decay": 0.05}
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
    },
    arguments=_ADAMW | {"num_train_epochs": 5, "learning_rate": 6e-3},
    trainer={"negatives": 0.3},
    optimizer=Muon,
    fine_tuning=Recipe(
        None,
        {},
        _ADAMW | {"learning_rate": 1e-3},
        trainer={"negatives": 0.3, "snippets": 0.3},  # Without them, a reader unlearns how to abstain.
        earlier=(Recipe(None, {}, _ADAMW),),
    ),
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
            earlier=(
                Recipe(None, {}, _ADAMW),
                replace(_FAST, for_large_data=replace(_LARGE, crop_epochs=lambda epochs: max(epochs - 1, 0))),
            ),
        ),
        # The paper gives no batch size, clipping or number of epochs.
        "paper": Recipe(
            vectors="glove.840B.300d",
            config={},
            arguments={
                "num_train_epochs": 10,
                "learning_rate": 1.0,
                "lr_scheduler_type": "constant",
                "max_grad_norm": 5.0,
            },
            trainer={"questions_together": 5},
            optimizer=_adadelta,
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
            },
            arguments={"num_train_epochs": 1, "learning_rate": 5e-3, "warmup_steps": 0.02, "weight_decay": 0.05},
            optimizer=Muon,
            fine_tuning=Recipe(None, {}, _ADAMW | {"learning_rate": 1e-3}),
        ),
        "paper": Recipe(
            vectors=None,
            config={},
            arguments={
                "num_train_epochs": 5,
                "learning_rate": 1e-3,
                "lr_scheduler_type": "constant",
                "max_grad_norm": 5.0,
            },
        ),
    },
}
