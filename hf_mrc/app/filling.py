"""The tab "Fill a table": drop, fill, correct, learn, fill again and download."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hf_mrc.app import examples, models
from hf_mrc.app.learning import Lesson, learn
from hf_mrc.app.review import Review
from hf_mrc.app.tab import Tab, action
from hf_mrc.app.task import Stopped, Task
from hf_mrc.app.uploads import joined, new_file
from hf_mrc.app.workbench import Workbench
from hf_mrc.data.checks import is_blank
from hf_mrc.data.field import Field
from hf_mrc.errors import InputError
from hf_mrc.fields.job import Job
from hf_mrc.fields.spelling import parse_fields

_CLOSING_SECONDS = 5


class Filling(Tab):
    """Downloads and models are written below `folder`. The actions on rows and cells are the `Review`'s."""

    name = "fill"

    def __init__(self, model: models.Model, folder: Path) -> None:
        super().__init__()
        self.model = self.own_model = model
        self.bench, self._folder = Workbench(self.lock, self.note), folder
        self.task: Task | None = None
        self.lesson: Lesson | None = None  # The last one.

    @property
    def review(self) -> Review | None:
        return self.bench.review

    @property
    def is_busy(self) -> bool:
        return self.task is not None and self.task.is_running

    @property
    def actors(self) -> list[object]:
        return [self, self.review]

    def close(self) -> None:
        if self.task:
            self.stop()
            self.task.wait(_CLOSING_SECONDS)

    @action
    def reopen(self) -> None:
        if is_blank(self.typed["fields"]) and self.review and self.review.job:
            self.type(fields=_spelled(self.review.job))

    @action
    def add(self, dropped: list[Path]) -> None:
        """Texts, a kept model, or both."""
        self._start("Reading", partial(self._open, joined([], dropped), None))

    @action
    def name_column(self, column: str) -> None:
        """The name shows where the header is."""
        self._start("Reading", partial(self._open, self.bench.headless, column.strip() or None))

    @action
    def example(self) -> None:
        (file := new_file(self._folder, "messages.csv")).write_text(examples.TABLE, encoding="utf-8")
        if is_blank(self.typed["fields"]):
            self.type(fields=examples.FIELDS)
        self.add([file])

    @action
    def remove(self, file: str | None = None) -> None:
        """That file, or all."""
        self._require_idle()
        self.bench.remove(file)

    @action
    def choose(self, sheet: str | None, column: str | None = None) -> None:
        self._start("Reading", partial(self.bench.choose, sheet or None, column))

    @action
    def fill(self) -> None:
        self._require_idle()
        self.bench.held()
        if is_blank(self.typed["fields"]):
            raise InputError("Name a field, as in: order = What is the order number?")
        fields = parse_fields(filter(str.strip, self.typed["fields"].splitlines()))
        self._start("Filling", partial(self._fill, self.bench.job_for(fields, self.typed["date_order"] or None)))

    @action
    def learn(self) -> None:
        if not (checked := self.bench.job().examples()):
            raise InputError("Correct or check some rows first. The model learns from those alone.")
        self._start("Learning", partial(self._learn, self.bench.job(), checked))

    @action
    def stop(self) -> None:
        if self.task:
            self.task.is_stopping = True

    @action
    def download(self, ending: str) -> Path:
        self._require_idle()
        review = self.bench.held()
        self.bench.job().write(file := new_file(self._folder, f"{review.source.stem}-filled{ending}"))
        review.is_saved = True
        return file

    @action
    def download_model(self) -> Path:
        file = new_file(self._folder, f"{self.bench.held().source.stem}-model.zip")
        models.pack(Path(self.model.name), self.model.fields, file)
        self.model.is_saved = True
        return file

    @action
    def use_own_model(self) -> None:
        self._require_idle()
        self.model, self.lesson = self.own_model, None

    def _start(self, title: str, work: Callable[[Task], None]) -> None:
        def reported(task: Task) -> None:
            with self.reporting(), suppress(Stopped):
                work(task)

        self._require_idle()
        self.task = Task(title, reported)

    def _require_idle(self) -> None:
        if self.task and self.task.is_running:
            raise InputError(f"{self.task.title} is under way. Wait for it, or stop it.")

    def _open(self, files: list[Path], column: str | None, task: Task) -> None:
        if parts := models.files_of_model(files):
            self.model, self.lesson = models.unpack(parts, self.own_model, self._folder), None
            self._add_fields(self.model.fields)
        if job := self.bench.open([file for file in files if file not in parts], column, task):
            self._add_fields(_spelled(job))
            if not self.bench.held().has_corrections:
                self.note(
                    "No row is marked as checked. Mark those that you have corrected, or filling may replace them."
                )

    def _add_fields(self, lines: str) -> None:
        """Typed fields stay, unless these have their names."""
        with self.lock:
            named = {_name(line): line for line in f"{self.typed['fields']}\n{lines}".splitlines() if line.strip()}
            self.type(fields="\n".join(named.values()))

    def _fill(self, job: Job, task: Task) -> None:
        task.begin("Filling")
        reader = self.model.reader.noting(self.note)
        job.run(reader, {}, lambda done: task.advance(done, job.size), lambda: task.is_stopping)
        with self.lock:
            self.bench.held().list_rows()
        if job.is_stopped:
            self.note(f"Stopped after {task.done:,} of {job.size:,} rows, which are kept.")
        elif job.problems:
            self.note(job.describe_problems())

    def _learn(self, job: Job, checked: list[dict[str, Any]], task: Task) -> None:
        asked = {(one["question"], one["context"]) for one in checked}
        start = self.model.start_for(asked)
        self.lesson = learn(checked, start.name, Path(tempfile.mkdtemp(dir=self._folder)), task)
        if self.lesson.folder:
            title, reader = f"learned from {len(checked):,} examples", self.own_model.sibling(self.lesson.folder)
            self.model = models.Model(reader, self.lesson.folder, title, _spelled(job), start, asked, is_saved=False)
            self._fill(job, task)


def _spelled(job: Job) -> str:
    return "\n".join(f"{field.label} = {field.question}" for field in job.fields.values())


def _name(line: str) -> str:
    return Field.of(line.partition("=")[0].strip(), "").name.casefold()
