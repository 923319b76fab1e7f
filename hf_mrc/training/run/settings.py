"""Sorts and checks the settings of a run, so that a mistake stops it before any work."""

import difflib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from transformers import TrainingArguments

from hf_mrc.errors import InputError
from hf_mrc.hub.code import READERS
from hf_mrc.training import options as training_options

CONFIGS = {config.model_type: config for config in READERS}
_GROUPS = {
    "arguments": [field.name for field in fields(TrainingArguments) if field.init and field.name != "output_dir"],
    "trainer": ["max_seq_len", "doc_stride", "max_question_len", "max_answer_len", *training_options.NAMES],
}
_ARGUMENTS: dict[str, object] = {
    "per_device_train_batch_size": 32,
    "per_device_eval_batch_size": 64,
    "logging_steps": 100,
    "save_steps": 500,
    "save_total_limit": 2,
    "report_to": "none",
}
_DISTRIBUTED = {"ddp_find_unused_parameters": False, "ddp_broadcast_buffers": False}
_POSITIVE = (
    "num_train_epochs",
    "max_steps",
    "per_device_train_batch_size",
    "per_device_eval_batch_size",
    "gradient_accumulation_steps",
)
_UNSUPPORTED = {
    "gradient_checkpointing": "the layers already bound their memory",
    "prediction_loss_only": "validation needs the predictions",
}


@dataclass(frozen=True)
class Settings:
    """The user's settings, by what takes them."""

    config: dict[str, object]
    arguments: dict[str, object]
    trainer: dict[str, object]

    @classmethod
    def sort(cls, settings: Mapping[str, object], architecture: str) -> "Settings":
        config = CONFIGS[architecture]
        groups = {"config": list(config.__annotations__), **_GROUPS}
        known = [name for names in groups.values() for name in names]
        for name in settings:
            if name not in known:
                hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, known, n=1))
                raise InputError(
                    f"There is no setting called {name}. --set takes the fields of {config.__name__} and of "
                    f"TrainingArguments, and the trainer's options.{hint}"
                )
        return cls(*({name: settings[name] for name in names if name in settings} for names in groups.values()))


def training_arguments(
    output: Path, chosen: dict[str, object], validating: bool, metrics: tuple[str, ...]
) -> TrainingArguments:
    _check(chosen, (*metrics, "loss"))
    values: dict[str, Any] = _ARGUMENTS | {"dataloader_pin_memory": torch.cuda.is_available()} | chosen
    if torch.backends.mps.is_available():  # torch's GRU has open bugs on Apple's GPUs.
        values = {"use_cpu": True} | values
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        # Without `use_cpu`, processes on a machine without a GPU would each train a model of their own.
        values = {"use_cpu": not torch.cuda.is_available(), **_DISTRIBUTED} | values
    # Choosing the best model needs a checkpoint at each validation, so each of the two follows the other.
    strategy = values.get("eval_strategy", values.get("save_strategy", "steps"))
    if validating and strategy != "no":
        steps = chosen.get("eval_steps", values["save_steps"])
        values |= {"eval_strategy": strategy, "eval_steps": steps, "save_steps": chosen.get("save_steps", steps)}
        values = {
            "save_strategy": strategy,
            "load_best_model_at_end": True,
            "metric_for_best_model": metrics[0],
        } | values
    try:
        return TrainingArguments(str(output), **values)
    except (ValueError, TypeError, ImportError) as error:
        raise InputError(f"Bad training settings: {error}") from error


def keep_to_one_gpu(arguments: TrainingArguments, note: Callable[[str], None]) -> None:
    """Trainer would use `nn.DataParallel`, which multiplies the recipe's batch by the number of GPUs."""
    if arguments.n_gpu > 1:
        note(f"using one GPU. For all of them, start with `torchrun --nproc-per-node {arguments.n_gpu} -m hf_mrc`.")
        arguments._n_gpu = 1  # As Trainer itself turns it off.


def _check(chosen: dict[str, object], metrics: tuple[str, ...]) -> None:
    for field in fields(TrainingArguments):
        name, value = field.name, chosen.get(field.name)
        if name not in chosen or field.type not in (bool, int, float):
            continue
        if not isinstance(value, (int, float) if field.type is float else int):
            raise InputError(f"{name} must be like its default, {json.dumps(field.default)}, not {value!r}.")
        if (name in _POSITIVE and value <= 0) or (value < 0 <= field.default):  # type: ignore[operator]
            raise InputError(f"{name} must be {'above' if name in _POSITIVE else 'at least'} 0, not {value}.")
    for name, reason in _UNSUPPORTED.items():
        if chosen.get(name):
            raise InputError(f"{name} cannot be used: {reason}.")
    if str(chosen.get("metric_for_best_model", "loss")).removeprefix("eval_") not in metrics:
        raise InputError(f"metric_for_best_model must be one of {', '.join(metrics)}.")
