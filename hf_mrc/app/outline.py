"""A workbook's sheets and their columns, to choose from."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hf_mrc.fields.table import Words
from hf_mrc.files import streams
from hf_mrc.files.tables.formats import binary_format, workbook_sheets
from hf_mrc.files.tables.header import SAMPLE


@dataclass(frozen=True)
class SheetOutline:
    name: str  # As its rows' places begin.
    columns: list[str]
    wordiest: str | None


def outline(path: Path) -> dict[str, SheetOutline]:
    """The visible sheets that have a header, by title. Only their first rows are read. Other tables have none."""
    found = {}
    with streams.open_bytes(path) as stream:
        if (kind := binary_format(stream)) is None or kind == "Parquet":
            return {}
        for sheet in workbook_sheets(kind, stream, path, streams.packed_size(path), None):
            if sheet.header and not sheet.is_hidden:
                words = Words(islice(sheet.rows(), SAMPLE)).total
                wordiest = max(words, key=words.__getitem__, default=None)
                found[sheet.title] = SheetOutline(sheet.name, [*sheet.names.values()], wordiest)
    return found
