"""Pushing and loading with the real client, against a stand-in for the Hub on 127.0.0.1."""

import json
import re
import warnings

import pytest
import torch
from huggingface_hub import ModelCard
from huggingface_hub.errors import HfHubHTTPError
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, Trainer, pipeline

import hf_mrc
from tests.cloze_helpers import make_cloze, tiny_aoa, tiny_reranked
from tests.helpers import make_examples, training_arguments, write_json
from tests.warm_python import run_warm

ROWS = make_examples(4, seed=5)
NOTICE = "can be read back"


def card_of(hub, repo):
    return ModelCard(hub.files[repo]["README.md"].decode())


def trained(reader, folder, **arguments):
    data = write_json(folder / "towns.json", make_examples(16))
    arguments = training_arguments(folder / "run", max_steps=2, **arguments)
    trainer = hf_mrc.QuestionAnsweringTrainer(reader[0], arguments, train_dataset=data, processing_class=reader[1])
    trainer.train()
    return trainer, trainer.evaluate(data)["eval_f1"]


@pytest.mark.parametrize("way", ["parts", "save", "trainer", "command"])
def test_each_way_of_pushing_loads_back_and_has_a_card(hub, reader, run, tmp_path, way):
    trainer, f1 = trained(reader, tmp_path, hub_model_id="ida/towns", hub_private_repo=True)
    if way == "trainer":
        trainer.push_to_hub()
    elif way == "command":
        trainer.save_model()
        assert run("push", "run", "towns", "--private")[0] == f"{hub.url}/ida/towns\n"
        assert "training_args.bin" not in hub.files["ida/towns"]
    for part in reader[::-1]:
        if way == "parts":
            part.push_to_hub("ida/towns", private=True)
        elif way == "save":
            part.save_pretrained(tmp_path / "towns", push_to_hub=True, private=True)
    ask = pipeline(model="ida/towns", device="cpu")
    assert (
        type(ask) is hf_mrc.QuestionAnsweringPipeline
        and type(ask.model) is type(reader[0])
        and hub.private["ida/towns"]
    )
    assert ask(ROWS) == hf_mrc.QuestionAnsweringPipeline(*reader, device="cpu")(ROWS)
    assert not hasattr(ask.model.config, "auto_map") and "hf_mrc_readers.py" in hub.files["ida/towns"]

    card = card_of(hub, "ida/towns")
    assert (card.data.pipeline_tag, card.data.library_name) == ("question-answering", "transformers")
    assert {one.metric_type: one.metric_value for one in card.data.eval_results}["f1"] == round(f1, 3)
    assert "Trained on unnamed data." in card.text and str(tmp_path).encode() not in b"".join(
        hub.files["ida/towns"].values()
    )


WITHOUT_THE_PACKAGE = """
import json, sys, warnings
from huggingface_hub import constants
sys.modules["hf_mrc"], constants.HF_HUB_OFFLINE = None, False
"""
LOADING = """
from transformers import AutoModel, AutoTokenizer, pipeline
results = []
for source, rows in {cases}:
    with warnings.catch_warnings(record=True) as caught:
        ask = pipeline("question-answering", model=source, trust_remote_code=True, device="cpu")
        found = ask(rows)
    assert all(part.__module__.startswith("transformers_modules") for part in (ask, ask.model, ask.tokenizer))
    inputs = AutoTokenizer.from_pretrained(source, trust_remote_code=True)("___", "Ida", return_tensors="pt")
    assert AutoModel.from_pretrained(source, trust_remote_code=True)(**inputs).last_hidden_state.shape[2] == 20
    results.append([found, any("needs the hf-mrc package" in str(one.message) for one in caught)])
    ask.save_pretrained("again-" + ask.model.config.model_type)
assert pipeline("question-answering", model="again-aoa", trust_remote_code=True, device="cpu")(rows) == results[-1][0]
for snippet in {snippets}:
    exec(snippet)
print(json.dumps(results))
"""


def test_checkpoints_load_without_the_package_and_the_cards_snippet_runs(hub, reader, tmp_path):
    cloze, questions = tiny_reranked(), make_cloze(4, seed=5)
    Trainer(reader[0], training_arguments(tmp_path / "stock"), processing_class=reader[1]).save_model()
    for part in reader:
        part.push_to_hub("ida/spans")
    for part in cloze:
        part.save_pretrained(tmp_path / "words")
    hf_mrc.push(tmp_path / "words", "ida/words", rerank=True)
    snippets = [re.search(r"```python\n(.*?)```", card_of(hub, repo).text, re.DOTALL)[1] for repo in hub.files]
    cases = [(str(tmp_path / "stock"), ROWS), ("ida/spans", ROWS), ("ida/words", questions)]
    done = run_warm(WITHOUT_THE_PACKAGE + LOADING.format(cases=cases, snippets=snippets), cwd=tmp_path)
    spans, words = (hf_mrc.QuestionAnsweringPipeline(*parts, device="cpu") for parts in (reader, cloze))
    expected = [spans(ROWS), spans(ROWS), words(questions, rerank=False)]
    found, warned = zip(*json.loads(done.stdout.splitlines()[-1]), strict=True)
    assert sum(found, []) == [pytest.approx(one, abs=1e-5) for one in sum(expected, [])] and warned == (
        False,
        False,
        True,
    )
    for source in ("ida/words", str(tmp_path / "again-aoa")):
        for trust in (None, True):
            assert pipeline("question-answering", model=source, trust_remote_code=trust)(questions) == words(questions)


