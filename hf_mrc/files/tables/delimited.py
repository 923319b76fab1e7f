"""Reads CSV and TSV files."""

import importlib.util
import io
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, islice
from types import ModuleType
from typing import IO, Any

from hf_mrc.errors import InputError
from hf_mrc.files import limits
from hf_mrc.files.streams import lines
from hf_mrc.files.tables.header import SAMPLE, Wanted, find_header
from hf_mrc.files.tables.sheet import Line, Sheet, Tab

_DELIMITERS = ",;\t|"  # For a table of one column, the first that no line holds.
_SAMPLE_CHARACTERS = 2**17


def _own_csv() -> ModuleType:
    """A second instance of Python's CSV parser. The limit on a cell is the module's, and `csv`'s is the user's."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)  # `_parse` limits the whole row.
    return module


csv = _own_csv()


def delimited_sheet(text: IO[str], name: str, wanted: Wanted | None, packed: int) -> Sheet:
    text.seek(0)
    start = text.read(_SAMPLE_CHARACTERS)
    samples = {mark: _sample(start, name, mark) for mark in _DELIMITERS}
    found = _find_table(samples, wanted)
    if found is None:  # Its first rows serve a refusal.
        mark, at = _find_table(samples, None) or (",", 0)
        return Sheet(name, Tab("", iter(samples[mark][at:]), dialect={"delimiter": mark}), lambda _: False, packed)
    mark, at = found
    titles = [Line(line.number, {0: line.typed}, typed=line.typed) for line in samples[mark][:at]]
    above = sum(len(io.StringIO(line.typed, newline="").readlines()) for line in titles)

    def table() -> Iterator[str]:
        text.seek(0)
        return islice(lines(text, name), above, None)

    dialect = _dialect(table, mark)
    rows = _parse(table(), name, above, dialect, first=at + 1)
    return Sheet(name, Tab("", chain(titles, rows), dialect=dialect), at, packed)


def _sample(start: str, name: str, mark: str) -> list[Line]:
    """A line whose quotes make no sense with this delimiter is cut at each one."""
    rows: list[Line] = []
    dialect = {"delimiter": mark, "skipinitialspace": True}
    for row in islice(_parse(io.StringIO(start, newline=""), name, 0, dialect), SAMPLE):
        if row.problem:
            if len(start) == _SAMPLE_CHARACTERS and "end of data" in row.problem and any(one.width > 1 for one in rows):
                break  # The sample ends inside a text, whose lines are no rows.
            row = _line(row.number, row.typed.rstrip("\r\n").split(mark), row.typed)
        rows.append(row)
    return rows


def _find_table(samples: dict[str, list[Line]], wanted: Wanted | None) -> tuple[str, int] | None:
    """The delimiter that makes most rows as wide as a header, and the number of rows above that."""
    tables = []
    for mark, rows in samples.items():
        if (at := find_header([row.cells for row in rows], wanted)) is None:
            continue
        header = rows[at]
        if not wanted and at and len(header.cells) > 1 and f"{mark} " in header.typed and rows[at - 1].width == 1:
            continue  # A sentence under a header of one name.
        if header.width > 1 or wanted or not set(str(header.cells[0])) & set(_DELIMITERS):
            fitting = sum(row.width >= header.width > max(row.cells, default=0) for row in rows[at:])
            tables.append((header.width > 1, fitting / sum(bool(row.width) for row in rows), header.width, mark, at))
    return max(tables, key=lambda table: table[:3])[3:] if tables else None


def _line(number: int, cells: list[str], typed: str) -> Line:
    return Line(number, {at: cell for at, cell in enumerate(cells) if cell}, typed=typed, width=len(cells))


def _dialect(table: Callable[[], Iterator[str]], delimiter: str) -> dict[str, Any]:
    """The arguments of `csv.reader`. `table` gives the lines from the header on."""
    if delimiter == "\t":
        return {"delimiter": delimiter, "quoting": csv.QUOTE_NONE if _is_unquoted(table) else csv.QUOTE_MINIMAL}
    later = next(table()).split(delimiter)[1:]
    return {"delimiter": delimiter, "skipinitialspace": bool(later) and all(cell.startswith(" ") for cell in later)}


def _parse(source: Iterator[str], name: str, above: int, dialect: dict[str, Any], first: int = 1) -> Iterator[Line]:
    """After a stray quote, reading goes on at the line after the row's first, so that no other row is swallowed.

    Rows are numbered from `first`, and messages count the file's lines, of which `above` have been passed.
    """
    read = partial(csv.reader, strict=True, **dialect)
    waiting, taken = deque[str](), list[str]()
    number, size, read_again = above + 1, 0, 0

    def feed() -> Iterator[str]:
        nonlocal size
        while line := waiting.popleft() if waiting else next(source, ""):
            taken.append(line)
            if (size := size + len(line)) > limits.RECORD_CHARACTERS:
                raise limits.record_too_long(f"{name}, line {number},")
            if len(taken) > limits.RECORD_VALUES:
                raise limits.too_many_values(f"{name}, line {number},")
            yield line

    reader = read(feed())
    for row in count(first):
        taken.clear()
        size = 0
        try:
            yield _line(row, next(reader), "".join(taken))
            number += len(taken)
        except StopIteration:
            return
        except csv.Error as error:
            stray = f"{name}, line {number}, has a stray quote ({error}). Inside a quoted cell, write it twice."
            if (read_again := read_again + len(taken)) > limits.RECORD_VALUES:  # Each may reach to the file's end.
                raise InputError(f"{stray} The file has too many such quotes to be read.") from None
            waiting.extendleft(reversed(taken[1:]))
            yield Line(row, typed=taken[0], problem=stray)
            number, reader = number + 1, read(feed())


def _is_unquoted(table: Callable[[], Iterator[str]]) -> bool:
    """Many programs write TSV without quoting, and a cell may then start with a quote.

    That is so if every line is a row by its tabs, and some line is not a whole row by its quotes.
    """
    tabs, broken, escaped = next(table()).count("\t"), False, False
    for line in filter(str.strip, table()):
        if line.count("\t") > tabs or (line.count("\t") < tabs and '"' in line):
            return False
        if '"' in line:
            try:
                cells = next(csv.reader([line], delimiter="\t", strict=True))
                escaped |= any('"' in cell and cell not in line for cell in cells)
            except csv.Error:
                broken = True
    return broken and not escaped
