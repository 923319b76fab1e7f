"""A CSV file, or the sheets of a workbook that have the column of text, as one table."""

import io
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from hf_mrc.data.columns import describe_keys, how_to_name, plain_name
from hf_mrc.errors import InputError, Note
from hf_mrc.fields.table import Table, Words, Write, could_be_the_text, filled_from, lacks, matching, text_column
from hf_mrc.files.tables.cells import UNCALCULATED
from hf_mrc.files.tables.columns import Headers
from hf_mrc.files.tables.delimited_copy import copy_delimited
from hf_mrc.files.tables.formats import workbook_sheets
from hf_mrc.files.tables.header import MOST_ROWS_ABOVE_HEADER, PROSE_WORDS, Wanted, count_words
from hf_mrc.files.tables.sheet import Line, Row, Sheet

_USUAL = ("context", "text", "message", "body")  # In the first sheet of texts, these need no asking.


def naming(column: str | None) -> Wanted | None:
    return None if column is None else lambda cells: bool(matching(column, cells))


def _no_header(name: str, sheets: list[Sheet], column: str | None) -> InputError:
    if column is not None and (names := dict.fromkeys(one for sheet in sheets for one in sheet.likely_names())):
        return lacks(name, column, names)
    if all(line.is_empty for sheet in sheets for line in sheet.top):
        return InputError(f"{name} is empty.")
    cause = f"{name} seems to have no header. Put a name above each column."
    return InputError(Note(cause, how_to_name("context"), "column"))


def _lines(rows: Iterable[Row]) -> list[Line]:
    return [row.line for row in rows if row.line]


def _has_title(sheet: Sheet) -> bool:
    return not all(line.is_empty for line in sheet.above)


def read_delimited(sheet: Sheet, column: str | None, encoding: str) -> Table:
    if not sheet.header:
        raise _no_header(sheet.name, [sheet], column)
    rows = list(sheet.rows(keep_others=True))
    for row in rows:
        row.cells = {name: cell or "" for name, cell in row.cells.items()}
    table = Table(sheet.name, rows, text_column(sheet.name, rows, column))
    endings = [".csv"] if sheet.dialect["delimiter"] != "\t" else [".tsv"]
    if sheet.name.lower().endswith(".csv"):
        endings.append(".csv")
    table.copiers = dict.fromkeys(
        endings, lambda headers: partial(copy_delimited, sheet, _lines(rows), encoding, headers)
    )
    if _has_title(sheet):
        table.conversion_notes.append("but not its title")
    return table


def read_workbook(kind: str, content: bytes, path: Path, packed: int, column: str | None, title: str | None) -> Table:
    """With a `title`, only that sheet is filled."""
    opened = workbook_sheets(kind, io.BytesIO(content), path, packed, naming(column))
    sheets = {sheet: list(sheet.rows(keep_others=True)) if sheet.header else [] for sheet in opened}
    visible = [sheet for sheet in sheets if not sheet.is_hidden] or list(sheets)
    outline = {sheet.title: [*map(str, sheet.likely_names())] for sheet in visible if sheet.top}
    visible = [sheet for sheet in visible if title in (None, sheet.title)]
    tops = (line.cells.values() for sheet in visible for line in sheet.top[:MOST_ROWS_ABOVE_HEADER])
    if column is None and (named := next(filter(None, map(filled_from, tops)), None)):
        return read_workbook(kind, content, path, packed, named, title)
    if column is None:
        column = _choose_column(str(path), {sheet: sheets[sheet] for sheet in visible})
        without = (sheet for sheet in visible if not matching(column, sheet.names.values()))
        if any(sheet.has(naming(column)) for sheet in without):  # The name shows where its header is.
            return read_workbook(kind, content, path, packed, column, title)
    own_names = {sheet: found[0] for sheet in visible if (found := matching(column, sheet.names.values()))}
    if not own_names:
        raise _no_header(str(path), visible, column)
    column = next(iter(own_names.values()))  # As the workbook spells it.
    filled = [(sheet, _lines(sheets[sheet])) for sheet in own_names if sheets[sheet]]
    table = Table(str(path), [row for sheet in own_names for row in sheets[sheet]], column, sheets=outline)
    if not table.rows:
        raise InputError(f"{path} has no rows.")
    lost = [row.place for row in table.rows if any(cell is UNCALCULATED for cell in row.cells.values())]
    for sheet, own in own_names.items():
        table.order += [column if name == own else name for _, name in sorted(sheet.names.items())]
        for row in sheets[sheet]:
            if row.cells[own] is UNCALCULATED:
                row.problem = f"{row.place}, has a formula without a saved value. Open and save the workbook."
            cells = row.cells.items()
            row.cells = {
                column if name == own else name: None if cell in ("", UNCALCULATED) else cell for name, cell in cells
            }
    _add_notes(table, list(own_names), [sheet for sheet in sheets if sheet not in own_names and sheet.top], lost)
    if title is not None:  # It is no news that the other sheets are not filled.
        table.notes.clear()

    def prepare(headers: Headers) -> Write:
        from hf_mrc.files.tables.xlsx_copy import WorkbookCopy

        copy = WorkbookCopy(content, path, packed, filled, headers)
        table.notes += copy.notes
        return copy.write

    if kind == "xlsx":
        table.copiers[".xlsm" if path.suffix.lower() == ".xlsm" else ".xlsx"] = prepare
    return table


