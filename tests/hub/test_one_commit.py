"""A push is all or nothing, with Xet and without."""

import json

import pytest
from huggingface_hub import constants

import hf_mrc
from tests.helpers import training_arguments, write_json
from tests.released import as_saved_by_the_first_release

FILES = {
    "README.md",
    "config.json",
    "hf_mrc_readers.py",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
}


@pytest.fixture
def xet(hub, monkeypatch):
    pytest.importorskip("hf_xet")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)


def test_the_function_and_the_trainer_each_make_one_commit_with_xet(hub, xet, reader, checkpoint, tmp_path):
    assert hf_mrc.push(checkpoint, "a") == f"{hub.url}/ida/a"
    assert (hub.commits, set(hub.files["ida/a"])) == (1, FILES) and hub.xet_calls and not hub.blobs
    arguments = training_arguments(tmp_path / "b")
    hf_mrc.QuestionAnsweringTrainer(reader[0], arguments, processing_class=reader[1]).push_to_hub()
    assert (hub.commits, set(hub.files["ida/b"])) == (2, FILES)


@pytest.mark.parametrize("fault", ["forbid", "no xet token", "no xet storage"])
def test_a_refusal_at_any_step_of_xet_is_named_and_leaves_the_repository_as_it_was(hub, xet, checkpoint, run, fault):
    hub.fault = fault
    assert "refused the token (403" in run("push", checkpoint, "ida/a", status=2)[1].splitlines()[-1]
    assert hub.files == {"ida/a": {}}


def test_the_same_commit_removes_a_stale_reranker_and_nothing_else(hub, tmp_path):
    folder = as_saved_by_the_first_release("aoa", tmp_path)
    hub.files["ida/a"] = {path.name: path.read_bytes() for path in folder.iterdir()} | {"hf_mrc_notes.py": b"mine"}
    hub.private["ida/a"], before = False, set(hub.files["ida/a"])
    hf_mrc.push(folder, "ida/a", rerank=False)
    assert (hub.commits, set(hub.files["ida/a"])) == (1, FILES | before - {"reranker.safetensors"})


def test_weights_that_the_config_has_no_place_for_are_refused(hub, checkpoint, run):
    config = checkpoint / "config.json"
    write_json(config, json.loads(config.read_text()) | {"num_encoder_layers": 1})
    assert "no place for" in run("push", checkpoint, "ida/a", status=2)[1] and not hub.files
