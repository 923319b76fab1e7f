"""What a layout is, and the cursor through which it finds a record's columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hf_mrc.data.cells import to_offset
from hf_mrc.data.columns import ANSWER_FIELDS, Named, describe_keys, find_columns, lacks_columns, plain_name
from hf_mrc.errors import InputError

Record = Mapping[str, Any]
Keys = frozenset[str]

_TEXT_FIELDS = ("id", "title", "context", "question", "candidates")
_ANSWER_NAMES = ("answer", "answers", "answertext", "answerspan")


class Cursor:
    """One pass over a source: where it is, and the user's names for its columns."""

    def __init__(self, source: str, named: Named) -> None:
        self.source, self.named, self.number = source, named, 0
        self.layout: str | None = None  # That of the latest record that had one.
        self.answer_name = next((name for field, name in named if field in ANSWER_FIELDS), None)
        self.textless = 0  # Rows of a filled table that were passed over.
        self.has_checked_rows = False  # So far, in a filled table.
        self.stray_mark = ""  # Tells of its first mark that says neither yes nor no.
        self._unseen = dict(named)
        self._keys: dict[object, None] = {}  # Those met, for as long as a named column is not among them.

    @property
    def where(self) -> str:
        return f"Item {self.number} of {self.source}"

    def has_named(self, field: str) -> bool:
        return any(field == own for own, _ in self.named)

    def fields(self, record: Record) -> dict[str, Any]:
        """The record's values by the names of their fields. It must have a question and a context."""
        keys: tuple[Any, ...] = tuple(record)
        columns = find_columns(keys, self.named)
        if "question" not in columns or "context" not in columns:
            raise lacks_columns(self.where, keys, self.named)
        self._saw(columns, keys)
        return {field: record[keys[place]] for field, place in columns.items()}

    def column(self, record: Record, usual: str) -> str:
        """The context's column in a layout that knows which it is, unless the user has named another."""
        name = dict(self.named).get("context", usual)
        if not self.number:
            self._unseen["context"] = name
        self._saw(["context"] if name in record else [], tuple(record))
        return name

    def renamed(self, record: Record) -> Record:
        """A row that reads rightly by the usual names."""
        return self.fields(record) if self.named else record

    def unlabelled(self, record: Record) -> dict[str, Any]:
        return {field: value for field, value in self.fields(record).items() if field in _TEXT_FIELDS}

    def answer_key(self, keys: Iterable[object]) -> Any:
        """Which of a tool's controls or keys the user has named for the answer or, failing that, is called so."""
        keys = tuple(keys)
        if self.answer_name is None:
            return next((key for key in keys if is_answer_name(key)), None)
        key = next((key for key in keys if plain_name(key) == plain_name(self.answer_name)), None)
        self._saw(() if key is None else ANSWER_FIELDS, keys)
        return key

    def _saw(self, fields: Iterable[str], keys: tuple[object, ...]) -> None:
        if self._unseen:
            for field in fields:
                self._unseen.pop(field, None)
            if len(self._keys) < 100:
                self._keys |= dict.fromkeys(keys)

    def require_named_columns(self) -> None:
        """One row may lack a column. If all do, its name is mistyped."""
        if self._unseen and self._keys:
            field, name = next(iter(self._unseen.items()))
            raise InputError(f"{self.source} has no column {name} for the {field}, only {describe_keys(self._keys)}.")

    def children(self, parent: Record, key: str) -> list[Record]:
        items = listed(parent.get(key))
        if items is None or not all(isinstance(item, Mapping) for item in items):
            raise InputError(f"{self.where} has no list of objects under {key!r}.")
        return items


@dataclass(frozen=True)
class Layout:
    name: str  # As `inspect` shows it.
    has_keys: Callable[[Keys], object]  # Asked once for all the records with these keys.
    rows: Callable[[Record, Cursor], Iterable[Any]]
    has_values: Callable[[Record, Cursor], object] = lambda record, cursor: True
    has_own_header: bool = False  # Its keys make a table's header, even without a question and a context.
    holds_records: bool = False  # What it gives may be in any layout.


def having(*keys: str) -> Callable[[Keys], bool]:
    return frozenset(keys).issubset


def is_flat(keys: Iterable[object]) -> bool:
    return {"question", "context"}.issubset(keys)


def listed(value: Any) -> list[Any] | None:
    """A list, also from NumPy's. None for any other value."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if isinstance(value, list) else None


def is_answer_name(name: object) -> bool:
    return plain_name(name) in _ANSWER_NAMES


def answer_spans(spans: list[Record]) -> list[Record]:
    """Where a project has a label called "answer", spans with its other labels are no answers."""
    labelled = [span for span in spans if any(map(is_answer_name, listed(span.get("labels")) or [span.get("label")]))]
    return labelled or spans


def references(spans: list[Record], cursor: Cursor, start: str = "start", end: str = "end") -> list[Record]:
    """References from the spans of a tool that may write no text."""
    found: list[Record] = []
    for span in answer_spans(spans):
        first, last = (to_offset(span.get(key), f" of {cursor.where}") for key in (start, end))
        if min(first, last) < 0:
            raise InputError(f"{cursor.where} needs {start} and {end} in each span.")
        found.append({"start": first, "end": last, **({"text": span["text"]} if span.get("text") else {})})
    return found
