"""`fill`: a table and some named questions, to the same table with their answers."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hf_mrc.answering.loading import open_reader
from hf_mrc.answering.reader import Reader
from hf_mrc.data.checks import is_blank
from hf_mrc.data.columns import checked_columns
from hf_mrc.data.layouts.filled import score_header
from hf_mrc.errors import InputError, Note, OnNote
from hf_mrc.fields.asker import Asker, ask_all, texts_of
from hf_mrc.fields.journal import Found, open_journal
from hf_mrc.fields.sources import Name, Source, open_table
from hf_mrc.fields.table import IN_MEMORY, Added, Write
from hf_mrc.files.encodings import checked_encoding
from hf_mrc.files.paths import as_path
from hf_mrc.files.tables.cells import SHEET_COLUMNS, SHEET_ROWS, guarded
from hf_mrc.files.tables.writers import WRITERS
from hf_mrc.terminal import shown
from hf_mrc.writing import new_file

MOST_NAMED = 20  # The most bad rows that are named one by one.
_NOT_TEXT = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_PADDED_CELLS = 1_000_000  # A larger table that would be 99% empty cells is refused.
_LONGEST_HEADER = 255  # Excel's limit, in a range that is formatted as a table.


def fill(
    source: Source,
    fields: Mapping[str, str],
    output: Name | None = None,
    *,
    model: Reader | Name | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Any:
    """The table with two more columns for each field: its answer, empty where there is none, and its score.

    A pandas frame, a `datasets.Dataset` or an Arrow table comes back as a new one of its type, and any other source
    as a list of dicts. A row that cannot be asked is named in a warning, and gets None in the new columns.

    Args:
        source: A CSV, TSV, xlsx, xls, ods, JSON Lines or Parquet file; a folder or a list of documents; or rows.
        fields: Each new column's name, with its question.
        output: A new file to write as well. If the call is interrupted, the same call goes on where it stopped.
        model: A pipeline, a folder or a Hub name. By default the bundled reader.
        columns: The column of text, as in `{"context": "Body"}`. By default, the one that has most words by far.
        encoding: That of text files. By default it is guessed.
        options: The pipeline's. A model that can abstain may do so, unless these say how.
    """
    notes: list[str] = []
    job = Job(source, fields, output, columns, encoding, on_note=notes.append)
    _warn(notes)
    reader = open_reader(model)
    with tqdm(total=job.size, unit=" rows", disable=None, delay=1) as bar:
        added = job.run(reader, options, lambda done: bar.update(done - bar.n))
    if job.problems:
        notes += [*job.problems[:MOST_NAMED], job.describe_problems()]
    _warn(notes)
    return (job.table.extend or job.table.records)(added)


def _warn(notes: list[str]) -> None:
    """Gives each note as a warning, and empties the list."""
    while notes:
        warnings.warn(shown(notes.pop(0)), stacklevel=3)


class Job:
    """Whatever can be refused without a model is refused when a job is made. `on_note` is given its notes."""

    def __init__(
        self,
        source: Source,
        fields: Mapping[str, str],
        output: Name | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        *,
        on_note: OnNote,
    ) -> None:
        self._on_note = on_note
        self.fields, named = _checked_fields(fields), dict(checked_columns(columns))
        if others := [field for field in named if field != "context"]:
            raise InputError(f"Only the context's column can be named here, not the {others[0]}'s.")
        if output is not None:
            new_file(output)
        self.output = None if output is None else as_path(output)
        self.table = table = open_table(source, named.get("context"), checked_encoding(encoding), on_note)
        self.headers = [
            header
            for field, question in self.fields.items()
            for header in (field, score_header(field, table.column, question))
        ]
        self._check_headers()
        self._write = None if self.output is None else self._writer(self.output)
        self._texts = texts_of(table)
        self.size = len(table.rows) - len(self.problems)
        if not self.size and table.name != IN_MEMORY:  # Rows in memory may be one batch of many.
            first = Note.of(self.problems[0])
            raise InputError(first.with_cause(f"Nothing in {table.name} can be read. {shown(first.cause)}"))
        for text in table.notes:
            on_note(text)

    @property
    def problems(self) -> list[str]:
        return [row.problem for row in self.table.rows if row.problem]

    def describe_problems(self) -> str:
        return f"{len(self.problems):,} of {len(self.table.rows):,} rows have no answers and no scores. The rest do."

    def run(self, reader: Reader, options: dict[str, Any], on_progress: Callable[[int], Any]) -> Added:
        """Asks, writes the output, and returns the new columns. `on_progress` is as for `ask_all`."""
        asker = Asker(reader, list(self.fields.values()), options)
        if self.output is None or self._write is None:
            return self._columns(ask_all(asker, self._texts, None, on_progress))
        with open_journal(self.output, asker.job) as journal:
            added = self._columns(ask_all(asker, self._texts, journal, on_progress))
            if note := self._write(self.output, added, self.table.is_private):
                self._on_note(note)
        return added

    def _columns(self, found: dict[str, Found | InputError]) -> Added:
        added: Added = {header: [] for header in self.headers}
        for row, text in zip(self.table.rows, self._texts, strict=True):
            own = [] if text is None else found[text]
            if isinstance(own, InputError):
                row.problem, own = f"{row.place}: {own}", []
            for column, value in zip_longest(added.values(), chain.from_iterable(own)):
                column.append(value)
        return added

    def _check_headers(self) -> None:
        taken = {" ".join(str(name).split()).casefold() for name in self.table.columns}
        for header in self.headers:
            if header.casefold() in taken:
                raise InputError(f"{self.table.name} has a column {header} already. Give the field another name.")
            if len(header) > _LONGEST_HEADER:
                raise InputError(f"The header {header[:60]}... would pass {_LONGEST_HEADER} characters. Shorten it.")
            taken.add(header.casefold())

    def _writer(self, output: Path) -> Write:
        table, suffix = self.table, output.suffix.lower()
        if suffix in table.copiers:
            return table.copiers[suffix](self.headers)
        if suffix not in WRITERS:
            raise InputError(f"The output {output} must end in {', '.join(dict.fromkeys([*table.copiers, *WRITERS]))}.")
        if suffix == ".xlsx" and len(table.rows) > SHEET_ROWS:
            raise InputError(f"A sheet holds {SHEET_ROWS:,} rows, and {table.name} has more. Write another format.")
        width = len(table.columns) + len(self.headers)
        if suffix == ".xlsx" and width > SHEET_COLUMNS:
            raise InputError(f"A sheet holds {SHEET_COLUMNS:,} columns, not {width:,}. Write another format.")
        own = sum(len(row.cells) + len(self.headers) for row in table.rows)
        if width * len(table.rows) > max(_PADDED_CELLS, 100 * own):
            raise InputError(f"The rows of {table.name} have {width:,} keys, and few in common. Write .jsonl.")
        table.notes += [f"{output} will have the rows of {table.name}, {note}." for note in table.conversion_notes]
        as_shown = suffix in (".csv", ".tsv")
        return lambda path, added, private: WRITERS[suffix](path, {**table.by_column(as_shown), **added}, private)


def parse_fields(lines: Iterable[str]) -> dict[str, str]:
    """From NAME=QUESTION, as people type it."""
    fields: dict[str, str] = {}
    for line in lines:
        name, _, question = map(str.strip, line.partition("="))
        if not name or not question:
            raise InputError(f"{line!r:.80} is not NAME=QUESTION, as in 'order=What is the order number?'.")
        if fields.setdefault(name, question) != question:
            raise InputError(f"Two fields are called {name}.")
    return fields


def _checked_fields(fields: object) -> dict[str, str]:
    """Each name and question on one line."""
    if not isinstance(fields, Mapping) or not fields:
        raise InputError(f'fields must look like {{"order": "What is the order number?"}}, not {fields!r:.80}.')
    checked = {}
    for name, question in fields.items():
        if not isinstance(name, str) or is_blank(name) or not isinstance(question, str) or is_blank(question):
            raise InputError(f"A field needs a name and a question, not {name!r:.40} and {question!r:.80}.")
        name, question = " ".join(name.split()), " ".join(question.split())
        if guarded(name) != name or " score (" in name.lower():
            raise InputError(
                f"{name!r:.80} cannot be a column's name. Use plain words that do not start with = + - or @."
            )
        if _NOT_TEXT.search(name + question):
            raise InputError(
                f"The field {name + '=' + question!a:.80} has a control character, or bytes that are not text."
            )
        if name in checked:
            raise InputError(f"Two fields are called {name}.")
        checked[name] = question
    return checked
