"""Files that would exhaust memory or time. Most tests lower a limit, so that they need no large file."""

import csv
import decimal
import gzip
import io
import json
import tracemalloc
import zipfile

import pyarrow
import pytest
from pyarrow import parquet

from hf_mrc import InputError
from hf_mrc.data.examples import collect, load_examples
from hf_mrc.data.sources import Rows
from hf_mrc.files import limits
from hf_mrc.files.streams import read_text
from hf_mrc.vectors.files import read_vector_file
from tests.data.writers import PACKINGS, WRITERS, json_lines, workbook

ROW = {"id": "a", "question": "Who?", "context": "Ida", "answers": {"text": ["Ida"], "answer_start": [0]}}
HEADER = b"question,context\n"


@pytest.fixture
def write(tmp_path):
    def write(data):
        (tmp_path / "file").write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / "file"

    return write


@pytest.fixture
def lower(monkeypatch):
    return lambda unit, count: monkeypatch.setitem(limits.IN_PROPORTION, unit, (count, limits.IN_PROPORTION[unit][1]))


def inspect(path):
    """Reads on past bad rows, as `hf-mrc inspect` does."""
    return collect(Rows(path), [])[0]


def vectors(path):
    return dict(read_vector_file(path, lambda word: True))


def packed_parquet(columns, **options):
    data = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), data, compression="zstd", store_schema=False, **options)
    return data.getvalue()


def repeated(text, count):
    return pyarrow.DictionaryArray.from_arrays([0] * count, [text])


def sheet_with(rows, header=("question", "context")):
    """A workbook with this XML below a header and one question."""
    data, plain = io.BytesIO(), zipfile.ZipFile(io.BytesIO(workbook([header, ["Who?", "Ida"]])))
    end = f"</row>{rows}</sheetData>".encode()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as changed:
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(b"</row></sheetData>", end))
    return data.getvalue()


@pytest.mark.parametrize("start", ['{"context": "', '[{"context": "', 'question,context\nWho?,"', "1 a\n2 "])
@pytest.mark.parametrize("filler", ["a", "a\\n"])
def test_a_record_past_the_limit_is_refused_in_bounded_memory(write, monkeypatch, start, filler):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 300_000)
    path = write(start + filler * 12_000_000)
    tracemalloc.start()
    with pytest.raises(InputError, match="limit of 300,000 characters"):
        load_examples(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6_000_000


def test_the_limits_on_texts_and_sizes(write, lower, monkeypatch):
    lower("bytes", 1000)
    monkeypatch.setattr(limits, "CONTEXT_CHARACTERS", 1000)
    for read in (load_examples, vectors):
        with pytest.raises(InputError, match=r"limit of [\d,]+ bytes for a file of"):
            read(write(gzip.compress((b" " * 9999 + b"\n") * 300)))
    for field, size in (("context", 1001), ("question", limits.QUESTION_CHARACTERS + 1)):
        with pytest.raises(InputError, match=f"The {field} of a .* has {size:,} characters"):
            load_examples(write(json_lines([ROW | {field: "a" * size}])))
    with pytest.raises(InputError, match="limit of 1,000 characters"):
        read_text(write("a" * 1001))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 20)
    for name in ("CSV", "xlsx", "Parquet"):
        with pytest.raises(InputError, match="more than the limit"):
            load_examples(write(WRITERS[name]([ROW])))


@pytest.mark.parametrize("packing", ["gz", "xz", "zip"])
@pytest.mark.parametrize("start, line", [(b"", b"\n"), (HEADER, b"\r"), (HEADER, b",\r\n"), (b"", b"{}\n")])
def test_millions_of_packed_lines_are_refused_before_any_is_parsed(write, packing, start, line):
    with pytest.raises(InputError, match="limit of 2,000,000 lines"):
        next(iter(Rows(write(PACKINGS[packing](start + line * 2_200_000)))))


