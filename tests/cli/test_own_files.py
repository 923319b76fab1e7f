"""The commands and the user's documents."""

import pytest

ASK = ["answer", "--input", "questions.csv", "--context-file", "notes", "--model", "model", "--output"]


@pytest.fixture
def notes(tmp_path, checkpoint):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/shop.txt").write_text("Ida works in Oslo.")
    (tmp_path / "questions.csv").write_text("question\nWhere does Ida work?\n")
    return tmp_path / "notes"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hours.csv", "day,hours\nMonday,9 to 5\n"),
        ("hours.json", '{\n  "Monday": "9 to 5"\n}\n'),
        ("hours.jsonl", '{"id": 1, "day": "Monday"}\n'),
    ],
)
def test_answers_replace_earlier_answers_and_never_a_document(run, notes, name, text):
    (notes / name).write_text(text)
    assert "is one of the documents" in run(*ASK, notes / name, status=2)[1]
    assert (notes / name).read_text() == text
    (notes / name).unlink()
    run(*ASK, notes / name)
    answers = (notes / name).read_bytes()
    run(*ASK, notes / name)
    assert (notes / name).read_bytes() == answers


def test_answers_never_replace_the_index(run, notes):
    assert "is the index" in run(*ASK, "a.json", "--index", "a.json", status=2)[1]


def test_an_explanation_never_replaces_its_document(run, notes):
    (page := notes / "shop.html").write_text("<p>Ida works in Oslo.</p>")
    assert (
        "is the document" in run("explain", "--question", "Who?", "--context-file", page, "--output", page, status=2)[1]
    )
    assert page.read_text() == "<p>Ida works in Oslo.</p>"


def test_a_broken_link_is_skipped(run, notes):
    (notes / "gone.txt").symlink_to(notes / "absent.txt")
    (notes / "loop.txt").symlink_to(notes / "loop.txt")
    for paths in ([notes], sorted(notes.iterdir())):
        (answer,), err = run("answer", "--question", "Where?", "--model", "model", "--json", "--context-file", *paths)
        assert answer["file"].endswith("shop.txt") and "gone.txt" in err and "2 of 3 files" in err
