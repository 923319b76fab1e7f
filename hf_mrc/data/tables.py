"""Reads the rows of CSV, TSV, xlsx and Parquet files. A row that cannot be read is given as an `InputError`."""

import csv
import logging
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

from hf_mrc.data import limits
from hf_mrc.data.columns import EXPECTED, describe_keys, find_columns, is_header
from hf_mrc.data.files import lines
from hf_mrc.data.schema import UNCALCULATED, RowError
from hf_mrc.errors import InputError

logger = logging.getLogger(__name__)

Row = dict[str, Any] | InputError
DELIMITERS = ",\t;|"
_MOST_ROWS_ABOVE_HEADER = 30
_LONGEST_HEADER = 100_000
_PARQUET_BATCH = 64


def find_delimiter(text: IO[str]) -> tuple[str, int] | None:
    """The delimiter with which one of the first lines is a header, and the number of lines above that."""
    text.seek(0)
    for above in range(_MOST_ROWS_ABOVE_HEADER):
        line = text.readline(_LONGEST_HEADER)
        for delimiter in DELIMITERS:
            with suppress(csv.Error):
                if is_header(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])):
                    return delimiter, above
    return None


def delimited_rows(text: IO[str], name: str, delimiter: str, above: int) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS))

    def table() -> Iterator[str]:
        text.seek(0)
        return islice(lines(text, name), above, None)

    dialect: dict[str, Any] = {"delimiter": delimiter}
    if delimiter == "\t" and _is_unquoted(table):
        dialect["quoting"] = csv.QUOTE_NONE
    elif delimiter != "\t" and all(cell.startswith(" ") for cell in next(table()).split(delimiter)[1:]):
        dialect["skipinitialspace"] = True
    rows = enumerate(_cells(table(), name, above, dialect), start=above + 1)
    if isinstance(header := next(rows)[1], InputError):
        raise header
    yield from _named_rows(header, rows, name)


def _cells(source: Iterator[str], name: str, above: int, dialect: dict[str, Any]) -> Iterator[list[str] | InputError]:
    """After a stray quote, reading goes on at the line after the row's first, so that no other row is swallowed."""
    taken: list[str] = []
    waiting: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := waiting.popleft() if waiting else next(source, ""):
            taken.append(line)
            yield line

    number, reader = above + 1, csv.reader(feed(), strict=True, **dialect)
    while True:
        taken.clear()
        try:
            yield next(reader)
            number += len(taken)
        except StopIteration:
            return
        except csv.Error as error:
            where = f"{name}, line {number},"
            if "field limit" in str(error):
                raise limits.record_too_long(where) from None
            yield RowError(f"{where} has a stray quote ({error}). Inside a quoted cell, write it twice.")
            waiting.extendleft(reversed(taken[1:]))
            number, reader = number + 1, csv.reader(feed(), strict=True, **dialect)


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


def workbook_rows(stream: IO[bytes], path: Path, packed: int) -> Iterator[Row]:
    """The rows of every sheet that has a header."""
    import openpyxl

    with _parsing(path, "an xlsx workbook"):
        with zipfile.ZipFile(stream) as archive:
            limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), packed, path)
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which do not matter here.
            workbook, formulas = (openpyxl.load_workbook(stream, True, data_only=only) for only in (True, False))
        with closing(workbook), closing(formulas):
            skipped = {}
            for sheet in workbook.worksheets:
                rows = enumerate(_sheet_cells(sheet, formulas[sheet.title]), start=1)
                top: list[Any] = []
                for _, cells in islice(rows, _MOST_ROWS_ABOVE_HEADER):
                    if is_header(cells):
                        yield from _named_rows(cells, rows, f"{path}, sheet {sheet.title}", whole=True)
                        break
                    top = max(top, [cell for cell in cells if cell != ""], key=len)
                else:
                    skipped[sheet.title] = top
            if len(skipped) == len(workbook.worksheets):
                found = describe_keys(cell for top in skipped.values() for cell in top)
                raise InputError(f"{path} needs columns for {EXPECTED}, but found {found or 'none'}.")
            if titles := [title for title, top in skipped.items() if top]:
                logger.warning("%s: skipped the sheets without a question and a context: %s.", path, ", ".join(titles))


def _sheet_cells(sheet: Any, formulas: Any) -> Iterator[list[Any]]:
    """Values alone cannot tell an empty cell from a formula that was never run."""
    for one in (sheet, formulas):
        one.reset_dimensions()  # Some writers state them wrongly.
    for values, typed in zip(sheet.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
        yield [_cell(cell, formula) for cell, formula in zip(values, typed, strict=True)]


def _cell(cell: Any, formula: Any) -> Any:
    if isinstance(cell.value, str):
        return cell.value.replace("_x000D_", "\r")  # How Excel stores a carriage return.
    if cell.value is None:  # A formula that gave empty text is marked as text.
        return UNCALCULATED if formula and cell.data_type == "n" else ""
    return cell.value


def _named_rows(
    header: Sequence[Any], rows: Iterable[tuple[int, Sequence[Any] | InputError]], name: str, whole: bool = False
) -> Iterator[Row]:
    """In a workbook, rows are `whole`: their cells cannot have slipped into the next column."""
    columns = find_columns(tuple(header))
    for number, cells in rows:
        if isinstance(cells, InputError):
            yield cells
            continue
        if not any(str(cell).strip() for cell in cells) or cells == header:
            continue
        if not whole and any(cell.strip() for cell in cells[len(header) :]):
            yield RowError(
                f"{name}, row {number}, has {len(cells)} cells under a header of {len(header)}. "
                "Put quotes around a cell that holds the delimiter.",
                cells[0] if columns.get("id") == 0 else None,  # A later cell may have slipped.
            )
        else:
            missing = "" if whole else None
            yield {field: cells[place] if place < len(cells) else missing for field, place in columns.items()}


def parquet_rows(stream: IO[bytes], path: Path, packed: int) -> Iterator[Row]:
    from pyarrow import parquet

    with _parsing(path, "Parquet"):
        table = parquet.ParquetFile(stream)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        limits.check_unpacked(sum(group.total_byte_size for group in groups), packed, path)
        size = 0
        for batch in table.iter_batches(_PARQUET_BATCH, use_threads=False):
            size += batch.nbytes  # A dictionary stores a repeated text once, so the sum above may be far too low.
            limits.check_unpacked(size, limits.UNPACKED_BYTES, path)
            yield from batch.to_pylist()


@contextmanager
def _parsing(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # These libraries have no one error for a damaged file.
        raise InputError(f"Cannot read {path} as {kind}: {str(error).strip() or type(error).__name__}") from error
