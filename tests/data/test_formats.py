import datetime
import io
import json
import os
import shutil
import threading
import zipfile

import datasets
import openpyxl
import pytest

from hf_mrc import InputError, read_examples
from hf_mrc.data.examples import collect, load_examples
from hf_mrc.data.sources import Rows
from hf_mrc.files import json_records
from tests.data.writers import PACKINGS, WRITERS, cells, delimited, json_lines, workbook

CONTEXT = 'Zoë said "NA", not None;\nagent 007 paid 1.50 €.'
ROWS = [
    {"id": f"0{number}", "title": "", "context": CONTEXT, "question": "What, then?", "answers": answers}
    for number, answers in enumerate(
        [{"text": [text], "answer_start": [CONTEXT.index(text)]} for text in ("007", "1.50", "NA", "None", "Zoë")]
        + [{"text": [], "answer_start": []}]
    )
]
CSV = delimited(ROWS).decode()


@pytest.fixture
def load(tmp_path):
    def load(data, **options):
        (tmp_path / "file").write_bytes(data.encode() if isinstance(data, str) else data)
        return load_examples(tmp_path / "file", **options)

    return load


def spans(examples):
    return [list(zip(*one["answers"].values(), strict=True)) if one["answers"] else None for one in examples]


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_found_by_its_content(tmp_path, name, packing):
    (tmp_path / "misnamed.txt").write_bytes(PACKINGS[packing](WRITERS[name](ROWS)))
    rows = Rows(tmp_path / "misnamed.txt")
    assert collect(rows)[0] == ROWS and rows.format == name


