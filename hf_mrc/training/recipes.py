"""Named sets of model settings, training settings and word vectors."""

from dataclasses import dataclass, field
from typing import Any

import torch


@dataclass(frozen=True)
class Recipe:
    vectors: str
    config: dict[str, Any]
    arguments: dict[str, Any]  # For `TrainingArguments`.
    optimizer: type[torch.optim.Optimizer] | None = None  # One that `TrainingArguments.optim` cannot name.
    optimizer_settings: dict[str, Any] = field(default_factory=dict)


RECIPES = {
    "fast": Recipe(
        vectors="google-bert/bert-base-uncased",
        config={
            "vocab_size": 26_000,
            "embedding_size": 96,
            "hidden_size": 64,
            "num_encoder_layers": 2,
            "share_encoder": True,
            "char_hidden_size": 32,
            "word_match": "matching",
            "dropout": 0.1,
        },
        arguments={"num_train_epochs": 3, "learning_rate": 2.5e-3, "warmup_steps": 0.02, "weight_decay": 0.05},
    ),
    # The paper gives no batch size, clipping or number of epochs.
    "paper": Recipe(
        vectors="glove.840B.300d",
        config={},
        arguments={"num_train_epochs": 10, "learning_rate": 1.0, "lr_scheduler_type": "constant", "max_grad_norm": 5.0},
        optimizer=torch.optim.Adadelta,
        optimizer_settings={"rho": 0.95, "eps": 1e-6},
    ),
}
