"""The command behind the tables of ablations."""

import json
import sys

import hf_mrc
from tests.helpers import make_examples, write_json
from tools import ablations


def run_ablations(tmp_path, monkeypatch, finished):
    data, vectors, output = tmp_path / "data.json", tmp_path / "vectors.txt", tmp_path / "runs"
    write_json(data, make_examples(20))
    vectors.write_text("ida 1 0\nlives 0 1\nworks 1 1\n")
    output.mkdir()
    for name, f1 in finished.items():
        write_json(output / f"{name}.json", {"exact_match": 40, "f1": f1})
    monkeypatch.setattr(ablations, "keep_freed_memory", lambda: None)
    monkeypatch.setattr(sys, "argv", ["ablations", *map(str, (data, data, output, "--vectors", vectors))])
    ablations.main()
    return output


def test_it_trains_what_is_missing_and_compares_each_run_with_its_baseline(tmp_path, monkeypatch, capsys):
    finished = dict.fromkeys(ablations.RUNS, 50) | {"whole-1": 58, "whole-2": 60, "whole-3": 62, "crops": 53}
    del finished["no-gate"]
    output = run_ablations(tmp_path, monkeypatch, finished | {"ensemble": 63, "gate": 52})
    assert [folder.name for folder in output.iterdir() if folder.is_dir()] == ["no-gate"]
    config = json.loads((output / "no-gate/config.json").read_text())
    assert (config["matching_input"], config["word_match"]) == ("joined", "encoder")
    printed = capsys.readouterr().out
    assert "| Without characters | 40.0 | 50.0 | -10.0 |" in printed and "deviation is 2.0 F1" in printed
    assert "| An ensemble of the seeds | 40.0 | 63.0 | +3.0 |" in printed
    assert "| The plain attention RNN | 40.0 | 50.0 | -2.0 |" in printed
    unguided, guided = printed.split("Settings, with guided matching")
    assert "| and crops in the first half | 40.0 | 53.0 | +3.0 |" in unguided
    assert "| and crops in the first half | 40.0 | 58.0 | +8.0 |" in guided


def test_the_ensemble_is_that_of_the_seeds(tmp_path, monkeypatch):
    output = run_ablations(tmp_path, monkeypatch, dict.fromkeys(ablations.RUNS.keys() - ablations.WHOLE, 50))
    joined = hf_mrc.ensemble([output / f"whole-{seed}" for seed in (1, 2, 3)], tmp_path / "joined")
    expected = hf_mrc.evaluate(tmp_path / "data.json", str(joined))["f1"]
    assert json.loads((output / "ensemble.json").read_text())["f1"] == expected
