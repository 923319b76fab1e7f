"""Finds out what a source is, and reads it as a table."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hf_mrc.checks import is_column
from hf_mrc.data.sources import JSON_START, binary_format, is_json_lines
from hf_mrc.documents.reading import find_files, read_document
from hf_mrc.errors import InputError
from hf_mrc.fields.formats import records
from hf_mrc.fields.formats.delimited import read_delimited
from hf_mrc.fields.formats.workbook import read_workbook
from hf_mrc.files import limits, streams
from hf_mrc.files.json_records import JsonRecords
from hf_mrc.files.tables.table import Row, Table
from hf_mrc.terminal import shown

Name = str | os.PathLike[str]
Source = Name | Iterable[Name] | Iterable[Mapping[str, Any]]

_TABLES = {".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".parquet"}
_DOCUMENTS = {".pdf", ".docx", ".eml", ".mht", ".mhtml", ".html", ".htm", ".xhtml", ".md", ".markdown"}
_INDENTED_JSON = re.compile(r"\[|\{\s*\n")


def open_table(source: Source, column: str | None, encoding: str | None) -> Table:
    """One file is a table, unless its ending is a document's. A folder, or several files, give a row for each file."""
    if isinstance(source, str | os.PathLike):
        paths: list[Any] = [source]
    elif not is_column(source) and not hasattr(source, "append_column"):
        raise InputError(f"Expected a table, a folder or rows, not {type(source).__name__}.")
    elif hasattr(source, "shape"):
        return records.read_in_memory(source, column)
    elif not (paths := list(source)) or not all(isinstance(one, str | os.PathLike) for one in paths):
        return records.read_in_memory(paths, column)
    first, member = streams.split_member(Path(paths[0]).expanduser()) if len(str(paths[0])) < 4096 else (Path(), None)
    if len(paths) == 1 and first.exists() and not first.is_dir() and first.suffix.lower() not in _DOCUMENTS:
        return _read_file(first, member, column, encoding)
    if len(paths) > 1 and (tables := [one for one in paths if Path(one).suffix.lower() in _TABLES]):
        raise InputError(f"{tables[0]} is a table, and must be filled by itself.")
    if column is not None and all(os.path.exists(os.path.expanduser(one)) for one in paths):
        raise InputError(f"{paths[0]} is no table, so it has no column {column}.")
    return _read_documents(paths, encoding)


def _read_file(path: Path, member: str | None, column: str | None, encoding: str | None) -> Table:
    name, packed = str(path / (member or "")), streams.packed_size(path)
    with streams.open_bytes(path, member) as stream:
        if kind := binary_format(stream, path):
            with streams.unpacked_copy(stream, path) as copy:
                if kind == "Parquet":
                    return records.read_parquet(copy, path, packed, column)
                copy.seek(0)
                return read_workbook(copy.read(), path, packed, column)
        has_mark = streams.peek(stream, 3) == b"\xef\xbb\xbf"
        text = streams.as_text(stream, path, encoding)
        start = text.read(2**16).lstrip("\ufeff \t\r\n")
        if "\0" in start[:100]:
            raise InputError(f"{name} is binary, and no table.")
        text.seek(0)
        if JSON_START.match(start) and _INDENTED_JSON.match(start):
            return records.read_records(JsonRecords(text, name), name, column)
        lines = list(streams.lines(text, name))
    limits.check_proportion(sum(map(bool, map(str.strip, lines))), "rows", packed, name)
    if is_json_lines(start):
        return records.read_json_lines(lines, name, column)
    return read_delimited(lines, name, column, text.encoding if has_mark else text.encoding.removesuffix("-sig"))


def _read_documents(paths: list[Name], encoding: str | None) -> Table:
    rows, name = [], os.fspath(paths[0]) if len(paths) == 1 else "the files"
    for file in tqdm(find_files(paths), unit=" files", disable=None, delay=1, leave=False):
        rows.append(row := Row(str(file), {"file": str(file), "text": None}))
        try:
            document = read_document(file, encoding)
        except InputError as error:
            row.problem = str(error)
            continue
        row.cells["text"] = document.text
        if document.unread:
            warnings.warn(shown(f"{file} was read without {document.unread}."), stacklevel=5)
    if not rows:
        raise InputError(f"There are no files in {name}.")
    return Table(name, rows, "text", is_of_files=True)
