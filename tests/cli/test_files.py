"""`hf-mrc answer --input` and `hf-mrc inspect`."""

import csv
import json

import pytest

from hf_mrc.cli import answer, answer_input
from tests.data.writers import json_lines
from tests.helpers import pointing

GOOD = {"id": 7, "question": "Where?", "context": "In Lund."}
LINES = (
    json_lines([GOOD, GOOD | {"id": "b", "context": " "}])
    + b'{"id": "c", "question\n'
    + json_lines([GOOD | {"id": "=d", "context": "=", "answers": 5}])
)


@pytest.fixture(autouse=True)
def stand_in(monkeypatch, tmp_path):
    monkeypatch.setattr(answer, "load_reader", lambda _, **options: pointing({"Lund": 9.0}, **options))
    (tmp_path / "in").write_bytes(LINES)


def test_bad_rows_get_an_error_in_their_place(run):
    lines, err = run("answer", "--input", "in", "--json", status=2)
    assert [(line["id"], line.get("answer")) for line in lines] == [(7, "Lund"), ("b", None), (None, None), ("=d", "=")]
    assert "is empty" in lines[1]["error"] and "line 3" in lines[2]["error"] and "2 questions (b, no id)" in err
    assert run("answer", "--input", "in", status=2)[0].startswith("7: Lund  (score 1.000, characters 3:7)\nb: error")


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ('id,question,context\n1,a,b\n2,"Hamlet" is by?,b\n3,a,b,c\n4,a,"b\n5,a,b\n', ["1", None, "3", None, "5"]),
        (
            '{"question": "a", "context": "b"}\n{"question": "a\nb"}\njunk\n{"question": "a", "context": "b"}',
            ["0", None, "2"],
        ),
    ],
    ids=["csv", "jsonl"],
)
def test_broken_quoting_costs_only_its_own_row(run, tmp_path, text, ids):
    (tmp_path / "in").write_text(text)
    lines, _ = run("answer", "--input", "in", "--json", status=2)
    assert [line["id"] for line in lines] == ids
    assert ["error" in line for line in lines] == [False, *[True] * (len(ids) - 2), False]


def test_a_row_that_only_the_model_refuses_does_not_stop_the_rest(run, tmp_path, monkeypatch):
    rows = [GOOD, GOOD | {"question": "so " * 9, "context": "so " * 50}, GOOD]
    (tmp_path / "in").write_bytes(json_lines(rows))
    monkeypatch.setattr(answer, "load_reader", lambda *_, **__: pointing({"Lund": 9.0}, max_seq_len=12))
    assert ["error" in line for line in run("answer", "--input", "in", "--json", status=2)[0]] == [False, True, False]


def test_the_three_kinds_of_output(run, tmp_path):
    printed = run("answer", "--input", "in", "--json", status=2)[0]
    for name in ("out.jsonl", "out.json", "out.csv"):
        assert run("answer", "--input", "in", "--output", name, status=2)[0] == ""
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == printed
    assert json.loads((tmp_path / "out.json").read_text()) == {"7": "Lund", "=d": "="}
    table = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["id"], row["answer"]) for row in table] == [("7", "Lund"), ("b", ""), ("", ""), ("'=d", "'=")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (json_lines([GOOD] * 2), "id 7 is repeated"),
        (json.dumps([GOOD | {"id": n} for n in range(5)])[:-9].encode(), "not JSON"),
    ],
    ids=range(2),
)
def test_a_failed_run_leaves_the_old_output(run, tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(answer_input, "ROUND_SAMPLES", 2)
    (tmp_path / "in").write_bytes(data)
    (tmp_path / "out.json").write_text("old")
    assert message in run("answer", "--input", "in", "--output", "out.json", status=2)[1]
    assert (tmp_path / "out.json").read_text() == "old" and not list(tmp_path.glob(".*"))


def test_the_rows_before_a_fatal_fault_are_answered(run, tmp_path, monkeypatch):
    monkeypatch.setattr(answer_input, "ROUND_SAMPLES", 3)
    (tmp_path / "in").write_text(json.dumps([GOOD] * 5)[:-9] + " oops")
    assert len(run("answer", "--input", "in", "--json", status=2)[0]) == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--input in --question Who?", "--input alone"),
        ("--input in --output out.txt", ".jsonl or .csv"),
        ("--input in --output absent/out.csv", "folder that exists"),
        ("--input data.json --output data.json", "is the input"),
        ("--input in --candidates Ida", "for an AoA model"),
        ("--input other.json", "found the keys prompt"),
        ("--question Who? --context Ida --output out.csv", "--output is for"),
    ],
)
def test_a_mistake_stops_it_before_any_answer(run, tmp_path, flags, message):
    (tmp_path / "other.json").write_bytes(json_lines([{"prompt": "Who?"}] * 3))
    out, err = run("answer", *flags.split(), status=2)
    assert out == "" and message in err and len(err.splitlines()) == 1


def test_inspect_counts_every_state(run, tmp_path, checkpoint):
    long = " ".join(["Zorvex"] * 16)
    table = f"a,Ida,0\nb,Ida,2\nc,Bo,\nd,Zed,\ne,,\na,{long},\nf,Ida,x\n"
    rows = (f"Where?,Ida Bo Bo {long},{line}\n" for line in table.splitlines())
    (tmp_path / "in").write_text("question,context,id,answer,answer_start\n" + "".join(rows))
    (found,), _ = run("inspect", "in", "--model", checkpoint, "--json")
    states = ("repaired", "ambiguous", "skipped", "unanswerable", "repeated_ids")
    assert found["first_ids"] == {state: [name] for state, name in zip(states, "bcdea", strict=True)}
    assert [found[name] for name in ("format", "questions", "unreadable", *states)] == ["CSV", 6, 1, 1, 1, 1, 1, 1]
    assert found["words"]["answer"] == {"least": 1, "median": 1, "p95": 16, "most": 16}
    assert (found["unknown_words"], found["answers_too_long"]) == pytest.approx((100 * 16 / 31, 25))
    assert "skipped: 1 question (d)" in run("inspect", "in")[0]
