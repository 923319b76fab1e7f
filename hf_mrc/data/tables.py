"""Reads the rows of CSV and TSV files. A row that cannot be read is given as an `InputError`."""

import importlib.util
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from types import ModuleType
from typing import IO, Any

from hf_mrc.data.columns import Named
from hf_mrc.data.layouts import header_columns, is_known_header
from hf_mrc.data.schema import Row, RowError
from hf_mrc.errors import InputError
from hf_mrc.files import limits
from hf_mrc.files.streams import lines

DELIMITERS = ",\t;|"
MOST_ROWS_ABOVE_HEADER = 30
_LONGEST_HEADER = 100_000
_PROSE = re.compile(r".{60}|[{}]|\s[.?!]|\w{4}[.?!](\s|$)")  # In a cell that is no name.


def _own_csv() -> ModuleType:
    """A second instance of Python's CSV parser. The limit on a cell is the module's, and `csv`'s is the user's."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)  # `row_cells` limits the whole row.
    return module


csv = _own_csv()


def find_delimiter(text: IO[str], named: Named) -> tuple[str, int] | None:
    """The delimiter with which one of the first lines is a header, and the number of lines above that."""
    return next(((mark, above) for above, mark, cells in _top_rows(text) if is_known_header(cells, named)), None)


def likely_header(text: IO[str]) -> list[str]:
    """For a refusal: among the first rows whose cells could be names, the one whose shape most rows have."""
    rows = [(mark, cells) for _, mark, cells in _top_rows(text) if len(cells) > 1 and any(cells)]
    shapes = Counter((mark, len(cells)) for mark, cells in rows)
    named = [(mark, cells) for mark, cells in rows if sum(map(bool, cells)) > 1 and not any(map(_PROSE.search, cells))]
    return max(named, key=lambda row: shapes[row[0], len(row[1])], default=("", []))[1]


def _top_rows(text: IO[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the first lines, by its number from 0, as each delimiter splits it."""
    text.seek(0)
    for above in range(MOST_ROWS_ABOVE_HEADER):
        line = text.readline(_LONGEST_HEADER)
        for delimiter in DELIMITERS:
            with suppress(csv.Error):
                yield above, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def delimited_rows(text: IO[str], name: str, named: Named, delimiter: str, above: int) -> Iterator[Row]:
    def table() -> Iterator[str]:
        text.seek(0)
        return islice(lines(text, name), above, None)

    dialect = dialect_of(table, delimiter)
    rows = enumerate(row_cells(table(), name, above, dialect, []), start=above + 1)
    if isinstance(header := next(rows)[1], InputError):
        raise header
    yield from named_rows(header, rows, name, named)


def dialect_of(table: Callable[[], Iterator[str]], delimiter: str) -> dict[str, Any]:
    """The arguments of `csv.reader`. `table` gives the lines from the header on."""
    if delimiter == "\t":
        return {"delimiter": delimiter, "quoting": csv.QUOTE_NONE if _is_unquoted(table) else csv.QUOTE_MINIMAL}
    later = next(table()).split(delimiter)[1:]
    return {"delimiter": delimiter, "skipinitialspace": bool(later) and all(cell.startswith(" ") for cell in later)}


def row_cells(
    source: Iterator[str], name: str, above: int, dialect: dict[str, Any], taken: list[str]
) -> Iterator[list[str] | InputError]:
    """After a stray quote, reading goes on at the line after the row's first, so that no other row is swallowed.

    `taken` holds the lines of the row that was given last.
    """
    read = partial(csv.reader, strict=True, **dialect)
    waiting: deque[str] = deque()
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
    while True:
        taken.clear()
        size = 0
        try:
            yield next(reader)
            number += len(taken)
        except StopIteration:
            return
        except csv.Error as error:
            stray = f"{name}, line {number}, has a stray quote ({error}). Inside a quoted cell, write it twice."
            if (read_again := read_again + len(taken)) > limits.RECORD_VALUES:  # Each may reach to the file's end.
                raise InputError(f"{stray} There are too many such quotes to read on.") from None
            waiting.extendleft(reversed(taken[1:]))
            del taken[1:]
            yield RowError(stray)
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


def named_rows(
    header: Sequence[object],
    rows: Iterable[tuple[int, Sequence[object] | InputError]],
    name: str,
    named: Named,
    whole: bool = False,
) -> Iterator[Row]:
    """In a workbook, rows are `whole`: their cells cannot have slipped into the next column."""
    columns, places = header_columns(header, named), dict[str, int]()
    for place, key in enumerate(header):
        if key != "":
            places.setdefault(str(key), place)
    for number, cells in rows:
        if isinstance(cells, InputError):
            yield cells
            continue
        if cells.count("") == len(cells) or not any(str(cell).strip() for cell in cells) or cells == header:
            continue
        if not whole and any(str(cell).strip() for cell in cells[len(header) :]):
            message = too_many_cells(f"{name}, row {number},", len(cells), len(header))
            yield RowError(message, cells[0] if columns.get("id") == 0 else None)  # A later cell may have slipped.
        else:
            missing = "" if whole else None
            yield {key: cells[place] if place < len(cells) else missing for key, place in places.items()}


def too_many_cells(where: str, count: int, width: int) -> str:
    return f"{where} has {count} cells under a header of {width}. Put quotes around a cell that holds the delimiter."
