"""Passages, the search, and the saved index."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_mrc import Documents, InputError
from hf_mrc.documents import collection, saved_index
from hf_mrc.documents.document import Document, NotADocument
from hf_mrc.documents.excerpts import sentence_spans
from hf_mrc.documents.passages import LONGEST_PASSAGE, cut_passages
from tests.documents.folders import folder_of

FILES = {
    "a.txt": "The printer weighs 12 kilograms.",
    "b.txt": "Employees receive 25 days of holiday.",
    "c.txt": "The warranty lasts three years.",
    "Zorvex/d.txt": "It opens at nine.",
    "quilpan_hours.txt": "It opens at nine.",
    "e.txt": "私は京都に住む。",
    "f.md": "# Blorp\n" + "Rain fell on the hills all day. " * 30 + "\n\nIt opens at nine. " + "Snow fell. " * 12,
}


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Berg paid 3.5 euros, e.g. Monday.", "“Why?”", "J. Lind left."],
        ["Name: Ida\r\n", "Price\t5 each\n", "- tea\n\n", "lower case, and\nwrapped"],
        ["1. Open it.\n", "2. Shut it."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == [one.strip() for one in sentences]


@given(st.lists(st.sampled_from(["Ida sang. ", "\n", "\r\n\r\n", "\t", "。", "so " * 150, "x" * 700, " " * 700])))
def test_passages_hold_every_word_once_and_are_short(pieces):
    text = "A" + "".join(pieces)
    passages = [text[start:end] for start, end, _ in cut_passages(Document(text))]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert max(map(len, passages)) <= 2 * LONGEST_PASSAGE


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("How heavy is it?", "a.txt"),
        ("How much vacation do staff get?", "b.txt"),
        ("How long is the guarantee?", "c.txt"),
        ("When does Zorvex open?", "d.txt"),
        ("When does Quilpan open?", "quilpan_hours.txt"),
        ("京都はどこ", "e.txt"),
        ("When does Blorp open?", "f.md"),
    ],
)
def test_the_search_goes_by_meaning_names_and_headings(question, name, tmp_path):
    (best,) = Documents(folder_of(tmp_path, FILES)).search(question, 1)
    assert best.file.endswith(name) and "Rain" not in best.text


def test_the_search_prefers_a_passage_with_the_kind_of_answer(tmp_path):
    files = {"a": "The ferry: 15.", "b": "The ferry: £15.", "c": "The ferry: at 15."}
    documents = Documents(folder_of(tmp_path, files))
    assert [documents.search(one, 1)[0].file[-1] for one in ("How much is the ferry?", "When is the ferry?")] == [
        "b",
        "c",
    ]


def test_copies_are_read_once_and_the_best_name_is_cited(tmp_path):
    files = dict.fromkeys(["a.txt", "b.txt", "zorvex.txt"], "It opens at nine.") | {"c.txt": "Rain fell."}
    found = Documents(folder_of(tmp_path, files)).search("When does Zorvex open?", 2)
    assert [os.path.basename(one.file) for one in found] == ["zorvex.txt", "c.txt"]


def test_texts_and_questions_without_a_searchable_word(tmp_path):
    documents = Documents(folder_of(tmp_path, {"a": "?!", "the": "It is."}))
    assert [len(documents.search(question, 500)) for question in ("Who?", "Zorvex", "\ud800")] == [2, 2, 2]


def test_unreadable_files_are_named_and_counted(tmp_path, monkeypatch):
    folder = folder_of(tmp_path, {"a.txt": "Ida sang.", "b\x1b.pdf": "%PDF-", "c.txt": " "})
    with pytest.warns(UserWarning) as caught:
        documents = Documents(folder)
    said = "\n".join(str(one.message) for one in caught)
    assert "b\\x1b.pdf is a broken PDF" in said and "c.txt is empty" in said and "2 of 3 files" in said
    assert (list(documents.texts), len(documents.skipped)) == ([str(folder / "a.txt")], 2)
    monkeypatch.setattr(collection, "MOST_CHARACTERS", 5)
    with pytest.raises(InputError, match="limit of 5 characters"):
        Documents(folder)
    (folder / "a.txt").unlink()
    with pytest.raises(InputError, match="None of the 2 files could be read.*broken PDF.*is empty"):
        Documents(folder)
    with pytest.raises(InputError, match="no files"):
        Documents([])


def test_with_an_index_only_changed_files_are_read_again(tmp_path, monkeypatch):
    folder, read, original = folder_of(tmp_path, FILES), [], collection.read_document
    monkeypatch.setattr(
        collection, "read_document", lambda file, *rest: read.append(file.name) or original(file, *rest)
    )

    def opened(**options):
        read.clear()
        documents = Documents(folder, index=folder / "index", **options)
        names, fresh = list(read), Documents(list(documents.texts))
        found = [[(one.file, one.text, one.match) for one in own.search("How heavy?", 9)] for own in (documents, fresh)]
        assert found[0] == found[1] and not documents.skipped
        return names

    assert (len(opened()), opened()) == (len(FILES), [])
    before = (folder / "a.txt").stat()
    folder_of(tmp_path, {"a.txt": FILES["a.txt"].replace("12", "99"), "new.txt": "Bo sang."})
    os.utime(folder / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns + 1))
    (folder / "b.txt").unlink()
    assert (opened(), opened()) == (["a.txt", "new.txt"], [])
    assert b"holiday" not in (folder / "index").read_bytes()
    assert len(opened(encoding="utf-8")) == len(FILES)
    monkeypatch.setattr(saved_index, "__version__", "99")
    assert len(opened(encoding="utf-8")) == len(FILES)
    rows, table = saved_index.word_table()
    monkeypatch.setattr(saved_index, "word_table", lambda: (rows | {"printer": 7}, table))
    assert len(opened(encoding="utf-8")) == len(FILES)


def test_a_saved_index_is_searched_as_it_is(tmp_path, monkeypatch):
    folder = folder_of(tmp_path, FILES)
    Documents(folder, index=tmp_path / "index")
    monkeypatch.delattr(collection.Search, "of")
    assert Documents(folder, index=tmp_path / "index").search("How heavy is it?", 1)[0].file.endswith("a.txt")
    (folder / "new.mp4").write_bytes(b"A video")
    Documents(folder, index=tmp_path / "index", on_note=lambda note: None)
    assert len(saved_index.load_index(tmp_path / "index").textless) == 1


def test_files_that_are_no_documents_are_counted_in_one_line_and_looked_at_once(tmp_path, monkeypatch):
    folder, seen = folder_of(tmp_path, {f"{number}.png": "" for number in range(9)} | {"a.txt": "Ida sang."}), []

    def read_document(file, *_):
        seen.append(file)
        if file.suffix == ".png":
            raise NotADocument(f"{file} is a picture. To read it: {collection.GET_OCR}.")
        return Document("Ida sang.")

    monkeypatch.setattr(collection, "read_document", read_document)
    for _ in range(2):
        notes = []
        assert len(Documents(folder, index=tmp_path / "index", on_note=notes.append).skipped) == 9
        assert len(notes) == 1 and "9 pictures" in notes[0] and "hf-mrc[ocr]" in notes[0] and len(seen) == 10


def test_a_passage_comes_with_its_title_and_its_heading(tmp_path):
    text = f"<h1>Blorp</h1><h2>Rain</h2>{'Rain fell. ' * 70}<h2>Hours</h2>{'Snow fell. ' * 70}It opens at nine."
    (best,) = Documents(folder_of(tmp_path, {"a.html": text})).search("When does it open?", 1)
    assert best.text.startswith("Blorp\n\nHours\n\nSnow") and best.text.endswith("nine.")


def test_a_message_does_not_get_the_title_of_the_one_before(tmp_path, monkeypatch):
    first, second = "Rain\n\n" + "Rain fell. " * 50, "\n\nHours\n\n" + "Snow fell. " * 70 + "It opens at nine."
    at = len(first) + 2
    document = Document(first + second, [(0, 4, 1), (at, at + 5, 1)], places=[(0, "message 1"), (at, "message 2")])
    monkeypatch.setattr(collection, "read_document", lambda *_: document)
    (best,) = Documents(folder_of(tmp_path, {"a.mbox": ""})).search("When does it open?", 1)
    assert best.text.startswith("Hours\n\nSnow") and best.place_at(best.parts[-1][0]) == "message 2"


def test_any_number_of_passages_is_found_even_among_copies(tmp_path):
    files = {f"{number}.txt": f"Shop {number} is shut." for number in range(130)}
    files |= {f"copy {number}.txt": "The bakery opens at nine." for number in range(110)}
    documents = Documents(folder_of(tmp_path, files))
    assert [len(documents.search("When does the bakery open?", count)) for count in (5, 120, 999)] == [5, 120, 131]


def test_a_file_that_is_no_sound_index_is_refused_and_left_alone(tmp_path):
    folder, index = folder_of(tmp_path, FILES), tmp_path / "index"
    Documents(folder, index=index)
    sound = index.read_bytes()
    for data in (b"My notes", sound[:-99], sound.replace(b"printer", b"pointer")):
        index.write_bytes(data)
        with pytest.raises(InputError, match="not an index of documents, or is damaged"):
            Documents(folder, index=index)
        assert index.read_bytes() == data
    with pytest.raises(InputError, match="folder that exists"):
        Documents(folder, index=tmp_path / "absent/index")
