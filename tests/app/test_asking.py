"""The tab "Ask", without a browser."""

import re

import pytest

from hf_mrc.app.asking import Asking, _cited
from tests.helpers import pointing

# The page is given its notes, so any warning is one that it has missed.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def user(using):
    return using(Asking(pointing({"Oslo": 22.0, "Lund": 20.7}, no_answer=20.0, max_answer_len=1)))


def ask(user, text="", question="Where?"):
    user.typed |= {"question": question} | ({"source": "text", "text": text} if text else {})
    user.do("ask")
    return user.parts["answer"]


def marks(html):
    return re.findall(r'<mark class="(\w+)">(.*?)</mark>', html)


def test_a_long_text_is_cut_around_the_answer_and_runners_up_that_score_nothing_are_left_out(user):
    html = ask(user, "far " * 300 + "<Oslo> or Lund" + " away" * 300)
    best = html.split("Runners-up")[0]
    assert "… far far" in best and "Oslo</mark>&gt; or Lund away" in best and best.count("away") < 100
    assert [words for _, words in marks(html)] == ["Oslo", "Lund"]


def test_a_text_of_short_lines_is_cut_to_a_few(user):
    assert ">… a\na\na\n<mark" in ask(user, "a\n" * 60 + "Oslo" + "\nb" * 60)


def test_only_a_low_score_is_called_a_guess(user, using):
    html = ask(user, "We are in Oslo, or so.")
    assert "Only a guess" not in html and marks(html) == [("sure", "Oslo")]
    html = ask(using(Asking(pointing({"Oslo": 1.0}, max_answer_len=1))), "We are in Oslo, or so.")
    assert "Only a guess" in html and marks(html)[0] == ("guess", "Oslo")


def test_the_reader_says_whether_it_may_abstain(user, using):
    assert "No answer found" in ask(user, "It rained.")
    forced = pointing({"Oslo": 22.0}, no_answer=20.0, max_answer_len=1, handle_impossible_answer=False)
    assert "No answer found" not in ask(using(Asking(forced)), "It rained.")


@pytest.mark.parametrize(("text", "way"), [("שלום, we are in Oslo today.", "ltr"), ("Oslo היא עיר גדולה בצפון", "rtl")])
def test_most_letters_decide_a_passage_s_direction(user, text, way):
    assert f'class="text" dir="{way}"' in ask(user, text)


@pytest.mark.parametrize(
    ("typed", "message"),
    [({}, "Paste a text"), ({"source": "files", "text": "Ida"}, "Drop some"), ({"text": "Ida"}, "Type a question")],
)
def test_what_a_question_lacks_is_said(user, typed, message):
    user.typed = typed
    assert message in ask(user, question=" ")


def test_files_add_up_and_those_of_one_name_are_told_apart(user):
    for content in ("We are in Lund.", "We are in Oslo.", "We are in Lund."):
        user.drop(("a.txt", content))
    assert re.findall("<bdi>(.*?)</bdi>", user.parts["files"]) == ["a.txt", "a (2).txt"]
    assert "<bdi>a (2).txt</bdi>" in ask(user).split("Runners-up")[0]


def test_a_citation_has_the_place_and_the_page():
    answer = {"start": 0, "end": 4, "score": 1.0, "file": "a.eml", "place": "attachment b.pdf", "page": 2}
    assert _cited(answer, "Oslo").source == "a.eml, attachment b.pdf, page 2"


def test_an_answer_goes_with_its_file_and_an_example_keeps_the_files(user):
    user.drop(("a.txt", "We are in Oslo."), ("b.txt", "It rained."))
    assert "Oslo" in ask(user)
    user.do("remove", file="a.txt")
    assert user.parts["answer"] == "" and "Oslo" not in ask(user)
    user.do("example", question="When is the rent due?")
    assert "When is the rent due?" in user.parts["answer"] and "b.txt" in user.parts["files"]
    assert user.typed["source"] == "text" and user.typed["text"].startswith("The rent")


def test_notes_come_with_each_question_and_have_the_page_s_advice(user, caplog):
    russian = "Мы живём в старом городе на берегу реки, и каждый день ходим через мост.".encode("cp1251")
    user.drop(("a.txt", russian), ("b.pdf", "no PDF"))
    for _ in range(2):
        html = ask(user)
        assert html.count("b.pdf") == 1 and "save it as UTF-8" in html and "--encoding" not in html
    for _ in range(2):
        assert ask(user, "Qzx " * 9).count("words are unknown") == 1
    assert not caplog.text
