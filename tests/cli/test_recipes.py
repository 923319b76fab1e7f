"""How the `fast` recipe fits itself to a run."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

from hf_mrc.training.recipes import RECIPES, Recipe
from tests.helpers import TINY, training_arguments

FAST = RECIPES["rnet"]["fast"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"num_train_epochs": 5}, {"negatives": 0.2, "crop_epochs": 2}),
        ({"num_train_epochs": 2.5}, {"negatives": 0.2, "crop_epochs": 1}),
        ({"num_train_epochs": 0.5}, {"negatives": 0.2, "crop_epochs": 0}),
        ({"max_steps": 10}, {"negatives": 0.2}),
        ({"train_sampling_strategy": "sequential"}, {}),
        ({"dataloader_persistent_workers": True, "dataloader_num_workers": 1}, {}),
    ],
)
def test_a_run_ends_on_whole_windows_and_varies_them_only_where_it_can(tmp_path, settings, expected):
    assert FAST.sized(80_000).trainer_options(training_arguments(tmp_path, **settings)) == expected


def test_a_small_data_set_gets_neither_crops_nor_large_batches(tmp_path):
    small, large = FAST.sized(1_000), FAST.sized(80_000)
    assert small.trainer_options(training_arguments(tmp_path, num_train_epochs=5)) == {"negatives": 0.3}
    assert [one.arguments.get("per_device_train_batch_size") for one in (small, large)] == [None, 64]


@pytest.mark.parametrize(
    ("questions", "batch", "options"),
    [(1_000, None, {"negatives": 0.3}), (80_000, 64, {"negatives": 0.3, "crop_epochs": 4})],
)
def test_the_second_edition_keeps_its_settings(tmp_path, questions, batch, options):
    recipe = FAST.edition(1).sized(questions)
    assert recipe.arguments["num_train_epochs"] == 5
    assert recipe.arguments.get("per_device_train_batch_size") == batch
    assert recipe.trainer_options(training_arguments(tmp_path, num_train_epochs=5)) == options


def test_fine_tuning_keeps_windows_without_the_answer_except_in_runs_begun_without_them(tmp_path):
    tuning, arguments = FAST.fine_tuning, training_arguments(tmp_path)
    assert tuning.trainer_options(arguments) == {"negatives": 0.3, "snippets": 0.3}
    assert tuning.trainer_options(training_arguments(tmp_path, train_sampling_strategy="sequential")) == {}
    assert (tuning.edition(0).trainer_options(arguments), tuning.edition(0).arguments["learning_rate"]) == ({}, 2.5e-3)


def test_a_run_of_the_first_edition_resumes_with_its_own_settings(run, tmp_path, monkeypatch):
    command = ["train", "rnet", "--train", "data.json", "--output", "out", "--vectors", "none", "--set", "use_cpu=true"]
    command += [f"{name}={value}" for name, value in TINY.items()] + ["save_steps=4", "load_best_model_at_end=false"]
    arguments = {"num_train_epochs": 3, "learning_rate": 2.5e-3, "warmup_steps": 0.02, "weight_decay": 0.05}
    with monkeypatch.context() as patch:
        patch.setitem(RECIPES["rnet"], "fast", Recipe(None, {"word_match": "matching"}, arguments))
        run(*command)
    assert "recipe_edition" not in json.loads((tmp_path / "out/run.json").read_text())
    expected = {name: value.clone() for name, value in load_file(tmp_path / "out/model.safetensors").items()}
    shutil.rmtree(tmp_path / "out/checkpoint-6")
    assert "checkpoint-4" in run(*command, "--resume")[1]
    torch.testing.assert_close(load_file(tmp_path / "out/model.safetensors"), expected, atol=0, rtol=0)
