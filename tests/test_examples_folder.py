"""Each script of examples/ runs, with public names alone."""

import re
import runpy
import sys

import pytest
from transformers import pipeline

import hf_mrc
from tests.cloze_helpers import make_cloze
from tests.helpers import ROOT, make_examples, write_json

CASES = {
    "answer_questions": ([], "Who built the bridge? Ana Berg"),
    "old_pipeline_code": ([], "'answer': 'London'"),
    "fine_tune_with_trainer": (["spans", "out"], "train_loss"),
    "train_rnet_from_glove": (["spans", "spans", "vectors.txt", "out"], "F1: "),
    "train_aoa_and_rerank": (["cloze0", "cloze1", "cloze2", "out"], "Re-ranked: 100"),
    "push_and_reload": ([hf_mrc.DEFAULT_MODEL, "ida/reader"], "'answer': 'London'"),
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(path, hub, tmp_path, monkeypatch, capsys):
    arguments, printed = CASES[path.stem]
    write_json(tmp_path / "spans", make_examples(16))
    for seed in range(3):
        write_json(tmp_path / f"cloze{seed}", make_cloze(32, seed))
    (tmp_path / "vectors.txt").write_text("lives 1 0\nworks 0 1\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(path), *arguments])
    runpy.run_path(str(path), run_name="__main__")
    assert printed in capsys.readouterr().out
    assert set(re.findall(r"hf_mrc\.(\w+)", path.read_text())) <= set(hf_mrc.__all__)
    if "out" in arguments:
        assert pipeline("question-answering", model="out")("Ida ___ ?", "Oslo")["answer"] == "Oslo"
