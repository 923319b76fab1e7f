import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from hf_mrc.cli import answer
from tests.helpers import TINY, make_examples, pointing, write_json

SMALL = ["--set", *(f"{name}={value}" for name, value in TINY.items()), "per_device_train_batch_size=8", "use_cpu=true"]


def test_answer_keeps_runners_up_apart(run, monkeypatch):
    logits = {"Ana": 9.0, "Dr": 8.0, "Tom": 7.0}, {"Berg": 9.0, "Lind": 7.0}
    monkeypatch.setattr(answer, "load_reader", lambda _, **options: pointing(*logits, **options))
    command = ["answer", "--question", "Who?", "--context", "Dr. Ana Berg signed. Later Tom Lind signed too."]
    lines, _ = run(*command, "--top-k", 2, "--json")
    assert [line["answer"] for line in lines] == ["Ana Berg", "Tom Lind"]
    assert set(lines[0]) == {"answer", "score", "start", "end"}
    assert run(*command)[0] == "Ana Berg  (score 0.585, characters 4:12)\n"


def test_answer_ranks_files_and_skips_those_without_text(run, monkeypatch, tmp_path):
    monkeypatch.setattr(answer, "load_reader", lambda _, **options: pointing({"Lund": 9.0}, **options))
    (tmp_path / "notes").mkdir()
    files = {
        "a.txt": b"It rained.",
        "b.txt": "In\r\nLund.".encode("utf-16"),
        "c.txt": b" ",
        "d.png": b"\x89PNG\0",
        ".e": b"Lund",
    }
    for name, data in files.items():
        (tmp_path / "notes" / name).write_bytes(data)
    lines, err = run("answer", "--question", "Where?", "--context-file", "notes", "--top-k", 2, "--json")
    assert [line["file"] for line in lines] == ["notes/b.txt", "notes/a.txt"]
    assert (lines[0]["answer"], lines[0]["start"]) == ("Lund", 4)
    assert "c.txt is empty" in err and "d.png" in err


def test_evaluate_scores_predictions_and_counts_missing_ones_as_wrong(run, tmp_path):
    predictions = {row["id"]: row["answers"]["text"][0] for row in make_examples(45)}
    predictions["q0"] += " town"
    lines, err = run("evaluate", "data.json", "--predictions", write_json(tmp_path / "p.json", predictions), "--json")
    assert lines == [pytest.approx({"exact_match": 100 * 44 / 60, "f1": 100 * (44 + 2 / 3) / 60, "total": 60})]
    assert "15 questions" in err


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_evaluate_breaks_scores_down_and_writes_the_mistakes(run, tmp_path, suffix):
    predictions = {row["id"]: row["answers"]["text"][0] for row in make_examples(60)} | {"q7": "=1+1"}
    command = "evaluate", "data.json", "--predictions", write_json(tmp_path / "p.json", predictions)
    out, err = run(*command, "--breakdown", "--mistakes", f"wrong.{suffix}")
    assert "by question word:\n  where: exact match 98.333" in out and "wrote 1 mistakes" in err
    if suffix == "csv":
        assert "q7," in (written := (tmp_path / "wrong.csv").read_text("utf-8")) and ",'=1+1," in written
    assert "never replaced" in run(*command, "--mistakes", f"wrong.{suffix}", status=2)[1]
    assert "must end in" in run(*command, "--mistakes", "wrong.doc", status=2)[1]
    write_json(tmp_path / "p.json", {row["id"]: row["answers"]["text"][0] for row in make_examples(60)})
    assert "wrote 0 mistakes" in run(*command, "--mistakes", f"none.{suffix}")[1]


def test_train_then_evaluate_then_train_on(run, tmp_path):
    command = ["train", "rnet", "--train", "data.json", "--validation", "data.json", "--json"]
    trained, _ = run(*command, "--output", "out", "--vectors", "none", "--epochs", 12, *SMALL, "learning_rate=0.01")
    assert trained[0]["f1"] > 80
    assert trained[0].items() <= run("evaluate", "data.json", "--model", "out", "--json")[0][0].items()
    more, err = run(
        *command,
        "--output",
        "more",
        "--from",
        "out",
        "--max-steps",
        1,
        "--set",
        "learning_rate=0",
        "eval_strategy=epoch",
    )
    assert trained[0].items() <= more[0].items()
    assert f"before training: exact match {trained[0]['exact_match']:.3f}" in err


def test_fine_tuning_adds_words_and_names_a_source_that_is_gone(run, tmp_path):
    (tmp_path / "v.txt").write_text("ida 1 0\nlives 0 1\nworks 1 1\nzorvex 2 2\n")
    run(
        "train",
        "rnet",
        "--train",
        "data.json",
        "--output",
        "a",
        "--vectors",
        "v.txt",
        "--max-steps",
        1,
        *SMALL,
        "vocab_size=9",
        "--public-data",
        "Towns",
    )
    write_json(tmp_path / "new.json", [row | {"question": f"Zorvex {row['id']}?"} for row in make_examples(20)])
    command = ["train", "rnet", "--train", "new.json", "--from", "a", "--max-steps", 1, "--output"]
    assert "added 2 frequent words" in run(*command, "b")[1]
    assert {"zorvex", "works"} < json.loads((tmp_path / "b/tokenizer.json").read_text())["model"]["vocab"].keys()
    run("evaluate", "new.json", "--model", "b")
    (tmp_path / "v.txt").unlink()
    assert "--vectors none" in run(*command, "c", status=2)[1]
    run(*command, "c", "--vectors", "none")


