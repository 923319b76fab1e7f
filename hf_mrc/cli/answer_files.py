"""Writes answers as text, JSON Lines, CSV or SQuAD's predictions. A file appears whole or not at all."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from hf_mrc.errors import InputError
from hf_mrc.files.tables.cells import guarded
from hf_mrc.terminal import shown
from hf_mrc.writing import whole_file

Record = dict[str, Any]
SUFFIXES = (".jsonl", ".csv", ".json")
_COLUMNS = ("id", "answer", "score", "start", "end", "error")
_STRING = r'"(?:[^"\\]|\\.)*"'
_STARTS = {
    ".csv": re.compile(",".join(_COLUMNS)),
    ".jsonl": re.compile(rf'{{"id": (?:{_STRING}|-?\d+|null), .*"(?:score|error)": '),
    ".json": re.compile(rf"{{\n(?:{_STRING}: {_STRING},?\n|}}\n)"),
}
CITATION = ("file", "page", "sentence", "place")


def describe(record: Record) -> str:
    """An answer as one line for people."""
    text = " ".join(record["answer"].split()) or "(no answer)"
    place = f"characters {record['start']}:{record['end']}"
    if record.get("file"):
        within = [record["place"], record["page"] and f"page {record['page']}", place]
        place = f"{record['file']} {', '.join(filter(None, within))}"
    reader = ", second reader" if record.get("reader") == "second" else ""
    sentence = " ".join(record.get("sentence", "").split())
    sentence = f"  {sentence}" if sentence and sentence != text else ""
    features = "".join(f", {name} {value:.2f}" for name, value in record.get("features", {}).items())
    return shown(f"{text}  (score {record['score']:.3f}, {place}{features}{reader}){sentence}")


def check_output(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--output {path} must end in {' or '.join(suffixes)}.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--output {path} must be a file in a folder that exists.")


def holds_answers(path: Path) -> bool:
    """Whether a file starts as `write` starts one of its kind."""
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return bool(_STARTS[path.suffix.lower()].match(stream.read(2**16)))


def write(questions: Iterable[list[Record]], path: Path, more_columns: tuple[str, ...]) -> None:
    """Each question comes as its answers, best first, or as one record with an `error`."""
    suffix = path.suffix.lower()
    # Excel takes a CSV file for UTF-8 only if it starts with a byte-order mark.
    with whole_file(path, "utf-8-sig" if suffix == ".csv" else "utf-8") as stream:
        if suffix == ".json":
            _write_predictions(questions, stream)
        elif suffix == ".csv":
            _write_table(questions, stream, _COLUMNS + more_columns)
        else:
            stream.writelines(json.dumps(record) + "\n" for records in questions for record in records)


def _write_table(questions: Iterable[list[Record]], stream: IO[str], columns: tuple[str, ...]) -> None:
    writer = csv.writer(stream)
    writer.writerow(columns)
    for records in questions:
        for record in records:
            cells = map((record | record.get("features", {})).get, columns)
            writer.writerow(guarded(cell) if isinstance(cell, str) else cell for cell in cells)


def _write_predictions(questions: Iterable[list[Record]], stream: IO[str]) -> None:
    """The format has no place for an error, so such a question is left out."""
    seen: set[str] = set()
    stream.write("{")
    for best, *_ in questions:
        if "error" in best:
            continue
        if (name := str(best["id"])) in seen:
            raise InputError(
                f"The id {name} is repeated, which a .json of predictions cannot hold. Use .jsonl or .csv."
            )
        stream.write(f"{',' if seen else ''}\n{json.dumps(name)}: {json.dumps(best['answer'])}")
        seen.add(name)
    stream.write("\n}\n")
