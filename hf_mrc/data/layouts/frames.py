"""A whole table in one JSON object, as pandas writes it. Its `records` and `table` orients are lists of rows."""

from collections.abc import Iterator, Mapping
from typing import Any

from hf_mrc.data.columns import find_columns, is_header
from hf_mrc.data.layouts.layout import Cursor, Layout, Record, having
from hf_mrc.errors import InputError

_NAME = "pandas JSON"


def _with_id(row: Record, index: object, cursor: Cursor) -> Record:
    """The index is the id, unless a column is."""
    return row if index is None or "id" in find_columns(tuple(row), cursor.named) else {"id": index, **row}


def _is_by_column(table: Record, cursor: Cursor) -> bool:
    """Every column is a dict with the same index, or a list of the same length."""
    first = next(iter(table.values()))
    if isinstance(first, dict):
        is_even = all(isinstance(column, dict) and column.keys() == first.keys() for column in table.values())
        return is_even and not _is_by_index(table, cursor)
    if not isinstance(first, list):
        return False
    is_even = all(isinstance(column, list) and len(column) == len(first) for column in table.values())
    return is_even and is_header(table, cursor.named)


def _column_rows(table: Record, cursor: Cursor) -> Iterator[Record]:
    first: Any = next(iter(table.values()))
    for index in first if isinstance(first, dict) else range(len(first)):
        yield _with_id({name: column[index] for name, column in table.items()}, index, cursor)


def _is_by_index(table: Record, cursor: Cursor) -> bool:
    first = next(iter(table.values()))
    if not isinstance(first, dict) or not all(isinstance(row, dict) for row in table.values()):
        return False
    return all(str(index).isdigit() for index in table) or is_header(first, cursor.named)


def _index_rows(table: Record, cursor: Cursor) -> Iterator[Record]:
    return (_with_id(row, index, cursor) for index, row in table.items())


def is_split(table: Record, _: object = None) -> bool:
    columns, rows = table.get("columns"), table.get("data")
    return isinstance(columns, list) and isinstance(rows, list) and not any(isinstance(row, Mapping) for row in rows)


def _split_rows(table: Record, cursor: Cursor) -> Iterator[Record]:
    names, rows, labels = list(map(str, table["columns"])), table["data"], table.get("index")
    find_columns(tuple(names), cursor.named)  # Refuses two columns of one name.
    labels = labels if isinstance(labels, list) and len(labels) == len(rows) else [None] * len(rows)
    for number, (index, cells) in enumerate(zip(labels, rows, strict=True)):
        if not isinstance(cells, list) or len(cells) != len(names):
            raise InputError(f"Row {number} of {cursor.source} needs a value for each of its {len(names)} columns.")
        yield _with_id(dict(zip(names, cells, strict=True)), index, cursor)


SPLIT = Layout(_NAME, having("columns", "data"), _split_rows, is_split, holds_records=True)
BY_COLUMN = Layout(_NAME, lambda keys: len(keys) > 1, _column_rows, _is_by_column, holds_records=True)
BY_INDEX = Layout(_NAME, bool, _index_rows, _is_by_index, holds_records=True)