@pytest.mark.parametrize("recipe", ["fast", "paper", "paper-tuned"])
def test_resume_passes_over_a_half_saved_checkpoint_and_ends_exactly(run, tmp_path, recipe):
    (tmp_path / "vectors.txt").write_text("ida 1 0\nlives 0 1\nworks 1 1\n")
    command = [
        "train",
        "rnet",
        "--train",
        "data.json",
        "--recipe",
        recipe,
        "--vectors",
        "vectors.txt",
        "--max-steps",
        12,
    ]
    command += [*SMALL, "hidden_size=16", "save_steps=4", "save_total_limit=9", "load_best_model_at_end=false"]
    assert "on 55 questions and validating on 5" in run(*command, "--output", "out")[1]
    expected = load_file(tmp_path / "out/model.safetensors")
    expected = {name: value.clone() for name, value in expected.items()}
    optimizer = torch.load(tmp_path / "out/checkpoint-4/optimizer.pt")
    first_group = optimizer["param_groups"][0]
    moments = set(optimizer["state"][first_group["params"][0]]) - {"step"}
    if recipe == "paper":
        assert (first_group["lr"], first_group["rho"], moments) == (1, 0.95, {"square_avg", "acc_delta"})
    else:
        assert moments == {"momentum"}  # Muon's. AdamW would keep two.

    older = json.loads((tmp_path / "out/run.json").read_text())  # Its digest was of the data before repairs.
    del older["data_was_repaired"]
    write_json(tmp_path / "out/run.json", older | {"data": "0"})
    shutil.rmtree(tmp_path / "out/checkpoint-12")
    (tmp_path / "out/checkpoint-8/trainer_state.json").write_text('{"best')
    assert "already holds a model" in run(*command, "--output", "out", status=2)[1]
    assert "changes: seed" in run(*command, "seed=1", "--output", "out", "--resume", status=2)[1]
    assert "checkpoint-4" in run(*command, "--output", "out", "--resume")[1]
    torch.testing.assert_close(load_file(tmp_path / "out/model.safetensors"), expected, atol=0, rtol=0)


ANSWER = "answer --question Who? --model model"
TRAIN = "train rnet --train data.json --output out --vectors none"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "COMMAND"),
        (ANSWER, "--context"),
        (f"{ANSWER} --context \u200b", "context is empty"),
        (f"{ANSWER} --context Ida --top-k 0", "top_k"),
        (f"{ANSWER} --context Ida --max-seq-len 3", "max_seq_len=3"),
        (f"{ANSWER} --context Ida --device abacus", "abacus"),
        (f"{ANSWER} --context-file absent.txt", "absent.txt"),
        (f"{ANSWER} --context Ida --model ./absent", "no model folder"),
        (f"{ANSWER} --context Ida --model nobody/nothing", "nobody/nothing"),
        (f"{ANSWER} --context Ida --model .", "Cannot load"),
        ("evaluate absent.json", "absent.json"),
        ("evaluate data.json --predictions data.json", "maps ids to answers"),
        ("evaluate data.json --predictions data.json --model model", "not both"),
        (f"{TRAIN} --set hiden_size=3", "Did you mean hidden_size"),
        (f"{TRAIN} --set hidden_size=big", "hidden_size"),
        (f"{TRAIN} --set learning_rate=high", "learning_rate"),
        (f"{TRAIN} --set optim=magic", "magic"),
        (f"{TRAIN} --set dropout", "NAME=VALUE"),
        *[
            (f"{TRAIN} --set {setting}", setting.partition("=")[0])
            for setting in (
                "learning_rate=-1",
                "seed=1.5",
                "gradient_accumulation_steps=0",
                "gradient_checkpointing=true",
                "metric_for_best_model=em",
                "format_version=2",
            )
        ],
        (f"{TRAIN} --set report_to=wandb", "wandb"),
        (f"{ANSWER} --context Ida --model=", "no model folder"),
        (f"{TRAIN} --epochs 0", "num_train_epochs"),
        (f"{TRAIN} --output data.json", "is a file"),
        (f"{TRAIN} --output model", "already holds a model"),
        (f"{TRAIN} --vectors absent.txt", "absent.txt"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(run, checkpoint, command, message):
    out, err = run(*command.split(), status=2)
    lines = [line for line in err.splitlines() if not line.startswith("hf-mrc: training on")]
    assert out == "" and len(lines) == 1 and message in lines[0]


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("damage", ["cut", "absent"])
def test_a_damaged_checkpoint_is_refused(run, checkpoint, name, damage):
    path = checkpoint / name
    path.write_bytes(path.read_bytes()[:200]) if damage == "cut" else path.unlink()
    message = run(*ANSWER.split(), "--context", "Ida", status=2)[1]
    assert name in message and message.count("\n") == 1


def test_an_answer_prints_in_any_encoding(checkpoint):
    command = [
        sys.executable,
        "-m",
        "hf_mrc",
        "answer",
        "--question",
        "Who?",
        "--context",
        "Zoë",
        "--model",
        checkpoint,
    ]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, check=True)
    assert done.stdout.startswith(b"Zo\\xeb  (score")
