"""The user's table comes back as it was, with the answers, and reads as training data."""

import csv
import datetime
import gzip
import io
import json
import zipfile
from decimal import Decimal

import openpyxl
import pandas
import pyarrow
import pytest
from datasets import Dataset
from openpyxl.worksheet.table import Table
from pyarrow import parquet

import hf_mrc
from tests.data.writers import workbook

pytestmark = pytest.mark.filterwarnings("ignore:.*words are unknown")

FIELDS = {"town": "Where?"}
SCORE = "town score (Body: Where?)"
CHECKED = "checked (put x)"
TEXTS = ["We moved to Oslo in May.", "Nothing to tell, sorry.", "Send it to Lund, please."]
TOWNS = ["Oslo", "", "Lund"]
ROWS = [{"zip": f"0{at}1", "Body": text} for at, text in enumerate(TEXTS)]


def labels(path):
    return [(one["question"], one["context"], one["answers"]["text"]) for one in hf_mrc.read_examples(path)]


def saved(ending, rows=ROWS):
    if ending == ".xlsx":
        return workbook([list(rows[0]), *[list(row.values()) for row in rows]])
    frame = pandas.DataFrame(rows)
    if ending == ".parquet":
        return frame.to_parquet()
    if ending == ".jsonl":
        return frame.to_json(orient="records", lines=True).encode()
    return frame.to_csv(index=False, sep="\t" if ending == ".tsv" else ",").encode()


def loaded(path):
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).worksheets[-1].values
        return [{key: "" if cell is None else cell for key, cell in zip(header, row, strict=True)} for row in rows]
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    with path.open(encoding="utf-8-sig", newline="") as text:
        if path.suffix == ".jsonl":
            return list(map(json.loads, text))
        return list(csv.DictReader(text, delimiter="\t" if path.suffix == ".tsv" else ","))


ENDINGS = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("source", ENDINGS)
def test_any_format_to_any_and_on_to_training(fill, source, ending):
    output = fill(f"in{source}", saved(source), ending)
    rows = loaded(output)
    assert list(rows[0]) == ["zip", "Body", "town", SCORE, CHECKED]
    assert [float(row.pop(SCORE)) for row in rows] == [1, 1, 1]
    assert rows == [row | {"town": town, CHECKED: ""} for row, town in zip(ROWS, TOWNS, strict=True)]
    assert labels(output) == [("Where?", text, [town] * bool(town)) for text, town in zip(TEXTS, TOWNS, strict=True)]


