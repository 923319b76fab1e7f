"""What a push gives away, and what it leaves of a user's card."""

import json

import pytest
import yaml
from transformers import AutoModelForQuestionAnswering, Trainer, pipeline

import hf_mrc
from tests.cloze_helpers import make_cloze, tiny_reranked
from tests.helpers import TINY, make_examples, training_arguments, write_json

WAYS = ["command", "model", "save", "pipeline", "trainer"]
SMALL = ["--max-steps", 1, "--set", *(f"{name}={size}" for name, size in TINY.items()), "use_cpu=true"]
CARD = """---
# My own notes.
language: no
model-index:
- name: first
  results:
  - task: {type: question-answering}
    dataset: {type: mine, name: Mine}
    metrics: [{type: f1, value: 80.10}]
- name: second
  results:
  - task: {type: question-answering}
    dataset: {type: other, name: Other}
    metrics: [{type: f1, value: 70, remark: one seed}]
---
"""


def push(way, folder, repo="ida/a"):
    ask = pipeline("question-answering", model=str(folder), device="cpu")
    if way == "command":
        hf_mrc.push(folder, repo)
    elif way == "save":
        ask.save_pretrained(folder, push_to_hub=True, repo_id=repo)
    elif way == "trainer":
        arguments = training_arguments(folder, hub_model_id=repo)
        hf_mrc.QuestionAnsweringTrainer(ask.model, arguments, processing_class=ask.tokenizer).push_to_hub()
    else:
        {"model": ask.model, "pipeline": ask, "tokenizer": ask.tokenizer, "config": ask.model.config}[way].push_to_hub(
            repo
        )


def everything(files):
    return b"".join(files.values())


@pytest.mark.parametrize("way", WAYS)
def test_a_reranker_of_private_text_stays_here(hub, tmp_path, way):
    for part in tiny_reranked():
        part.save_pretrained(tmp_path)
    with pytest.warns(UserWarning, match="re-ranker is left out"):
        push(way, tmp_path)
    assert not [name for name in hub.files["ida/a"] if "reranker" in name]
    assert not json.loads(hub.files["ida/a"]["config.json"])["has_reranker"]
    assert b"Re-ranking" not in hub.files["ida/a"]["README.md"]
    assert AutoModelForQuestionAnswering.from_pretrained(tmp_path).config.has_reranker


def test_a_stock_trainer_pushes_a_reranker_of_public_text_alone(hub, tmp_path):
    public = pipeline("question-answering", model=hf_mrc.CLOZE_MODEL, device="cpu")
    for name, (model, tokenizer) in {"a": tiny_reranked(), "b": (public.model, public.tokenizer)}.items():
        model.save_pretrained(tmp_path / name)
        arguments = training_arguments(tmp_path / name, hub_model_id=f"ida/{name}")
        Trainer(model, arguments, processing_class=tokenizer).push_to_hub()
        assert AutoModelForQuestionAnswering.from_pretrained(tmp_path / name)._reranker.data == model._reranker.data
    assert [[name for name in files if "reranker" in name] for files in hub.files.values()] == [
        [],
        ["reranker.safetensors"],
    ]
    with pytest.warns(UserWarning, match="will not be re-ranked"):
        assert not AutoModelForQuestionAnswering.from_pretrained("ida/a").config.has_reranker


@pytest.mark.parametrize(
    ("kind", "strategy", "folder"),
    [
        (hf_mrc.QuestionAnsweringTrainer, "checkpoint", "last-checkpoint"),
        (hf_mrc.QuestionAnsweringTrainer, "all_checkpoints", "checkpoint-1"),
        (Trainer, "checkpoint", "last-checkpoint"),
    ],
)
def test_a_private_reranker_in_the_output_folder_is_not_pushed_with_checkpoints(hub, tmp_path, kind, strategy, folder):
    model, tokenizer = tiny_reranked()
    model.save_pretrained(tmp_path)
    settings = {"push_to_hub": True, "hub_model_id": "ida/a", "hub_strategy": strategy, "save_strategy": "steps"}
    arguments, data = training_arguments(tmp_path, max_steps=1, save_steps=1, **settings), make_cloze(8)
    if kind is Trainer:
        inputs = tokenizer(data[0]["question"], data[0]["context"])
        last_word = len(inputs["input_ids"]) - 3
        data = [{**inputs, "start_positions": last_word, "end_positions": last_word}]
    with pytest.warns(UserWarning, match="drops the re-ranker"):
        kind(model, arguments, train_dataset=data, processing_class=tokenizer).train()
    files = hub.files["ida/a"]
    assert {"model.safetensors", f"{folder}/model.safetensors", f"{folder}/optimizer.pt"} <= set(files)
    assert not [name for name in files if "reranker" in name]
    assert kind is Trainer or not [name for name in files if "training_args" in name]
    assert (tmp_path / "_private_reranker.safetensors").exists()


