"""The tab "Fill a table", without a browser."""

import csv
import io
import re
import threading
import zipfile

import openpyxl
import psutil
import pytest

from hf_mrc.answering.loading import open_reader
from hf_mrc.app import models
from hf_mrc.app.filling import Filling
from hf_mrc.app.models import Model
from hf_mrc.fields.asker import Asker
from tests.helpers import pointing

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TOWNS = "id,text\nA1,We are in Oslo.\nA2,We left Lund for Oslo and Lund.\nA3,\nA4,It rained in Bern.\n"


@pytest.fixture
def user(using, tmp_path):
    reader = pointing({"Oslo": 24.0, "Lund": 23.8}, no_answer=20.0, max_answer_len=1)
    user = using(Filling(Model(reader, "default"), tmp_path))
    user.typed["fields"] = "town = Where?"
    return user


@pytest.fixture
def filled(user):
    user.drop(("towns.csv", TOWNS))
    user.do("fill")
    return user


def edit(user, action, row, **arguments):
    user.do(action, key=user.tab.review.key, row=row, **arguments)


def column(user, name="town"):
    with open(user.do("download", ending=".csv"), encoding="utf-8-sig", newline="") as stream:
        return [row[name] for row in csv.DictReader(stream)]


def listed(user):
    return re.findall(r'<th class="\w*"><button[^>]*>(.*?)<', user.parts["rows"])


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("table", "fields", "message"),
    [
        (None, "a = Where?", "Drop a table"),
        (TOWNS, "\n", "Name a field"),
        (TOWNS, "Where?", "is not NAME=QUESTION"),
        (TOWNS, "<b> = Where?\n<B> = Who?", "&lt;B&gt;"),
    ],
)
def test_what_a_job_lacks_is_said(user, table, fields, message):
    user.typed["fields"] = fields
    if table:
        user.drop(("t.csv", table))
    assert user.start("fill")["failed"] and message in user.parts["messages"]


def test_a_drop_shows_the_rows_and_the_sheets_and_columns_to_choose_from(user):
    may, june = (
        [["no", "Body", "Reply"], [no, f"We are in {town} now.", "That is good to hear."]]
        for no, town in ((7, "Oslo"), (8, "Lund"))
    )
    user.drop(("t.xlsx", workbook(May=may, June=june)))
    assert re.findall('<option value="(.*?)"', user.parts["source"]) == ["", "May", "June", "no", "Body", "Reply"]
    assert "Name it under “Column of text”" in user.parts["messages"] and listed(user) == ["7", "8"]
    user.do("choose", sheet=None, column="Body")
    user.do("choose", sheet="June")
    user.do("fill")
    book = openpyxl.load_workbook(user.do("download", ending=".xlsx"))
    assert listed(user) == ["8"] and book["June"]["D2"].value == "Lund" and [*map(list, book["May"].values)] == may
    user.drop(("june.xlsx", user.do("download", ending=".xlsx").read_bytes()))
    user.do("fill")
    book = openpyxl.load_workbook(user.do("download", ending=".xlsx"))
    assert [book[title]["D2"].value for title in ("May", "June")] == ["Oslo", "Lund"]


def test_a_sheet_without_the_column_shows_its_own_text(user):
    sheets = {"May": [["no", "text"], [7, "We are in Oslo now."]], "June": [["no", "Note"], [8, "We are in Lund."]]}
    user.drop(("t.xlsx", workbook(**sheets)))
    user.do("choose", sheet="June")
    assert listed(user) == ["8"] and "We are in Lund." in user.parts["row"]


def test_thousands_of_rows_are_paged_and_searched(user):
    user.drop(("t.csv", "id,text\n" + "".join(f"n{at},We are in room {at} now.\n" for at in range(5000))))
    user.do("move", places=4999)
    assert listed(user) == [f"n{at}" for at in range(4950, 5000)] and "4,951 to 5,000 of 5,000" in user.parts["pages"]
    user.do("list_rows", words="ROOM 4321")
    assert listed(user) == ["n4321"] and "room 4321" in user.parts["row"]


