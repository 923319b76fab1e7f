"""The cells to check, a person's corrections, and filling a table again."""

import datetime
import io

import openpyxl
import pandas
import pyarrow
import pytest
from datasets import Dataset
from openpyxl.worksheet.table import Table

import hf_mrc
from hf_mrc.data.field import Field
from hf_mrc.fields import asker, cells, doubts
from hf_mrc.fields.choosing import Choice
from hf_mrc.fields.job import Job
from tests.fields.test_tables import CHECKED, ENDINGS, SCORE, TEXTS, labels, loaded, saved

pytestmark = pytest.mark.filterwarnings("ignore:.*words are unknown", "ignore:Cells without x")

CORRECTED = [
    {"Body": TEXTS[0], "town": "May", SCORE: 0.5, CHECKED: "X", "n": "1"},
    {"Body": TEXTS[1], "town": "", SCORE: 0.5, CHECKED: "x ? town: could be tell", "n": "2"},
    {"Body": TEXTS[2], "town": "please", SCORE: 0.5, CHECKED: "? town: could be Lund", "n": "3"},
]


@pytest.mark.parametrize("ending", ENDINGS)
def test_checked_rows_are_learned_from_and_kept(ask, tmp_path, ending):
    (source := tmp_path / f"in{ending}").write_bytes(saved(ending, CORRECTED))
    assert [answers for _, _, answers in labels(source)] == [["May"], []]
    hf_mrc.fill(source, output=tmp_path / f"out{ending}", model=ask)
    rows = loaded(tmp_path / f"out{ending}")
    assert list(rows[0]) == list(CORRECTED[0])
    assert [(row["town"], float(row[SCORE]), row[CHECKED], row["n"]) for row in rows] == [
        ("May", 0.5, "X", "1"),
        ("", 0.5, "x", "2"),
        ("Lund", 1, "", "3"),
    ]


@pytest.mark.parametrize("kind", [list, pandas.DataFrame, Dataset.from_list, pyarrow.Table.from_pylist])
def test_a_table_in_memory_is_filled_again_in_place(ask, kind):
    filled = hf_mrc.fill(kind(CORRECTED), {"town": "Which town?"}, model=ask)
    frame = filled.to_pandas() if hasattr(filled, "to_pandas") else pandas.DataFrame(filled)
    assert list(frame) == ["Body", "town", "town score (Body: Which town?)", CHECKED, "n"]
    assert list(frame["town"]) == ["May", "", "Lund"]


def test_a_new_field_is_not_checked_with_its_row(ask):
    rows = hf_mrc.fill(CORRECTED, {"city": "Which city?"}, model=ask)
    assert [(row["town"], row["city"]) for row in rows] == [("May", "Oslo"), ("", ""), ("please", "Lund")]
    assert [row[CHECKED] for row in rows] == ["X ? city: not checked", "x ? city: not checked", CORRECTED[2][CHECKED]]
    assert list(hf_mrc.read_examples(rows)["id"]) == ["0/town", "1/town"]


def test_without_any_mark_every_row_counts(ask, caplog):
    rows = [row | {CHECKED: mark} for row, mark in zip(CORRECTED, [None, False, "?? town: unsure"], strict=True)]
    assert [answers for _, _, answers in labels(rows)] == [["May"], [], ["please"]]
    assert "every row counts as checked" in caplog.text
    with pytest.warns(UserWarning, match="Cells without x got another answer: 2, such as town in the data, item 0"):
        assert hf_mrc.fill(rows, model=ask)[0]["town"] == "Oslo"


def test_an_older_table_is_filled_again_by_the_command(run, tmp_path):
    (tmp_path / "old.csv").write_text("Body,town,town score (Body: Where does Ida live?)\nIda lives in Oslo.,Ida,0.5\n")
    _, err = run("fill", "old.csv", "--no-handle-impossible-answer", "--output", "new.csv")
    assert loaded(tmp_path / "new.csv")[0]["town"] == "Oslo" and "town: 1 filled, 0 empty, " in err
    (tmp_path / "plain.csv").write_text("text\nIda lives in Oslo.\n")
    assert "has no fields yet" in run("fill", "plain.csv", status=2)[1]


