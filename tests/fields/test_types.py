"""Typed fields and lists: what the cells hold, in every format, and how they read as training data."""

import datetime
import io
import json

import openpyxl
import pandas
import pyarrow
import pytest
from pyarrow import parquet

import hf_mrc
from hf_mrc.answering.loading import open_reader
from hf_mrc.fields.job import Job
from tests.data.writers import workbook

CHECKED = "checked (put x)"
FIELDS = {
    "arrived:date": "When did it arrive?",
    "paid:amount": "How much was paid?",
    "to:email[]": "Which address should we write to?",
}
TEXTS = [
    "It arrived on 25 April 2024 and I paid 1.249,90 €. Write to ida@example.org or bo@example.org.",
    "It arrived on 3 May. Write to us through https://example.org/help.",
]
DAY, EMAILS = datetime.date(2024, 4, 25), ["ida@example.org", "bo@example.org"]
LABELS = [
    ("0/arrived", ["25 April 2024"]),
    ("0/paid", ["1.249,90 €"]),
    ("0/to", EMAILS),
    ("0+1/to", EMAILS[1:]),
    ("0+2/to", []),
    ("1/arrived", ["3 May"]),
    ("1/paid", []),
    ("1/to", []),
]


@pytest.fixture(scope="module")
def ask():
    return open_reader(None)


def labels(source):
    return [(one["id"], one["answers"]["text"]) for one in hf_mrc.read_examples(source)]


def column(ask, label, question, texts, **options):
    rows = hf_mrc.fill([{"text": text} for text in texts], {label: question}, model=ask, **options)
    return [row["a"] for row in rows], [row[CHECKED] for row in rows]


def test_python_gets_values_and_a_frame_its_types(ask):
    first, second = hf_mrc.fill([{"text": text} for text in TEXTS], FIELDS, model=ask)
    assert (first["arrived"], first["paid"], first["paid currency"], first["to"]) == (DAY, 1249.9, "€", EMAILS)
    assert (second["arrived"], second["paid"], second["to"]) == (None, None, [])
    assert second[CHECKED] == "?? arrived: '3 May' has no year"
    frame = hf_mrc.fill(pandas.DataFrame({"text": TEXTS}), FIELDS, model=ask)
    assert frame["paid"].sum() == 1249.9 and list(frame["to"]) == [EMAILS, []]
    assert labels(frame) == [one for one in LABELS if one[0] != "1/arrived"]


@pytest.mark.parametrize("source", [".xlsx", ".csv"])
def test_a_workbook_gets_dates_and_numbers_and_a_colour_for_doubt(fill, source):
    content = workbook([["text"], *zip(TEXTS)]) if source == ".xlsx" else "\n".join(["text", *TEXTS]).encode()
    output = fill(f"in{source}", content, ".xlsx", FIELDS)
    sheet = openpyxl.load_workbook(output).worksheets[-1]
    assert [sheet[at].value for at in ("B2", "D2", "E2", "G2", "B3")] == [
        datetime.datetime(2024, 4, 25),
        1249.9,
        "€",
        "; ".join(EMAILS),
        "3 May",
    ]
    assert (sheet["B2"].fill.fill_type, sheet["B3"].fill.fgColor.rgb) == (None, "FFFFE699")
    assert labels(output) == LABELS


def test_a_workbook_may_count_its_days_from_1904(fill):
    book = openpyxl.Workbook()
    book.epoch = datetime.datetime(1904, 1, 1)
    book.active["A1"], book.active["A2"] = "text", TEXTS[0]
    book.save(data := io.BytesIO())
    assert openpyxl.load_workbook(fill("in.xlsx", data.getvalue(), fields=FIELDS)).active["B2"].value.date() == DAY


def test_csv_gets_iso_dates_and_its_own_decimal_mark(fill):
    output = fill("in.csv", f"n;text\n0,50;{TEXTS[0]}\n1,50;{TEXTS[1]}".encode(), fields=FIELDS, encoding="utf-8")
    cells = output.read_text("utf-8").splitlines()[1].split(";")
    assert (cells[2], cells[4], cells[5]) == ("2024-04-25", "1249,90", "€")
    assert labels(output) == LABELS


