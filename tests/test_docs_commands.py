"""The manual's shell examples give the right output, on small files with the names that they use."""

import csv
import json
import re
import shlex
from itertools import pairwise
from pathlib import Path

import openpyxl
import pytest

from tests.cloze_helpers import TINY_AOA, make_cloze
from tests.helpers import ROOT, TINY, make_examples, write_json

SIZES = {"rnet": TINY | {"hidden_size": 16}, "aoa": TINY_AOA}  # Guided matching needs 16 units.
COMMANDS = {
    page.name: commands
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (commands := re.findall(r"(?m)^hf-mrc (.*)", page.read_text(encoding="utf-8")))
}
# What a bundled reader must say, given the files below. A reader that has trained for one step may say any of the text.
ANSWERS = {
    "Who sang?": "Ida",
    "Who built the bridge?": "Ida",
    "When does the shop open?": "9 am",
    "Biscuit was a good ___.": "dog",
    "What is the order number?": "48213",
    "When did it arrive?": "3 May",
}
ANSWER_LINE = re.compile(r"(.+?)  \(score [01]\.\d{3}, (?:(\S+) )?characters (\d+):(\d+).*")
SCORES_LINE = re.compile(r"(?i)(exact match|accuracy) \d+\.\d+.* \d+ questions?.*")


@pytest.fixture
def files(tmp_path):
    rows = make_examples(20)
    for name in ("train.json", "my-questions.json", "train-v1.1.json", "dev-v1.1.json", "xquad.zh.json"):
        write_json(tmp_path / name, rows)
    (tmp_path / "few.csv").write_text("question,context,answer\nWho sang?,Ida sang.,Ida\nWho left?,Bo left.,Bo\n")
    write_json(tmp_path / "predictions.json", {row["id"]: "Oslo" for row in rows})
    for seed, part in enumerate(("train", "valid", "test")):
        for kind in ("cbt", "ne"):
            write_json(tmp_path / f"{kind}-{part}.txt", make_cloze(20, seed))
    (tmp_path / "notes").mkdir()
    for name in ("hours.txt", "town.txt", "story.txt", "notes/a.txt", "notes/b.txt"):
        (tmp_path / name).write_text("Ida built the bridge, and Bo fed the cat. The shop opens at 9 am.")
    book = openpyxl.Workbook()
    for row in (["question", "context", "answer"], ["Who sang?", "Ida sang.", "Ida"]):
        book.active.append(row)
    for name in ("questions.xlsx", "export.xlsx"):
        book.save(tmp_path / name)
    book = openpyxl.Workbook()
    for row in (["ticket", "Body"], ["007", "My order number is 48213."], ["008", "It arrived on 3 May."]):
        book.active.append(row)
    book.save(tmp_path / "messages.xlsx")


@pytest.mark.parametrize("page", COMMANDS)
def test_commands_run(page, files, run, hub, reader, no_waiting_app, tmp_path):
    if not any("--output runs/mine" in command for command in COMMANDS[page]):
        for part in reader:
            part.save_pretrained(tmp_path / "runs/mine")
    for command in COMMANDS[page]:
        arguments = shlex.split(command, comments=True)
        if arguments[0] == "train":  # Briefly, and with nothing to download.
            arguments += ["--max-steps", 1, "--vectors", "none"]
            if "--from" not in arguments:
                arguments += ["--set", *(f"{name}={value}" for name, value in SIZES[arguments[1]].items())]
        out, _ = run(*arguments)
        print(command, out, sep="\n")  # Shown if the check fails.
        CHECKS[arguments[0]](arguments, out, hub)


def value(arguments, flag):
    return arguments[arguments.index(flag) + 1] if flag in arguments else None


def is_bundled(arguments):
    return value(arguments, "--model") in (None, "default", "fast", "cloze")


def read_rows(name):
    if name.endswith(".csv"):
        header, *rows = csv.reader(Path(name).read_text(encoding="utf-8-sig").splitlines())
    else:
        header, *rows = openpyxl.load_workbook(name).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def check_answer(arguments, out, _):
    if "--input" in arguments:
        (row,) = read_rows(value(arguments, "--output"))
        assert row["answer"] and 0 <= float(row["score"]) <= 1 and not row["error"]
        if "--context-file" in arguments:
            assert Path(row["file"]).read_text()[int(row["start"]) : int(row["end"])] == row["answer"]
        else:
            assert row["answer"] == "Ida" if is_bundled(arguments) else row["answer"] in "Ida sang."
        return
    if "--json" in arguments:
        found = [(one["answer"], one.get("file"), one["start"], one["end"]) for one in out]
    else:
        found = [ANSWER_LINE.fullmatch(line).groups() for line in out.splitlines()]
    assert len(found) == int(value(arguments, "--top-k") or 1)
    for answer, file, start, end in found:
        if answer in ("", "(no answer)"):  # It may be a runner-up.
            assert not file and int(start) == int(end) == 0
            continue
        text = value(arguments, "--context") or Path(file or value(arguments, "--context-file")).read_text()
        assert text[int(start) : int(end)] == answer
    assert not is_bundled(arguments) or found[0][0] == ANSWERS[value(arguments, "--question")]


def check_explain(arguments, out, hub):
    check_answer(arguments, out, hub)
    assert "bridge" in Path(value(arguments, "--output")).read_text(encoding="utf-8")


def check_fill(arguments, out, _):
    assert out == value(arguments, "--output") + "\n"
    rows = read_rows(value(arguments, "--output"))
    fields = [field.split("=") for flag, field in pairwise(arguments) if flag == "--field"]
    assert len(rows) == 2
    for name, question in fields:
        answers = [row[name.partition(":")[0]] for row in rows]
        assert not is_bundled(arguments) or ANSWERS[question] in answers


def check_evaluate(arguments, out, _):
    assert SCORES_LINE.fullmatch(out.splitlines()[0])
    if "--predictions" in arguments:
        right = sum(row["answers"]["text"] == ["Oslo"] for row in make_examples(20))
        assert f"exact match {100 * right / 20:.3f}" in out.lower()
    assert ("\nby " in out) == ("--breakdown" in arguments)
    if "--mistakes" in arguments:
        wrong = 100 - float(re.match(r"exact match ([\d.]+)", out)[1])
        assert len(read_rows(value(arguments, "--mistakes"))) == round(20 * wrong / 100)


def saved_type(arguments):
    folder = Path(value(arguments, "--output"))
    assert (folder / "model.safetensors").exists() and (folder / "tokenizer.json").exists()
    return json.loads((folder / "config.json").read_text())["model_type"]


def check_train(arguments, out, _):
    assert saved_type(arguments) == arguments[1]
    assert all(map(SCORES_LINE.fullmatch, out.splitlines()))


def check_ensemble(arguments, out, _):
    assert "ensemble" in saved_type(arguments) and out == value(arguments, "--output") + "\n"


def check_export(arguments, out, _):
    script = Path(arguments[2], "answer.py")
    assert out == f"{script}\n" and script.exists() and list(script.parent.glob("*.onnx"))


def check_push(arguments, out, hub):
    assert out == f"{hub.url}/{arguments[2]}\n"
    assert {"config.json", "model.safetensors", "README.md"} <= set(hub.files[arguments[2]])


def check_inspect(arguments, out, _):
    assert "xlsx" in out and re.search(r"questions: 1\b", out)


def check_app(arguments, out, _):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\n", out)


CHECKS = {name.removeprefix("check_"): check for name, check in dict(globals()).items() if name.startswith("check_")}
