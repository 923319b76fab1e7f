"""A run by recipe: from Python, in a folder that holds other things, on a full disk, and when it does harm."""

import json
import resource
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from transformers import Trainer, TrainingArguments

import hf_mrc
from hf_mrc.training.run import settings, stages
from tests.helpers import TINY, make_examples

SETTINGS = TINY | {"use_cpu": True, "save_steps": 2, "load_best_model_at_end": False}
TRAIN = ["train", "rnet", "--train", "data.json", "--vectors", "none", "--max-steps", 4, "--set"]
TRAIN += [f"{name}={value}" for name, value in SETTINGS.items()]


def weights(folder):
    return {name: value.clone() for name, value in load_file(folder / "model.safetensors").items()}


def assert_same_weights(one, other):
    torch.testing.assert_close(weights(one), weights(other), atol=0, rtol=0)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, text='{"recipe": "soup", "data": "mine.csv"}'):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_python_does_what_the_command_does(run, tmp_path):
    (printed,), _ = run(*TRAIN, "--output", "command", "--json")
    options = {"vectors": "none", "max_steps": 4, "settings": SETTINGS}
    result = hf_mrc.train("rnet", make_examples(60), output=tmp_path / "python", **options)
    assert printed == {**result.scores, "total": result.questions} and not result.kept_start
    assert_same_weights(tmp_path / "command", result.folder)
    for wrong, message in ((("bert",), "rnet, aoa"), (("aoa",), "--train"), (("rnet", []), "no questions")):
        with pytest.raises(hf_mrc.InputError, match=message):
            hf_mrc.train(*wrong, output="unused")


def test_a_file_of_the_users_under_any_name_that_a_run_writes_is_refused_before_any_work(run, tmp_path):
    run(*TRAIN, "--output", "out")
    names = {path.name for path in (tmp_path / "out").iterdir() if path.is_file()} - {"README.md"}
    assert {"tokenizer.json", "run.json"} < names
    for number, name in enumerate([*names, "checkpoint-5/notes.txt", "checkpoint-old/trainer_state.json"]):
        folder = tmp_path / f"mine{number}"
        put(folder / name)
        before = files(folder)
        for resume in ([], ["--resume"]):
            (line,) = run(*TRAIN, "--train", "absent.json", "--output", folder, *resume, status=2)[1].splitlines()
            assert "another --output" in line and files(folder) == before


def test_other_files_stay_as_they_are_and_a_copy_of_a_checkpoint_is_not_rotated_away(run, tmp_path):
    for name in ("README.md", "train.log"):
        put(tmp_path / "out" / name, "Mine.")
    before = files(tmp_path / "out")
    assert "no model card" in run(*TRAIN, "--output", "out")[1]
    assert before.items() < files(tmp_path / "out").items()
    for name in ("checkpoint-2-good/config.json", "checkpoint-2/notes.txt"):
        put(tmp_path / "out" / name)
        assert name.partition("/")[0] in run(*TRAIN, "--output", "out", "--resume", status=2)[1]
        (tmp_path / "out" / name).parent.rename(tmp_path / name.partition("/")[0])


def test_a_longer_run_gets_a_new_card(run, tmp_path):
    run(*TRAIN, "--output", "out")
    assert "no model card" not in run(*TRAIN, "--output", "out", "--resume", "--max-steps", 5)[1]


@pytest.mark.parametrize("writer", ["save_model", "_save_optimizer_and_scheduler", "_save_rng_state"])
def test_a_full_disk_is_one_line_and_the_run_resumes(run, tmp_path, monkeypatch, writer):
    write, limits = getattr(Trainer, writer), resource.getrlimit(resource.RLIMIT_FSIZE)

    def without_room(trainer, *args, **kwargs):
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000 if trainer.state.global_step == 4 else limits[0], limits[1]))
        try:
            write(trainer, *args, **kwargs)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    run(*TRAIN, "--output", "whole")
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, writer, without_room)
        last = run(*TRAIN, "--output", "out", status=2)[1].splitlines()[-1]
    assert "Cannot write out/checkpoint-4" in last and "--resume" in last
    assert [path.name for path in tmp_path.glob("out/checkpoint-*")] == ["checkpoint-2"]
    assert "resuming from out/checkpoint-2" in run(*TRAIN, "--output", "out", "--resume")[1]
    assert_same_weights(tmp_path / "out", tmp_path / "whole")


