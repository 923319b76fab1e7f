"""The command, its refusals, and going on after an interruption."""

import csv

import pytest

import hf_mrc
from hf_mrc.fields import asker
from hf_mrc.fields.job import Job
from tests.helpers import PLACES, pointing, tiny_reader

FIELD = ("--field", "town=Where does Ida live?")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text("id,Body\n" + "".join(f"0{at},Ida lives in {PLACES[at]}.\n" for at in range(6)))
    return tmp_path / "in.csv"


def test_fill_correct_evaluate_and_train(run, table, tmp_path, checkpoint):
    out, err = run("fill", "in.csv", *FIELD, "--no-handle-impossible-answer", "--output", "out.csv")
    assert out == "out.csv\n" and "column Body" in err
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert [row[2] for row in rows] == PLACES[:6]
    rows[0][1:3] = "Bo works a lot.", ""
    (tmp_path / "out.csv").write_text("\n".join(map(",".join, [header, *rows])))
    (report,), _ = run("evaluate", "out.csv", "--no-handle-impossible-answer", "--json")
    assert (report["has_answer"]["exact_match"], report["no_answer"]["total"]) == (100, 1)
    _, err = run("train", "rnet", "--from", checkpoint, "--train", "out.csv", "--output", "mine", "--max-steps", 1)
    assert "training on 5 questions and validating on 1" in err


def test_a_bad_row_is_named_and_the_rest_are_printed(run, tmp_path):
    (tmp_path / "in.csv").write_text("id,Body\n1,\n2\x1b,Ida lives in Oslo.\n")
    rows, err = run("fill", "in.csv", *FIELD, "--min-score", 0.01, "--json", status=2)
    assert [(row["id"], row["town"]) for row in rows] == [("1", None), ("2\x1b", "Oslo")]
    assert "row 2, has nothing in the column Body" in err and "1 of 2 rows" in err
    assert run("fill", "in.csv", *FIELD, "--min-score", 0.01, status=2)[0].startswith("in.csv, row 3  town: Oslo (")


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, ["--output", "in.csv"], "exists, and is never replaced"),
        (None, ["--output", "out.pdf"], "must end in .csv, .xlsx"),
        (None, ["--output", "nowhere/out.csv"], "a folder that exists"),
        (None, ["--field", "Who?"], "is not NAME=QUESTION"),
        (None, ["--field", "town=Who?"], "Two fields are called town"),
        (None, ["--field", "Town:date=When?"], "called Town and town, which are one name to a spreadsheet"),
        (None, ["--field", "a:amount=How much?", "--field", "a currency=Which?"], "Two new columns would be called"),
        (None, ["--field", "ID=Who?"], "has a column ID already"),
        (None, ["--field", "@who=Who?"], "cannot be a column's name"),
        (None, ["--field", f"who={'Who ' * 80}"], "255 characters"),
        (None, ["--field", "who=Wh\udcf6?"], "bytes that are not text"),
        (None, ["--column", "context=Text"], "no column Text, only id, Body"),
        (None, ["--column", "question=Body"], "Only the context's column"),
        (None, ["data.json"], "in.csv is a table, and must be filled by itself"),
        ("", [], "is empty"),
        ("id,Body\n", [], "has no rows"),
        ("id,text\n1,\n", [], "Nothing in in.csv can be read"),
        ("1,Ida lives in Oslo.\n2,Bo lives in Lund.\n", [], "no header"),
        ("Subject,Body\nA big move,Ida has moved\n", [], "each of Subject, Body could be the text"),
        ('{"a": 1}', [], "no column of text"),
        ("PK\x03\x04 cut", [], "Cannot read in.csv: it is damaged or cut short"),
        ("GIF89a\x01\x02,;", [], "in.csv is a picture, not a table"),
    ],
)
def test_a_mistake_is_one_line_before_the_model_is_loaded(run, table, tmp_path, content, flags, cause):
    if content is not None:
        table.write_text(content)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    out, err = run("fill", "in.csv", *flags, *FIELD, "--model", "./absent", status=2)
    assert cause in err and err.count("\n") == 1 and not out
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.fixture
def asked(monkeypatch):
    """The texts that reach the model, two at a time. A KeyboardInterrupt comes after the first four."""
    texts, ask = [], asker.Asker.ask

    def interrupted_once(self, batch):
        if len(texts) == 4:
            texts.append("interrupted")
            raise KeyboardInterrupt
        texts.extend(batch)
        return ask(self, batch)

    monkeypatch.setattr(asker, "ROUND_TEXTS", 2)
    monkeypatch.setattr(asker.Asker, "ask", interrupted_once)
    return texts