def _choose_column(name: str, sheets: dict[Sheet, list[Row]]) -> str:
    """The column of the sheets that hold texts. Where they differ, the user must choose."""
    words = {sheet: Words(rows) for sheet, rows in sheets.items() if rows}
    texts = [sheet for sheet, own in words.items() if any(map(own.is_prose, own.total))]
    texts = texts or sorted(words, key=lambda sheet: -words[sheet].total.total())[:1]
    headless = max((sheet for sheet in sheets if not sheet.header), key=_prose_words, default=None)
    if not texts:
        if any(sheet.header for sheet in sheets) and not (headless and _prose_words(headless)):
            raise InputError(f"{name} has no rows.")
        raise _no_header(name, [*sheets], None)
    column = text_column(texts[0].name, sheets[texts[0]], None, words[texts[0]])
    if plain_name(column) in _USUAL and words[texts[0]].is_prose(column):
        return column
    if headless and _prose_words(headless) > _prose_words(texts[0]):
        raise _no_header(headless.name + ",", [headless], None)
    others = [sheet for sheet in texts if not matching(column, sheet.names.values())]
    if others:
        choices = [(column, texts[0]), *((words[sheet].total.most_common(1)[0][0], sheet) for sheet in others[:30])]
        described = ", ".join(f"{choice:.40} (sheet {sheet.title})" for choice, sheet in choices)
        raise could_be_the_text(name, described, [choice for choice, _ in choices])
    return column


def _prose_words(sheet: Sheet) -> int:
    """In its first rows."""
    counts = (count_words(cell) for line in sheet.top for cell in line.cells.values())
    return sum(count for count in counts if count >= PROSE_WORDS)


def _add_notes(table: Table, filled: list[Sheet], others: list[Sheet], lost: list[str]) -> None:
    if titles := [sheet.title for sheet in others if _prose_words(sheet) and len(sheet.top) > 1]:
        table.notes.append(
            f"{table.name}: these sheets are not filled, since they are hidden or have no column {table.column}: "
            f"{describe_keys(titles)}."
        )
    notes = table.conversion_notes
    if others:
        notes.append(f"but not its sheets {describe_keys(sheet.title for sheet in others)}")
    if any(map(_has_title, filled)):
        notes.append("but not its title")
    if lost:
        notes.append(f"but nothing for formulas without a saved value, first in {lost[0]}. Open and save the workbook")
    if hidden := {name: None for sheet in filled for at, name in sheet.names.items() if at in sheet.hidden_columns}:
        notes.append(f"and will show its hidden columns {describe_keys(hidden)}")
