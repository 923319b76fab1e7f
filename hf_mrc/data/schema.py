"""The one shape of an example."""

from collections.abc import Iterable
from typing import NotRequired, TypedDict

from hf_mrc.data.names import UNNAMED
from hf_mrc.errors import InputError
from hf_mrc.terminal import shown

UNKNOWN_START = -1


class RowError(InputError):
    """A row that cannot be read, with what stands in the place of its id."""

    def __init__(self, message: str, name: object = None) -> None:
        super().__init__(message)
        self.name = name


class NothingAsked(RowError):
    """A row whose question or context is empty. A data set can do without it."""


Row = dict[str, object] | InputError  # As a table gives it, or the reason why it cannot.


class Rejected(dict[str, object]):
    """A row whose annotation was rejected or never submitted. It can be answered, but is no example."""


class Unchecked(Rejected):
    """A filled table's cell that nobody has marked as checked."""


class Answers(TypedDict):
    text: list[str]
    answer_start: list[int]


class Example(TypedDict):
    id: str
    title: str
    context: str
    question: str
    answers: Answers | None  # Empty for a question without an answer, and None where nobody has said.
    candidates: NotRequired[list[str]]  # In cloze data only. If it is empty, every word of the context competes.


class Examples(list[Example]):
    """Examples that have been checked and repaired, so that passing them on repeats neither."""

    def __init__(self, examples: Iterable[Example] = (), names: Iterable[str] = ()) -> None:
        super().__init__(examples)
        self.names = list(dict.fromkeys(names)) or [UNNAMED]  # Of their sources, for the model card. See names.py.


def require_answers(examples: list[Example], purpose: str) -> None:
    if missing := [example["id"] for example in examples if example["answers"] is None]:
        raise InputError(f"{purpose} needs `answers`, but they are missing from {describe_ids(missing)}.")


def answer_texts(example: Example) -> list[str]:
    return example["answers"]["text"] if example["answers"] else []


def has_unanswerable(examples: list[Example]) -> bool:
    return any(example["answers"] and not example["answers"]["text"] for example in examples)


def is_cloze(examples: Iterable[Example]) -> bool:
    return all("candidates" in example for example in examples)


def is_absent(example: Example) -> bool:
    """Whether it has references, and none is in its context. Reading the example has reported that."""
    answers = example["answers"]
    return answers is not None and set(answers["answer_start"]) == {UNKNOWN_START}


def distinct_lines(examples: list[Example]) -> list[str]:
    """The contexts' lines. Cloze documents are a window that slides over a book, so each line recurs in many."""
    return list(dict.fromkeys(line for example in examples for line in example["context"].split("\n")))


def describe_ids(ids: list[str]) -> str:
    noun, more = "question" if len(ids) == 1 else "questions", ", ..." if len(ids) > 3 else ""
    return f"{len(ids)} {noun} ({shown(', '.join(ids[:3]))}{more})"
