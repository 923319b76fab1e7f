"""Tables whose rows name their own cells: JSON Lines, Parquet, and those in memory."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from hf_mrc.errors import InputError
from hf_mrc.fields.header import text_column
from hf_mrc.files.streams import parsing
from hf_mrc.files.tables.parquet import parquet_rows
from hf_mrc.files.tables.table import IN_MEMORY, UNREAD, Added, Row, Table, is_answers
from hf_mrc.writing import whole_binary_file, whole_file

if TYPE_CHECKING:
    import pyarrow


def _row(record: object, place: str, line: str | None = None) -> Row:
    if isinstance(record, Mapping):
        return Row(place, dict(record))
    return Row(place, {UNREAD: line or str(record)}, f"{place}, is a {type(record).__name__}, and has no named cells.")


def read_records(records: Iterable[object], name: str, column: str | None) -> Table:
    rows = [_row(record, f"{name}, item {number}") for number, record in enumerate(records)]
    return Table(name, rows, text_column(name, rows, column))


def read_json_lines(lines: list[str], name: str, column: str | None) -> Table:
    rows = {}
    for at, line in enumerate(lines):
        place = f"{name}, line {at + 1}"
        if line := line.strip("\ufeff \t\r\n"):
            try:
                rows[at] = _row(json.loads(line), place, line)
            except (ValueError, RecursionError) as error:
                rows[at] = Row(place, {UNREAD: line}, f"{place}, is not JSON: {getattr(error, 'msg', error)}.")

    def copy(path: Path, added: Added) -> None:
        """Each line stays as it was typed, with all the digits of its numbers."""
        written = list(lines)
        for number, (at, row) in enumerate(rows.items()):
            if UNREAD not in row.cells:
                new = json.dumps({key: values[number] for key, values in added.items()}, ensure_ascii=False)
                start, _, end = lines[at].rpartition("}")
                written[at] = start + ", " * bool(row.cells) + new[1:] + end
        with whole_file(path) as stream:
            stream.writelines(written)

    return Table(name, [*rows.values()], text_column(name, [*rows.values()], column), {".jsonl": copy})


def read_parquet(stream: IO[bytes], path: Path, packed: int, column: str | None) -> Table:
    from pyarrow import parquet

    table = read_records(parquet_rows(stream, path, packed), str(path), column)
    with parsing(path, "Parquet"):
        table.copiers[".parquet"] = partial(_copy_arrow, parquet.ParquetFile(stream).read())
    return table


def read_in_memory(source: Any, column: str | None) -> Table:
    """A pandas frame, a `datasets.Dataset`, an Arrow table, or dicts."""
    if hasattr(source, "iterrows"):
        if not source.columns.is_unique:
            raise InputError("Two columns of the frame have the same name. Rename one.")
        table = read_records(source.astype(object).where(source.notna(), None).to_dict("records"), IN_MEMORY, column)
        table.extend = lambda added: source.assign(**{key: _series(new, source) for key, new in _arrays(added).items()})
    elif hasattr(source, "append_column"):
        table = read_records(source.to_pylist(), IN_MEMORY, column)
        table.extend, table.copiers[".parquet"] = partial(_with_columns, source), partial(_copy_arrow, source)
    elif hasattr(source, "features") and hasattr(source, "to_list"):
        table = read_records(source.to_list(), IN_MEMORY, column)
        table.extend = partial(_with_columns, source)
    else:
        table = read_records(source, IN_MEMORY, column)
    return table


def _arrays(added: Added) -> dict[str, "pyarrow.Array"]:
    """With their types, which a column of None would not show."""
    import pyarrow

    return {
        name: pyarrow.array(values, pyarrow.string() if is_answers(place) else pyarrow.float64())
        for place, (name, values) in enumerate(added.items())
    }


def _series(array: "pyarrow.Array", frame: Any) -> Any:
    return array.to_pandas().set_axis(frame.index)


def _with_columns(table: Any, added: Added) -> Any:
    for name, array in _arrays(added).items():
        table = table.append_column(name, array) if hasattr(table, "append_column") else table.add_column(name, array)
    return table


def _copy_arrow(table: "pyarrow.Table", path: Path, added: Added) -> None:
    from pyarrow import parquet

    with whole_binary_file(path) as stream:
        parquet.write_table(_with_columns(table, added), stream)