def test_parquet_and_json_get_their_own_types(fill):
    content = "\n".join(json.dumps({"text": text}) for text in TEXTS).encode()
    table = parquet.read_table(fill("in.jsonl", content, ".parquet", FIELDS)).select(["arrived", "paid", "to"])
    assert table.schema.types == [pyarrow.date32(), pyarrow.float64(), pyarrow.list_(pyarrow.string())]
    row = json.loads(fill("in.jsonl", content, fields=FIELDS).read_text("utf-8").splitlines()[0])
    assert (row["arrived"], row["paid"], row["to"]) == ("2024-04-25", 1249.9, EMAILS)


def test_the_only_value_of_its_type_may_answer_another_question(ask):
    texts = [
        "I ordered it on 2 June 2024, but it has not arrived yet.",
        "Ordered on 2 June 2024, it arrived on 9 June 2024.",
    ]
    assert column(ask, "a:date", "When did it arrive?", texts)[0] == [None, datetime.date(2024, 6, 9)]


def test_day_and_month_are_settled_or_marked(ask):
    def first(*days, **options):
        values, marks = column(
            ask, "a:date", "When did it arrive?", [f"It arrived on {day}." for day in days], **options
        )
        return str(values[0]), marks[0]

    assert first("03/04/2024") == ("None", "?? a: '03/04/2024' is 2024-03-04 or 2024-04-03")
    assert first("03/04/2024", "25/04/2024")[0] == first("03/04/2024", date_order="dmy")[0] == "2024-04-03"
    assert first("03/04/2024", "04/25/2024")[0] == "2024-03-04"
    assert first("03.04.2024", "04/25/2024")[0] == first("03/04/2024", "25.04.2024")[0] == "None"
    assert first("03.04.2024", "25/04/2024")[0] == first("03.04.2024", "25.04.2024", "04/25/2024")[0] == "2024-04-03"
    assert first("03/04/2024", "04/25/2024", "25/04/2024")[0] == "None"
    assert first("03/04/2024. We ordered it on 02/20/2024", "25/04/2024")[0] == "2024-03-04"
    with pytest.warns(UserWarning, match="2018-03-25 could also be read as 2025-03-18"):
        assert first("25-03-18")[0] == "2018-03-25"
    with pytest.raises(hf_mrc.InputError, match="one of dmy, mdy, ymd"):
        first("25-03-18", date_order="DD/MM")


def test_a_number_is_settled_or_marked(ask):
    def first(*numbers):
        return column(ask, "a:number", "How much does it weigh?", [f"It weighs {one} kg." for one in numbers])[0][0]

    assert [first("twelve"), first("1.250"), first("1.250", "2.5"), first("1.250", "2,5")] == [12, None, 1.25, 1250]
    with pytest.warns(UserWarning, match="1250 could also be read as 1.25"):
        assert first("1,250") == 1250


def test_a_list_has_every_answer_in_order(ask):
    text = "Bolt Labs is hiring a backend developer and a sales manager. We are based in Oslo."
    assert column(ask, "a[]", "Which roles are they hiring for?", [text])[0] == [["backend developer", "sales manager"]]
    mail = "From: ida@example.org\nTo: cy@example.org, bo@example.org\nSubject: Lunch"
    assert column(ask, "a:email[]", "Who is it sent to?", [mail])[0] == [["cy@example.org", "bo@example.org"]]


def test_a_list_has_each_part_of_an_enumeration(ask):
    text = "Brightwell is hiring a Site Manager, a Surveyor and an Office Administrator in Leeds."
    roles = ["Site Manager", "Surveyor", "Office Administrator"]
    assert column(ask, "a[]", "Which roles are open?", [text])[0] == [roles]


def test_one_end_of_a_range_is_marked(ask):
    (value,), (mark,) = column(ask, "a:amount", "What is the salary?", ["The salary is £45,000 to £55,000."])
    assert value in (45000, 55000) and "is one end of a range" in mark