TYPED = {
    "title, gaps and a short row": (
        'Report\r\n\r\nid,Body,sum\r\n"007","It is in\nOslo.",=A1\r\n,,\r\n8,I am in Lund.',
        "Report\r\n\r\nid,Body,sum,town,{0},{1}\r\n"
        '"007","It is in\nOslo.",=A1,Oslo,1.0000,\r\n,,\r\n8,I am in Lund.,,Lund,1.0000,',
    ),
    "a title of two cells": (
        "Exported:,2024-05-01\nid,Body\n1,It is in Oslo.\n2,I am in Lund.\n",
        "Exported:,2024-05-01\nid,Body,town,{0},{1}\n1,It is in Oslo.,Oslo,1.0000,\n2,I am in Lund.,Lund,1.0000,\n",
    ),
    "decimal commas": (
        "sep=;\nsum;Body\n1,50;Well, it is in Oslo.\n",
        "sep=;\nsum;Body;town;{0};{1}\n1,50;Well, it is in Oslo.;Oslo;1,0000;\n",
    ),
    "one column": (
        "Body\nHi, in Oslo\nHi, I am in Lund.\n",
        "Body;town;{0};{1}\nHi, in Oslo;Oslo;1,0000;\nHi, I am in Lund.;Lund;1,0000;\n",
    ),
    "semicolons without any decimal number": (
        "day;Body\n01.05.2024;It is in Oslo.\n",
        "day;Body;town;{0};{1}\n01.05.2024;It is in Oslo.;Oslo;1,0000;\n",
    ),
    "semicolons with decimal points": (
        "sum;Body\n1.50;It is in Oslo.\n",
        "sum;Body;town;{0};{1}\n1.50;It is in Oslo.;Oslo;1.0000;\n",
    ),
    "a delimiter at the end of the rows": (
        'id,Body\n"007","It is in Oslo.",\n"008","I am in Lund."\n',
        'id,Body,,town,{0},{1}\n"007","It is in Oslo.",,Oslo,1.0000,\n"008","I am in Lund.",,Lund,1.0000,\n',
    ),
    "a name on two lines": (
        '"our\nid",Body\n1,It is in Oslo.\n',
        '"our\nid",Body,town,{0},{1}\n1,It is in Oslo.,Oslo,1.0000,\n',
    ),
    "unnamed and repeated columns": (
        ",a,a,Body\n0,x,y,It is in Oslo.\n",
        ",a,a,Body,town,{0},{1}\n0,x,y,It is in Oslo.,Oslo,1.0000,\n",
    ),
    "a repeated header, and spaces": (
        'id, Body\n1, "Hi, in Oslo."\nid, Body\n',
        'id, Body, town, {0}, {1}\n1, "Hi, in Oslo.", Oslo, 1.0000, \nid, Body, town, {0}, {1}\n',
    ),
    "an index without a name": (",Body\n0,In Oslo\n", ",Body,town,{0},{1}\n0,In Oslo,Oslo,1.0000,\n"),
    "no quoting": (
        'id\tBody\n1\t"Big" is in Oslo.\n',
        'id\tBody\ttown\t{0}\t{1}\n1\t"Big" is in Oslo.\tOslo\t1.0000\t\n',
    ),
    "names that examples have": (
        "document,article,Body\n1,2,It is in Oslo.\n",
        "document,article,Body,town,{0},{1}\n1,2,It is in Oslo.,Oslo,1.0000,\n",
    ),
}


