"""Keeps cells from one job to the next, so that no change of files, column or fields loses a correction."""

from collections.abc import Iterator
from contextlib import suppress

from hf_mrc.app.review import Review
from hf_mrc.errors import InputError
from hf_mrc.fields.cells import Cell

_Key = tuple[bytes, str, str, str]  # The source, the row's place and text, and the field's name.


class Ledger:
    def __init__(self) -> None:
        self._cells: dict[_Key, Cell] = {}
        self._is_saved: dict[bytes, bool] = {}

    def keep(self, review: Review) -> None:
        self._is_saved[review.source.fingerprint] = review.is_saved
        for at, name, key in _keys(review):
            cell, old = review.cells(at).get(name), self._cells.get(key)
            # A correction that did not fit another type waits for its own to come back.
            if cell and (cell.is_checked or not old or not old.is_checked or old.field.type == cell.field.type):
                self._cells[key] = cell

    def restore(self, review: Review) -> None:
        """A field that has changed keeps only its checked cells, and of those the ones that are of its type."""
        review.is_saved = self._is_saved.get(review.source.fingerprint, True)
        if not (job := review.job):
            return
        for at, name, key in _keys(review):
            if cell := self._cells.get(key):
                if cell.field == job.fields[name]:
                    job.cells[at][name] = cell
                elif cell.is_checked:
                    with suppress(InputError):
                        job.correct(at, name, cell.text if cell.field.type == job.fields[name].type else cell.words)


def _keys(review: Review) -> Iterator[tuple[int, str, _Key]]:
    source, names = review.source, review.names
    for at, row in enumerate(source.table.rows):
        yield from ((at, name, (source.fingerprint, row.place, source.text_of(at), name)) for name in names)
