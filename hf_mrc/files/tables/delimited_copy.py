"""Adds columns to a CSV or TSV file. Each line stays as it was typed, and gets cells at its end."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hf_mrc.files.tables.cells import guarded
from hf_mrc.files.tables.delimited import csv
from hf_mrc.files.tables.sheet import Line, Sheet
from hf_mrc.writing import whole_file

# Three decimals could as well be thousands.
_DECIMAL_COMMA = re.compile(r"\s*-?[0-9.]+,([0-9]{1,2}|[0-9]{4,})\s*")
_DECIMAL_POINT = re.compile(r"\s*-?[0-9,]+\.([0-9]{1,2}|[0-9]{4,})\s*")
_MOST_PADDING = 100  # Cells.


def copy_delimited(
    sheet: Sheet, rows: list[Line], encoding: str, path: Path, added: Mapping[str, list[Any]], private: bool
) -> None:
    """`added` has a value for each of the `rows`."""
    header, mark = sheet.header, sheet.dialect["delimiter"]
    assert header is not None
    is_quoted = sheet.dialect.get("quoting") != csv.QUOTE_NONE
    gap, point = f"{mark} " if sheet.dialect.get("skipinitialspace") else mark, _decimal_mark(rows, mark)
    cell = rf'(?: *"(?:[^"]|"")*+"(?=[{mark}]|$)|[^{mark}]*)' if is_quoted else f"[^{mark}]*"
    # Some programs end each row with a delimiter, but not the header.
    width = max(
        line.width for line in [header, *rows] if not line.problem and line.width <= header.width + _MOST_PADDING
    )

    def spelled(value: str | float | None) -> str:
        if isinstance(value, float):
            return f"{value:.4f}".replace(".", point)
        text = guarded(value or "")
        return '"' + text.replace('"', '""') + '"' if is_quoted and set(text) & set(f'{mark}"\r\n') else text

    def extended(line: Line, values: list[Any]) -> str:
        own = line.typed.rstrip("\r\n")
        end, count = len(own), line.width
        if line.problem or count > width:  # What is past the header must not land under a new name.
            found = re.match(rf"{cell}(?:[{mark}]{cell}){{{header.width - 1}}}", own)
            end, count = found.end() if found else end, header.width
        return gap.join([own[:end], *[""] * (width - count), *map(spelled, values)]) + line.typed[end:]

    written = {line.number: line.typed for line in [*sheet.above, *sheet.others, *rows]}
    for line in [header, *(line for line in sheet.others if not line.is_empty)]:
        written[line.number] = extended(line, list(added))
    for at, line in enumerate(rows):
        if line.width:  # A line with a stray quote has no cells.
            written[line.number] = extended(line, [values[at] for values in added.values()])
    names = "".join(added)
    if encoding == "ascii" or names.encode(encoding, "replace").decode(encoding) != names:
        encoding = "utf-8" if names.isascii() else "utf-8-sig"
    with whole_file(path, encoding, new=True, private=private) as stream:
        stream.writelines(written[number] for number in sorted(written))


def _decimal_mark(rows: list[Line], delimiter: str) -> str:
    """That of the table's own numbers. Without any: spreadsheets write semicolons where the comma is decimal."""
    if delimiter == ",":
        return "."
    cells = [str(cell) for line in rows for cell in line.cells.values()]
    commas, points = (sum(map(bool, map(kind.fullmatch, cells))) for kind in (_DECIMAL_COMMA, _DECIMAL_POINT))
    return "," if commas > points or (commas == points and delimiter == ";") else "."
