"""How the `fast` recipe fits itself to a run."""

import json

import pytest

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
    assert "on 50 questions and validating on 10" in tune("--output", "out", "--epochs", 1)[1]
    state = json.loads((tmp_path / "out/trainer_state.json").read_text())
    assert state["global_step"] > 15 and state["train_batch_size"] == 16
    assert json.loads(next(tmp_path.glob("out/checkpoint-*/config.json")).read_text())["trained_no_answer"]


def test_more_rows_get_fewer_epochs_but_no_fewer_steps():
    plans = {count: FAST.fine_tuning.for_run(count).sized(count) for count in (10, 50, 999)}
    epochs = {count: plan.arguments["num_train_epochs"] for count, plan in plans.items()}
    assert epochs[10] > epochs[50] > epochs[999] == 2
    assert 10 * epochs[10] < 50 * epochs[50] < 999 * epochs[999]


def test_short_texts_are_read_more_often():
    short, long = (FAST.fine_tuning.for_run(280).sized(280, characters).arguments for characters in (150, 900))
    assert short["num_train_epochs"] > 2 * long["num_train_epochs"]


def test_a_filled_table_of_any_length_learns_from_omissions():
    prose, table = (FAST.fine_tuning.for_run(5_000, is_table).sized(5_000).trainer for is_table in (False, True))
    assert "omissions" not in prose and table["omissions"] and prose["replay"] and table["replay"]


def test_a_run_of_an_earlier_recipe_says_how_to_go_on(tune, tmp_path):
    command = ["--max-steps", 1, "--output", "out"]
    tune(*command)
    write_json(tmp_path / "out/run.json", json.loads((tmp_path / "out/run.json").read_text()) | {"recipe_edition": 3})
    assert "go on with --from its last checkpoint" in tune(*command, "--resume", status=2)[1]
