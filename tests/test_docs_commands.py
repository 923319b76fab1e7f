"""The manual's shell examples run, on small files with the names that they use."""

import re
import shlex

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
        assert out or (tmp_path / arguments[arguments.index("--output") + 1]).exists(), command
