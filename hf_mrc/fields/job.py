"""A table with its fields and their cells, which the reader fills and a person corrects."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from hf_mrc.answering.loading import open_reader
from hf_mrc.answering.reader import Reader
from hf_mrc.data.columns import checked_columns
from hf_mrc.data.layouts.filled import currency_header, filled_fields, questions, row_name, score_header
from hf_mrc.data.layouts.marks import CHECKED, EDITED, NOT_CHECKED, NOT_FILLED, Mark, stray
from hf_mrc.data.values.dates import ORDERS
from hf_mrc.errors import InputError, Note, OnNote
from hf_mrc.fields import cells, doubts, edits
from hf_mrc.fields.asker import Asker, ask_all, texts_of
from hf_mrc.fields.cells import Cell
from hf_mrc.fields.edits import Cells
from hf_mrc.fields.journal import Found, Journal, open_journal
from hf_mrc.fields.output import headers_for, writer_for
from hf_mrc.fields.sources import Name, Source, open_table
from hf_mrc.fields.spelling import checked_fields
from hf_mrc.fields.table import IN_MEMORY, Table, Write
from hf_mrc.files.encodings import checked_encoding
from hf_mrc.files.paths import as_path
from hf_mrc.files.tables.cells import plain, spelled
from hf_mrc.files.tables.columns import Added, Column
from hf_mrc.pretrained import DEFAULT_MODEL, FAST_MODEL
from hf_mrc.terminal import shown
from hf_mrc.writing import new_file

MOST_NAMED = 20  # The most bad rows that are named one by one.
SUGGESTED_ROWS = 50


class Job:
    """Whatever can be refused without a model is refused when a job is made. `on_note` is given its notes.

    `cells` has each row's cells by their fields' names. A bad row has none, and nor has one that is yet to be asked.
    """

    def __init__(
        self,
        source: Source | Table,
        fields: Mapping[str, str] | None,
        output: Name | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        *,
        on_note: OnNote,
    ) -> None:
        """Without `fields`, the table must be a filled one, and has its own."""
        self._on_note, self._date_order = on_note, date_order
        given, named = None if fields is None else checked_fields(fields, on_note), dict(checked_columns(columns))
        if others := [field for field in named if field != "context"]:
            raise InputError(f"Only the context's column can be named here, not the {others[0]}'s.")
        if date_order not in (None, *ORDERS):
            raise InputError(f"The order of dates must be one of {', '.join(ORDERS)}, not {date_order!r:.40}.")
        if output is not None:
            new_file(output)
        self.output = None if output is None else as_path(output)
        if not isinstance(source, Table):
            source = open_table(source, named.get("context"), checked_encoding(encoding), on_note)
        self.table = table = source.for_job()
        had = {one.field.name.casefold(): one for one in filled_fields(table.columns)}
        if not given and not had:
            raise InputError(f"{table.name} has no fields yet. Name one, as in order=What is the order number?")
        self.fields = {field.name: field for field in given or [one.field for one in had.values()]}
        self._filled = {name: had.pop(name.casefold()) for name in self.fields if name.casefold() in had}
        self._others = [one.field.name for one in had.values()]  # Filled before, and left as they are.
        self.headers = headers_for(table, self.fields.values(), self._filled)
        self._write = None if self.output is None else writer_for(table, self.headers, self.output)
        self.texts = texts_of(table)
        self.size = len(table.rows) - len(self.problems)
        if not self.size and table.name != IN_MEMORY:  # Rows in memory may be one batch of many.
            first = Note.of(self.problems[0])
            raise InputError(first.with_cause(f"Nothing in {table.name} can be read. {shown(first.cause)}"))
        self.cells: list[dict[str, Cell]] = [{} for _ in table.rows]
        self.is_stopped = False
        self._marks, self._journal = list(self._read_cells()), Journal()
        for name, field in self.fields.items():
            cells.settle(field, self._column(name), date_order)
        for at in [at for at, mark in enumerate(self._marks) if mark.remark][:1]:
            on_note(stray(f"{table.rows[at].place},", self._marks[at].remark))
        self._give_notes()

    def _give_notes(self) -> None:
        while self.table.notes:
            self._on_note(self.table.notes.pop(0))

    def _read_cells(self) -> Iterator[Mark]:
        """Those of a table that is filled already. Gives each row's mark."""
        names = [*self._others, *(one.field.name for one in self._filled.values())]
        for row, text, own in zip(self.table.rows, self.texts, self.cells, strict=True):
            yield (mark := Mark.of(row.cells.get(self.headers[CHECKED] or CHECKED), names))
            for name, old in self._filled.items():
                doubt, is_checked = mark.doubts.get(old.field.name), mark.checks(old.field.name)
                if old.answer is None or doubt == NOT_FILLED or (text is None and not is_checked):
                    continue
                currency = row.cells.get(old.currency) if old.currency else None
                own[name] = cell = cells.typed(self.fields[name], text or "", row.cells.get(old.answer), currency)
                cell.score, cell.is_checked = _as_score(row.cells.get(old.score)), is_checked
                cell.doubt = None if is_checked or doubt == NOT_CHECKED else doubt
                cell.risk = 1 - (cell.score or 0) + bool(cell.doubt)

    def _column(self, name: str) -> list[tuple[Cell, str]]:
        return [(own[name], text or "") for own, text in zip(self.cells, self.texts, strict=True) if name in own]

    @property
    def problems(self) -> list[str]:
        return [row.problem for row in self.table.rows if row.problem]

    def describe_problems(self) -> str:
        return f"{len(self.problems):,} of {len(self.table.rows):,} rows have no answers and no scores. The rest do."

    def run(
        self,
        reader: Reader,
        options: dict[str, Any],
        on_progress: Callable[[int], Any],
        should_stop: Callable[[], bool] | None = None,
    ) -> None:
        """Fills every cell that is not checked and, unless it is stopped, writes the output. See `ask_all`."""
        asker = Asker(reader, list(self.fields.values()), options)
        wanted = [None if self.is_checked(at) else text for at, text in enumerate(self.texts)]
        kept = self.size - sum(text is not None for text in wanted)
        with open_journal(self.output) if self.output else nullcontext(self._journal) as journal:
            found = ask_all(asker, wanted, journal, lambda done: on_progress(kept + done), should_stop)
            self.is_stopped = any(text is not None and text not in found for text in wanted)
            for row, text in zip(self.table.rows, wanted, strict=True):
                if text is not None and isinstance(error := found.get(text), InputError):
                    row.problem = f"{row.place}: {error}"
            self._take(self._answered(dict(enumerate(wanted)), found))
            doubts.weigh([self._column(name) for name in self.fields])
            if self.output and self._write and not self.is_stopped:
                self._written(self._write, self.output)
                journal.remove()

    def _answered(self, texts: dict[int, str | None], found: dict[str, Found | InputError]) -> dict[int, Cells]:
        """The cells of those rows whose texts were answered."""
        new: dict[int, Cells] = {}
        for at, text in texts.items():
            if text is not None and isinstance(answers := found.get(text), list):
                pairs = zip(self.fields.items(), answers, strict=True)
                new[at] = {name: cells.answered(field, text, choices) for (name, field), choices in pairs}
        return new

    def _settle(self, new: dict[int, Cells]) -> list[str]:
        """Among the checked cells, and those of the other rows. Returns notes."""
        notes = []
        for name, field in self.fields.items():
            rows = (
                own if at not in new or (name in own and own[name].is_checked) else new[at]
                for at, own in enumerate(self.cells)
            )
            column = [(own[name], text or "") for own, text in zip(rows, self.texts, strict=True) if name in own]
            notes += cells.settle(field, column, self._date_order)
        return notes

    def _as_bundled(self, model: str) -> edits.Reading:
        """Gives rows as a bundled reader fills them. It is loaded when first needed, and reads no text twice."""
        asker, journal = cache(lambda: Asker(open_reader(model), list(self.fields.values()), {})), Journal()

        def read(rows: list[int]) -> dict[int, Cells]:
            texts = {at: self.texts[at] for at in rows}
            new = self._answered(texts, ask_all(asker(), list(texts.values()), journal, lambda done: None, None))
            self._settle(new)
            return new

        return read

    def _take(self, new: dict[int, Cells]) -> None:
        """Checked cells stay, and so do those that a person is known to have changed."""
        for note in self._settle(new):
            self._on_note(note)
        changed = edits.changed(self.cells, new)
        bundled = [self._as_bundled(model) for model in (DEFAULT_MODEL, FAST_MODEL)]  # Most tables start so.
        readings: list[edits.Reading] = [lambda rows: {at: new[at] for at in rows}, *bundled]
        kept = edits.edited(self.cells, changed, readings, has_new_order=self._date_order is not None)
        for at, own in new.items():
            for name, cell in own.items():
                old = self.cells[at].setdefault(name, cell)
                if (at, name) in kept:
                    old.doubt, old.risk = EDITED, 1.0
                elif not old.is_checked:
                    self.cells[at][name] = cell
        if kept:
            self._on_note(f"Cells changed by hand are kept: {self._counted(kept)}. Put x in their rows.")
        if replaced := set(changed) - kept:
            self._on_note(
                f"Cells without x got another answer: {self._counted(replaced)}. "
                f"If you corrected any, mark them under '{CHECKED}' in {self.table.name}, and fill that again."
            )

    def _counted(self, places: set[edits.Place]) -> str:
        at, name = min(places)
        return f"{len(places):,}, such as {name} in {self.table.rows[at].place}"

    def correct(self, row: int, name: str, typed: str) -> Cell:
        """Sets a cell to what a person has typed, and counts it as checked."""
        field, text = self.fields[name], self.texts[row]
        if text is None:
            raise InputError(self.table.rows[row].problem)
        cell, old = cells.typed(field, text, typed), self.cells[row].get(name)
        cells.settle(field, [*self._column(name), (cell, text)], self._date_order)
        for item in cell.items:
            if item.mention is None:
                raise InputError(f"{name} has the type {field.type}, and {cells.quoted(item.words)!r} does not.")
            if item.value is None and item.is_retyped:
                raise InputError(f"{item.fault}. Type it as in {'2024-05-31' if field.type == 'date' else '1250.00'}.")
        cell.score, cell.is_checked = old.score if old else None, True
        self.cells[row][name] = cell
        return cell

    def check(self, row: int, is_checked: bool = True) -> None:
        for cell in self.cells[row].values():
            cell.is_checked, cell.doubt = is_checked, None if is_checked else cell.doubt

    def is_checked(self, row: int) -> bool:
        return sum(cell.is_checked for cell in self.cells[row].values()) == len(self.fields)

    def worth_correcting(self, count: int = SUGGESTED_ROWS) -> list[int]:
        """Rows that are not checked, the best first."""
        return doubts.worth_correcting(self.cells, self.texts, count)

    def urgent_rows(self) -> list[int]:
        """Those of them that have a cell to check. The table marks them with ??."""
        return [at for at in self.worth_correcting() if any(cell.doubt for cell in self.cells[at].values())]

    def summary(self) -> list[str]:
        lines = []
        for name in self.fields:
            column = [cell for cell, _ in self._column(name)]
            filled, doubtful = sum(bool(cell.items) for cell in column), sum(bool(cell.doubt) for cell in column)
            lines.append(f"{name}: {filled:,} filled, {len(column) - filled:,} empty, {doubtful:,} to check.")
        return lines

    def examples(self) -> list[dict[str, Any]]:
        """The checked cells, as the written table would give them."""
        return [
            example
            for at, (row, text, own) in enumerate(zip(self.table.rows, self.texts, self.cells, strict=True))
            for cell in own.values()
            if cell.is_checked and text is not None
            for example in questions(row_name(row.cells, at), cell.field, text, cell.loose)
        ]

    def added(self) -> Added:
        """The columns that `headers` names."""
        added: dict[str, Column] = {}
        for name, field in self.fields.items():
            names = (
                name,
                currency_header(field) if field.type == "amount" else "",
                score_header(field, self.table.column),
            )
            added |= dict(zip(names, cells.columns_of(field, [own.get(name) for own in self.cells]), strict=True))
        first = set(self.urgent_rows())
        added[CHECKED] = Column(values=[self._mark(at, at in first) for at in range(len(self.cells))])
        return {header: added[header] for header in self.headers}

    def _mark(self, row: int, is_urgent: bool) -> str | None:
        old, own = self._marks[row], self.cells[row]
        if self.texts[row] is None:
            return old.spelled() or None
        states = {name: (old.checks(name), old.doubts.get(name)) for name in self._others}
        states |= {
            name: (own[name].is_checked, own[name].doubt) if name in own else (False, NOT_FILLED)
            for name in self.fields
        }
        tick = (old.tick or "x") if any(is_checked for is_checked, _ in states.values()) else ""
        left = {name: doubt for name, (is_checked, doubt) in states.items() if not is_checked}
        notes = {name: NOT_CHECKED if tick and doubt != NOT_FILLED else doubt for name, doubt in left.items()}
        return Mark(tick, {name: note for name, note in notes.items() if note}, old.remark).spelled(is_urgent)

    def result(self) -> Any:
        """A table in memory as a new one of its type, and any other as a list of dicts."""
        return (self.table.extend or self.table.records)(self.headers, self.added())

    def write(self, output: Name) -> None:
        """The table as it stands, to a new file."""
        new_file(output)
        self._written(writer_for(self.table, self.headers, as_path(output)), as_path(output))

    def _written(self, write: Write, output: Path) -> None:
        self._give_notes()
        if note := write(output, self.added(), self.table.is_private):
            self._on_note(note)


def _as_score(cell: object) -> float | None:
    try:
        score = float(spelled(plain(cell)).replace(",", "."))
    except ValueError:
        return None
    return score if 0 <= score <= 1 else None
