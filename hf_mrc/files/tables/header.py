"""Finds the row that names a table's columns."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median_low

import regex

from hf_mrc.tokenization.splitting import UNSPACED

Cells = dict[int, object]  # Those of a row that are not empty, by their columns.
Wanted = Callable[[list[object]], bool]  # Whether these cells have the names that the caller needs.
SAMPLE = 200  # Rows.
MOST_ROWS_ABOVE_HEADER = 30
PROSE_WORDS = 4  # A cell with fewer is a name or a value.
_WORD = regex.compile(rf"[{UNSPACED}]|\p{{L}}[^\s{UNSPACED}]*")
_WORDS_COUNTED_IN = 2000  # Characters of a cell.
_LONGEST_NAME = 255
_SENTENCE = regex.compile(r"(?s)\s\S+\s.*[.!?]\s*$|[。\uff01\uff1f]\s*$")
_VALUE = regex.compile(r"[\d@]")  # In a number, a date, a code or an address.
_YEAR = regex.compile(r"(19|20)\d\d")
_COMMON_NAME = regex.compile(
    r"(?i)(.*[ _])?(id|name|date|timestamp|text|context|message|body|subject|title|description|comments?|e-?mail)"
)


def count_words(cell: object) -> int:
    return len(_WORD.findall(cell[:_WORDS_COUNTED_IN])) if isinstance(cell, str) else 0


def filled(cells: Cells) -> Cells:
    return {at: cell for at, cell in cells.items() if str(cell).strip()}


def find_header(rows: Sequence[Cells], wanted: Wanted | None) -> int | None:
    """The place of the row that has the `wanted` names. Without those, that of the first full row, if it is names."""
    rows = list(map(filled, rows))
    top = range(min(len(rows), MOST_ROWS_ABOVE_HEADER))
    if wanted:
        alone = None  # A title may be the same word as a name.
        for at in (at for at in top if wanted([*rows[at].values()])):
            if len(rows[at]) > 1:
                return at
            alone = at if alone is None else alone
        return alone
    if not (sample := list(filter(None, rows))):
        return None
    later = sample[len(sample) // 2 :]  # Past any title.
    last, count = median_low(map(max, later)), median_low(map(len, later))
    for at in top:
        row, texts = rows[at], [cell for cell in rows[at].values() if isinstance(cell, str)]
        if len(row) < count and (2 * len(row) < count or max(row) < last):
            continue
        if len(row) == 2 and str(row[min(row)]).strip().endswith(":") and not str(row[max(row)]).endswith(":"):
            continue  # A title such as "Exported:", "2024-05-01".
        if sum(bool(count_words(text)) for text in texts) < min(len(row), 2):
            if any(count_words(text) >= PROSE_WORDS for text in texts):
                return None  # The rows have begun.
            continue
        votes = _votes(rows, at)
        if len(row) < count and at + 1 < len(rows) and _votes(rows, at + 1) > max(votes, 1):
            continue  # A title that is not at the left, or the names of groups of columns.
        is_names = votes > 0 or (votes == 0 and not any(map(_SENTENCE.search, texts)))
        return at if is_names and max(map(len, texts), default=0) <= _LONGEST_NAME else None
    return None


def _votes(rows: Sequence[Cells], at: int) -> int:
    below = [row for row in rows[at + 1 :] if row != rows[at]]
    return sum(_vote(cell, [row[column] for row in below if column in row]) for column, cell in rows[at].items())


def _vote(cell: object, column: list[object]) -> int:
    """Above 0 if a cell is unlike its column and so its name, and below 0 if it is one more of the column's values."""
    text, words = str(cell).strip(), count_words(cell)
    if words < PROSE_WORDS and _COMMON_NAME.fullmatch(text) and cell not in column:
        return 2
    if not column:
        return 0
    if cell in column:
        return -1
    usual = median_low(map(count_words, column))
    if usual >= PROSE_WORDS:
        if _VALUE.search(text) and words > 1 or (words >= PROSE_WORDS and 2 * words > usual):
            return -1
        return 0 if text.endswith((".", "!", "?")) else 1
    if not _VALUE.search(text):
        return 2 if _most(_VALUE.search(str(other)) for other in column) else int(words == 1 < usual)
    if _YEAR.fullmatch(text):  # It may stand above that year's figures.
        return 0
    return -2 if _most(_shape(other) == _shape(cell) for other in column) else 0


def _most(tests: Iterable[object]) -> bool:
    return sum(1 if test else -1 for test in tests) > 0


def _shape(cell: object) -> str:
    return regex.sub(r"\p{L}+", "a", regex.sub(r"\d+", "9", str(cell).strip()))