def test_a_reranker_of_public_text_is_pushed_until_it_is_fitted_to_private_text(hub):
    ask = pipeline("question-answering", model=hf_mrc.CLOZE_MODEL, device="cpu")
    ask.model.push_to_hub("ida/a")
    hf_mrc.fit_reranker(ask.model, ask.tokenizer, make_cloze(20), make_cloze(9, seed=1), classes=5, min_count=3)
    with pytest.warns(UserWarning, match="re-ranker is left out"):
        ask.model.push_to_hub("ida/b")
    assert ["reranker.safetensors" in files for files in hub.files.values()] == [True, False]


@pytest.mark.parametrize("way", [*WAYS, "config"])
def test_the_file_names_of_an_older_checkpoint_stay_here(hub, checkpoint, way):
    result = {"data": "held out of zorvex.csv", "questions": 1, "scores": {}, "reranked": False, "weights": ""}
    old = {"training_record": {"data": ["zorvex.csv"], "results": [result]}, "vector_source": "/home/ida/zorvex.txt"}
    write_json(checkpoint / "config.json", json.loads((checkpoint / "config.json").read_text()) | old)
    push(way, checkpoint)
    assert not [name for name in (b"zorvex", bytes(checkpoint)) if name in everything(hub.files["ida/a"])]


def test_a_run_names_no_file_and_push_says_what_is_from_the_data(hub, run, tmp_path):
    write_json(tmp_path / "zorvex.json", make_examples(40))
    (tmp_path / "zorvex.txt").write_text("in 1 2\nida 2 1\nlives 0 1\nowl 3 3\n")
    train = ["train", "rnet", "--train", "zorvex.json"]
    pushing = ["save_steps=1", "push_to_hub=true", "vocab_size=7"]
    run(*train, "--validation", "zorvex.json", "--vectors", "zorvex.txt", "--output", "a", *SMALL, *pushing)
    saved = b"".join((tmp_path / "a" / name).read_bytes() for name in ("config.json", "README.md"))
    assert hub.commits > 1 and b"zorvex" not in saved + everything(hub.files["ida/a"])

    write_json(tmp_path / "owls.json", [{"question": "Who?", "context": "owl owl owl", "answer": "owl"}])
    assert (
        "added 1 frequent"
        in run("train", "rnet", "--train", "owls.json", "--from", "a", "--output", "b", *SMALL[:2])[1]
    )

    run(*train, "--vectors", "none", "--output", "c", *SMALL)
    words = len(json.loads((tmp_path / "c/tokenizer.json").read_text())["model"]["vocab"]) - 4
    assert f"from your data: the weights, and {words} words" in run("push", "c", "ida/c")[1]
    run(*train, "--vectors", "none", "--output", "d", "--public-data", "Towns", *SMALL)
    assert "your data" not in run("push", "d", "ida/d")[1] and b"Trained on Towns." in hub.files["ida/d"]["README.md"]


@pytest.mark.parametrize("way", [*WAYS, "tokenizer"])
def test_a_users_metadata_stays_to_the_letter(hub, checkpoint, way):
    hub.files["ida/a"], hub.private["ida/a"] = {"README.md": f"{CARD}Mine.\n".encode()}, False
    push(way, checkpoint)
    card = hub.files["ida/a"]["README.md"].decode()
    assert card.startswith(CARD.removesuffix("---\n")) and card.endswith("---\nMine.\n")
    assert ("pipeline_tag: question-answering" in card) == (way != "tokenizer")


def test_a_users_scores_stay_on_a_generated_card_and_a_tag_is_added(hub, reader):
    hub.files["ida/a"], hub.private["ida/a"] = {"README.md": CARD.encode()}, False
    for _ in range(2):
        reader[0].push_to_hub("ida/a", tags=["towns"])
    data = yaml.safe_load(hub.files["ida/a"]["README.md"].split(b"---\n")[1])
    assert data["model-index"] == yaml.safe_load(CARD.split("---\n")[1])["model-index"] and "towns" in data["tags"]


def test_a_model_index_that_the_client_cannot_parse_stays(hub, checkpoint):
    (checkpoint / "README.md").write_text("---\nmodel-index: [{name: a, results: [{remark: soon}]}]\n---\nMine.")
    push("command", checkpoint)
    assert b"model-index: [{name: a, results: [{remark: soon}]}]" in hub.files["ida/a"]["README.md"]


def test_a_save_that_pushes_leaves_the_folders_card(hub, checkpoint):
    (checkpoint / "README.md").write_text("Mine.")
    push("save", checkpoint)
    assert (checkpoint / "README.md").read_text() == "Mine."
