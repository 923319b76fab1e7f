"""The ways to call the pipeline, reduced to a stream of checked (question, context) pairs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from hf_mrc.data.checks import checked, is_column
from hf_mrc.documents.excerpts import Searchable
from hf_mrc.errors import InputError

Shape = Literal["one", "list", "stream"]


@dataclass
class Sample:
    """What `create_sample` returns."""

    question_text: str
    context_text: str
    candidates: Any = None  # Checked by the pipeline, if its model reads them.
    documents: Searchable | None = None  # In place of the context's text.


def read_call(arguments: tuple[Any, ...], question: Any, context: Any) -> tuple[Iterator[Sample], Shape]:
    """The call's samples, and the shape that its result should have."""
    if len(arguments) == 2 and question is None and context is None and not any(map(_is_item, arguments)):
        (question, context), arguments = arguments, ()
    elif len(arguments) == 1 and question is None and context is not None:
        question, arguments = arguments[0], ()
    if not arguments:
        return _from_columns(question, context)
    if question is not None or context is not None:
        raise InputError("Pass either question= and context=, or items that hold both, not a mix of the two.")
    inputs: Any = arguments[0] if len(arguments) == 1 else list(arguments)
    if _is_item(inputs):
        samples, shape = _from_columns(*_fields(inputs, ""))
        return with_candidates(samples, shape, _candidates(inputs)), shape
    if hasattr(inputs, "__len__") and hasattr(inputs, "__getitem__") and not hasattr(inputs, "__iter__"):
        return _from_items(inputs[index] for index in range(len(inputs))), "stream"  # A torch Dataset.
    if not is_column(inputs):
        raise InputError(f"Expected a question and a context, but got only a {type(inputs).__name__}.")
    if hasattr(inputs, "__len__"):
        return iter(list(_from_items(inputs))), "list"  # Every item is checked before any work is done.
    return _from_items(inputs), "stream"


def with_candidates(samples: Iterator[Sample], shape: Shape, candidates: Any) -> Iterator[Sample]:
    """`candidates` is one list of words for all the samples, or a list with such a list for each."""
    if candidates is None:
        return samples
    candidates = list(candidates) if is_column(candidates) else candidates
    if shape == "one" or not isinstance(candidates, list) or not any(map(is_column, candidates)):
        return (replace(sample, candidates=candidates) for sample in samples)
    listed = list(samples)
    if len(listed) != len(candidates):
        raise InputError(f"There are {len(listed)} questions but {len(candidates)} lists of candidates.")
    return (replace(sample, candidates=own) for sample, own in zip(listed, candidates, strict=True))


def _sample(question: Any, context: Any, where: str, candidates: Any = None) -> Sample:
    if isinstance(context, Searchable):
        return Sample(checked(question, question, where)[0], "", candidates, context)
    return Sample(*checked(question, context, where), candidates)


def _candidates(item: Any) -> Any:
    return item.get("candidates") if isinstance(item, Mapping) else getattr(item, "candidates", None)


def _is_item(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "question_text")


def _fields(item: Any, where: str) -> tuple[Any, Any]:
    if isinstance(item, Mapping):
        return item.get("question"), item.get("context")
    if _is_item(item):
        return item.question_text, getattr(item, "documents", None) or item.context_text
    raise InputError(f"The input{where} must be a dict with a question and a context, not {type(item).__name__}.")


def _from_items(items: Iterable[Any]) -> Iterator[Sample]:
    for index, item in enumerate(items):
        where = f" of item {index}"
        yield _sample(*_fields(item, where), where, _candidates(item))


def _from_columns(question: Any, context: Any) -> tuple[Iterator[Sample], Shape]:
    if not is_column(question) and not is_column(context):
        return iter([_sample(question, context, "")]), "one"
    questions, contexts = (list(value) if is_column(value) else None for value in (question, context))
    if questions is None:
        questions = [question] * len(contexts or [])
    if contexts is None:
        contexts = [context] * len(questions)
    if len(questions) != len(contexts):
        raise InputError(f"There are {len(questions)} questions but {len(contexts)} contexts.")
    pairs = enumerate(zip(questions, contexts, strict=True))
    return iter([_sample(*pair, f" of item {index}") for index, pair in pairs]), "list"
