"""The table that is being worked on, and how another takes its place."""

import threading
from collections.abc import Mapping
from pathlib import Path

from hf_mrc.app.ledger import Ledger
from hf_mrc.app.review import Review
from hf_mrc.app.source import Source, open_source
from hf_mrc.app.task import Task
from hf_mrc.app.uploads import joined
from hf_mrc.data.layouts.filled import filled_fields
from hf_mrc.errors import InputError, OnNote
from hf_mrc.fields.job import Job
from hf_mrc.fields.table import matching


class Workbench:
    """`lock` is held while the review is exchanged."""

    def __init__(self, lock: threading.RLock, on_note: OnNote) -> None:
        self._lock, self._on_note, self._ledger = lock, on_note, Ledger()
        self.review: Review | None = None
        self.headless: list[Path] = []  # A dropped table whose header was not found.
        self._fields: Mapping[str, str] | None = None  # As the job was given them.
        self._date_order: str | None = None

    def held(self) -> Review:
        if self.review is None:
            raise InputError("Drop a table, or some documents.")
        return self.review

    def job(self) -> Job:
        if (job := self.held().job) is None:
            raise InputError("Fill the table first.")
        return job

    def open(self, files: list[Path], column: str | None, task: Task) -> Job | None:
        """Documents join documents, and anything else takes the table's place. A filled table has a job at once."""
        documents = self.review.source if self.review and self.review.source.table.is_of_files else None
        held, self.headless = documents.files if documents else [], []
        if not (files := joined(held, files)[len(held) :]):
            return None
        try:
            source = open_source(files, None, column, self._on_note, task)
        except InputError as error:
            self.headless = files if error.note.setting == "column" else []
            raise
        if documents and source.table.is_of_files:
            self._change(documents.plus(source))
            return None
        self._show(source)
        return self.job_for(None, self._date_order) if filled_fields(source.table.columns) else None

    def choose(self, sheet: str | None, column: str | None, task: Task) -> None:
        """Another sheet keeps the column, if it has that too."""
        source = self.held().source
        if column is None and (not sheet or matching(source.table.column, source.table.sheets[sheet])):
            column = source.table.column
        self._change(open_source(source.files, sheet, column, self._on_note, task))

    def remove(self, file: str | None) -> None:
        if file is not None and len((source := self.held().source).files) > 1:
            self._change(source.without(file))
        else:
            self._show(None)

    def job_for(self, fields: Mapping[str, str] | None, date_order: str | None) -> Job:
        """The same job for the same wishes, so that a stopped one goes on."""
        review = self.held()
        if not review.job or (fields, date_order) != (self._fields, self._date_order):
            self._show(review.source, Job(review.source.table, fields, date_order=date_order, on_note=self._on_note))
            self._fields, self._date_order = fields, date_order
        return self.job()

    def _change(self, source: Source) -> None:
        """To other rows or another column, with the same fields."""
        job = self.held().job
        self._show(source)
        if job:
            self.job_for({field.label: field.question for field in job.fields.values()}, self._date_order)

    def _show(self, source: Source | None, job: Job | None = None) -> None:
        with self._lock:
            if old := self.review:
                self._ledger.keep(old)
                if not old.is_saved and (not source or source.fingerprint != old.source.fingerprint):
                    name = old.source.table.name
                    self._on_note(f"Your corrections of {name} are not downloaded. Drop and fill it again to get them.")
            self.review = Review(source, job) if source else None
            if self.review:
                self._ledger.restore(self.review)
