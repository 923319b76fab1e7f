"""Reads GloVe, word2vec and fastText text files, one line at a time."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

import numpy as np

from .tokenization_errors import InputError


def read_vector_file(
    path: Path, keep: Callable[[str], bool], member: str | None = None
) -> Iterator[tuple[str, np.ndarray]]:
    """The words that `keep` accepts, in the file's order. Only their numbers are parsed.

    The file may be plain, gzipped or in a zip archive; `member` names it where the archive has several.
    """
    try:
        with ExitStack() as stack:
            stream = _open(path, member, stack)
            encoding = json.detect_encoding(stream.read(4))  # UTF-8, unless it starts like UTF-16 or UTF-32.
            stream.seek(0)
            yield from _parse(io.TextIOWrapper(stream, encoding, errors="replace"), keep, str(path))
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read word vectors from {path}: {error}") from error


def _open(path: Path, member: str | None, stack: ExitStack) -> IO[bytes]:
    stream = stack.enter_context(path.open("rb"))
    magic = stream.peek(4)[:4]
    if magic[:2] == b"\x1f\x8b":
        return cast(IO[bytes], stack.enter_context(gzip.open(stream)))
    if magic != b"PK\x03\x04":
        return stream
    archive = stack.enter_context(zipfile.ZipFile(stream))
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    chosen = [name for name in names if member in (None, name)]
    if len(chosen) != 1:
        raise InputError(f"{path} holds {', '.join(names)}. Name one of them, as in {path}/FILE.")
    return stack.enter_context(archive.open(chosen[0]))


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _parse(lines: IO[str], keep: Callable[[str], bool], name: str) -> Iterator[tuple[str, np.ndarray]]:
    width = 0
    for number, raw in enumerate(lines, start=1):
        # Only ASCII white space separates fields: GloVe 840B has words with no-break spaces in them.
        line = raw.replace("\t", " ").strip(" \n")
        if "  " in line:
            line = " ".join(filter(None, line.split(" ")))
        if not line:
            continue
        if not width:
            fields = line.split(" ")
            if len(fields) == 2 and all(field.isdecimal() for field in fields):  # word2vec's "count width"
                width = int(fields[1])
                continue
            width = len(fields) - next((at for at in range(1, len(fields)) if _is_number(fields[at])), len(fields))
            if not width:
                raise InputError(f"{name}, line {number}: expected a word and its numbers, in a UTF-8 text file.")
        extra = line.count(" ") - width
        word = line.partition(" ")[0] if extra == 0 else line.rsplit(" ", width)[0]
        if extra < 0 or (extra > 0 and _is_number(word.rpartition(" ")[2])):
            raise InputError(
                f"{name}, line {number}: expected a word and {width} numbers, but found {width + extra}. "
                "Vectors must be in the text format."
            )
        if keep(word):
            try:
                vector = np.array(line[len(word) + 1 :].split(" "), np.float32)
            except ValueError as error:
                raise InputError(f"{name}, line {number}: {error}.") from None
            if not np.isfinite(vector).all():
                raise InputError(f"{name}, line {number}: the vector is not finite.")
            yield word, vector