def test_a_cut_or_missing_file_sends_the_run_back_to_the_last_whole_checkpoint(run, tmp_path):
    run(*TRAIN, "--output", "out")
    expected = weights(tmp_path / "out")
    for name in ("optimizer.pt", "model.safetensors", "rng_state.pth", "tokenizer.json", "scheduler.pt"):
        path = tmp_path / "out/checkpoint-4" / name
        path.unlink() if name == "scheduler.pt" else path.write_bytes(path.read_bytes()[:-100])
        err = run(*TRAIN, "--output", "out", "--resume")[1]
        assert f"{name} is missing or cut" in err and "resuming from out/checkpoint-2" in err
        torch.testing.assert_close(weights(tmp_path / "out"), expected, atol=0, rtol=0)
    for path in tmp_path.glob("out/*/optimizer.pt"):
        path.write_bytes(b"")
    (line,) = run(*TRAIN, "--output", "out", "--resume", status=2)[1].splitlines()
    assert "--from out/checkpoint-4" in line


def test_resuming_names_another_start_or_other_vectors(run, checkpoint):
    run(*TRAIN, "--output", "out", "--from", "model")
    again = [*TRAIN, "--output", "out", "--resume"]
    assert run(*again, "--from", "default", status=2)[1].endswith("changes: --from (it was model).\n")
    assert run(*again, status=2)[1].endswith("changes: --from (it was model).\n")
    assert "--vectors (it was none)" in run(*again, "--from", "model", "--vectors", "v.txt", status=2)[1]
    checkpoint.rename("moved")
    assert "cannot be compared" in run(*again, "--from", "./model/")[1]


def test_fine_tuning_says_which_weights_a_setting_drops(run, checkpoint):
    err = run(*TRAIN, "num_encoder_layers=1", "--output", "out", "--from", "model")[1]
    (line,) = [line for line in err.splitlines() if "dropped" in line]
    assert "16 weights of model" in line and "passage_encoder.layers.1" in line
    run("evaluate", "data.json", "--model", "out")


def test_a_start_that_training_makes_worse_is_saved_as_it_was(tmp_path, capsys):
    rows = make_examples(40)
    options = {"validation": rows, "vectors": "none"}
    settings = TINY | {"use_cpu": True, "learning_rate": 0.02, "per_device_train_batch_size": 8}
    good = hf_mrc.train("rnet", rows, output=tmp_path / "good", epochs=4, settings=settings, **options)
    wrong = [row | {"context": f"Zorvex. {row['context']}", "answers": ["Zorvex"]} for row in rows]
    options = {
        "validation": rows,
        "start": good.folder,
        "epochs": 3,
        "settings": {"use_cpu": True, "learning_rate": 0.03, "replay": 0},
    }
    for resume in (False, True):
        result = hf_mrc.train("rnet", wrong, output=tmp_path / "out", resume=resume, **options)
        assert result.kept_start and result.scores == result.scores_before == good.scores
        assert "That is worse, so the starting model is kept" in capsys.readouterr().err
        assert_same_weights(good.folder, result.folder)
        saved = [json.loads((folder / "tokenizer.json").read_text()) for folder in (good.folder, result.folder)]
        assert saved[0]["model"] == saved[1]["model"]
    mended = hf_mrc.train("rnet", wrong, output=tmp_path / "better", **options | {"validation": wrong})
    assert not mended.kept_start and mended.scores["f1"] > mended.scores_before["f1"]


def test_without_a_launcher_several_gpus_do_not_multiply_the_batch(run, tmp_path, monkeypatch):
    check = TrainingArguments.__post_init__
    monkeypatch.setattr(TrainingArguments, "__post_init__", lambda self: (check(self), setattr(self, "_n_gpu", 4)))
    assert "torchrun --nproc-per-node 4" in run(*TRAIN, "--output", "out")[1]
    assert json.loads((tmp_path / "out/trainer_state.json").read_text())["train_batch_size"] == 32


def test_among_several_processes_the_teacher_goes_to_this_ones_device(checkpoint, monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    run = SimpleNamespace(arguments=SimpleNamespace(device=torch.device("meta")))
    teacher = stages.Stages._load_teacher(run, str(checkpoint))
    assert teacher.device.type == teacher.model.device.type == "meta"


@pytest.mark.parametrize(("chosen", "on_cpu"), [({}, True), ({"use_cpu": False}, False)])
def test_apples_gpu_is_used_only_when_asked(monkeypatch, tmp_path, chosen, on_cpu):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.setattr(TrainingArguments, "__post_init__", lambda self: None)  # It would look for the device.
    assert settings.training_arguments(tmp_path, chosen, False, ("f1",)).use_cpu is on_cpu
