"""The tab "Ask": one question about a pasted text or dropped files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hf_mrc.answering.reader import Reader
from hf_mrc.app import examples
from hf_mrc.app.tab import Tab, action
from hf_mrc.app.uploads import joined
from hf_mrc.data.checks import is_blank
from hf_mrc.documents.collection import Documents
from hf_mrc.errors import InputError

SURE = 0.5  # An answer that scores less is shown as a guess.
LEAST_SHOWN = 0.02  # The score that a runner-up needs.
_RUNNERS_UP = 3


@dataclass(frozen=True)
class Citation:
    text: str  # All of it.
    start: int
    end: int
    score: float
    source: str  # Its file, page and place.

    @property
    def answer(self) -> str:
        return self.text[self.start : self.end]

    @property
    def is_guess(self) -> bool:
        return self.score < SURE


@dataclass(frozen=True)
class Found:
    question: str
    best: Citation | None
    others: list[Citation]


class Asking(Tab):
    name = "ask"

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self.files: list[Path] = []
        self.found: Found | None = None
        self._indexed: tuple[Documents, list[str]] | None = None  # With the notes of reading them.

    @action
    def add(self, dropped: list[Path]) -> None:
        self._hold(joined(self.files, dropped))
        self.type(source="files")

    @action
    def remove(self, file: str | None = None) -> None:
        """That file, or all."""
        self._hold([one for one in self.files if file not in (None, str(one))])

    @action
    def forget(self) -> None:
        """The answer is no longer about what the page shows."""
        self.found = None

    reopen = forget

    @action
    def example(self, question: str) -> None:
        self.type(source="text", text=examples.QUESTIONS[question], question=question)
        self.ask()

    @action
    def ask(self) -> None:
        self.found = None
        source, text, question = self.typed["source"], self.typed["text"], self.typed["question"]
        if source == "files" and not self.files:
            raise InputError("Drop some files, or paste a text.")
        if source != "files" and is_blank(text):
            raise InputError("Paste a text, or drop files.")
        if is_blank(question):
            raise InputError("Type a question.")
        documents = self._documents() if source == "files" else None
        reader = self._reader.noting(self.note)
        options = reader.options.updated(top_k=3 * _RUNNERS_UP, allow_overlap=False, whole_sentences=True)
        options = reader.free_to_abstain(options)
        answers = reader(question=question, context=documents or text, **vars(options))
        cited = [_cited(one, documents.texts[one["file"]] if documents else text) for one in answers if one["answer"]]
        best = cited.pop(0) if answers[0]["answer"] else None
        others = [one for one in cited if one.score >= LEAST_SHOWN and any(map(str.isalnum, one.answer))]
        self.found = Found(question, best, others[:_RUNNERS_UP])

    def _hold(self, files: list[Path]) -> None:
        self.files, self.found, self._indexed = files, None, None

    def _documents(self) -> Documents:
        if self._indexed is None:
            notes: list[str] = []
            self._indexed = Documents(self.files, on_note=notes.append), notes
        self.notes += self._indexed[1]
        return self._indexed[0]


def _cited(answer: dict[str, Any], text: str) -> Citation:
    parts = answer.get("file"), answer.get("place"), answer.get("page") and f"page {answer['page']}"
    return Citation(text, answer["start"], answer["end"], answer["score"], ", ".join(filter(None, parts)))