def test_blank_lines_in_a_packed_vector_file(write, lower):
    lower("lines", 1000)
    with pytest.raises(InputError, match="limit of 1,000 lines"):
        vectors(write(gzip.compress(b"a 1\n" + b"\n" * 5000)))
    assert list(vectors(write(b"a 1\n" + b"\n" * 5000))) == ["a"]


@pytest.mark.parametrize("record", [ROW, {}, {"data": []}, {"paragraphs": []}])
def test_more_rows_than_bytes(write, lower, record):
    lower("rows", 1000)
    data = json.dumps([ROW] + [record] * 1100).encode()
    with pytest.raises(InputError, match="limit of 1,000 rows"):
        inspect(write(gzip.compress(data)))
    assert inspect(write(data))[0]["id"] == "a"


def test_unreadable_rows_end_the_reading_only_if_they_go_on(write, monkeypatch):
    monkeypatch.setattr(limits, "BAD_ROWS", 3)
    assert len(inspect(write(json_lines([{}, {}, {}, ROW] * 3)))) == 3
    with pytest.raises(InputError, match="limit of 3 unreadable rows in a row. The first: Item 2 "):
        inspect(write(json_lines([{}, ROW, {}, {}, {}, {}])))


@pytest.mark.parametrize(
    "data",
    [
        json.dumps({"paragraphs": [{}] * 5000}),
        json.dumps(ROW | {"answers": json.dumps([[]] * 600)}),
        json.dumps(ROW | {"question": "___", "candidates": "a|" * 1100}),
        HEADER + b"," * 1100,
        HEADER + b'Who?,"' + b"\n" * 1100,
    ],
    ids=range(5),
)
def test_a_record_of_too_many_values(write, monkeypatch, data):
    monkeypatch.setattr(limits, "RECORD_VALUES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 values"):
        load_examples(write(data))


def test_stray_quotes_do_not_have_the_file_read_again_and_again(write, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_VALUES", 1000)
    with pytest.raises(InputError, match="line 4, has a stray quote .* too many"):
        inspect(write(HEADER + b'a","b\n' * 400))


@pytest.mark.parametrize("before", [0, 1, 99_999, 100_000, 150_000])
def test_a_word_past_the_limit_wherever_it_starts(before):
    assert load_examples([ROW | {"context": " " * before + "é" * 100_000 + " Ida"}])
    with pytest.raises(InputError, match="The context of a .* a word of 100,001 characters, and the limit is 100,000"):
        load_examples([ROW | {"context": " " * before + "é" * 100_001}])


def test_long_runs_that_are_many_words_are_read():
    assert len(load_examples([ROW | {"context": "Ida " + run * 150_000} for run in ("語", "a/")])) == 2


@pytest.mark.parametrize("length, message", [(100_001, "a word of 100,001"), (5_000_000, "limit of 1,000,000")])
def test_a_long_word_in_a_vector_file(write, length, message):
    with pytest.raises(InputError, match=f"line 2, .*{message} characters"):
        vectors(write(f"a 1 2\n{'b' * length} 3 4\n"))


@pytest.mark.parametrize("nest", ["flat", "list", "struct"])
def test_a_text_that_parquet_repeats_is_measured_before_it_is_written_out(write, nest):
    texts = repeated("a" * 3_000_000, 640)
    lists = pyarrow.ListArray.from_arrays([0, 640], texts)
    column = {"flat": texts, "list": lists, "struct": pyarrow.StructArray.from_arrays([[1], lists], ["at", "text"])}
    path = write(packed_parquet({"context": column[nest]}, write_statistics=False))
    with pytest.raises(InputError, match="limit of 536,870,912 bytes of cells"):
        next(iter(Rows(path)))


def test_other_ways_in_which_parquet_repeats(write, lower):
    lower("bytes of cells", 1_000_000)
    shared_starts = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "write_statistics": False}
    for data in (
        packed_parquet({"context": [[0] * 100_000]}),
        packed_parquet({"context": ["a" * 50_000] * 40}, **shared_starts),
    ):
        with pytest.raises(InputError, match="limit of 1,000,000 bytes of cells"):
            list(Rows(write(data)))