def test_the_same_command_goes_on_after_an_interruption(run, table, tmp_path, checkpoint, asked):
    command = ("fill", "in.csv", *FIELD, "--model", checkpoint, "--output")
    assert "will go on" in run(*command, "out.csv", status=130)[1]
    assert not (tmp_path / "out.csv").exists()
    with (tmp_path / ".out.csv.progress").open("a") as journal:
        journal.write('\n{"cut sho')
    table.write_text(table.read_text().replace("Oslo", "Cork"))
    assert "resuming after 3 rows" in run(*command, "out.csv")[1]
    assert [text.split()[-1] for text in asked[5:]] == ["Cork.", "Porto.", "Gent."]
    (summary,), _ = run(*command, "whole.csv", "--json")
    assert summary == {"output": "whole.csv", "rows": 6, "problems": []}
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("change", ["question", "option", "weights"])
def test_another_job_takes_no_answers_from_an_interrupted_one(table, tmp_path, asked, change):
    ask = hf_mrc.QuestionAnsweringPipeline(*tiny_reader())
    with pytest.raises(KeyboardInterrupt):
        hf_mrc.fill(table, {"a": "Where?"}, tmp_path / "out.csv", model=ask)
    if change == "weights":
        next(ask.model.parameters()).data += 0.1
    fields = {"a": "Who?" if change == "question" else "Where?"}
    hf_mrc.fill(table, fields, tmp_path / "out.csv", model=ask, min_score=0.5 if change == "option" else None)
    assert len(asked[5:]) == 6


def test_the_options_say_how_to_abstain():
    ask, rows = pointing({"Oslo": 3.0}, no_answer=4.0), [{"text": "in Oslo"}]
    ways = [{}, {"handle_impossible_answer": False}, {"min_score": 0.01}, {"min_score": 0.5}]
    assert [hf_mrc.fill(rows, {"a": "Where?"}, model=ask, **way)[0]["a"] for way in ways] == ["", "Oslo", "Oslo", ""]


def test_a_text_that_only_the_model_refuses_stops_no_other(monkeypatch):
    ask = pointing({"Oslo": 9.0})
    encode = ask.encoder.encode
    monkeypatch.setattr(ask.encoder, "encode", lambda text: encode("" if text == "odd" else text))
    with pytest.warns(UserWarning) as caught:
        rows = hf_mrc.fill([{"text": text} for text in ("in Oslo", "odd", "Oslo")], {"a": "Where?"}, model=ask)
    assert [row["a"] for row in rows] == ["Oslo", None, "Oslo"] and "item 1" in str(caught[0].message)


def test_a_second_reader_gets_the_doubtful_rows(run, table, checkpoint):
    flags = ("--model", checkpoint, "--second-reader", "default", "--second-below", 1, "--no-handle-impossible-answer")
    assert [row["town"] for row in run("fill", "in.csv", *FIELD, *flags, "--json")[0]] == PLACES[:6]


def test_a_second_run_on_one_output_is_refused_before_its_work(ask, table, tmp_path):
    first, second = (Job(table, {name: "Where?"}, tmp_path / "out.csv", on_note=print) for name in "ab")

    def meanwhile(done):
        with pytest.raises(hf_mrc.InputError, match="Another run is writing"):
            second.run(ask, {}, pytest.fail)

    first.run(ask, {}, meanwhile)
    with pytest.raises(hf_mrc.InputError, match="never replaced"):
        second.run(ask, {}, pytest.fail)
    assert (tmp_path / "out.csv").read_text().startswith("id,Body,a,")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
def test_the_journal_is_private_and_so_is_the_output_of_a_private_table(ask, table, tmp_path, asked, ending):
    output = tmp_path / f"out{ending}"
    with pytest.raises(KeyboardInterrupt):
        hf_mrc.fill(table, {"a": "Where?"}, output, model=ask)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob(".*")] == [0o600]
    table.chmod(0o600)
    hf_mrc.fill(table, {"a": "Where?"}, output, model=ask)
    assert output.stat().st_mode & 0o777 == 0o600
