"""Tables whose rows name their own cells: JSON Lines, Parquet, and those in memory."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from hf_mrc.errors import InputError
from hf_mrc.fields.table import IN_MEMORY, Table, Write, text_column
from hf_mrc.files.streams import parsing
from hf_mrc.files.tables.cells import plain
from hf_mrc.files.tables.columns import Added, Headers, merged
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

    def write(headers: Headers, path: Path, added: Added, private: bool) -> None:
        """Each row keeps its own keys."""
        with whole_file(path, new=True, private=private) as stream:
            for record in table.records(headers, added):
                stream.write(to_json({str(key): plain(value) for key, value in record.items()}) + "\n")

    table.copiers[".jsonl"] = lambda headers: partial(write, headers)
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

    def copy(headers: Headers, path: Path, added: Added, private: bool) -> None:
        """Every other value stays as it was typed, with all the digits of its numbers."""
        written = list(lines)
        for number, (at, row) in enumerate(rows.items()):
            if UNREAD not in row.cells:
                new = {key: f"{to_json(key)}: {to_json(one.values[number])}" for key, one in added.items()}
                written[at] = _with_members(lines[at], headers, new)
        with whole_file(path, new=True, private=private) as stream:
            stream.writelines(written)

    return Table(
        name,
        [*rows.values()],
        text_column(name, [*rows.values()], column),
        {".jsonl": lambda headers: partial(copy, headers)},
    )


def _with_members(line: str, headers: Headers, new: dict[str, str]) -> str:
    """A line that holds a JSON object, with these members in the place of those they replace, or at its end."""
    renamed, decode = {old: name for name, old in headers.items() if old is not None}, json.JSONDecoder().raw_decode
    pieces, done, at, waiting = [], 0, 0, dict(new)
    while renamed and (start := line.find('"', at)) >= 0:
        key, at = decode(line, start)
        at = line.index(":", at) + 1
        at = decode(line, at + len(line[at:]) - len(line[at:].lstrip()))[1]
        if key in renamed:
            pieces += [line[done:start], new[renamed[key]]]
            done = at
            waiting.pop(renamed[key], None)
    before, _, end = "".join([*pieces, line[done:]]).rpartition("}")
    members = ", ".join(waiting.values())
    return before + (", " if members and '"' in before else "") + members + "}" + end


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
        table.extend = partial(_frame_with_columns, source)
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


def _frame_with_columns(frame: Any, headers: Headers, added: Added) -> Any:
    new = {name: column.array().to_pandas().set_axis(frame.index) for name, column in added.items()}
    for name in (name for name, column in added.items() if column.is_list):  # pandas would make them arrays.
        new[name] = type(new[name])(added[name].values, frame.index, object)
    return frame.rename(columns={old: name for name, old in headers.items() if old is not None}).assign(**new)


def _with_columns(table: Any, headers: Headers, added: Added) -> Any:
    """Of an Arrow table or a `datasets.Dataset`."""
    is_arrow, replaced = hasattr(table, "append_column"), [old for old in headers.values() if old is not None]
    order = list(merged(dict.fromkeys(table.column_names), headers, added))
    if replaced:
        table = table.drop_columns(replaced) if is_arrow else table.remove_columns(replaced)
    for name, column in added.items():
        table = table.append_column(name, column.array()) if is_arrow else table.add_column(name, column.array())
    return table if not replaced else table.select(order) if is_arrow else table.select_columns(order)


def _arrow_copier(table: "pyarrow.Table", headers: Headers) -> Write:
    import pyarrow
    from pyarrow import parquet

    def write(path: Path, added: Added, private: bool) -> None:
        with whole_binary_file(path, new=True, private=private) as stream:
            parquet.write_table(_with_columns(table, headers, added), stream)

    try:
        parquet.write_table(table.slice(0, 0), pyarrow.BufferOutputStream())
    except pyarrow.ArrowException as error:
        raise InputError(f"Parquet cannot hold this table: {error} Write another format.") from None
    return write
