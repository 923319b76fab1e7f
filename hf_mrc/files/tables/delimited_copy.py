"""Writes columns into a CSV or TSV file. Every other cell stays as it was typed."""

import re
from pathlib import Path

from hf_mrc.files.tables.cells import guarded
from hf_mrc.files.tables.columns import Added, Headers
from hf_mrc.files.tables.delimited import csv
from hf_mrc.files.tables.sheet import Line, Sheet
from hf_mrc.writing import whole_file

# Three decimals could as well be thousands.
_DECIMAL_COMMA = re.compile(r"\s*-?[0-9.]+,([0-9]{1,2}|[0-9]{4,})\s*")
_DECIMAL_POINT = re.compile(r"\s*-?[0-9,]+\.([0-9]{1,2}|[0-9]{4,})\s*")
_MOST_PADDING = 100  # Cells.


def copy_delimited(
    sheet: Sheet, rows: list[Line], encoding: str, headers: Headers, path: Path, added: Added, private: bool
) -> None:
    """`added` has a value for each of the `rows`."""
    header, mark = sheet.header, sheet.dialect["delimiter"]
    assert header is not None
    is_quoted = sheet.dialect.get("quoting") != csv.QUOTE_NONE
    gap, point = " " if sheet.dialect.get("skipinitialspace") else "", _decimal_mark(rows, mark)
    cell = rf'(?: *"(?:[^"]|"")*+"(?=[{mark}]|$)|[^{mark}]*)' if is_quoted else f"[^{mark}]*"
    # Some programs end each row with a delimiter, but not the header.
    width = max(
        line.width for line in [header, *rows] if not line.problem and line.width <= header.width + _MOST_PADDING
    )

    columns = {name: at for at, name in sheet.names.items()}
    places = [None if old is None else columns[old] for old in headers.values()]
    each_cell = re.compile(rf"({cell})(?:[{mark}]|\Z)")

    def quoted(text: str) -> str:
        text = guarded(text if is_quoted else re.sub(r"[\t\r\n]", " ", text))
        return '"' + text.replace('"', '""') + '"' if is_quoted and set(text) & set(f'{mark}"\r\n') else text

    def extended(line: Line, texts: list[str]) -> str:
        own = line.typed.rstrip("\r\n")
        cells = each_cell.findall(own)[: line.width]
        # What is past the header must not land under a new name.
        count = header.width if line.problem or line.width > width else width
        kept = cells[:count] + [gap] * (width - len(cells[:count]))
        for place, text in zip(places, texts, strict=True):
            if place is None:
                kept.append(gap + quoted(text))
            elif not line.problem:
                kept[place] = (gap if place else "") + quoted(text)
        return mark.join(kept + cells[count:]) + line.typed[len(own) :]

    written = {line.number: line.typed for line in [*sheet.above, *sheet.others, *rows]}
    for line in [header, *(line for line in sheet.others if not line.is_empty)]:
        written[line.number] = extended(line, list(headers))
    for at, line in enumerate(rows):
        if line.width:  # A line with a stray quote has no cells.
            written[line.number] = extended(line, [added[name].text(at, point) for name in headers])
    whole = "".join(written[number] for number in sorted(written))
    if encoding == "ascii" or not (
        encoding.startswith("utf") or whole.encode(encoding, "replace").decode(encoding) == whole
    ):
        encoding = "utf-8" if whole.isascii() else "utf-8-sig"
    with whole_file(path, encoding, new=True, private=private) as stream:
        stream.write(whole)


def _decimal_mark(rows: list[Line], delimiter: str) -> str:
    """That of the table's own numbers. Without any: spreadsheets write semicolons where the comma is decimal."""
    if delimiter == ",":
        return "."
    cells = [str(cell) for line in rows for cell in line.cells.values()]
    commas, points = (sum(map(bool, map(kind.fullmatch, cells))) for kind in (_DECIMAL_COMMA, _DECIMAL_POINT))
    return "," if commas > points or (commas == points and delimiter == ";") else "."