@pytest.mark.parametrize(
    "data",
    [
        *(CSV.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        delimited(ROWS, ";"),
        b"sep=;\r\n" + delimited(ROWS, ";"),
        '[Draft] "Our questions, 2026\n,,,,\n\n' + CSV.replace("\r\n", "\r\n,,,,\r\n\r\n"),
        CSV.replace("\r\n", ",,\n"),
        CSV.replace("\r\n", "\r"),
        delimited(ROWS[:2]) + delimited(ROWS[2:]),
        workbook([["Notes"]], [["Our questions"], [], *cells(ROWS[:3]), []], cells(ROWS[3:])),
    ],
    ids=range(11),
)
def test_tables_as_spreadsheets_save_them(load, data):
    assert load(data) == ROWS


def test_tables_that_pandas_and_datasets_write(load, tmp_path):
    dataset = datasets.Dataset.from_list(ROWS)
    for write in (dataset.to_csv, dataset.to_parquet, dataset.to_json):
        write(tmp_path / "written")
        assert load_examples(tmp_path / "written") == ROWS
    assert load_examples(dataset.to_pandas()) == ROWS


def test_tables_typed_by_hand(load):
    assert spans(load('question\tcontext\tanswer\nWho?\t"Hi," said Bo.\tBo\nWho?\tIda\n')) == [[("Bo", 11)], None]
    assert spans(load('question, context, answer\nWho?, "Hi, Bo", Bo\n')) == [[("Bo", 4)]]


def test_offsets_in_a_spreadsheets_scientific_format(load):
    table = "question;context;answer;answer_start\nWho?;Bo met Al and Bo;Bo;{}\n"
    for typed, start in (("0E+00", 0), ("1.4E+01", 14), ("1,40e1", 14)):
        assert spans(load(table.format(typed), strict=True)) == [[("Bo", start)]]
    with pytest.raises(InputError, match="not a character offset"):
        load(table.format("1.45E+01"))


def test_quotes_in_a_tsv_neither_join_rows_nor_change_the_others(load):
    header = "question\tcontext\tanswer\n"
    unquoted = load(header + 'Who?\t"Ida sang.\tIda\nSize?\tA screen of 12"\t12\n')
    assert [one["context"] for one in unquoted] == ['"Ida sang.', 'A screen of 12"']
    with pytest.raises(InputError, match="line 3, has a stray quote"):
        load(header + 'Who?\t"Ida said ""hi""."\tIda\nWho?\t"Hi" said Bo\tBo\n')


def test_lists_in_cells(load, tmp_path):
    row = {"sentences": ["Ida's cat .", "Bo ."], "question": "___", "answer": "Bo", "options": ["Bo", "Ida's", "cat"]}
    datasets.Dataset.from_list([row]).to_csv(tmp_path / "written")
    assert load_examples(tmp_path / "written") == load_examples([row])
    assert load('question,context,candidates\n___,Ida,"Ida, 1,000"\n')[0]["candidates"] == ["Ida", "1,000"]


def test_other_keys_are_passed_over(load):
    row = {"id": "a", "data": [1, 2], "question": "Is ___ here?", "context": "Ida", "options": {"a": 1}, "choices": 2}
    assert [list(one) for one in load(json_lines([row]))] == [list(ROWS[0])]


def test_a_formula_that_was_never_run_is_no_empty_answer(load):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for line in (["question", "context", "answer"], ["Who?", "Ida", "=B2"]):
        book.active.append(line)
    book.save(data)
    with pytest.raises(InputError, match="formula without a saved value"):
        load(data.getvalue())


def test_numbers_in_a_workbook_are_read_as_the_context_has_them(load):
    context = "Agent 007 paid 1.50 for 1,200 eggs, 25% of all, in 1999. It is true."
    rows = [["question", "context", "answer"], *(["?", context, value] for value in (7, 1.5, 1200, 0.25, 1999.0, True))]
    assert [text for ((text, _),) in spans(load(workbook(rows)))] == ["007", "1.50", "1,200", "25%", "1999", "true"]
    with pytest.raises(InputError, match="Format its column as text"):
        load(workbook([rows[0], ["?", "On 1/2 it rained.", datetime.date(2026, 1, 2)]]))


def test_squad_as_annotation_tools_export_it(load):
    answer = {"answer_id": 3, "text": " Bo", "answer_start": 3, "answer_category": None}
    entries = [{"id": 5, "question": "Who?", "answers": [answer]}] * 2 + [{"question": "Who?", "answers": []}]
    data = {
        "info": {"by": "a tool"},
        "data": [{"paragraphs": [{"qas": entries, "context": "Hi, Bo", "document_id": 1}]}],
    }
    examples = load(json.dumps(data), strict=True)
    assert [one["id"] for one in examples] == ["5", "5", "2"] and spans(examples) == [[("Bo", 4)], [("Bo", 4)], []]


def test_mrqa_keeps_the_documents_spelling_and_every_accepted_answer(load):
    detected = [{"text": "new york", "char_spans": [[3.0, "10"], [20, 27]]}]
    entry = {"qid": "a", "question": "Where?", "answers": ["new york", "NYC"], "detected_answers": detected}
    found = load(json_lines([{"context": "In New York. Yes, in New York.", "qas": [entry]}]), strict=True)
    assert spans(found) == [[("New York", 3), ("new york", -1), ("NYC", -1)]]
    assert spans(load(json_lines([{"context": "In The City.", "qas": [entry]}])))[0][0] == ("The City", 3)


def test_label_studio_tasks_in_every_state(load):
    span, data = {"start": 4, "end": 6, "labels": ["Answer"]}, {"question": "Who?", "text": "Hi, Bo"}
    tasks = [[{"result": [{"value": span}, {"value": {"choices": ["easy"]}}]}], [{"result": []}], []]
    tasks.append([{"result": [{"value": span}], "was_cancelled": True}])
    tasks.append([{"result": [{"value": {"text": ["Bo"]}}]}])
    exported = [{"id": 1, "data": data, "annotations": annotations} for annotations in tasks]
    assert spans(load(json.dumps([*exported, data | {"answer": [span]}]))) == [
        [("Bo", 4)],
        [],
        None,
        None,
        [("Bo", 4)],
        [("Bo", 4)],
    ]


CLOZE = {
    "title": "",
    "context": "Ida had a cat .\nBo had a dog .",
    "question": "XXXXX fed the cat .",
    "answers": {"text": ["Ida"], "answer_start": [0]},
    "candidates": ["Bo", "Ida"],
}


def test_cloze_formats(load):
    block = "1 Ida had a cat .\n2 Bo had a dog .\n3 XXXXX fed the cat .\tIda\t\tBo|Ida\n\n"
    expected = [{"id": name, **CLOZE} for name in "01"]
    assert load(block * 2) == load((block * 2).replace("\n\n", "\n").replace("\n", "\r\n")) == expected
    hub = {"sentences": CLOZE["context"].split("\n"), "question": CLOZE["question"], "answer": "Ida"}
    assert read_examples([hub | {"options": ["Bo", "Ida"]}] * 2).to_list() == expected
    assert load_examples(read_examples(expected)) == expected
    assert load("context,question,answer,candidates\nIda,___ sang,Ida,Bo|Ida\n")[0]["candidates"] == ["Bo", "Ida"]
    with pytest.raises(InputError, match="line 5: the question's last line"):
        load(block + block.partition("\t")[0])


def test_a_folder_of_cnn_questions(tmp_path):
    text = "http://news.example/1\n\n@entity1 met @entity12 .\n\n@placeholder was met\n\n@entity12\n\n@entity1:Ida\n"
    for name, content in (("b.question", text), ("a.question", text.rpartition("\n\n")[0]), ("notes.txt", "no")):
        (tmp_path / name).write_text(content)
    examples = load_examples(tmp_path)
    assert [one["id"] for one in examples] == ["a", "b"] and spans(examples) == [[("@entity12", 13)]] * 2
    archive = shutil.make_archive(tmp_path.parent / "cnn", "zip", tmp_path.parent, tmp_path.name)
    assert load_examples(archive) == load_examples(f"{archive}/{tmp_path.name}") == examples
    assert load_examples(tmp_path / "b.question") == examples[1:] and examples[0]["candidates"] == []


def test_a_bad_question_in_an_archive_is_named_and_the_rest_follow(tmp_path):
    with zipfile.ZipFile(tmp_path / "cnn.zip", "w") as archive:
        archive.writestr("a.question", "Иван встретил Анну".encode("cp1251"))
        archive.writestr("b.question", "http://news.example/1\n\n@entity1 sang .\n\n@placeholder sang\n\n@entity1\n")
    bad, good = Rows(tmp_path / "cnn.zip")
    assert isinstance(bad, InputError) and "cnn.zip/a.question must hold a URL" in str(bad)
    assert good["id"] == "b"


def test_a_hub_name_may_have_a_config(monkeypatch):
    monkeypatch.setattr(
        datasets, "load_dataset", lambda *name, split: {("a/b", "v1.0", "test[:9]"): ROWS}[*name, split]
    )
    assert load_examples("a/b:v1.0:test[:9]") == ROWS


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=(CSV,), daemon=True).start()
    assert load_examples(tmp_path / "pipe") == ROWS


@pytest.mark.parametrize("name", ["SQuAD", "JSON", "JSON Lines"])
def test_json_reads_alike_wherever_its_chunks_end(load, monkeypatch, name):
    for size in range(40, 75):
        monkeypatch.setattr(json_records, "_CHUNK", size)
        assert load(WRITERS[name](ROWS)) == ROWS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("prompt,reply\na,b\n", "question .or query.*found the columns prompt, reply"),
        (workbook([["prompt", "reply"]]), "found the columns prompt, reply"),
        ("question,context\nWho?,Ida, of course\n", "row 2, has 3 cells"),
        ('question,context\nWho?,Bo\nWho?,"Ida\nWho?,Al\n', "line 3, has a stray quote"),
        ("question,passage,document\nWho?,a,b\n", "passage, document could be the context"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "plain xlsx"),
        (b"PAR1 and no more", "as Parquet"),
        (WRITERS["SQuAD"](ROWS) + b" 5", "Extra data"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_named(load, data, message):
    with pytest.raises(InputError, match=message):
        load(data)
