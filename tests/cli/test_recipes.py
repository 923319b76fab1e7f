"""How the `fast` recipe fits itself to a run."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

from hf_mrc.training.datasets.window_dataset import WindowCollator
from hf_mrc.training.run import recipes
from tests.helpers import TINY, training_arguments, write_json

FAST = recipes.RECIPES["rnet"]["fast"]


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


@pytest.fixture
def tune(run, checkpoint):
    """Fine-tunes the tiny model on the 60 questions of data.json."""
    command = ["train", "rnet", "--train", "data.json", "--from", checkpoint, "--set", "use_cpu=true"]
    return lambda *more, **options: run(*command, *more, **options)


def test_a_large_run_takes_large_batches_and_crops_its_first_epochs(run, tmp_path, monkeypatch):
    monkeypatch.setattr(recipes, "LARGE_DATA", 50)
    shapes, collate = [], WindowCollator.__call__
    monkeypatch.setattr(WindowCollator, "__call__", lambda *call: note_shape(shapes, collate(*call)))
    sizes = [f"{name}={value}" for name, value in TINY.items()]
    command = ["train", "rnet", "--train", "data.json", "--output", "out", "--vectors", "none", "--epochs", 2]
    run(*command, "--set", "use_cpu=true", "crop_len=3", *sizes)
    cropped, whole = [length for size, length in shapes if size == 64]
    assert cropped == 7 + 3 + 3 < whole  # The question, the crop and the special tokens.


def note_shape(shapes, batch):
    shapes.append(batch["input_ids"].shape)
    return batch


def test_few_rows_get_many_small_steps_and_keep_the_model_abstaining(tune, tmp_path):
    assert "on 50 questions and validating on 10" in tune("--output", "out")[1]
    state = json.loads((tmp_path / "out/trainer_state.json").read_text())
    assert state["global_step"] > 100 and state["train_batch_size"] == 16
    assert json.loads(next(tmp_path.glob("out/checkpoint-*/config.json")).read_text())["trained_no_answer"]


def test_more_rows_get_fewer_epochs_but_no_fewer_steps():
    plans = {count: FAST.fine_tuning.for_run(count).sized(count) for count in (10, 50, 999, 1_000)}
    epochs = {count: plan.arguments["num_train_epochs"] for count, plan in plans.items()}
    assert epochs[10] > epochs[50] > epochs[999] >= epochs[1_000] == 3
    assert 10 * epochs[10] < 50 * epochs[50] < 999 * epochs[999]


def test_fine_tuning_begun_before_the_schedule_for_few_rows_resumes_with_its_own(tune, tmp_path, monkeypatch):
    command = ["save_steps=4", "save_total_limit=9", "load_best_model_at_end=false", "--output", "out"]
    with monkeypatch.context() as patch:
        patch.setattr(recipes, "FEW_ROWS", 0)
        tune(*command)
    recorded = json.loads((tmp_path / "out/run.json").read_text())
    older = {"save_steps": 4, "save_total_limit": 9, "load_best_model_at_end": False, "recipe": "fast"}
    older |= {"data": recorded["data"], "data_was_repaired": True}
    write_json(tmp_path / "out/run.json", older | {"recipe_edition": 1})
    expected = {name: value.clone() for name, value in load_file(tmp_path / "out/model.safetensors").items()}
    shutil.rmtree(tmp_path / "out/checkpoint-12")
    assert "checkpoint-8" in tune(*command, "--resume")[1]
    torch.testing.assert_close(load_file(tmp_path / "out/model.safetensors"), expected, atol=0, rtol=0)

    write_json(tmp_path / "out/run.json", older)
    assert "no longer kept" in tune(*command, "--resume", status=2)[1]
