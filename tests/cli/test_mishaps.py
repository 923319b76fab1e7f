"""What used to end in a wrong answer, a dropped question or a garbled terminal."""

import json

import pytest

from tests.data.writers import workbook
from tests.helpers import pointing, write_json

ASK = ["answer", "--question", "Who?", "--context", "Ida sang."]


@pytest.mark.parametrize("command", [ASK, ["evaluate", "data.json"]])
def test_weights_that_the_config_has_no_place_for_are_refused(run, checkpoint, command):
    config = checkpoint / "config.json"
    write_json(config, json.loads(config.read_text()) | {"self_matching": False})
    assert "no place for, such as rnet.self_matching" in run(*command, "--model", checkpoint, status=2)[1]
    assert "no place for" in run("push", checkpoint, "someone/reader", status=2)[1]


def test_each_question_is_answered_and_other_input_is_not_dropped(run, checkpoint):
    lines, _ = run(*ASK, "--question", "What?", "--model", checkpoint, "--json")
    assert [line["question"] for line in lines] == ["Who?", "What?"]
    assert "--context can be given only once" in run(*ASK, "--context", "Bo sang.", status=2)[1]


def test_control_characters_reach_the_terminal_as_text(run, monkeypatch, tmp_path):
    monkeypatch.setattr("hf_mrc.cli.answer.load_reader", lambda *_, **__: pointing({"Ida": 9.0}, {"Bo": 9.0}))
    good = {"id": "a\x1b[2J\nb", "question": "Who?", "context": "Ida \x1b[31m\x9b Bo", "answer": "Zoe"}
    rows = write_json(tmp_path / "rows.json", [good, good | {"id": "c\x1b\n", "question": ""}])
    out, err = run("answer", "--input", rows, status=2)
    assert out.startswith("a\\x1b[2J\\nb: Ida \\x1b[31m\\x9b Bo  (score") and out.count("\n") == 2
    assert all(line.isprintable() for text in (out, err, *run("inspect", rows)) for line in text.split("\n"))


def test_notes_show_the_names_of_files_and_sheets_as_text(run, tmp_path, caplog):
    (tmp_path / "a\x1b.csv").write_bytes("question,context\nWho?,Zoë sang.\n".encode("cp1252"))
    (tmp_path / "b\x1b.xlsx").write_bytes(workbook([["question", "context"], ["Who?", "Ida sang."]], [["notes"]]))
    for name in ("a\x1b.csv", "b\x1b.xlsx"):
        run("inspect", name)
    assert "a\\x1b.csv is not UTF-8" in caplog.text and "b\\x1b.xlsx: skipped" in caplog.text
