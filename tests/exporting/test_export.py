"""An export gives its source's answers, without the package and its libraries."""

import json
import os
import runpy
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from transformers import pipeline

import hf_mrc
from hf_mrc.graphs.readers import graph_of
from tests.cloze_helpers import EVERY_LAYOUT, make_cloze, tiny_reranked
from tests.helpers import run_python, tiny_bert, tiny_reader, weights_of, words

TEXT = "Wolfgang lives in Berlin.\nSarah lives in London.\n\nZoë’s refund:\t€12.50"


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    return hf_mrc.export("default", tmp_path_factory.mktemp("export"))


@pytest.fixture(scope="module")
def both(bundled):
    return runpy.run_path(str(bundled / "answer.py"))["Reader"](bundled), pipeline("question-answering")


def saved(parts, folder):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def assert_same(found, expected):
    assert found == [[pytest.approx(answer, abs=1e-3) for answer in answers] for answers in expected]


@pytest.mark.parametrize(("make", "settings"), EVERY_LAYOUT)
def test_the_graph_gives_the_models_logits_for_any_batch(make, settings):
    model, tokenizer = make(**settings)
    graph = graph_of(weights_of(model), model.config)
    session, whole = graph.session(), onnx.load_from_string(graph.proto.SerializeToString())
    whole.graph.initializer.extend(onnx.numpy_helper.from_array(one, name) for name, one in graph.matrices.items())
    onnx.checker.check_model(whole, full_check=True)
    assert [opset.domain for opset in graph.proto.opset_import] == [""]
    for side in ("left", "right"):
        texts = [words(9), "Who?", "Is Zorvexian in Oslo?"], [words(60), "Zorvexian", words(7, 1) + " Zorvexian"]
        batch = tokenizer(*texts, padding=True, padding_side=side, return_tensors="pt")
        inputs = {name: values.numpy() for name, values in batch.items()}
        found = session(inputs | {"char_ids": inputs["char_ids"].astype(np.uint8)})
        with torch.no_grad():
            np.testing.assert_allclose(found, model(**batch).to_tuple(), atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{}, {"handle_impossible_answer": True}, {"min_score": 0.5}, {"max_seq_len": 40}, {"whole_sentences": True}],
)
def test_it_gives_the_pipelines_answers(both, options):
    questions = ["Where does Sarah live?", "How much is the refund?", "Is Sarah in London?"] * 2
    contexts = [TEXT] * 3 + [words(700) + ". " + TEXT] * 3
    assert_same(*(ask(questions, contexts, top_k=2, **options) for ask in both))


def test_the_folder_answers_without_the_libraries(bundled, tmp_path):
    code = f"""
import os, runpy, sys
del os.environ["ORT_DISABLE_TELEMETRY"]
sys.modules.update(dict.fromkeys(["torch", "transformers", "hf_mrc", "onnx", "numba"]))
sys.path.insert(0, {str(bundled)!r})
from answer import answer
assert "onnxruntime" not in sys.modules
assert answer(question="Where does Wolfgang live?", context={TEXT!r})["answer"] == "Berlin"
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.argv[1:] = ["--question", "Where does Sarah live?", "--context", {TEXT!r}, "--json"]
runpy.run_path({str(bundled / "answer.py")!r}, run_name="__main__")
"""
    assert json.loads(run_python(code, cwd=tmp_path).stdout)["answer"] == "London"
    assert len({path.stat().st_mode for path in bundled.iterdir() if path.is_file()}) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--question", " ", "--context", "Ida"], "question of item 0 is empty"),
        (["--question", "Who?", "--context-file", "absent.txt"], "absent.txt"),
        (["--input", "bad.jsonl"], "bad.jsonl must be JSON Lines"),
    ],
)
def test_a_mistake_is_one_line(bundled, tmp_path, flags, message):
    (tmp_path / "bad.jsonl").write_text("{")
    done = subprocess.run([sys.executable, bundled / "answer.py", *flags], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr and done.stderr.count("\n") == 1


def test_a_cloze_reader_is_exported_without_its_reranker_and_says_so(run, tmp_path):
    parts, items = tiny_reranked(), make_cloze(8, seed=5)
    assert "leaves out the re-ranker" in run("export", saved(parts, tmp_path / "aoa"), "deep/out")[1]
    assert "re-ranker" in (tmp_path / "deep/out/README.md").read_text()
    ask = runpy.run_path("deep/out/answer.py")["answer"]
    assert_same(ask(items, top_k=2), hf_mrc.QuestionAnsweringPipeline(*parts)(items, top_k=2, rerank=False))


def test_what_cannot_be_exported_is_refused_and_leaves_nothing(run, reader, checkpoint, tmp_path, monkeypatch):
    saved(tiny_bert(), tmp_path / "bert")
    reader[1].add_tokens(["New York"])
    reader[0].resize_token_embeddings(len(reader[1]))
    saved(reader, tmp_path / "added")
    before = sorted(os.listdir(tmp_path))
    assert "Only R-Net and AoA" in run("export", "bert", "out", status=2)[1]
    assert "'New York'" in run("export", "added", "out", status=2)[1]
    assert "not an empty folder" in run("export", checkpoint, "bert", status=2)[1]
    with pytest.raises(hf_mrc.InputError, match="Save the model first"):
        hf_mrc.export(reader[0], "out")
    other = tiny_reader(word_match="encoder")[0]
    monkeypatch.setattr("hf_mrc.exporting.export.graph_of", lambda *_: graph_of(weights_of(other), other.config))
    assert "scores differ" in run("export", checkpoint, "out", status=2)[1]
    assert sorted(os.listdir(tmp_path)) == before