def test_a_pushed_ensemble_has_a_card_and_answers_without_the_package(hub, checkpoint, tmp_path):
    folder = hf_mrc.ensemble([checkpoint, checkpoint], tmp_path / "both")
    hf_mrc.push(folder, "ida/both")
    text = card_of(hub, "ida/both").text
    assert "An R-Net" in text and "an ensemble of 2 such readers" in text
    snippet = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    code = f"{WITHOUT_THE_PACKAGE}{snippet}\nprint(json.dumps(ask({ROWS})))"
    found = json.loads(run_warm(code, cwd=tmp_path).stdout.splitlines()[-1])
    assert found == [pytest.approx(one, abs=1e-5) for one in pipeline("question-answering", str(checkpoint))(ROWS)]


def test_a_save_that_pushes_uploads_the_code_and_keeps_the_reranker_here(hub, tmp_path):
    model, tokenizer = tiny_reranked()
    with pytest.warns(UserWarning, match=NOTICE):
        model.save_pretrained(tmp_path / "a", push_to_hub=True)
    tokenizer.save_pretrained(tmp_path / "b", push_to_hub=True)
    assert AutoModelForQuestionAnswering.from_pretrained(tmp_path / "a")._reranker.data == model._reranker.data
    assert "hf_mrc_readers.py" in hub.files["ida/a"].keys() & hub.files["ida/b"].keys()


def test_the_reranker_can_be_pushed_and_removed(hub, run, tmp_path):
    model, tokenizer = tiny_reranked()
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    run("push", "model", "ida/a", "--rerank")
    assert "reranker.safetensors" in hub.files["ida/a"] and NOTICE in card_of(hub, "ida/a").text
    model.config.has_reranker = False
    with pytest.warns(UserWarning, match="still has the reranker"):
        model.push_to_hub("ida/a")
    with warnings.catch_warnings(action="error", category=UserWarning):
        run("push", "model", "ida/a", "--no-rerank")
        model.push_to_hub("ida/b")
        for repo in ("ida/a", "ida/b"):
            assert "reranker.safetensors" not in hub.files[repo] and NOTICE not in card_of(hub, repo).text
            assert not AutoModelForQuestionAnswering.from_pretrained(repo).config.has_reranker
    (tmp_path / "model/reranker.safetensors").write_bytes(b"cut")
    assert "damaged" in run("push", "model", "ida/c", status=2)[1]
    model.save_pretrained(tmp_path / "model")
    assert (tmp_path / "model/_unused_reranker.safetensors").read_bytes() == b"cut"


def test_scores_of_other_weights_leave_the_card_and_a_persons_text_stays(hub, reader, tmp_path):
    trained(reader, tmp_path)
    reader[0].push_to_hub("ida/a")
    with torch.no_grad():
        reader[0].pointer.score += 1
    reader[0].push_to_hub("ida/a")
    assert not card_of(hub, "ida/a").data.eval_results and "not been scored" in card_of(hub, "ida/a").text
    edited = hub.files["ida/a"]["README.md"] = hub.files["ida/a"]["README.md"].replace(b"## Use", b"Mine.\n## Use")
    hub.files["ida/b"], hub.private["ida/b"] = {"README.md": b"---\nlicense: mit\n---\nMine."}, False
    for repo in ("ida/a", "ida/b"):
        reader[0].push_to_hub(repo)
    card = card_of(hub, "ida/b")
    assert ModelCard(edited.decode()).text == card_of(hub, "ida/a").text
    assert (card.text.strip(), card.data.license, card.data.pipeline_tag) == ("Mine.", "mit", "question-answering")


@pytest.mark.parametrize(
    ("token", "fault", "message"),
    [
        ("", None, "hf auth login"),
        ("hf_reader", None, "refused the token"),
        (None, "refuse", "Storage limit"),
        (None, "drop", "Push again"),
    ],
)
def test_a_failed_upload_is_explained_and_loses_nothing(
    hub, reader, checkpoint, run, monkeypatch, token, fault, message
):
    before, hub.fault = {path: path.read_bytes() for path in checkpoint.iterdir()}, fault
    if token is not None:
        monkeypatch.setenv("HF_TOKEN", token)
    assert message in run("push", checkpoint, "ida/a", status=2)[1].splitlines()[-1]
    trainer = hf_mrc.QuestionAnsweringTrainer(reader[0], training_arguments("run"), processing_class=reader[1])
    for push in (*(part.push_to_hub for part in reader), trainer.push_to_hub):
        with pytest.raises(Exception if fault == "drop" else HfHubHTTPError) as caught:
            push("ida/a")
        assert [message in note for note in caught.value.__notes__] == [True]
    assert before == {path: path.read_bytes() for path in checkpoint.iterdir()} and not any(hub.files.values())


def test_push_refuses_before_it_uploads(hub, checkpoint, run):
    hub.files["ida/open"], hub.private["ida/open"] = {}, False
    assert "is public" in run("push", checkpoint, "ida/open", "--private", status=2)[1]
    assert "user/model" in run("push", checkpoint, "a/b/c", status=2)[1]
    assert "no model folder" in run("push", "absent", "ida/a", status=2)[1]
    assert hub.files == {"ida/open": {}}


def test_a_cut_file_a_pickle_and_another_models_tokenizer_are_refused(reader, checkpoint):
    for other in (tiny_aoa()[1], AutoTokenizer.from_pretrained(hf_mrc.DEFAULT_MODEL)):
        with pytest.raises(hf_mrc.InputError, match="tokenizer is not this model's"):
            pipeline("question-answering", model=reader[0], tokenizer=other)
    weights = checkpoint / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(hf_mrc.InputError, match="cut short"):
        AutoModel.from_pretrained(checkpoint)
    weights.unlink()
    torch.save(reader[0].state_dict(), checkpoint / "pytorch_model.bin")
    with pytest.raises(OSError, match="model.safetensors"):
        AutoModel.from_pretrained(checkpoint)
