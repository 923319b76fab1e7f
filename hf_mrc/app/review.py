"""Going through a table: the rows that are listed, the cell that is open, and its correction."""

import uuid
from collections.abc import Iterator

from hf_mrc.app.source import Source
from hf_mrc.app.tab import action
from hf_mrc.data.checks import is_blank
from hf_mrc.errors import InputError
from hf_mrc.fields.cells import Cell
from hf_mrc.fields.job import Job

PAGE_ROWS = 50
LISTS = {
    "all": "All rows",
    "doubtful": "Rows with a cell to check",
    "worth": "Rows most worth correcting",
    "checked": "Checked rows",
    "bad": "Rows that cannot be read",
}


class Review:
    """Before there is a job, it shows the rows alone."""

    def __init__(self, source: Source, job: Job | None) -> None:
        self.source, self.job = source, job
        self.key = uuid.uuid4().hex  # An edit names it, so that one from a stale window cannot land in another table.
        self.row, self.field, self.is_saved = 0, "", True
        self.kind, self.words = "all", ""
        self.list_rows()

    @property
    def names(self) -> list[str]:
        return list(self.job.fields) if self.job else []

    def cells(self, at: int) -> dict[str, Cell]:
        return self.job.cells[at] if self.job else {}

    def problem(self, at: int) -> str | None:
        return (self.job or self.source).table.rows[at].problem

    def is_checked(self, at: int) -> bool:
        return bool(self.job and self.job.is_checked(at))

    def doubts(self, at: int) -> list[str]:
        """The names of the row's cells to check."""
        return [name for name, cell in self.cells(at).items() if cell.doubt and not cell.is_checked]

    @property
    def every_row(self) -> range:
        return range(len(self.source.table.rows))

    @property
    def checked_rows(self) -> int:
        return sum(map(self.is_checked, self.every_row))

    @property
    def doubtful_cells(self) -> int:
        return sum(len(self.doubts(at)) for at in self.every_row)

    @property
    def has_corrections(self) -> bool:
        return any(cell.is_checked for at in self.every_row for cell in self.cells(at).values())

    @property
    def text(self) -> str:
        """The open row's, as its cells' spans count it."""
        return (self.job and self.job.texts[self.row]) or self.source.text_of(self.row)

    @action
    def list_rows(self, kind: str | None = None, words: str | None = None) -> None:
        """The list then stays as it is, so that a row does not vanish as it is corrected."""
        self.kind, self.words = kind or self.kind, self.words if words is None else words
        wanted = self.words.strip().casefold()
        self.listed = [
            at
            for at in self._rows_of(self.kind)
            if not wanted or wanted in f"{self.source.id_of(at)}\n{self.source.text_of(at)}".casefold()
        ]
        self._places = {at: place for place, at in enumerate(self.listed)}
        if self.listed and (self.row not in self._places or kind == "worth"):
            self.row = self.listed[0]

    def _rows_of(self, kind: str) -> list[int]:
        if kind == "worth":
            return self.job.worth_correcting() if self.job else []
        tests = {"doubtful": self.doubts, "checked": self.is_checked, "bad": self.problem}
        return [at for at in self.every_row if kind not in tests or tests[kind](at)]

    @property
    def place(self) -> int:
        """Of the open row, in the list."""
        return self._places.get(self.row, 0)

    @property
    def page(self) -> range:
        """The places that are drawn."""
        first = self.place - self.place % PAGE_ROWS
        return range(first, min(first + PAGE_ROWS, len(self.listed)))

    @action
    def open(self, row: int, field: str = "") -> None:
        self.row, self.field = min(row, self.every_row[-1]), field

    @action
    def move(self, places: int) -> None:
        if self.listed:
            self.row = self.listed[max(0, min(self.place + places, len(self.listed) - 1))]
            self.field = next(iter(self.doubts(self.row)), "")

    @action
    def next_doubt(self) -> None:
        """After the open cell, and then round from the top. A list that has none gives way to all rows."""
        if not any(map(self.doubts, self.listed)):
            self.list_rows("all", "")
        if not (found := next(self._doubts_ahead(), None)):
            raise InputError("No cell is left to check.")
        self.row, self.field = found

    def _doubts_ahead(self) -> Iterator[tuple[int, str]]:
        passed = self.names[: self.names.index(self.field) + 1] if self.field in self.names else []
        yield from ((self.row, name) for name in self.doubts(self.row) if name not in passed)
        for at in self.listed[self.place + 1 :] + self.listed[: self.place + 1]:
            yield from ((at, name) for name in self.doubts(at))

    @action
    def correct(self, key: str, row: int, field: str, words: str) -> None:
        self._job(key).correct(row, field, words)
        self.field, self.is_saved = field, False

    @action
    def take(self, key: str, row: int, field: str, words: str, start: int) -> None:
        """The words that are selected in the text. A list gets one more."""
        if is_blank(words):
            raise InputError("First select the answer's words in the text.")
        job = self._job(key)
        earlier = job.cells[row][field].text if job.fields[field].is_list else ""
        self.correct(key, row, field, f"{earlier}; {words}" if earlier else words.strip())
        for item in job.cells[row][field].items:  # The text may have the same words elsewhere too.
            if (at := words.find(item.words)) >= 0:
                item.span = start + at, start + at + len(item.words)

    @action
    def check(self, key: str, row: int, checked: bool, places: int = 0) -> None:
        self._job(key).check(row, checked)
        self.is_saved = False
        if places:
            self.move(places)

    @action
    def check_listed(self, key: str, checked: bool) -> None:
        """For a table that was corrected elsewhere."""
        for row in self.listed:
            self.check(key, row, checked)

    def _job(self, key: str) -> Job:
        if key != self.key or self.job is None:
            raise InputError("The table has changed meanwhile. Make that correction again.")
        return self.job

    def marks(self) -> list[tuple[int, int, str]]:
        """The open row's answers in its text, with their classes. The open cell's come first."""
        cells, doubts = self.cells(self.row), self.doubts(self.row)
        names = sorted((name for name in cells if cells[name].spans), key=lambda name: name != self.field)
        marks = []
        for name in names:
            kind = f"{'guess' if name in doubts else 'sure'} cell-{self.names.index(name)}"
            if name == (self.field or names[0]):
                kind += " chosen"
            marks += [(*span, kind) for span in cells[name].spans]
        return marks