def test_a_phone_number_is_no_formula(fill):
    output = fill("in.csv", b"text\nCall me on +4722334455 soon.", fields={"a:phone": "What is the phone number?"})
    assert ",'+47 22 33 44 55," in output.read_text() and labels(output) == [("0/a", ["+4722334455"])]


def test_a_colon_before_no_type_stays_in_the_name(ask):
    with pytest.warns(UserWarning, match="amont is not one of the types .* so the column is paid:amont"):
        (row,) = hf_mrc.fill([{"text": "I paid $12."}], {"paid:amont": "How much was paid?"}, model=ask)
    assert row["paid:amont"] == "$12"


@pytest.mark.parametrize(
    ("label", "text", "cell", "answers"),
    [
        ("a:date", "Sent 1 May 2024, here 3 May 2024.", "5/3/2024", ["3 May 2024"]),
        ("a:date", "Sent 1 May, here 3 May.", datetime.datetime(2024, 5, 3), ["3 May"]),
        ("a:date", "Sent 1 May 2024, here 3 May 2024.", 45415, ["3 May 2024"]),
        ("a:date", "Sent 1 May, here 3 May.", "03-May", ["3 May"]),
        ("a:amount", "12 cost 1.249,90 €", 1249.9, ["1.249,90 €"]),
        ("a:amount", "We pay $120k-150k.", 120_000, ["$120k-150k"]),
        ("a:number", "Up 25% in twelve days.", 0.25, ["25%"]),
        ("a:number[]", "Bring twelve, 2.5 or 7.", "7, 12", ["twelve", "7"]),
        ("a:phone", "Call 020 7946 0958.", 2079460958, ["020 7946 0958"]),
        ("a:url", "See https://www.example.org/.", "example.org", ["https://www.example.org/"]),
        ("a[]", "We need a cook and a head\nwaiter.", "head waiter; cook", ["cook", "head\nwaiter"]),
    ],
)
def test_a_retyped_value_is_found_in_its_text(label, text, cell, answers):
    (example, *_) = hf_mrc.read_examples(
        [{"Body": text, "a": cell, f"{label} score (Body: Which?)": None}], strict=True
    )
    assert example["answers"] == {"text": answers, "answer_start": [text.index(one) for one in answers]}


def test_a_lists_questions_are_held_out_together():
    examples = hf_mrc.read_examples([{"Body": "Ida met Bo.", "a": "Ida; Bo", "a[] score (Body: Who?)": 1}])
    assert [one["context"] for one in examples] == ["Ida met Bo.", "    met Bo.", "    met   ."]
    assert {one["title"] or one["context"] for one in examples} == {"Ida met Bo."}


def test_a_value_that_the_text_lacks_is_reported():
    with pytest.raises(hf_mrc.InputError, match="not in the context"):
        hf_mrc.read_examples([{"Body": "It cost 112.", "a": 12, "a:amount score (Body: Which?)": 1}], strict=True)


def test_a_table_from_before_types_holds_text_whatever_its_names(tmp_path):
    header = "Body,checked,due:date,due:date score (Body: When?),all[],all[] score (Body: Who?)"
    (tmp_path / "old.csv").write_text(f"{header}\nIda; Bo come soon.,no,soon,0.9,Ida; Bo,0.8\n")
    assert labels(tmp_path / "old.csv") == [("0/due:date", ["soon"]), ("0/all[]", ["Ida; Bo"])]


def test_a_reader_that_always_uses_its_encoder_gets_a_second_opinion(ask, monkeypatch):
    def choice():
        job = Job([{"text": "Sub total 9.50\nTax 0.57\nCash 20.00"}], {"a": "What is the total?"}, on_note=print)
        job.run(ask, {}, print)
        return job.cells[0]["a"].choices[0]

    assert (before := choice()).agreement == before.support
    monkeypatch.setattr(ask.engine.config, "contextual_below", 1)
    assert abs((after := choice()).agreement - after.support) > 0.001
