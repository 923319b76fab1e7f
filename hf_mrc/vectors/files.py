"""Reads GloVe, word2vec and fastText text files, one line at a time."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from hf_mrc.errors import InputError
from hf_mrc.files import limits
from hf_mrc.files.streams import lines, open_bytes, packed_size, peek


def read_vector_file(
    path: Path, keep: Callable[[str], bool], member: str | None = None
) -> Iterator[tuple[str, np.ndarray]]:
    """The words that `keep` accepts, in the file's order. Only their numbers are parsed.

    The file may be plain or packed; `member` names it in a zip archive that has several.
    """
    with open_bytes(path, member) as stream:
        # Not `as_text`: these files run to gigabytes, and published ones have a few words that are cut in mid-letter.
        encoding = json.detect_encoding(peek(stream, 4))
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        yield from _parse(_limited_lines(text, path), keep, str(path))


def _limited_lines(text: IO[str], path: Path) -> Iterator[str]:
    size, packed = 0, packed_size(path)
    most_bytes, most_lines = limits.allowed("bytes", packed), limits.allowed("lines", packed)
    for count, line in enumerate(lines(text, path, limits.VECTOR_LINE_CHARACTERS), start=1):
        if (size := size + len(line)) > most_bytes or count > most_lines:
            limits.check_proportion(size, "bytes", packed, path)
            limits.check_proportion(count, "lines", packed, path)
        yield line


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _parse(rows: Iterable[str], keep: Callable[[str], bool], name: str) -> Iterator[tuple[str, np.ndarray]]:
    width = 0
    for number, raw in enumerate(rows, start=1):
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
                "Vectors must be in the text format, each as wide as the first."
            )
        if len(word) > limits.WORD_CHARACTERS:
            raise limits.word_too_long(f"{name}, line {number},", len(word))
        if keep(word):
            try:
                vector = np.array(line[len(word) + 1 :].split(" "), np.float32)
            except ValueError as error:
                raise InputError(f"{name}, line {number}: {error}.") from None
            if not np.isfinite(vector).all():
                raise InputError(f"{name}, line {number}: the vector is not finite.")
            yield word, vector