def test_one_parquet_row_past_the_limit_on_a_record(write, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 1000)
    rows = [["a" * 400]] * 70
    assert len(list(Rows(write(packed_parquet({"context": rows}))))) == 70
    with pytest.raises(InputError, match="row 71, starts a record of more than the limit of 1,000"):
        list(Rows(write(packed_parquet({"context": [*rows, ["a" * 400] * 3]}))))


def test_long_parquet_rows_are_read_a_few_at_a_time(write):
    rows = iter(Rows(write(packed_parquet({"context": repeated("a" * 8_000_000, 60)}, write_statistics=False))))
    before = pyarrow.total_allocated_bytes()
    assert len(next(rows)["context"]) == 8_000_000
    assert pyarrow.total_allocated_bytes() - before < 200_000_000


@pytest.mark.parametrize(
    "options", [{}, {"row_group_size": 2}, {"use_dictionary": False}, {"data_page_version": "2.0"}]
)
def test_parquet_columns_of_every_kind_are_measured_and_passed_over(write, options):
    others = {
        "map": pyarrow.array([[("a", "b")]] * 3, pyarrow.map_(pyarrow.string(), pyarrow.string())),
        "price": [decimal.Decimal("1.5")] * 3,
        "image": [{"bytes": b"\xff", "path": None}] * 3,
        "empty": pyarrow.array([None] * 3, pyarrow.string()),
        "lists": [[["a"], []], None, []],
        "large": pyarrow.array(["a"] * 3, pyarrow.large_string()),
        "json": pyarrow.array(["{}"] * 3, pyarrow.json_()),
        "category": repeated("a", 3),
    }
    data = io.BytesIO()
    parquet.write_table(pyarrow.table({key: [value] * 3 for key, value in ROW.items()} | others), data, **options)
    assert load_examples(write(data.getvalue())) == [ROW | {"title": ""}] * 3


@pytest.mark.parametrize("rows", ["<row>" + "<c/>" * 30_000 + "</row>", "<row/>" * 30_000], ids=["cells", "rows"])
def test_workbooks_of_padding(write, lower, rows):
    lower("XML elements", 20_000)
    with pytest.raises(InputError, match="limit of 20,000 XML elements"):
        load_examples(write(sheet_with(rows)))


def test_cells_at_the_edges_of_a_sheet_are_passed_over(write):
    edge = "".join(f'<row r="{row}"><c r="XFD{row}"><v>1</v></c></row>' for row in [*range(3, 2000), 999_999_999])
    assert [one["context"] for one in load_examples(write(sheet_with(edge)))] == ["Ida"]


def test_short_rows_under_a_wide_header(write, monkeypatch):
    monkeypatch.setitem(limits.IN_PROPORTION, "bytes of cells", (100_000, 1))
    with pytest.raises(InputError, match="limit of 100,000 bytes of cells"):
        load_examples(write(b"question,context" + b",a" * 500 + b"\nWho?,Ida" * 10))


def test_a_text_that_a_workbook_repeats(write, monkeypatch):
    monkeypatch.setitem(limits.IN_PROPORTION, "bytes of cells", (100_000, 1))
    with pytest.raises(InputError, match="limit of 100,000 bytes of cells"):
        load_examples(write(workbook([["question", "context"], *[["Who?", "Ida " * 8000]] * 4])))


def test_the_csv_limit_of_the_process_is_neither_changed_nor_obeyed(write):
    before = csv.field_size_limit(5)
    try:
        for row in Rows(write(HEADER + b"Who?," + b"Ida " * 50_000)):
            assert len(row["context"]) == 200_000 and csv.field_size_limit() == 5
        assert csv.field_size_limit() == 5
    finally:
        csv.field_size_limit(before)
