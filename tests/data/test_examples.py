import gzip
import json

import datasets
import pytest

from hf_mrc import InputError, read_examples
from tests.helpers import write_json

CONTEXT = "Zoë sang.\r\nBo left."
ROWS = [
    {
        "id": "a",
        "title": "T",
        "context": CONTEXT,
        "question": "Who left?",
        "answers": {"text": ["Bo"], "answer_start": [11]},
    },
    {"id": "7", "title": "T", "context": CONTEXT, "question": "Who won?", "answers": {"text": [], "answer_start": []}},
]
QUESTIONS = [
    {"id": "a", "question": "Who left?", "answers": [{"text": "Bo", "answer_start": 11}], "extra": 1},
    {"id": 7, "question": "Who won?", "answers": [], "is_impossible": True},
]
SQUAD = {"version": "2", "data": [{"title": "T", "paragraphs": [{"context": CONTEXT, "qas": QUESTIONS}]}]}
TEXTS = {
    "squad": json.dumps(SQUAD, indent=1, ensure_ascii=False),
    "list": json.dumps(ROWS),
    "data": json.dumps({"data": ROWS}),
    "lines": "\r\n\r\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gzip"])
@pytest.mark.parametrize("layout", TEXTS)
def test_layouts_and_encodings_read_alike(tmp_path, layout, encoding):
    text = TEXTS[layout]
    (tmp_path / "data").write_bytes(gzip.compress(text.encode()) if encoding == "gzip" else text.encode(encoding))
    assert read_examples(tmp_path / "data").to_list() == ROWS


@pytest.mark.parametrize("start", [11.0, "11", "NA", float("nan")])
def test_an_offset_may_be_written_as_a_float_or_as_text_or_be_missing(start):
    assert read_examples([ROWS[0] | {"answers": {"text": ["Bo"], "answer_start": [start]}}])[0] == ROWS[0]


def test_rows_datasets_and_hub_names(monkeypatch):
    assert read_examples(read_examples(ROWS)).to_list() == ROWS
    unlabelled = read_examples([{"question": "Who?", "context": "Ida"}]).to_list()
    assert unlabelled == [{"id": "0", "title": "", "context": "Ida", "question": "Who?", "answers": None}]
    with pytest.raises(InputError, match="Cannot load some/set:train"):
        read_examples("some/set:train")
    monkeypatch.setattr(datasets, "load_dataset", lambda name, split: {("some/set", "train[:2]"): ROWS}[name, split])
    assert read_examples("some/set:train[:2]").to_list() == ROWS


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([], "no questions"),
        ({"prompt": "Who?", "passage": "Ida"}, "must have a question .* found the keys prompt, passage"),
        ([3], "Item 0"),
        ({"data": [{"title": "T"}]}, "paragraphs"),
        ({"data": [{"paragraphs": [{"context": "Ida", "qas": [5]}]}]}, "qas"),
        ([ROWS[0] | {"context": " "}], "context of a in .* is empty"),
        ([ROWS[0] | {"answers": {"span": 3}}], "answers of a"),
        ([ROWS[0] | {"answers": {"text": ["Bo"], "answer_start": []}}], "one answer_start for each"),
        ([ROWS[0] | {"answers": {"text": ["Bo"], "answer_start": ["x"]}}], "not a character offset"),
        ([ROWS[0] | {"context": "Bo \ud800"}], "surrogate"),
    ],
)
def test_a_wrong_layout_is_named(tmp_path, value, message):
    with pytest.raises(InputError, match=message):
        read_examples(write_json(tmp_path / "data.json", value))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (json.dumps(ROWS[0]).encode() + b'\n{"a": ', "line 2"),
        (b"[" * 100_000, "not JSON"),
        (bytes(range(256)), "is no text"),
        (gzip.compress(b"[1, 2]")[:-5], "Cannot read"),
    ],
    ids=range(5),
)
def test_a_damaged_file_is_named(tmp_path, data, message):
    (tmp_path / "data").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_examples(tmp_path / "data")


def test_wrong_sources_are_named(tmp_path):
    for source, message in (
        ("absent.json", "no file absent.json"),
        (tmp_path, "Cannot read"),
        ({"train": ROWS}, "one split"),
    ):
        with pytest.raises(InputError, match=message):
            read_examples(source)
