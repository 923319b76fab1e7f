"""The user's own columns, encodings, and tar archives."""

import json

import pytest

import hf_mrc
from hf_mrc import InputError
from hf_mrc.data.examples import load_examples
from hf_mrc.data.sources import Rows
from hf_mrc.files import streams
from hf_mrc.files.encodings import checked_encoding
from tests.data.writers import columnar, json_lines, tarred, workbook
from tests.helpers import TINY

OWN = {"Frage": "Wer?", "Absatz": "Da sang Ida.", "Antwort": "Ida", "context": "Notizen", "answers": "keine"}
COLUMNS = {"question": "frage", "context": "Absatz", "answer": "Antwort"}
FLAGS = [part for field, name in COLUMNS.items() for part in ("--column", f"{field}={name}")]
IDA = {"text": ["Ida"], "answer_start": [8]}
EXAMPLE = {"id": "0", "title": "", "context": "Da sang Ida.", "question": "Wer?", "answers": IDA}
CSV = f"Unsere Fragen\n{';'.join(OWN)}\n{';'.join(OWN.values())}\n".encode()
FORMS = [CSV, json_lines([OWN]), columnar([OWN]), workbook([list(OWN), list(OWN.values())])]
HEADER = "question,context,answer\r\n"


@pytest.fixture
def write(tmp_path):
    def write(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return write


@pytest.mark.parametrize("data", FORMS)
def test_named_columns_win_over_the_usual_names(write, data):
    assert load_examples(write(data), columns=COLUMNS) == [EXAMPLE]
    with pytest.raises(
        InputError, match="Frage, Absatz, Antwort, context, answers.*--column question=NAME or columns="
    ):
        load_examples(write(data))
    with pytest.raises(InputError, match="a question called Fragen .* Frage, Absatz"):
        load_examples(write(data), columns=COLUMNS | {"question": "Fragen"})
    with pytest.raises(InputError, match="no column Lösung for the answer, only Frage, Absatz, Antwort"):
        load_examples(write(data), columns=COLUMNS | {"answer": "Lösung"})


def test_named_columns_in_rows_and_in_squad():
    assert hf_mrc.read_examples([OWN], columns=COLUMNS).to_list() == [EXAMPLE]
    article = {"paragraphs": [{"Absatz": OWN["Absatz"], "qas": [{"Frage": "Wer?", "Antwort": "Ida"}]}]}
    assert load_examples([article], columns=COLUMNS | {"question": "Frage"}) == [EXAMPLE]
    sparse = load_examples([{"Frage": "Wo?", "Absatz": "Da."}, OWN], columns=COLUMNS)
    assert [one["answers"] for one in sparse] == [None, IDA]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"Frage": "question"}}, "'Frage' is not a field"),
        ({"columns": ["Frage"]}, "columns must look like"),
        ({"columns": {"answer": "a", "answers": "b"}}, "not both"),
        ({"columns": {"question": "a", "context": "a"}}, "both the question and the context"),
        ({"encoding": "klingon"}, "'klingon' is not a text encoding"),
        ({"encoding": "hex"}, "'hex' is not a text encoding"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        load_examples([OWN], **options)


def test_every_command_takes_columns_and_an_encoding(run, write, checkpoint, tmp_path):
    path = write((CSV.decode() + "Wer?;Da sang Jürgen.;Jürgen;;\n").encode("cp850"))
    flags = [*FLAGS, "--encoding", "cp850"]
    (found,), _ = run("inspect", path, *flags, "--json")
    assert (found["questions"], found["skipped"], found["encoding"]) == (2, 0, "cp850")
    assert "format: CSV\nencoding: cp850\n" in run("inspect", path, *flags)[0]
    assert len(run("answer", "--input", path, "--model", checkpoint, *flags, "--json")[0]) == 2
    predictions = {"0": "Ida", "1": "Jürgen"}
    (tmp_path / "guesses.json").write_text(json.dumps(predictions))
    assert run("evaluate", path, "--predictions", "guesses.json", *flags, "--json")[0][0]["f1"] == 100
    assert hf_mrc.evaluate(path, predictions=predictions, columns=COLUMNS, encoding="cp850")["f1"] == 100
    training = ["--vectors", "none", "--max-steps", 1, "--set", *(f"{name}={size}" for name, size in TINY.items())]
    out, _ = run("train", "rnet", "--train", path, "--validation", path, "--output", "run", *flags, "--json", *training)
    assert out[0]["total"] == 2
    write("Jürgen".encode("cp850"))
    asking = ["--question", "Wer?", "--context-file", path, "--model", checkpoint, "--encoding", "cp850", "--json"]
    for command in (["answer"], ["explain", "--output", "page.html"]):
        assert run(*command, *asking)[0][0]["answer"] == "Jürgen"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("inspect data.json --column Frage", "not FIELD=NAME"),
        ("inspect data.json --column id=a --column id=b", "two names, a and b"),
        ("inspect data.json --encoding klingon", "is not a text encoding"),
        ("answer --question Who? --context Ida --column id=a", "--column is for"),
    ],
)
def test_wrong_flags_are_named(run, flags, message):
    assert message in run(*flags.split(), status=2)[1]


