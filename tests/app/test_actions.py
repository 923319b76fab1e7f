"""What the page's buttons give, without a browser."""

import json
import pickle
import socket
from pathlib import Path

import pytest
from transformers import pipeline

from hf_mrc.app.actions import SAME_FORMAT, Actions
from hf_mrc.cli import app
from tests.helpers import pointing

# The page is given its notes, so any warning is one that it has missed.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def actions(tmp_path):
    return Actions(pointing({"Oslo": 22.0, "Lund": 21.0}, no_answer=20.0, max_answer_len=1), tmp_path)


def quiet(done, unit):
    """Shows no progress."""


def upload(folder, **contents):
    for name, content in contents.items():
        (folder / name.replace("_", ".")).write_bytes(content.encode() if isinstance(content, str) else content)
    return [str(folder / name.replace("_", ".")) for name in contents]


def test_a_long_text_is_cut_around_the_answer_and_its_runners_up(actions):
    best, others = actions.ask("far " * 300 + "<Oslo> or Lund" + " away" * 300, None, "Where?").split("Runners-up")
    assert "… far far" in best and "&lt;<mark>Oslo</mark>&gt; or Lund away" in best and best.count("away") < 100
    assert others.index("<mark>Lund</mark>") == others.index("<mark>") and others.count("<mark>") == 3


def test_no_answer_is_said(actions):
    assert "No answer found" in actions.ask("It rained.", None, "Where?")


def test_a_file_that_cannot_be_read_is_named_at_each_question(actions, tmp_path):
    files = upload(tmp_path, a_txt="We are in Oslo.", b_pdf="no PDF")
    for question in ("Where?", "Where are we?"):
        html = actions.ask("", files, question)
        assert "· a.txt" in html and html.count("b.pdf") == 1 and str(tmp_path) not in html


@pytest.mark.parametrize(
    ("text", "has_files", "question", "message"),
    [
        ("", False, "Who?", "Paste a text"),
        ("Ida", True, "Who?", "Clear either"),
        ("Ida", False, " ", "Type a question"),
    ],
)
def test_what_a_question_lacks_is_said(actions, tmp_path, text, has_files, question, message):
    assert message in actions.ask(text, upload(tmp_path, a_txt="Ida") * has_files, question)


@pytest.mark.parametrize(
    ("table", "fields", "column", "message"),
    [
        (None, "a = Where?", "", "Drop a table"),
        ("text\nin Oslo", "\n", "", "Name a field"),
        ("text\nin Oslo", "Where?", "", "is not NAME=QUESTION"),
        ("text\nin Oslo", "a = Where?", "<b>", ">t.csv has no column &lt;b&gt;, only text."),
        ("b,c\nin Oslo,in Lund", "a = Where?", "", "could be the text. Type its name under “Column of text”.<"),
    ],
)
def test_what_a_table_lacks_is_said(actions, tmp_path, table, fields, column, message):
    html, output = actions.fill(table and upload(tmp_path, t_csv=table), fields, column, SAME_FORMAT, print)
    assert message in html and output is None


def test_documents_become_a_table_with_their_own_names(actions, tmp_path):
    files, told = upload(tmp_path, a_txt="We are in Oslo.", b_txt=""), []
    html, output = actions.fill(files, "town = Where?", "", ".csv", lambda done, unit: told.append(done))
    rows = Path(output).read_text(encoding="utf-8-sig").splitlines()
    assert rows[1].startswith("a.txt,We are in Oslo.,Oslo,0.") and rows[2] == "b.txt,,,,"
    assert ">b.txt is empty" in html and told == [(0, 1), (1, 1)]


def test_the_reader_says_whether_it_may_abstain(tmp_path):
    reader = pointing({"Oslo": 22.0}, no_answer=20.0, max_answer_len=1, handle_impossible_answer=False)
    actions = Actions(reader, tmp_path)
    assert "No answer found" not in actions.ask("It rained.", None, "Where?")
    _, output = actions.fill(upload(tmp_path, t_csv="text\nIt rained."), "a = Where?", "", ".jsonl", quiet)
    assert json.loads(Path(output).read_text())["a"]


def test_the_reader_s_notes_come_with_each_question(actions):
    for _ in range(2):
        assert actions.ask("Qzx " * 9, None, "Where?").count("words are unknown") == 1


def test_notes_have_the_page_s_advice_and_name_no_folder(actions, tmp_path, caplog):
    russian = "Мы живём в старом городе на берегу реки, и каждый день ходим через мост.".encode("cp1251")
    broken = bytes(range(256))
    files = upload(tmp_path, a_txt=russian, b_txt=broken, t_csv=b"text\n" + russian.replace(b",", b"") * 500)
    pages = {
        "a.txt is not UTF-8": actions.ask("", files[:2], "Where?"),
        "b.txt is no text": actions.ask("", files[1:2], "Where?"),
        ">b.txt is no text": actions.fill(files[:2], "a = Where?", "", ".csv", quiet)[0],
        ">t-filled.xlsx: a cell holds": actions.fill(files[2:], "a = Where?", "", ".xlsx", quiet)[0],
    }
    for said, html in pages.items():
        assert said in html and "save it as UTF-8" in html and "--encoding" not in html and str(tmp_path) not in html
    assert not caplog.text


def test_the_columns_to_choose_from_are_listed(actions, tmp_path):
    html, _ = actions.fill(upload(tmp_path, t_csv="b,c\nin Oslo,in Lund"), "a = Where?", "", SAME_FORMAT, print)
    assert "<code>b</code>" in html and "<code>c</code>" in html and "--column" not in html


def test_uploads_of_one_name_are_both_read(actions, tmp_path):
    (tmp_path / "other").mkdir()
    files = upload(tmp_path, a_txt="We are in Lund.") + upload(tmp_path / "other", a_txt="We are in Oslo.")
    html = actions.ask("", files, "Where?")
    assert "· a.txt<" in html and "· a.txt (2)<" in html


def test_a_missing_extra_gets_the_line_that_installs_it(run, monkeypatch):
    monkeypatch.setattr(app, "find_spec", lambda _: None)
    assert "pip install 'hf-mrc[app]'" in run("app", status=2)[1]


def test_a_port_that_is_taken_is_named(run, checkpoint, no_waiting_app):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is taken" in run("app", "--port", port, "--model", checkpoint, status=2)[1]


def test_gradio_makes_an_interface_from_the_pipeline():
    import gradio

    ask = pipeline("question-answering")
    answer, score = gradio.Interface.from_pipeline(ask, analytics_enabled=False).fn("On Monday, Ida sang.", "Who sang?")
    assert answer == "Ida" and 0 < score <= 1


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_pickle_names_the_module_that_a_new_process_can_import(actions, protocol):
    pickled = pickle.dumps(kind := type(actions._reader), protocol)
    assert b"hf_mrc.hub.pipeline" in pickled and b"transformers" not in pickled
    assert pickle.loads(pickled) is kind
