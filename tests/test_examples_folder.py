"""Each script of examples/ runs, with public names alone."""

import re
import runpy
import sys

import pytest
from transformers import pipeline

import hf_mrc
from tests.cloze_helpers import make_cloze
from tests.helpers import PLACES, ROOT, make_examples, write_json

CASES = {
    "answer_questions": ([], "Who built the bridge? Ana Berg"),
    "old_pipeline_code": ([], "'answer': 'London'"),
    "fine_tune_with_trainer": (["spans", "out"], "train_loss"),
    "train_rnet_from_glove": (["more spans", "spans", "vectors.txt", "out"], "F1: "),
    "train_aoa_and_rerank": (["cloze0", "cloze1", "cloze2", "out"], "Re-ranked: 100"),
    "push_and_reload": ([hf_mrc.DEFAULT_MODEL, "ida/reader"], "'answer': 'London'"),
}


def is_surer_than_the_bundled_model(ask):
    rows = make_examples(20, seed=9)

    def belief(answers):
        return sum(
            one["score"] for one, row in zip(answers, rows, strict=True) if one["answer"] in row["answers"]["text"]
        )

    after, before = (len(rows) - belief(one(rows)) for one in (ask, pipeline("question-answering", device="cpu")))
    assert after < before / 2  # The doubt that is left.


def answers_with_places(ask):
    assert {one["answer"] for one in ask(make_examples(20, seed=9))} <= set(PLACES)
    assert ask.model.config.freeze_embeddings and ask.model.config.vector_source is None


def fills_new_blanks_with_its_reranker(ask):
    rows = make_cloze(20, seed=9)
    assert [one["answer"] for one in ask(rows)] == [row["answer"] for row in rows]
    assert "global" in ask(rows[0], show_features=True)["features"]


# What the model that a script saves must do with questions that it has not seen.
LEARNED = {
    "fine_tune_with_trainer": is_surer_than_the_bundled_model,
    "train_rnet_from_glove": answers_with_places,
    "train_aoa_and_rerank": fills_new_blanks_with_its_reranker,
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(path, hub, tmp_path, monkeypatch, capsys):
    arguments, printed = CASES[path.stem]
    write_json(tmp_path / "spans", make_examples(16))
    write_json(tmp_path / "more spans", make_examples(128, seed=1))
    for seed in range(3):
        write_json(tmp_path / f"cloze{seed}", make_cloze(32, seed))
    (tmp_path / "vectors.txt").write_text("lives 1 0\nworks 0 1\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(path), *arguments])
    runpy.run_path(str(path), run_name="__main__")
    assert printed in capsys.readouterr().out
    assert set(re.findall(r"hf_mrc\.(\w+)", path.read_text())) <= set(hf_mrc.__all__)
    if "out" in arguments:
        LEARNED[path.stem](pipeline("question-answering", model="out", device="cpu"))
