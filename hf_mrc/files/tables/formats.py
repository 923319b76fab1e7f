"""Finds a file's format by its content, and opens the sheets of a table."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from hf_mrc.errors import InputError
from hf_mrc.files import streams
from hf_mrc.files.tables.header import Wanted
from hf_mrc.files.tables.sheet import Line, Sheet

_START = 2**16  # The characters that a format is recognised by.
_JSON = re.compile(r'\[\s*[\[\]{]|\{\s*\n\s*["}]')  # A title above a table may start with a bracket too.
_JSON_LINES = re.compile(r'(?:.*\n\s*+(?:(?:#|//).*\n\s*+)*+)?\{\s*["}]')  # Also past a first line and comments.
_NO_TABLE = re.compile(
    rb"(?s)(?P<PDF>%PDF-)"
    rb"|(?P<picture>\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0{4}|RIFF....WEBP|....ftyp(?:hei|avi|mif))"
)


def other_format(stream: IO[bytes]) -> str | None:
    """PDF or picture, for a file that people take for a table because it shows one."""
    found = _NO_TABLE.match(streams.peek(stream, 16))
    return found.lastgroup if found else None


def binary_format(stream: IO[bytes]) -> str | None:
    """Parquet, xlsx, ods or xls, or None for text."""
    magic = streams.peek(stream, 4)
    if magic == streams.ZIP_MAGIC:
        with zipfile.ZipFile(stream) as archive:
            return "ods" if "content.xml" in archive.namelist() else "xlsx"
    return {b"PAR1": "Parquet", b"\xd0\xcf\x11\xe0": "xls"}.get(magic)


def start_of(text: IO[str]) -> str:
    """The first characters that are not white space, with the stream left at its start."""
    start = text.read(_START).lstrip("\ufeff \t\r\n")
    text.seek(0)
    return start


def json_format(start: str) -> str | None:
    return "JSON" if _JSON.match(start) else "JSON Lines" if _JSON_LINES.match(start) else None


def workbook_sheets(kind: str, stream: IO[bytes], path: Path, packed: int, wanted: Wanted | None) -> Iterator[Sheet]:
    """`kind` is from `binary_format`. Each format's library is imported when a file needs it."""
    if kind == "xlsx":
        from hf_mrc.files.tables.xlsx import read_sheets
    elif kind == "ods":
        from hf_mrc.files.tables.ods import read_sheets
    else:
        from hf_mrc.files.tables.xls import read_sheets

    with streams.parsing(path, f"an {kind} workbook"):
        tabs = read_sheets(stream, path, packed)
    if not tabs:
        raise InputError(f"{path} has no sheets of cells.")
    for tab in tabs:
        yield Sheet(f"{path}, sheet {tab.title}", replace(tab, lines=_parsed(tab.lines, path, kind)), wanted, packed)


def _parsed(lines: Iterator[Line], path: Path, kind: str) -> Iterator[Line]:
    with streams.parsing(path, f"an {kind} workbook"):
        yield from lines
