"""Finds a table's header and its column of text, whatever they are called."""

from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import Any

import regex

from hf_mrc.data.columns import describe_keys, how_to_name, plain_name
from hf_mrc.data.tables import MOST_ROWS_ABOVE_HEADER
from hf_mrc.errors import InputError
from hf_mrc.files.tables.table import Row, column_names
from hf_mrc.tokenization.splitting import UNSPACED

Cells = Sequence[object]
SAMPLE = 200  # Rows.
_USUAL = ("context", "text")
_SENTENCE = regex.compile(r"(?s)\s\S+\s.*[.!]\s*$")
_WORD = regex.compile(rf"[{UNSPACED}]|\p{{L}}[^\s{UNSPACED}]*")
_WORDS_COUNTED_IN = 2000  # Characters of a cell.
_LONGEST_NAME = 255


def filled_width(cells: Cells) -> int:
    """The number of the last cell that is not empty."""
    return next((at for at in range(len(cells), 0, -1) if str(cells[at - 1]).strip()), 0)


def _count(cells: Cells) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def matching(name: str, cells: Iterable[object]) -> list[Any]:
    cells = list(cells)
    alike = [cell for cell in cells if plain_name(name) and plain_name(cell) == plain_name(name)]
    return [cell for cell in cells if str(cell) == name] or alike


def find_header(rows: Sequence[Cells], column: str | None) -> int | None:
    """The place of the row that names `column`. Without one, that of the first row of names as wide as most rows."""
    top = range(min(len(rows), MOST_ROWS_ABOVE_HEADER))
    if column is not None:  # A title may be the same word.
        return max((at for at in top if matching(column, rows[at])), key=lambda at: _count(rows[at]), default=None)
    if not (sample := list(filter(_count, rows[:SAMPLE]))):
        return None
    later = sample[len(sample) // 2 :]  # Past any title.
    width, count = median_low(map(filled_width, later)), median_low(map(_count, later))
    for at in top:
        filled, texts = _count(rows[at]), [cell for cell in rows[at] if isinstance(cell, str)]
        if filled < count and (filled_width(rows[at]) < width or 2 * filled < count):
            continue
        if any(len(text) > _LONGEST_NAME or _SENTENCE.search(text) for text in texts):
            return None  # The rows have begun.
        if sum(bool(_WORD.search(text)) for text in texts) >= min(filled, 2):  # Unlike "Exported:", "2024-05-01".
            return at
    return None


def no_header(name: str, rows: Sequence[Cells], column: str | None) -> InputError:
    if column is not None and (at := find_header(rows, None)) is not None:
        return _lacks(name, column, rows[at])
    if not any(map(_count, rows)):
        return InputError(f"{name} is empty.")
    return InputError(f"{name} seems to have no header. Put a name above each column. {how_to_name('context')}")


def _lacks(name: str, column: str, found: Iterable[object]) -> InputError:
    return InputError(f"{name} has no column {column}, only {describe_keys(found)}.")


def unique_names(header: Cells, width: int) -> list[str]:
    """A name for each of `width` columns, also where the header has none, or has one twice."""
    names: dict[str, None] = {}
    for place in range(width):
        name = str(header[place]) if place < len(header) and str(header[place]).strip() else f"column {place + 1}"
        while name in names:
            name += f" ({place + 1})"
        names[name] = None
    return list(names)


def count_words(cells: Iterable[object]) -> int:
    return sum(len(_WORD.findall(cell[:_WORDS_COUNTED_IN])) for cell in cells if isinstance(cell, str))


def text_column(name: str, rows: list[Row], column: str | None) -> str:
    """The one named, or else one called context or text, or else one with twice the words of any other."""
    if not rows:
        raise InputError(f"{name} has no rows.")
    if not (sound := [row for row in rows if not row.problem]):
        raise InputError(f"No row of {name} can be read. {rows[0].problem}")
    columns = column_names(sound)
    for wanted in _USUAL if column is None else [column]:
        if found := matching(wanted, columns):
            return found[0]
    if column is not None:
        raise _lacks(name, column, columns)
    words = {one: count_words(row.cells.get(one) for row in sound) for one in columns}
    ranked = sorted(filter(words.__getitem__, columns), key=words.__getitem__, reverse=True)
    if not ranked:
        raise InputError(f"{name} has no column of text, only {describe_keys(columns) or 'empty rows'}.")
    if len(rivals := [one for one in ranked if 2 * words[one] > words[ranked[0]]]) > 1:
        raise InputError(
            f"In {name}, each of {describe_keys(rivals)} could be the text. {how_to_name('context', rivals[0])}"
        )
    return ranked[0]
