"""Tables whose rows name their own cells: JSON Lines, Parquet, and those in memory."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from hf_mrc.errors import InputError
from hf_mrc.fields.table import IN_MEMORY, Added, Table, Write, text_column
from hf_mrc.files.streams import parsing
from hf_mrc.files.tables.cells import plain
from hf_mrc.files.tables.parquet import open_parquet, parquet_rows
from hf_mrc.files.tables.sheet import UNREAD, Row
from hf_mrc.files.tables.writers import to_json
from hf_mrc.writing import whole_binary_file, whole_file

if TYPE_CHECKING:
    import pyarrow


def _row(record: object, place: str, line: str | None = None) -> Row:
    if isinstance(record, Mapping):
        return Row(place, dict(record))
    return Row(place, {UNREAD: line or str(record)}, f"{place}, is a {type(record).__name__}, and has no named cells.")


def read_records(records: Iterable[object], name: str, column: str | None) -> Table:
    rows = [_row(record, f"{name}, item {number}") for number, record in enumerate(records)]
    table = Table(name, rows, text_column(name, rows, column))

    def write(path: Path, added: Added, private: bool) -> None:
        """Each row keeps its own keys."""
        with whole_file(path, new=True, private=private) as stream:
            for record in table.records(added):
                stream.write(to_json({str(key): plain(value) for key, value in record.items()}) + "\n")

    table.copiers[".jsonl"] = lambda _: write
    return table


def read_json_lines(lines: list[str], name: str, column: str | None) -> Table:
    rows = {}
    for at, line in enumerate(lines):
        place = f"{name}, line {at + 1}"
        if line := line.strip("\ufeff \t\r\n"):
            try:
                rows[at] = _row(json.loads(line), place, line)
            except (ValueError, RecursionError) as error:
                rows[at] = Row(place, {UNREAD: line}, f"{place}, is not JSON: {getattr(error, 'msg', error)}.")

    def copy(path: Path, added: Added, private: bool) -> None:
        """Each line stays as it was typed, with all the digits of its numbers."""
        written = list(lines)
        for number, (at, row) in enumerate(rows.items()):
            if UNREAD not in row.cells:
                new = json.dumps({key: values[number] for key, values in added.items()}, ensure_ascii=False)
                start, _, end = lines[at].rpartition("}")
                written[at] = start + (", " if row.cells else "") + new[1:] + end
        with whole_file(path, new=True, private=private) as stream:
            stream.writelines(written)

    return Table(name, [*rows.values()], text_column(name, [*rows.values()], column), {".jsonl": lambda _: copy})


def read_parquet(stream: IO[bytes], path: Path, packed: int, column: str | None) -> Table:
    table = read_records(parquet_rows(stream, path, packed), str(path), column)
    with parsing(path, "Parquet"):
        table.copiers[".parquet"] = partial(_arrow_copier, open_parquet(stream).read())
    return table


def read_in_memory(source: Any, column: str | None) -> Table:
    """A pandas frame, a `datasets.Dataset`, an Arrow table, or dicts."""
    if hasattr(source, "iterrows"):
        if not source.columns.is_unique:
            raise InputError("Two columns of the frame have the same name. Rename one.")
        table = read_records(source.astype(object).where(source.notna(), None).to_dict("records"), IN_MEMORY, column)
        if any(source.index.names) or source.index.dtype.kind not in "iu":  # More than the rows' numbers.
            _add_index(table, source)
        table.extend = lambda added: source.assign(**{key: _series(new, source) for key, new in _arrays(added).items()})
    elif hasattr(source, "append_column"):
        table = read_records(source.to_pylist(), IN_MEMORY, column)
        table.extend, table.copiers[".parquet"] = partial(_with_columns, source), partial(_arrow_copier, source)
    elif hasattr(source, "features") and hasattr(source, "to_list"):
        table = read_records(source.to_list(), IN_MEMORY, column)
        table.extend = partial(_with_columns, source)
    else:
        table = read_records(source, IN_MEMORY, column)
    return table


def _add_index(table: Table, frame: Any) -> None:
    """As the first columns, for the output."""
    for level, name in reversed([*enumerate(frame.index.names)]):
        name = name or "index"
        while name in table.rows[0].cells:
            name = f"{name} (index)"
        labels = frame.index.get_level_values(level)
        for row, label, is_missing in zip(table.rows, labels.tolist(), labels.isna(), strict=True):
            row.cells = {name: None if is_missing else label} | row.cells


def _arrays(added: Added) -> dict[str, "pyarrow.Array"]:
    """With their types, which a column of None would not show."""
    import pyarrow

    return {
        name: pyarrow.array(values, pyarrow.string() if place % 2 == 0 else pyarrow.float64())
        for place, (name, values) in enumerate(added.items())
    }


def _series(array: "pyarrow.Array", frame: Any) -> Any:
    return array.to_pandas().set_axis(frame.index)


def _with_columns(table: Any, added: Added) -> Any:
    for name, array in _arrays(added).items():
        table = table.append_column(name, array) if hasattr(table, "append_column") else table.add_column(name, array)
    return table


def _arrow_copier(table: "pyarrow.Table", names: list[str]) -> Write:
    import pyarrow
    from pyarrow import parquet

    def write(path: Path, added: Added, private: bool) -> None:
        with whole_binary_file(path, new=True, private=private) as stream:
            parquet.write_table(_with_columns(table, added), stream)

    try:
        parquet.write_table(table.slice(0, 0), pyarrow.BufferOutputStream())
    except pyarrow.ArrowException as error:
        raise InputError(f"Parquet cannot hold this table: {error} Write another format.") from None
    return write
