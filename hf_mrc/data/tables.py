"""Reads the rows of CSV, TSV, xlsx and Parquet files. A row that cannot be read is given as an `InputError`."""

import csv
import logging
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

from hf_mrc.data import limits
from hf_mrc.data.columns import EXPECTED, describe_keys, find_columns, is_header
from hf_mrc.data.files import lines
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

    def read(**dialect: Any) -> Iterator[list[str]]:
        text.seek(0)
        reader = csv.reader(islice(lines(text, name), above, None), delimiter=delimiter, strict=True, **dialect)
        start = 0
        try:
            for cells in reader:
                yield cells
                start = reader.line_num
        except csv.Error as error:
            where = f"{name}, line {above + start + 1},"
            if "field limit" in str(error):
                raise limits.record_too_long(where) from None
            raise InputError(f"{where} has a stray quote ({error}). Inside a quoted cell, write it twice.") from None

    dialect: dict[str, Any] = {}
    if delimiter == "\t":  # Many programs write TSV without quoting, and a cell may then start with a quote.
        try:
            for _ in read():
                pass
        except InputError:
            dialect["quoting"] = csv.QUOTE_NONE
    elif all(cell.startswith(" ") for cell in next(read())[1:]):
        dialect["skipinitialspace"] = True
    rows = enumerate(read(**dialect), start=above + 1)
    yield from _named_rows(next(rows)[1], rows, name)


def workbook_rows(stream: IO[bytes], path: Path, packed: int) -> Iterator[Row]:
    """The rows of every sheet that has a header."""
    import openpyxl

    with _parsing(path, "an xlsx workbook"):
        with zipfile.ZipFile(stream) as archive:
            limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), packed, path)
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which do not matter here.
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(workbook):
            skipped = {}
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # Some writers state them wrongly.
                rows = enumerate((list(map(_cell, row)) for row in sheet.iter_rows(values_only=True)), start=1)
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


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")  # How Excel stores a carriage return.
    return "" if value is None else value


def _named_rows(
    header: Sequence[Any], rows: Iterable[tuple[int, Sequence[Any]]], name: str, whole: bool = False
) -> Iterator[Row]:
    """In a workbook, rows are `whole`: their cells cannot have slipped into the next column."""
    columns = find_columns(tuple(header))
    for number, cells in rows:
        if not any(str(cell).strip() for cell in cells) or cells == header:
            continue
        if not whole and any(cell.strip() for cell in cells[len(header) :]):
            yield InputError(
                f"{name}, row {number}, has {len(cells)} cells under a header of {len(header)}. "
                "Put quotes around a cell that holds the delimiter."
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
