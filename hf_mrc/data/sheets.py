"""The records of a CSV file or a workbook whose header has a question and a context."""

import logging
from collections.abc import Iterable, Iterator

from hf_mrc.data.columns import Named, lacks_columns
from hf_mrc.data.layouts import header_columns
from hf_mrc.data.schema import Row, RowError
from hf_mrc.files.tables.sheet import Sheet
from hf_mrc.terminal import shown

logger = logging.getLogger(__name__)


def sheet_records(sheets: Iterable[Sheet], name: str, named: Named) -> Iterator[Row]:
    """From every sheet that has such a header. A row that cannot be read is given as an `InputError`."""
    skipped, any_read = [], False
    for sheet in sheets:
        if not sheet.header:
            skipped.append(sheet)
            continue
        any_read, names = True, [sheet.names[column] for column in sheet.header.cells]
        id_is_first = 0 in sheet.header.cells and header_columns(names, named).get("id") == 0
        for row in sheet.rows():
            if row.problem:  # A later cell than the first may have slipped.
                yield RowError(row.problem, row.line.cells.get(0) if row.line and id_is_first else None)
            elif any(row.cells[key] not in ("", None) for key in names):
                yield {key: row.cells[key] for key in names}
    if not any_read:
        raise lacks_columns(
            name, dict.fromkeys(one for sheet in skipped for one in sheet.likely_names()), named, "columns"
        )
    if titles := ", ".join(sheet.title for sheet in skipped if sheet.top):
        logger.warning("%s: skipped the sheets without a question and a context: %s.", shown(name), shown(titles))