def test_a_doubtful_cell_is_gone_to_and_marked_in_its_text(filled):
    filled.do("next_doubt")
    assert "<bdi>A2</bdi>" in filled.parts["row"] and "Check: " in filled.parts["row"]
    assert re.search('We left .*<mark class="guess cell-0 chosen">(Oslo|Lund)</mark>', filled.parts["row"])
    filled.do("list_rows", kind="bad")
    assert listed(filled) == ["A3"] and "has nothing in the column text" in filled.parts["row"]


def test_selected_words_are_marked_where_they_were_selected(filled):
    filled.do("open", row=1)
    edit(filled, "take", 1, field="town", words=" Lund", start=25)
    assert 'and <mark class="sure cell-0 chosen">Lund</mark>.' in filled.parts["row"]


def test_a_value_of_another_type_is_refused(user):
    user.typed["fields"] = "day:date = When?"
    user.drop(("t.csv", "text\nWe came to Oslo on 3 May 2024.\n"))
    user.do("fill")
    edit(user, "correct", 0, field="day", words="3 May 2024")
    edit(user, "correct", 0, field="day", words="soon")
    assert "soon" in user.parts["messages"] and column(user, "day") == ["2024-05-03"]


def test_a_checked_date_that_could_be_two_still_says_so(using, tmp_path):
    user = using(Filling(Model(pointing({"04": 22.0}, handle_impossible_answer=False), "default"), tmp_path))
    user.typed["fields"] = "day:date = When?"
    user.drop(("t.csv", "text\nWe came on 04/03/2024 at last.\n"))
    user.do("fill")
    edit(user, "check", 0, checked=True)
    assert "2024-03-04 or 2024-04-03" in user.parts["row"]
    user.typed["date_order"] = "dmy"
    user.do("fill")
    assert column(user, "day") == ["2024-03-04"]


def test_corrections_outlive_other_fields_and_other_tables(filled):
    edit(filled, "correct", 3, field="town", words="Bern")
    assert "Not yet downloaded: your corrections" in filled.parts["steps"]
    for fields in ("other = Where?", "town:date = When?", "town = Which town?\nday:date = When?"):
        filled.typed["fields"] = fields
        filled.do("fill")
    assert column(filled)[3] == "Bern" and "Not yet" not in filled.parts["steps"]
    for table, town in ((TOWNS + "A5,So it did.\n", ""), (TOWNS, "Bern")):
        filled.drop(("towns.csv", table))
        filled.do("fill")
        assert column(filled)[3] == town


def test_an_edit_of_a_table_that_has_been_replaced_is_refused(filled):
    key = filled.tab.review.key
    filled.drop(("other.csv", "text\nWe are in Lund.\n"))
    filled.do("fill")
    filled.do("correct", key=key, row=0, field="town", words="Oslo")
    assert "has changed meanwhile" in filled.parts["messages"] and column(filled) == ["Lund"]


def test_documents_add_up_and_keep_their_corrections(user):
    user.drop(("a.txt", "It rained in Bern."))
    user.do("fill")
    edit(user, "correct", 0, field="town", words="Bern")
    user.drop(("a.txt", "We are in Oslo."), ("b.pdf", "no PDF"))
    user.do("fill")
    assert column(user, "file") == listed(user) == ["a.txt", "a (2).txt", "b.pdf"]
    assert column(user) == ["Bern", "Oslo", ""]
    assert "b.pdf is a broken PDF" in user.parts["rows"]
    user.do("remove", file="a (2).txt")
    assert column(user) == ["Bern", ""]


def test_a_header_that_is_not_found_is_named(user):
    user.drop(("t.csv", "What they wrote to us in May.\nWe are in Oslo now and it rains.\nWe are in Lund now.\n"))
    assert "Name it under “Column of text”" in user.parts["messages"] and "Column of text" in user.parts["source"]
    user.do("name_column", column="What they wrote to us in May.")
    assert listed(user) == ["row 2", "row 3"]


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".jsonl"])
def test_a_downloaded_table_is_dropped_another_day(filled, using, tmp_path, ending):
    edit(filled, "correct", 3, field="town", words="Bern")
    file = filled.do("download", ending=ending)
    later = using(Filling(filled.tab.model, tmp_path))
    later.typed["fields"] = "day:date = When?"
    later.drop((str(file), file.read_bytes()))
    assert later.typed["fields"] == "day:date = When?\ntown = Where?" and "Checked rows: <b>1<" in later.parts["steps"]
    later.do("fill")
    assert column(later)[::3] == ["Oslo", "Bern"] and str(later.do("download", ending=".csv")) == "towns-filled.csv"


