"""The columns that are written into a table, and their values as each kind of file holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from hf_mrc.files.tables.cells import joined, spelled

if TYPE_CHECKING:
    import pyarrow

Kind = Literal["text", "date", "amount", "number", "score"]
DOUBT_COLOUR = "FFFFE699"
EXCEL_FORMATS = {"text": "@", "date": "yyyy-mm-dd", "amount": "#,##0.00##", "number": "General", "score": "General"}
_FEWEST_DECIMALS = {"amount": 2, "score": 4}


@dataclass
class Column:
    kind: Kind = "text"
    is_list: bool = False
    values: list[Any] = field(default_factory=list)  # One for each row.
    # By row, what a sheet or a CSV file holds instead, since its columns may mix text with numbers and dates.
    loose: dict[int, Any] = field(default_factory=dict)
    doubtful: set[int] = field(default_factory=set)

    def text(self, at: int, point: str = ".") -> str:
        """`point` is the decimal mark."""
        value = self.loose.get(at, self.values[at])
        items = value if isinstance(value, list) else [value]
        words = [spelled(item, point, _FEWEST_DECIMALS.get(self.kind, 0)) for item in items]
        return joined(words) if isinstance(value, list) else words[0]

    def cell(self, at: int) -> Any:
        """For a workbook, whose dates start in March 1900."""
        value = self.loose.get(at, self.values[at])
        return self.text(at) if self.is_list or (self.kind == "date" and str(value) < "1900-03") else value

    def excel_format(self) -> str:
        return EXCEL_FORMATS["text" if self.is_list else self.kind]

    def array(self) -> "pyarrow.Array":
        """With its type, which a column of None would not show. Words among dates or numbers make it text."""
        import pyarrow

        items = (item for value in self.values for item in (value if isinstance(value, list) else [value]))
        if self.kind != "text" and any(isinstance(item, str) for item in items):
            return Column(values=[self.text(at) for at in range(len(self.values))]).array()
        kind = {"text": pyarrow.string(), "date": pyarrow.date32()}.get(self.kind, pyarrow.float64())
        return pyarrow.array(_encodable(self.values), pyarrow.list_(kind) if self.is_list else kind)


Added = Mapping[str, Column]
# The names of the columns to write, each with that of the table's own column whose place it takes, if any.
Headers = Mapping[str, str | None]


def _encodable(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_encodable, value))
    return value.encode(errors="backslashreplace") if isinstance(value, str) else value


def merged(own: Mapping[Any, Any], headers: Headers, new: Mapping[str, Any]) -> dict[Any, Any]:
    """A row's cells or a table's columns, with each new one in the place of the one it replaces, or else at the end."""
    renamed = {old: name for name, old in headers.items() if old is not None}
    return {renamed.get(name, name): value for name, value in own.items()} | dict(new)