def test_a_workbooks_table_follows_a_new_question(fill):
    book = openpyxl.load_workbook(io.BytesIO(saved(".xlsx", CORRECTED)))
    book.worksheets[-1].add_table(Table(displayName="T", ref="A1:E4"))
    book.save(data := io.BytesIO())
    sheet = openpyxl.load_workbook(fill("in.xlsx", data.getvalue(), fields={"town": "Which?"})).worksheets[-1]
    names = ["Body", "town", "town score (Body: Which?)", CHECKED, "n"]
    assert sheet.tables["T"].column_names == [cell.value for cell in sheet[1]] == names


def test_a_spreadsheets_order_of_dates_is_not_taken_for_the_texts(ask):
    """The texts put the day first, and the table was saved in America."""
    days = {"03/04/2024, sent 25/03/2024": "4/3/2024", "26/04/2024": "4/26/2024", "05/06/2024": "6/5/2024"}
    rows = [
        {"Body": f"On {text}.", "a": cell, "a:date score (Body: When?)": 1, CHECKED: "x"} for text, cell in days.items()
    ]
    assert [str(row["a"]) for row in hf_mrc.fill(rows, model=ask)] == ["2024-04-03", "2024-04-26", "2024-06-05"]


def test_checked_words_without_a_value_are_kept(ask):
    rows = [{"Body": "It came yesterday.", "a": "yesterday", "a:date score (Body: When?)": 1.0, CHECKED: "x"}]
    assert hf_mrc.fill(rows, model=ask) == hf_mrc.fill(pyarrow.Table.from_pylist(rows), model=ask).to_pylist() == rows


def test_a_job_is_stopped_corrected_and_written(ask, tmp_path, monkeypatch):
    monkeypatch.setattr(asker, "STOPPABLE_ROUND_TEXTS", 1)
    texts = ["In Oslo on 03/04/2024, for $5.", "In Lund on 5 May 2024.", "In Oslo."]
    job, done = Job([{"text": text} for text in texts], {"town": "Where?", "day:date": "When?"}, on_note=print), []
    job.run(ask, {}, done.append, lambda: done[-1] == 2)
    assert job.is_stopped and [bool(row) for row in job.cells] == [True, True, False]
    assert (job.cells[1]["town"].value, job.cells[1]["town"].spans) == ("Lund", [(3, 7)])
    for typed, cause in (("soon", "has the type date"), ("4/3/2024", "is 2024-03-04 or 2024-04-03. Type it as")):
        with pytest.raises(hf_mrc.InputError, match=cause):
            job.correct(0, "day", typed)
    cell = job.correct(0, "day", "3 April 2024")
    assert (cell.value, cell.words, cell.spans) == (datetime.date(2024, 4, 3), "03/04/2024", [(11, 21)])
    job.check(1)
    assert (job.is_checked(0), job.is_checked(1), job.worth_correcting()) == (False, True, [0])
    job.write(tmp_path / "out.csv")
    marks = ["x ? town: not checked", "x", "? town: not filled | day: not filled"]
    assert [row[CHECKED] for row in loaded(tmp_path / "out.csv")] == marks
    assert labels(tmp_path / "out.csv") == labels(job.examples()) and len(job.examples()) == 3
    job.run(ask, {}, done.append)
    assert not job.is_stopped and job.cells[0]["day"] is cell and job.cells[2]["town"].value == "Oslo"


def test_a_sure_answer_is_marked_for_a_second_opinion_or_for_its_column():
    def cell(words, agreement=1.0, rival=(0, 0, 0.0)):
        text = f"{words} or 7.50"
        return cells.answered(Field("a", "?"), text, [Choice(0, len(words), 0.99, 0.99, agreement, rival)]), text

    column = [cell(f"{at + 10}.50") for at in range(20)]
    column += [cell("12.50", 0.1, (9, 13, 0.8)), cell("see the next page"), cell("", 0.7)]
    doubts.weigh([column])
    marked = ["could be 7.50", "unlike most of its column", "empty, unlike most of its column"]
    assert [one.doubt for one, _ in column] == [None] * 20 + marked


def test_rows_like_a_chosen_one_are_suggested_last():
    rows = [{"a": cells.Cell(Field("a", "?"), [], risk=risk)} for risk in (0.8, 0.9, 0.5)]
    assert doubts.worth_correcting(rows, ["one shop again", "one shop again", "another"], 3) == [1, 2, 0]