@pytest.mark.parametrize("rows_before", [0, 20_000])
@pytest.mark.parametrize(
    ("encoding", "context"),
    [
        ("cp1252", "Le garçon a mangé à côté de l’église."),
        ("cp1250", "Żółta łódź płynie po jeziorze."),
        ("cp1251", "Ида пела в саду до вечера."),
        ("shift_jis", "井田さんが表でソーセージを食べた。"),
        ("gbk", "小明在花园里唱了一首歌。"),
        ("big5", "小明在花園裡唱了一首歌。"),
        ("utf-8", "Zoë"),
    ],
)
def test_the_encoding_is_found_wherever_the_first_accent_is(write, caplog, encoding, context, rows_before):
    text = HEADER + "Who left?,The man left.,man\r\n" * rows_before + f"?,{context},\r\n"
    assert streams.read_text(write(text.encode(encoding))) == text
    assert ("is not UTF-8, and is read as" in caplog.text) == (encoding != "utf-8")


@pytest.mark.parametrize(
    "start", ["%PDF-", "~{<:Ky2;S{#,~}", "+/v8-", "\x1b$B0!\x1b(B", '<meta charset="cp1251">', "\x01\x02\x03" * 9]
)
@pytest.mark.parametrize("end", ["", " Zoë"])
def test_utf8_that_looks_like_something_else(write, caplog, start, end):
    assert streams.read_text(write((start + end).encode())) == start + end and not caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis", "utf-16"])
def test_characters_across_the_edges_of_blocks_and_chunks(write, monkeypatch, encoding):
    monkeypatch.setattr(streams, "_CHUNK", 128)
    for shift in range(100, 140):
        text = "a" * shift + "これは私たちが作った表" + " and so on" * 30 + "です。"
        assert streams.read_text(write(text.encode(encoding))) == text


def test_a_named_encoding_is_obeyed_and_must_fit(write, caplog):
    path = write((HEADER + "Kim?,Ayşe geldi.,Ayşe\r\n").encode("cp1254"))
    rows = Rows(path, encoding="Windows-1254")
    assert [row["answer"] for row in rows] == ["Ayşe"] and rows.encoding == "cp1254" and not caplog.text
    with pytest.raises(InputError, match=r"not all in one encoding: see .*Ay\\xfee.*--encoding"):
        load_examples(path, encoding="utf-8")
    assert streams.read_text(write("Zoë".encode("utf-8-sig")), checked_encoding("utf8")) == "Zoë"


def test_a_stray_byte_far_into_utf8_is_refused(write):
    with pytest.raises(InputError, match=r"not all in one encoding: see .*Zo\\xeb"):
        streams.read_text(write("Zoë sang. ".encode() * 120_000 + "Zoë sang.".encode("cp1252")))


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz", "w:bz2"])
def test_one_file_of_a_tar_archive_is_named_by_its_path(write, mode):
    members = {"./set/README": b"Read me.", "./set/data/train.jsonl": json_lines([EXAMPLE])}
    path = write(tarred(members, mode))
    assert load_examples(path / "set/data/train.jsonl") == [EXAMPLE]
    for wrong in (path, path / "train.jsonl"):
        with pytest.raises(InputError, match="holds set/README, set/data/train.jsonl. Name one"):
            load_examples(wrong)


def test_cnn_questions_in_a_tar_archive_are_all_read_or_none(write):
    text = b"http://news.example/1\n\n@entity1 sang .\n\n@placeholder sang\n\n@entity1\n"
    whole = tarred({f"cnn/{name}.question": text for name in ("test/b", "test/a", "train/c")}, "w")
    assert [one["id"] for one in load_examples(write(whole) / "cnn/test")] == ["a", "b"]
    with pytest.raises(InputError, match="damaged or cut short"):
        load_examples(write(whole[:2048]))
