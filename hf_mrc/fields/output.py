"""The names of the columns that a job writes, and what writes them."""

from collections.abc import Iterable
from pathlib import Path

from hf_mrc.data.field import Field
from hf_mrc.data.layouts.filled import Filled, currency_header, score_header
from hf_mrc.data.layouts.marks import CHECKED, marks_column
from hf_mrc.errors import InputError
from hf_mrc.fields.table import Table, Write
from hf_mrc.files.tables.cells import SHEET_COLUMNS, SHEET_ROWS
from hf_mrc.files.tables.columns import Added, Headers, merged
from hf_mrc.files.tables.writers import WRITERS

_PADDED_CELLS = 1_000_000  # A larger table that would be 99% empty cells is refused.
_LONGEST_HEADER = 255  # Excel's limit, in a range that is formatted as a table.


def headers_for(table: Table, fields: Iterable[Field], filled: dict[str, Filled]) -> Headers:
    """`filled` has, by a field's name, the columns that the table has for it already."""
    pairs: list[tuple[str, str | None]] = []
    for field in fields:
        old = filled.get(field.name)
        pairs.append((field.name, old.answer if old else None))
        if field.type == "amount":
            pairs.append((currency_header(field), old.currency if old else None))
        pairs.append((score_header(field, table.column), old.score if old else None))
    pairs.append((CHECKED, marks_column(table.columns)))
    replaced = {old for _, old in pairs}
    taken, seen = {" ".join(str(name).split()).casefold() for name in table.columns if name not in replaced}, set()
    for header, _ in pairs:
        if header.casefold() in taken:
            raise InputError(f"{table.name} has a column {header} already. Give the field another name.")
        if header.casefold() in seen:
            raise InputError(f"Two new columns would be called {header}. Give the field another name.")
        if len(header) > _LONGEST_HEADER:
            raise InputError(f"The header {header[:60]}... would pass {_LONGEST_HEADER} characters. Shorten it.")
        seen.add(header.casefold())
    return dict(pairs)


def writer_for(table: Table, headers: Headers, output: Path) -> Write:
    """For one use. It refuses what the format cannot hold, and adds to the table's notes."""
    suffix = output.suffix.lower()
    if suffix in table.copiers:
        return table.copiers[suffix](headers)
    if suffix not in WRITERS:
        raise InputError(f"The output {output} must end in {', '.join(dict.fromkeys([*table.copiers, *WRITERS]))}.")
    if suffix == ".xlsx" and len(table.rows) > SHEET_ROWS:
        raise InputError(f"A sheet holds {SHEET_ROWS:,} rows, and {table.name} has more. Write another format.")
    width = len(table.columns) + sum(old is None for old in headers.values())
    if suffix == ".xlsx" and width > SHEET_COLUMNS:
        raise InputError(f"A sheet holds {SHEET_COLUMNS:,} columns, not {width:,}. Write another format.")
    own = sum(len(row.cells) + len(headers) for row in table.rows)
    if width * len(table.rows) > max(_PADDED_CELLS, 100 * own):
        raise InputError(f"The rows of {table.name} have {width:,} keys, and few in common. Write .jsonl.")
    table.notes += [f"{output} will have the rows of {table.name}, {note}." for note in table.conversion_notes]

    def write(path: Path, added: Added, private: bool) -> str | None:
        return WRITERS[suffix](path, merged(table.by_column(suffix in (".csv", ".tsv")), headers, added), private)

    return write