@pytest.mark.parametrize("columns", [None, {"context": "body"}])
@pytest.mark.parametrize("case", TYPED)
def test_lines_stay_as_they_were_typed(fill, case, columns):
    before, after = TYPED[case]
    output = fill("in.csv", before.encode(), columns=columns)
    assert output.read_bytes().decode() == after.format(SCORE, CHECKED)
    assert labels(output)[0][2] == ["Oslo"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_stays(fill, encoding):
    output = fill("in.csv", "id,Body\n1,Zoë is in Oslo.\n".encode(encoding), encoding=encoding)
    assert output.read_bytes() == f"id,Body,town,{SCORE},{CHECKED}\n1,Zoë is in Oslo.,Oslo,1.0000,\n".encode(encoding)


def test_a_question_that_the_encoding_lacks_makes_it_utf_8(fill):
    output = fill("in.csv", "id,Body\n1,Zoë in Oslo\n".encode("cp1252"), fields={"町": "Где?"}, encoding="cp1252")
    assert labels(output) == [("Где?", "Zoë in Oslo", ["Oslo"])]


def test_json_lines_keep_their_digits_and_their_broken_lines(fill):
    lines = ['{"n":1.10,"big":0.12345678901234567890,"Body":"Up in Oslo"}', "", '{"n": 2, "Bo', "[]", '{"n": 3}']
    with pytest.warns(UserWarning) as caught:
        output = fill("in.jsonl.gz", gzip.compress("\n".join(lines).encode()), ".jsonl")
    assert [str(one.message).split(", ")[1] for one in caught[:3]] == ["line 3", "line 4", "line 5"]
    lines[0] = lines[0][:-1] + f', "town": "Oslo", "{SCORE}": 1.0, "{CHECKED}": ""}}'
    lines[4] = f'{{"n": 3, "town": null, "{SCORE}": null, "{CHECKED}": null}}'
    assert output.read_text().split("\n") == lines


def test_json_lines_may_start_with_a_comment(fill):
    with pytest.warns(UserWarning, match="line 1, is not JSON|1 of 4 rows"):
        output = fill("in.jsonl", b"# May\n" + saved(".jsonl"), ".parquet")
    assert [(row["unread line"], row["town"]) for row in loaded(output)[:2]] == [("# May", None), (None, "Oslo")]


@pytest.mark.filterwarnings("ignore:.*is not JSON|.*rows have no answers")
def test_a_comment_above_corrected_json_lines_is_named(fill):
    output = fill("in.jsonl", b"# May\n// draft\n" + saved(".jsonl"))
    with pytest.raises(hf_mrc.InputError, match="is not JSON or JSON Lines: Expecting value at line 1"):
        labels(output)


def test_what_a_document_was_read_without_is_named(fill):
    mail = b"Content-Type: application/pdf; name=bill.pdf\nSubject: To Oslo\n\nx"
    with pytest.warns(UserWarning, match=r"in.eml was read without bill.pdf"):
        fill("in.eml", mail, ".csv")


def test_bad_rows_are_named_and_kept(fill):
    rows = ["1,Up in Oslo", "2,", '"3",Hi, in Lund', '4,"A" quote', f"5,{'x' * 100_001}", "6,Down in Lund"]
    with pytest.warns(UserWarning) as caught:
        output = fill("in.csv", "\n".join(["id,Body", *rows]).encode())
    causes = ["row 3, has nothing", "row 4, has 3 cells", "line 5, has a stray", "row 6, has a word", "4 of 6 rows"]
    assert all(cause in str(one.message) for cause, one in zip(causes, caught, strict=True))
    kept = [
        "1,Up in Oslo,Oslo,1.0000,",
        "2,,,,",
        '"3",Hi,,,, in Lund',
        rows[3],
        f"{rows[4]},,,",
        f"{rows[5]},Lund,1.0000,",
    ]
    assert output.read_text().split("\n")[1:] == kept


@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
@pytest.mark.parametrize("source", [".csv", ".xlsx", ".jsonl"])
def test_text_never_becomes_a_formula(fill, source, ending):
    text = "=1+cmd is what I typed"
    output = fill(f"in{source}", saved(source, [{"id": 1, "Body": text}]), ending)
    if ending == ".xlsx":
        cells = openpyxl.load_workbook(output).worksheets[-1][2][1:3]
        assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s"), ("=1+cmd", "s")]
        assert cells[1].number_format == "@"
    else:
        assert [*loaded(output)[0].values()][1:3] == ["'" * (source != ".csv") + text, "'=1+cmd"]
    assert labels(output) == [("Where?", text, ["=1+cmd"])]


def test_a_negative_number_is_no_formula(fill):
    assert loaded(fill("in.csv", b"sum,Body\n-1.50,Up in Oslo", ".tsv"))[0]["sum"] == "-1.50"


@pytest.mark.parametrize("ending", ENDINGS)
def test_half_of_an_emoji_stops_nothing(fill, ending):
    assert loaded(fill("in.jsonl", rb'{"Body": "Cut \ud83d in Oslo"}', ending))[0]["town"] == "Oslo"


def parts(source):
    with zipfile.ZipFile(source) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_workbook_keeps_its_sheets_formats_and_formulas(fill):
    book, data, day = openpyxl.Workbook(), io.BytesIO(), datetime.datetime(2024, 5, 1)
    book.active.append(["Read me first, as these are the messages of the year."])
    may, june = book.create_sheet("May"), book.create_sheet("June")
    for row in (["Body"], [], ["day", "Body", "zip"], [day, TEXTS[0], 501], [], [day, TEXTS[1], "=1+1"]):
        may.append(row)
    may["C4"].number_format, may["G4"].number_format, may.auto_filter.ref = "00000", "0.0", "A3:C6"
    for row in (["body", "n"], [TEXTS[2], 1]):
        june.append(row)
    june.add_table(Table(displayName="June", ref="A1:B2"))
    book.save(data)
    before, data = parts(data), io.BytesIO()
    sheet = "xl/worksheets/sheet2.xml"
    before[sheet] = before[sheet].replace(b"1+1</f><v></v>", b"1+1</f><v>2</v>").replace(b"<v/>", b"<v>2</v>")
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in (before | {"xl/drawings/shape.xml": b"<shape/>"}).items():
            archive.writestr(name, content)

    output = fill("in.xlsx", data.getvalue())
    changed = {name for name, content in parts(data).items() if parts(output)[name] != content}
    assert changed == {sheet, "xl/worksheets/sheet3.xml", "xl/styles.xml", "xl/tables/table1.xml"}
    may, june = openpyxl.load_workbook(output).worksheets[1:]
    assert list(may.iter_rows(min_row=3, max_col=5, values_only=True)) == [
        ("day", "Body", "zip", "town", SCORE),
        (day, TEXTS[0], 501, "Oslo", 1),
        (None,) * 5,
        (day, TEXTS[1], "=1+1", None, 1),
    ]
    assert (may["C4"].number_format, may["D6"].number_format, may.auto_filter.ref) == ("00000", "@", "A3:F6")
    assert openpyxl.load_workbook(output, data_only=True)["May"]["C6"].value == 2
    assert (june.tables["June"].ref, june.tables["June"].column_names) == (
        "A1:E2",
        ["body", "n", "town", SCORE, CHECKED],
    )
    assert [answers for _, _, answers in labels(output)] == [["Oslo"], [], ["Lund"]]
    with pytest.warns(UserWarning, match="but not its sheets Sheet"):
        rows = loaded(fill("in.xlsx", data.getvalue(), ".jsonl"))
    assert [(row["day"], row["town"]) for row in rows] == [("2024-05-01", "Oslo"), ("2024-05-01", ""), (None, "Lund")]


def test_types_stay_in_parquet_and_lose_nothing_in_a_workbook(fill):
    odd = "Up\x1b in\r\n_x0041_ Oslo"
    table = pyarrow.table(
        {
            "small": pyarrow.array([7], pyarrow.int8()),
            "long": [2**60 + 1],
            "sum": [Decimal("1.50")],
            "at": [datetime.datetime(2024, 5, 1, 9, tzinfo=datetime.UTC)],
            "tags": [["a"]],
            "Body": pyarrow.array([odd]).dictionary_encode(),
        }
    )
    parquet.write_table(table, data := io.BytesIO())
    assert parquet.read_table(fill("in.parquet", data.getvalue())).select(range(6)).equals(parquet.read_table(data))
    output = fill("in.parquet", data.getvalue(), ".xlsx")
    assert [*loaded(output)[0].values()][:5] == [7, str(2**60 + 1), 1.5, "2024-05-01 09:00:00+00:00", '["a"]']
    assert labels(output) == [("Where?", odd, ["Oslo"])]


def test_a_text_too_long_for_a_cell_is_read_whole(fill):
    with pytest.warns(UserWarning, match="longer texts are cut: 1, from row 2"):
        output = fill("in.jsonl", saved(".jsonl", [{"Body": f"{'a' * 999} " * 33 + "Oslo"}]), ".xlsx")
    assert loaded(output)[0]["town"] == "Oslo"


def test_tables_in_memory_come_back_as_their_own_type(ask):
    frame = pandas.DataFrame(ROWS, index=[5, 5, 2]).assign(n=pandas.array([1, None, 3], "Int8"))
    filled = hf_mrc.fill(frame, FIELDS, model=ask)
    pandas.testing.assert_frame_equal(filled.iloc[:, :3], frame)
    assert list(filled["town"]) == TOWNS and "town" not in frame
    assert labels(filled)[1] == ("Where?", TEXTS[1], [])
    expected = [row | {"town": town, SCORE: 1.0, CHECKED: ""} for row, town in zip(ROWS, TOWNS, strict=True)]
    assert hf_mrc.fill(iter(ROWS), FIELDS, model=ask) == expected
    assert hf_mrc.fill(Dataset.from_list(ROWS), FIELDS, model=ask).to_list() == expected
    assert hf_mrc.fill(pyarrow.Table.from_pylist(ROWS), FIELDS, model=ask).to_pylist() == expected


def test_rows_in_memory_may_all_be_bad(ask):
    """So that one batch of a larger table cannot stop the others."""
    with pytest.warns(UserWarning):
        filled = hf_mrc.fill(pyarrow.table({"Body": [""]}), FIELDS, model=ask, columns={"context": "Body"})
    assert filled.to_pylist() == [{"Body": "", "town": None, SCORE: None, CHECKED: None}]
    assert filled.schema.types[1:] == [pyarrow.string(), pyarrow.float64(), pyarrow.string()]


def test_a_folder_gives_a_row_for_each_file(ask, tmp_path):
    (tmp_path / "a.html").write_text("<p>We are in <b>Oslo</b></p>")
    (tmp_path / "b.pdf").write_text("no PDF")
    (tmp_path / "c.txt").write_text("- nothing")
    with pytest.warns(UserWarning) as caught:
        rows = hf_mrc.fill(tmp_path, FIELDS, tmp_path / "out.csv", model=ask)
    assert "b.pdf" in str(caught[0].message)
    assert [(row["file"][-5:], row["town"]) for row in rows] == [(".html", "Oslo"), ("b.pdf", None), ("c.txt", "")]
    assert labels(tmp_path / "out.csv") == [("Where?", "We are in Oslo", ["Oslo"]), ("Where?", "- nothing", [])]


def test_a_corrected_table_may_be_reordered_and_have_its_scores_emptied(tmp_path):
    path = tmp_path / "corrected.csv"
    path.write_text("n score (Re: a: How many: all?);id;n;Re: a\n;x;007;Only 007 came.\n;y; ;None came.\n;z;;\n")
    assert labels(path) == [("How many: all?", "Only 007 came.", ["007"]), ("How many: all?", "None came.", [])]
    assert list(hf_mrc.read_examples(path)["id"]) == ["x/n", "y/n"]
    path.write_text("Body,a\nIda sang,Ida\n")
    with pytest.raises(hf_mrc.InputError, match="needs its score columns"):
        hf_mrc.read_examples(path)
    path.write_text("Text,a,A Score\uff08Body: Who?\uff09\nIda sang.,Ida,1\n", encoding="utf-8")
    with pytest.raises(hf_mrc.InputError, match="no column Body"):
        hf_mrc.read_examples(path)
    assert hf_mrc.read_examples(path, columns={"context": "Text"})[0]["context"] == "Ida sang."
    path.write_text("Body,a,a score (Body: Who?),c,b score (Body: When?)\nIda sang.,Ida,1,,1\n")
    with pytest.raises(hf_mrc.InputError, match="a score for b, but no such column"):
        hf_mrc.read_examples(path)


@pytest.mark.parametrize(
    "lines",
    [
        "1,my parcel went to Oslo\n2,mine is in Lund by now",
        "T1,Thanks\nT2,It went to Lund last week.\nT3,It is in Oslo I think.",
        "Ida Berg,where is my parcel now\nBo Ek,mine is in Lund by now",
        "web,ida@example.org,Hello\nweb,bo@example.org,Mine is in Lund by now",
        "Where is my parcel?\nMine went to Lund last week and it is still there",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_the_header(fill, lines):
    with pytest.raises(hf_mrc.InputError, match="seems to have no header"):
        fill("in.csv", lines.encode())


@pytest.mark.parametrize(
    "header", ["Nr,Please describe your problem.", "Nr,What went wrong, and where?", "Nr,Answer 1", "Kunde,Nachricht"]
)
def test_a_header_may_be_a_sentence(fill, header):
    rows = [header.split(",", 1), [1, TEXTS[0]], [2, TEXTS[2]]]
    assert [answers for _, _, answers in labels(fill("in.xlsx", workbook(rows)))] == [["Oslo"], ["Lund"]]


def test_long_texts_of_many_lines_do_not_hide_the_delimiter(fill):
    text = "Oslo; then; more\n" * 3000
    assert (
        labels(fill("in.csv", ("Report\nid,Body\n" + f'1,"{text}"\n' * 3).encode())) == [("Where?", text, ["Oslo"])] * 3
    )


@pytest.mark.parametrize("name", ["letter.txt", "letter"])
@pytest.mark.parametrize(
    "letter", ["Dear Sir\n\nI live in Oslo.\n", "Dear Sir,\nI live in Oslo.\nBest,\nIda", "Hi Bo, all\nWell, Oslo"]
)
def test_one_letter_is_one_row(fill, name, letter):
    assert [(row["text"].strip(), row["town"]) for row in loaded(fill(name, letter.encode(), ".jsonl"))] == [
        (letter.strip(), "Oslo")
    ]


def test_a_packed_letter_is_one_row(fill):
    output = fill("letter.txt.gz", gzip.compress(b"Dear Sir\nI live in Oslo."), ".jsonl")
    assert [row["text"] for row in loaded(output)] == ["Dear Sir\nI live in Oslo."]


def test_a_table_saved_as_unicode_text_is_a_table(fill):
    assert [row["town"] for row in loaded(fill("in.txt", saved(".tsv").decode().encode("utf-16"), ".jsonl"))] == TOWNS


def test_a_label_called_context_is_not_the_text(fill):
    rows = [{"Context": "web form"} | row for row in ROWS]
    assert [row["town"] for row in loaded(fill("in.csv", saved(".csv", rows)))] == TOWNS
    rows = [{"Context": "sent from our web form", "Body": text * 5} for text in TEXTS]
    with pytest.raises(hf_mrc.InputError, match="each of Body, Context could be the text"):
        fill("in.csv", saved(".csv", rows), ".tsv")


@pytest.mark.parametrize("ending", [".parquet", ".jsonl"])
def test_a_far_date_in_sparks_timestamps_stays(fill, ending):
    days = [datetime.datetime(9999, 12, 31), None, datetime.datetime(1, 1, 1)]
    table = pyarrow.table({"until": days, "all": [[day] for day in days], "Body": TEXTS})
    parquet.write_table(table, data := io.BytesIO(), use_deprecated_int96_timestamps=True, store_schema=False)
    expected = days if ending == ".parquet" else ["9999-12-31", None, "0001-01-01"]
    rows = loaded(fill("in.parquet", data.getvalue(), ending))
    assert [row["until"] for row in rows] == [row["all"][0] for row in rows] == expected


def test_sparks_timestamps_keep_their_nanoseconds(fill):
    table = pyarrow.table({"at": pyarrow.array([-1, 1, 10**18 + 1], pyarrow.timestamp("ns")), "Body": TEXTS})
    parquet.write_table(table, data := io.BytesIO(), use_deprecated_int96_timestamps=True, store_schema=False)
    assert parquet.read_table(fill("in.parquet", data.getvalue()))["at"].equals(table["at"])


def test_what_parquet_has_no_type_for_becomes_text_or_is_refused_first(fill, tmp_path):
    row = {"Body": TEXTS[0], "meta": {}, "deep": [{"a": {}}]}
    (filled,) = loaded(fill("in.jsonl", json.dumps(row).encode(), ".parquet"))
    assert (filled["meta"], filled["deep"]) == ("{}", '[{"a": {}}]')
    with pytest.raises(hf_mrc.InputError, match="Parquet cannot hold"):
        hf_mrc.fill(pyarrow.Table.from_pylist([row]), FIELDS, tmp_path / "other.parquet", model="./absent")


def test_a_frames_index_is_in_the_file(ask, tmp_path):
    frame = pandas.DataFrame(ROWS).set_index("zip")
    assert list(hf_mrc.fill(frame, FIELDS, tmp_path / "out.csv", model=ask)) == ["Body", "town", SCORE, CHECKED]
    assert [[*row.items()][:2] for row in loaded(tmp_path / "out.csv")] == [[*row.items()] for row in ROWS]


def test_rows_with_keys_of_their_own_are_not_padded(fill):
    rows = [{"Body": TEXTS[0], f"key {at}": "a word"} for at in range(20_000)]
    content = json.dumps(rows).encode()
    assert loaded(fill("in.json", content, ".jsonl")) == [row | {"town": "Oslo", SCORE: 1, CHECKED: ""} for row in rows]
    with pytest.raises(hf_mrc.InputError, match="20,004 keys, and few in common"):
        fill("in.json", content, ".csv")
    with pytest.raises(hf_mrc.InputError, match="holds 16,384 columns"):
        fill("in.json", content, ".xlsx")
