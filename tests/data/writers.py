"""Writes examples in each format that the package reads."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from functools import partial

import openpyxl
import pyarrow
from pyarrow import parquet


def _spans(row):
    return zip(row["answers"]["text"], row["answers"]["answer_start"], strict=True)


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def squad(rows):
    def article(row):
        answers = [{"text": text, "answer_start": start} for text, start in _spans(row)]
        entry = {"id": row["id"], "question": row["question"], "answers": answers}
        return {"paragraphs": [{"qas": [entry], "context": row["context"]}]}

    return json.dumps({"data": list(map(article, rows)), "version": "1.1"}, indent=1).encode()


def mrqa(rows):
    def record(row):
        detected = [{"text": text, "char_spans": [[start, start + len(text) - 1]]} for text, start in _spans(row)]
        entry = {"qid": row["id"], "question": row["question"], "answers": row["answers"]["text"]}
        return {"context": row["context"], "qas": [entry | {"detected_answers": detected}]}

    return json_lines([{"header": {"dataset": "made up"}}, *map(record, rows)])


def label_studio(rows):
    def task(row):
        result = [
            {"value": {"start": at, "end": at + len(text), "text": text, "labels": ["A"]}} for text, at in _spans(row)
        ]
        data = {"text": row["context"], "question": row["question"]}
        return {"id": row["id"], "annotations": [{"result": result}], "data": data}

    return json.dumps(list(map(task, rows))).encode()


def cells(rows):
    first = [next(_spans(row), ("", "")) for row in rows]
    lines = [[row["id"], row["question"], row["context"], *span] for row, span in zip(rows, first, strict=True)]
    return [["ID", "Query", "Passage", "Answer", "Answer Start"], *lines]


def delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(cells(rows))
    return text.getvalue().encode()


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for lines in sheets:
        sheet = book.create_sheet()
        for line in lines:
            sheet.append(line)
        for cell in (cell for row in sheet.rows for cell in row if cell.data_type in "fe"):
            cell.data_type = "s"  # Text that starts with = or #.
    book.save(data)
    return data.getvalue()


def columnar(rows):
    data = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(rows), data)
    return data.getvalue()


def zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/data", data)
        archive.writestr("__MACOSX/folder/._data", b"\0")
    return packed.getvalue()


def tarred(members, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


WRITERS = {
    "SQuAD": squad,
    "JSON": lambda rows: json.dumps(rows).encode(),
    "JSON Lines": json_lines,
    "MRQA": mrqa,
    "Label Studio": label_studio,
    "CSV": delimited,
    "TSV": partial(delimited, delimiter="\t"),
    "xlsx": lambda rows: workbook(cells(rows)),
    "Parquet": columnar,
}
PACKINGS = {
    "plain": bytes,
    "gz": gzip.compress,
    "xz": partial(lzma.compress, preset=0),
    "bz2": bz2.compress,
    "zip": zipped,
    "tgz": lambda data: tarred({"./folder/._data": b"\0", "./folder/data": data}),
}
