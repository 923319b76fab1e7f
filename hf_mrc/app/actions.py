"""What the page's two buttons do. Each gives HTML, in which the user's text is escaped."""

import logging
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from hf_mrc.answering.reader import Reader
from hf_mrc.checks import is_blank
from hf_mrc.documents.collection import Documents
from hf_mrc.errors import InputError
from hf_mrc.fields.filling import MOST_NAMED, Job, parse_fields
from hf_mrc.files.encodings import HOW_TO_NAME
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
_NAME_THE_COLUMN = re.compile(r"Name the column, as in --column .*", re.DOTALL)


class Actions:
    """One runs at a time, since each gathers the process's warnings. Results are written below `folder`."""

    def __init__(self, pipeline: Reader, folder: Path, abstain: bool | None = None) -> None:
        self._pipeline, self._folder, self._abstain = pipeline, folder, abstain

    def ask(self, text: str | None, files: list[str] | None, question: str | None) -> str:
        with _reply(files or []) as reply:
            if is_blank(text or "") == (not files):
                raise InputError("Clear either the text or the files." if files else "Paste a text, or drop files.")
            if is_blank(question or ""):
                raise InputError("Type a question.")
            documents = None
            if files:
                documents, notes = _indexed(tuple(files))
                reply.notes += notes
            abstain = self._pipeline.can_abstain if self._abstain is None else self._abstain
            options = {"top_k": 3 * _RUNNERS_UP, "allow_overlap": False, "handle_impossible_answer": abstain}
            found = self._pipeline(question=question, context=documents if files else text, **options)
            spans = [(one, documents.texts[one["file"]] if documents else text or "") for one in found if one["answer"]]
            best = _cited(*spans.pop(0), _AROUND_BEST) if found[0]["answer"] else None
            others = [_cited(*span, _AROUND_OTHERS) for span in spans if any(map(str.isalnum, span[0]["answer"]))]
            reply.body = PARTS.answers(best, others[:_RUNNERS_UP])
        return reply.html

    def fill(
        self, files: list[str] | None, fields: str | None, column: str | None, ending: str, progress: Callable[..., Any]
    ) -> tuple[str, str | None]:
        """With the file to download."""
        output = None
        with _reply(files or []) as reply:
            if not files:
                raise InputError("Drop a table, or some documents.")
            if is_blank(fields or ""):
                raise InputError("Name a field, as in: order = What is the order number?")
            first = Path(files[0] if len(files) == 1 else "documents")
            if ending == SAME_FORMAT:
                ending = first.suffix if first.suffix.lower() in (*WRITERS, ".xlsm") else ".xlsx"
            path = Path(tempfile.mkdtemp(dir=self._folder), f"{first.stem[:50]}-filled{ending}")
            reply.paths.append(str(path))
            named = parse_fields(filter(str.strip, (fields or "").splitlines()))
            job = Job(files, named, path, {"context": column.strip()} if column and column.strip() else None)
            if job.table.is_of_files:
                for row in job.table.rows:
                    row.cells["file"] = Path(row.place).name
            options = {"handle_impossible_answer": self._abstain}
            added = job.run(self._pipeline, options, lambda done: progress((done, job.size), unit="rows"))
            reply.notes.append(
                f"Filled {len(job.table.rows) - len(job.problems):,} rows from the column {job.table.column}."
            )
            reply.notes += [*job.problems[:MOST_NAMED], *[job.describe_problems()] * bool(job.problems)]
            if len(job.table.rows) > _ROWS_SHOWN:
                reply.notes.append(f"The first {_ROWS_SHOWN} are shown. The file has them all.")
            header = [job.table.column, *(name for field in job.fields for name in (field, "score"))]
            columns = [[row.cells.get(job.table.column) for row in job.table.rows[:_ROWS_SHOWN]], *added.values()]
            reply.body = PARTS.table(header, [map(_spelled, row) for row in zip(*columns, strict=False)])
            output = str(path)
        return reply.html, output


class _Reply:
    def __init__(self, paths: list[str]) -> None:
        self.paths, self.notes, self.body, self.html = list(paths), list[str](), "", ""

    def for_the_page(self, text: str) -> str:
        """Without the folders of the uploads, or advice that is for the command."""
        for path in self.paths:
            text = text.replace(os.path.dirname(path) + os.sep, "")
        text = _NAME_THE_COLUMN.sub("Type its name under “Column of text”.", text)
        return text.replace(HOW_TO_NAME, "save it as UTF-8")


@contextmanager
def _reply(paths: list[str]) -> Iterator[_Reply]:
    """Makes `html` of the notes and the body, or of the user's mistake."""
    reply = _Reply(paths)
    with _gathered() as said:
        try:
            yield reply
        except (InputError, OSError) as error:
            reply.body = PARTS.problem(reply.for_the_page(str(error)))
    html = PARTS.notes(map(reply.for_the_page, reply.notes + said)) + reply.body
    reply.html = html.encode(errors="replace").decode()  # JSON may hold half of a surrogate pair.


@contextmanager
def _gathered() -> Iterator[list[str]]:
    """The library's warnings and notes, once the block has ended."""
    said, handler, logger = list[str](), BufferingHandler(10**6), logging.getLogger("hf_mrc")
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            yield said
    finally:
        logger.removeHandler(handler)
    said += [record.getMessage() for record in handler.buffer]
    said += [str(one.message) for one in caught if one.category is UserWarning]


@lru_cache(2)
def _indexed(files: tuple[str, ...]) -> tuple[Documents, list[str]]:
    with _gathered() as said:
        documents = Documents(files)
    return documents, said


def _cited(answer: dict[str, Any], text: str, around: int) -> dict[str, Any]:
    start, end = answer["start"], answer["end"]
    before, after = text[max(start - around, 0) : start], text[end : end + around]
    if start > around:
        before = "… " + before.split(" ", 1)[-1]
    if end + around < len(text):
        after = after.rsplit(" ", 1)[0] + " …"
    source = Path(answer.get("file") or "").name + (f", page {answer['page']}" if answer.get("page") else "")
    return {**answer, "before": before, "after": after, "source": source}


def _spelled(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)
