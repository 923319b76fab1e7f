"""Finds out what a source is, and reads it as a table."""

import os
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hf_mrc.data.checks import is_column
from hf_mrc.data.layouts.filled import is_filled
from hf_mrc.errors import InputError, OnNote
from hf_mrc.fields import records
from hf_mrc.fields.sheets import naming, read_delimited, read_workbook
from hf_mrc.fields.table import Table
from hf_mrc.files import limits, streams
from hf_mrc.files.json_records import JsonRecords
from hf_mrc.files.paths import as_path
from hf_mrc.files.tables.delimited import delimited_sheet
from hf_mrc.files.tables.formats import binary_format, json_format, other_format, start_of
from hf_mrc.files.tables.sheet import Row, Sheet

Name = str | os.PathLike[str]
Source = Name | Iterable[Name] | Iterable[Mapping[str, Any]]
OnFile = Callable[[int, int], object]  # Called before each document, with the count of those read and the total.

_TABLES = {
    ".csv",
    ".tsv",
    ".tab",
    ".psv",
    ".xlsx",
    ".xlsm",
    ".xlsb",
    ".xls",
    ".ods",
    ".jsonl",
    ".ndjson",
    ".parquet",
    ".pq",
}
_HOLD_TABLES = {".json", ".zip", ".tar", ".tgz"}
_PACKINGS = {".gz", ".xz", ".bz2"}
_EITHER = {"", ".txt", ".dat"}


def open_table(
    source: Source,
    column: str | None,
    encoding: str | None,
    on_note: OnNote,
    sheet: str | None = None,
    on_file: OnFile | None = None,
) -> Table:
    """A folder, several files or one document give a row for each file. `sheet` keeps a workbook to that one."""
    if isinstance(source, str | os.PathLike):
        paths: list[Any] = [source]
    elif not is_column(source) and not hasattr(source, "append_column"):
        raise InputError(f"Expected a table, a folder or rows, not {type(source).__name__}.")
    elif hasattr(source, "shape"):
        return records.read_in_memory(source, column)
    elif not (paths := list(source)) or not all(isinstance(one, str | os.PathLike) for one in paths):
        return records.read_in_memory(paths, column)
    first, member = streams.split_member(as_path(paths[0])) if len(str(paths[0])) < 4096 else (Path(), None)
    if len(paths) == 1 and first.exists() and not first.is_dir():
        ending = Path(first.stem if first.suffix.lower() in _PACKINGS else first.name).suffix.lower()
        is_table = column is not None or ending in _TABLES | _HOLD_TABLES or not first.is_file()
        may_be = is_table or ending in _EITHER
        if may_be and (table := _read_file(first, member, column, sheet, encoding, is_table, on_note)):
            table.is_private = _is_private(first)
            return table
    if len(paths) > 1 and (tables := [one for one in paths if Path(one).suffix.lower() in _TABLES]):
        raise InputError(f"{tables[0]} is a table, and must be filled by itself.")
    if column is not None and all(os.path.exists(os.path.expanduser(one)) for one in paths):
        raise InputError(f"{paths[0]} is not a table, so it has no column {column}.")
    return _read_documents(paths, encoding, on_note, on_file)


def _is_private(file: Path) -> bool:
    return os.path.isfile(file) and not file.stat().st_mode & stat.S_IROTH


def _read_file(
    path: Path,
    member: str | None,
    column: str | None,
    title: str | None,
    encoding: str | None,
    is_table: bool,
    on_note: OnNote,
) -> Table | None:
    """None for a text that is a document, unless it `is_table` for sure."""
    name, packed = str(path / member if member else path), streams.packed_size(path)
    with streams.open_bytes(path, member) as stream:
        if kind := binary_format(stream):
            with streams.unpacked_copy(stream, path) as copy:
                if kind == "Parquet":
                    return records.read_parquet(copy, path, packed, column)
                copy.seek(0)
                return read_workbook(kind, copy.read(), path, packed, column, title)
        if kind := other_format(stream):
            if not is_table:
                return None
            advice = f"It is filled as a document if it has a {kind}'s ending and no column is named."
            raise InputError(f"{name} is a {kind}, not a table. {advice}")
        has_mark = streams.peek(stream, 3) == b"\xef\xbb\xbf"
        text = streams.as_text(stream, path, encoding, on_note)
        start = start_of(text)
        if "\0" in start[:100]:
            raise InputError(f"{name} is a binary file, not a table.")
        limits.check_proportion(sum(bool(line.strip()) for line in streams.lines(text, name)), "rows", packed, name)
        text.seek(0)
        if (kind := json_format(start)) == "JSON":
            return records.read_records(JsonRecords(text, name), name, column)
        if kind:
            return records.read_json_lines(list(streams.lines(text, name)), name, column)
        sheet = delimited_sheet(text, name, is_filled, packed) if " score" in start.lower() else None
        if sheet and sheet.header:
            is_table = True
        else:
            sheet = delimited_sheet(text, name, naming(column), packed)
        if not is_table and not _is_regular(sheet):
            return None
        return read_delimited(sheet, column, text.encoding if has_mark else text.encoding.removesuffix("-sig"))


def _is_regular(sheet: Sheet) -> bool:
    """Whether nearly all rows have the cells of a header of several names. A letter's commas have spaces after them."""
    header, rows = sheet.header, [line for line in sheet.top[len(sheet.above) + 1 :] if not line.is_empty]
    if not header or not rows or len(header.cells) < 2 or sheet.dialect.get("skipinitialspace"):
        return False
    return sum(line.width == header.width for line in rows) >= 0.9 * len(rows) and len(sheet.above) <= len(rows)


def _read_documents(paths: list[Name], encoding: str | None, on_note: OnNote, on_file: OnFile | None) -> Table:
    from hf_mrc.documents.sources import find_files, read_document

    rows, notes, name = list[Row](), [], "the files"
    if len(paths) == 1:
        name = str(paths[0]) if isinstance(paths[0], Path) else os.fspath(paths[0])
    for file in tqdm(files := find_files(paths), unit=" files", disable=None, delay=1, leave=False):
        if on_file:
            on_file(len(rows), len(files))
        rows.append(row := Row(str(file), {"file": str(file), "text": None}))
        try:
            document = read_document(file, encoding, on_note)
        except InputError as error:
            row.problem = error.note
            continue
        row.cells["text"] = document.text
        if document.unread:
            notes.append(f"{file} was read without {document.unread}.")
    if not rows:
        raise InputError(f"There are no files in {name}.")
    return Table(name, rows, "text", is_of_files=True, is_private=any(map(_is_private, files)), notes=notes)
