"""From a record, however its tool nests it, to one flat row for each question."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from hf_mrc.data.columns import Named, find_columns, is_header
from hf_mrc.data.layouts import (
    argilla,
    doccano,
    filled,
    frames,
    haystack,
    label_studio,
    mrqa,
    others,
    prodigy,
    squad,
    subjqa,
)
from hf_mrc.data.layouts.layout import Cursor, Layout
from hf_mrc.errors import InputError

# The first that fits a record reads it. A record that none fits is a flat row.
LAYOUTS = (
    filled.TABLE,
    *others.REFUSED,
    frames.SPLIT,
    frames.BY_COLUMN,
    frames.BY_INDEX,
    mrqa.HEADER,
    mrqa.NESTED,
    mrqa.FLAT,
    squad.NESTED,
    squad.QUAC_DIALOGUE,
    subjqa.TABLE,
    haystack.TABLE,
    label_studio.FULL,
    prodigy.TASK,
    argilla.NESTED,
    argilla.FLAT,
    doccano.DOCUMENT,
    label_studio.MINIMAL,
)


def flatten(record: object, cursor: Cursor) -> Iterator[object]:
    """What cannot be read is given as an `InputError`."""
    if not isinstance(record, Mapping):
        yield record
        return
    try:
        for layout in _candidates(tuple(record)):
            if layout.has_values(record, cursor):
                cursor.layout = layout.name
                for row in layout.rows(record, cursor):
                    yield from flatten(row, cursor) if layout.holds_records else [row]
                return
        yield cursor.renamed(record)
    except InputError as error:
        yield error


@lru_cache(64)
def _candidates(keys: tuple[object, ...]) -> list[Layout]:
    names = frozenset(map(str, keys))
    return [layout for layout in LAYOUTS if layout.has_keys(names)]


def is_known_header(cells: Iterable[object], named: Named) -> bool:
    """Whether a table with this header has a question and a context, by any name or in any layout."""
    cells = tuple(cells)
    return any(layout.has_own_header for layout in _candidates(cells)) or is_header(cells, named)


def header_columns(cells: Iterable[object], named: Named) -> dict[str, int]:
    """The place of each field. In a filled table, the usual names mean nothing."""
    cells = tuple(cells)
    return {} if filled.TABLE in _candidates(cells) else find_columns(cells, named)