def test_a_table_that_was_corrected_without_marks_is_marked_at_once(user):
    user.drop(("t.csv", "text,town,town score (text: Where?)\nWe left Oslo for Bern.,Bern,0.5\n"))
    assert "No row is marked as checked" in user.parts["messages"]
    user.do("check_listed", key=user.tab.review.key, checked=True)
    user.do("fill")
    assert column(user) == ["Bern"]


def test_an_example_keeps_the_typed_fields(user):
    user.do("example")
    assert user.typed["fields"] == "town = Where?" and listed(user)[0] == "0071"


def test_a_stopped_job_keeps_its_rows_and_goes_on(user, monkeypatch):
    asked, has_begun, may_end, ask = [], threading.Event(), threading.Event(), Asker.ask

    def slowly(self, texts):
        has_begun.set()
        may_end.wait(30)
        asked.extend(texts)
        return ask(self, texts)

    monkeypatch.setattr(Asker, "ask", slowly)
    user.drop(("t.csv", "text\n" + "".join(f"We are in Oslo on day {at}.\n" for at in range(40))))
    user.start("fill")
    has_begun.wait(30)
    assert user.start("download", ending=".csv")["download"] is None and "under way" in user.parts["messages"]
    user.start("stop")
    may_end.set()
    user.tab.task.wait()
    user.do("look")
    done = len(asked)
    assert f"Stopped after {done} of 40" in user.parts["messages"]
    assert 0 < done < 40 and column(user) == ["Oslo"] * done + [""] * (40 - done)
    user.do("fill")
    assert column(user) == ["Oslo"] * 40 and len(asked) == 40


def test_stopped_learning_leaves_no_process_and_the_model_as_it_was(filled):
    before = set(psutil.Process().children())
    filled.do("learn")
    assert "check some rows first" in filled.parts["messages"]
    edit(filled, "check", 0, checked=True)
    assert filled.start("learn")["busy"] and "Learning" in filled.parts["progress"]
    filled.do("stop")
    assert set(psutil.Process().children()) <= before and filled.tab.model is filled.tab.own_model


@pytest.mark.parametrize("is_unpacked", [False, True])
def test_a_kept_model_comes_back_with_its_fields_and_the_command_s_options(using, checkpoint, tmp_path, is_unpacked):
    user = using(Filling(Model(open_reader(checkpoint, min_score=0.3), "default"), tmp_path))
    models.pack(checkpoint, "who = Who?", tmp_path / "kept.zip")
    with zipfile.ZipFile(tmp_path / "kept.zip") as kept:
        parts = [(f"kept/{name}", kept.read(name)) for name in kept.namelist()]
    user.drop(*(parts if is_unpacked else [("kept.zip", (tmp_path / "kept.zip").read_bytes())]))
    assert user.typed["fields"] == "who = Who?" and "<bdi>kept" in user.parts["model"]
    assert user.tab.model.reader.options.min_score == 0.3 and user.tab.model.name != "default"


def test_a_lesson_starts_anew_only_if_it_has_all_of_the_last_one():
    first = Model(None, "default")
    learned = Model(None, "learned", parent=first, taught={("Who?", "Ida")})
    assert learned.start_for({("Who?", "Ida"), ("Who?", "Bo")}) is first
    assert learned.start_for({("Who?", "Bo")}) is learned


def test_a_damaged_model_is_named(user):
    user.drop(("kept/config.json", "{}"), ("kept/model.safetensors", "cut"))
    assert "kept is damaged" in user.parts["messages"] and user.tab.model is user.tab.own_model
