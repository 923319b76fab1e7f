"""What the page's two buttons do. Each gives HTML, in which the user's text is escaped."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from hf_mrc.answering.reader import Reader
from hf_mrc.data.checks import is_blank
from hf_mrc.documents.collection import Documents
from hf_mrc.errors import InputError, Note
from hf_mrc.fields.job import MOST_NAMED, Job
from hf_mrc.fields.spelling import parse_fields
from hf_mrc.files.paths import labelled
from hf_mrc.files.tables.writers import WRITERS

SAME_FORMAT = "as the table"
PARTS: Any = Template(
    Path(__file__).with_name("parts.html.jinja").read_text(encoding="utf-8"),
    autoescape=True,
    trim_blocks=True,
    undefined=StrictUndefined,
).module
_RUNNERS_UP, _ROWS_SHOWN = 3, 20
_AROUND_BEST, _AROUND_OTHERS = 400, 80  # Characters on each side.
_MOST_CHOICES = 30
# How to give each setting here, where there are no flags.
_ADVICE = {"column": "Type its name under “Column of text”.", "encoding": "To be sure of its text, save it as UTF-8."}


class Actions:
    """Results are written below `folder`."""

    def __init__(self, reader: Reader, folder: Path) -> None:
        self._reader, self._folder = reader, folder

    def ask(self, text: str | None, files: list[str] | None, question: str | None) -> str:
        notes: list[str] = []
        try:
            body = self._answers(text or "", files or [], question or "", notes)
        except (InputError, OSError) as error:
            body = _problem(error)
        return _html(notes, body)

    def fill(
        self, files: list[str] | None, fields: str | None, column: str | None, ending: str, progress: Callable[..., Any]
    ) -> tuple[str, str | None]:
        """With the file to download."""
        notes: list[str] = []
        try:
            job = self._job(files or [], fields or "", (column or "").strip(), ending, notes)
            job.run(self._reader.noting(notes.append), {}, lambda done: progress((done, job.size), unit="rows"))
        except (InputError, OSError) as error:
            return _html(notes, _problem(error)), None
        header = [job.table.column, *(name for field in job.fields for name in (field, "score"))]
        columns = [
            [row.cells.get(job.table.column) for row in job.table.rows[:_ROWS_SHOWN]],
            *(one.values for one in [*job.added().values()][:-1]),
        ]
        body = PARTS.table(header, [map(_spelled, row) for row in zip(*columns, strict=False)])
        return _html(_summary(job) + notes, body), os.fspath(job.output) if job.output else None

    def _answers(self, text: str, files: list[str], question: str, notes: list[str]) -> str:
        if is_blank(text) == (not files):
            raise InputError("Clear either the text or the files." if files else "Paste a text, or drop files.")
        if is_blank(question):
            raise InputError("Type a question.")
        documents, reading_notes = _indexed(tuple(files)) if files else (None, [])
        notes += reading_notes
        reader = self._reader.noting(notes.append)
        options = reader.options.free_to_abstain() if reader.can_abstain else reader.options
        options = options.updated(top_k=3 * _RUNNERS_UP, allow_overlap=False)
        found = reader(question=question, context=documents or text, **vars(options))
        spans = [(one, documents.texts[one["file"]] if documents else text) for one in found if one["answer"]]
        best = _cited(*spans.pop(0), _AROUND_BEST) if found[0]["answer"] else None
        others = [_cited(*span, _AROUND_OTHERS) for span in spans if any(map(str.isalnum, span[0]["answer"]))]
        return PARTS.answers(best, others[:_RUNNERS_UP])

    def _job(self, files: list[str], fields: str, column: str, ending: str, notes: list[str]) -> Job:
        if not files:
            raise InputError("Drop a table, or some documents.")
        if is_blank(fields):
            raise InputError("Name a field, as in: order = What is the order number?")
        first = Path(files[0] if len(files) == 1 else "documents")
        if ending == SAME_FORMAT:
            ending = first.suffix if first.suffix.lower() in (*WRITERS, ".xlsm") else ".xlsx"
        name = f"{first.stem[:50]}-filled{ending}"
        output = labelled(Path(tempfile.mkdtemp(dir=self._folder), name), name)
        named = parse_fields(filter(str.strip, fields.splitlines()))
        return Job(_uploads(files), named, output, {"context": column} if column else None, on_note=notes.append)


def _uploads(files: Iterable[str]) -> list[Path]:
    """Each goes by its own name, with a number if an earlier one has that too."""
    paths, seen = [], Counter[str]()
    for path in map(Path, files):
        seen[path.name] += 1
        paths.append(labelled(path, path.name if seen[path.name] == 1 else f"{path.name} ({seen[path.name]})"))
    return paths


@lru_cache(2)
def _indexed(files: tuple[str, ...]) -> tuple[Documents, list[str]]:
    notes: list[str] = []
    return Documents(_uploads(files), on_note=notes.append), notes


def _summary(job: Job) -> list[str]:
    notes = [f"Filled {len(job.table.rows) - len(job.problems):,} rows from the column {job.table.column}."]
    if job.problems:
        notes += [*job.problems[:MOST_NAMED], job.describe_problems()]
    if len(job.table.rows) > _ROWS_SHOWN:
        notes.append(f"The first {_ROWS_SHOWN} are shown. The file has them all.")
    return notes


def _worded(note: Note) -> str:
    return f"{note.cause} {_ADVICE[note.setting]}" if note.setting else note.cause


def _problem(error: InputError | OSError) -> str:
    note = error.note if isinstance(error, InputError) else Note(error.strerror or str(error))
    return PARTS.problem(_worded(note), note.choices[:_MOST_CHOICES])


def _html(notes: list[str], body: str) -> str:
    html = PARTS.notes(dict.fromkeys(_worded(Note.of(text)) for text in notes)) + body
    return html.encode(errors="replace").decode()  # JSON may hold half of a surrogate pair.


def _cited(answer: dict[str, Any], text: str, around: int) -> dict[str, Any]:
    start, end = answer["start"], answer["end"]
    before, after = text[max(start - around, 0) : start], text[end : end + around]
    if start > around:
        before = "… " + before.split(" ", 1)[-1]
    if end + around < len(text):
        after = after.rsplit(" ", 1)[0] + " …"
    source = (answer.get("file") or "") + (f", page {answer['page']}" if answer.get("page") else "")
    return {**answer, "before": before, "after": after, "source": source}


def _spelled(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)
