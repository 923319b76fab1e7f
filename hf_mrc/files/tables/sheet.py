"""A CSV file or a sheet of a workbook: its lines of cells, and the named rows below its header."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from hf_mrc.errors import InputError
from hf_mrc.files import limits
from hf_mrc.files.tables.header import SAMPLE, Cells, Wanted, filled, find_header

UNREAD = "unread line"  # The column that keeps a line which has no cells.


@dataclass(slots=True)
class Line:
    """Only the cells that hold something are kept, by their columns from 0, so a stray one far away costs nothing."""

    number: int  # From 1.
    cells: Cells = field(default_factory=dict)
    shown: dict[int, str] = field(default_factory=dict)  # In a workbook, numbers as their formats spell them.
    typed: str = ""  # In CSV, the line itself.
    width: int = 0  # In CSV, how many cells it has, empty ones too.
    problem: str | None = None

    def put(self, column: int, value: object, shown: str | None = None) -> None:
        """A whole number that is shown with leading zeros is a code, such as a zip code, and becomes that text."""
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        if shown and shown != str(value):
            if isinstance(value, int) and shown[0] == "0" and "".join(filter(str.isdigit, shown)).strip("0"):
                value = shown
            else:
                self.shown[column] = shown
        if value != "":
            self.cells[column] = value

    @property
    def is_empty(self) -> bool:
        return not self.problem and not any(str(cell).strip() for cell in self.cells.values())


@dataclass(slots=True)
class Row:
    place: str  # As a message names it.
    cells: dict[str, Any]
    problem: str | None = None  # Why it cannot be used.
    line: Line | None = None
    shown: dict[str, str] = field(default_factory=dict)


@dataclass
class Tab:
    """A sheet as its format's reader gives it."""

    title: str
    lines: Iterator[Line]
    is_hidden: bool = False
    hidden_columns: set[int] = field(default_factory=set)  # Known once a line has been read.
    part: str = ""  # In xlsx, the name of its file.
    dialect: dict[str, Any] = field(default_factory=dict)  # In CSV, the arguments of `csv.reader`.


class Sheet:
    """Its lines are read once, as they are needed."""

    def __init__(self, name: str, tab: Tab, header: Wanted | int | None, packed: int) -> None:
        """`header` is the header's place among the lines, or else what `find_header` looks for."""
        self.name, self.title, self.part, self.dialect = name, tab.title, tab.part, tab.dialect
        self.is_hidden, self.hidden_columns = tab.is_hidden, tab.hidden_columns
        self._rest, self._packed = tab.lines, packed
        self.top = list(islice((line for line in tab.lines if line.typed or not line.is_empty), SAMPLE))
        at = header if isinstance(header, int) else find_header([line.cells for line in self.top], header)
        self.header = None if at is None else self.top[at]
        self.above = self.top[:at]
        self.others: list[Line] = []  # The repeated headers and empty lines among the rows, if `rows` is to keep them.
        self.names: dict[int, str] = {}  # By column. A column without a name is added when a row has a cell in it.
        self._taken: set[str] = set()
        if self.header:
            for column in range(self.header.width) or self.header.cells:
                self._name(column, self.header.cells.get(column, ""))

    def _name(self, column: int, cell: object = "") -> None:
        name = str(cell) if str(cell).strip() else f"column {column + 1}"
        while name in self._taken:
            name += f" ({column + 1})"
        self._taken.add(name)
        self.names[column] = name

    def has(self, wanted: Wanted | None) -> bool:
        return find_header([line.cells for line in self.top], wanted) is not None

    def likely_names(self) -> list[object]:
        """For a refusal: the row that looks like a header, whatever names were wanted."""
        at = find_header([line.cells for line in self.top], None)
        return [] if at is None else list(self.top[at].cells.values())

    def rows(self, keep_others: bool = False) -> Iterator[Row]:
        """An empty cell is "", and one that a short line of CSV lacks is None."""
        header, size = self.header, 0
        assert header is not None
        if header.problem:
            raise InputError(header.problem)
        named = dict(self.names)
        for line in chain(self.top[len(self.above) + 1 :], self._rest):
            if line.is_empty or line.cells == header.cells:
                if keep_others:
                    self.others.append(line)
                continue
            place = f"{self.name}, row {line.number}"
            if line.width > header.width and max(filled(line.cells)) >= header.width:
                line.problem = (
                    f"{place}, has {line.width} cells under a header of {header.width}. "
                    "Put quotes around a cell that holds the delimiter."
                )
            if line.problem:
                yield Row(place, {UNREAD: line.typed.rstrip("\r\n")}, line.problem, line)
                continue
            cells = {
                name: line.cells.get(at, None if line.typed and at >= line.width else "") for at, name in named.items()
            }
            for at in () if line.typed else sorted(line.cells.keys() - named.keys()):
                if at not in self.names:
                    self._name(at)
                cells[self.names[at]] = line.cells[at]
            size += limits.VALUE_BYTES * len(cells) + sum(len(cell) for cell in cells.values() if type(cell) is str)
            limits.check_proportion(size, "bytes of cells", self._packed, self.name)
            yield Row(place, cells, None, line, {self.names[at]: text for at, text in line.shown.items()})
