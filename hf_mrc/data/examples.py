"""Finds out what a source is, and reads its examples."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_mrc.data.files import read_json_values
from hf_mrc.data.schema import Example, to_examples
from hf_mrc.errors import InputError

if TYPE_CHECKING:
    import datasets

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w-]*):(?P<split>\w.*)")


def read_examples(source: Source) -> "datasets.Dataset":
    """A dataset with the columns `id`, `title`, `context`, `question` and `answers`.

    `source` is a SQuAD 1.1 or 2.0 file, or a JSON or JSON Lines file of rows with those columns, plain
    or gzipped; a Hub dataset and its split, as in `rajpurkar/squad:train`; or the rows themselves.
    """
    from datasets import Dataset, Features, List, Value

    text = Value("string")
    answers = {"text": List(text), "answer_start": List(Value("int32"))}
    features = Features({"id": text, "title": text, "context": text, "question": text, "answers": answers})
    try:
        return Dataset.from_list(load_examples(source), features=features)
    except UnicodeEncodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end]
        raise InputError(f"A dataset cannot hold the half of a surrogate pair in {near!a}.") from None


def load_examples(source: Source) -> list[Example]:
    """`read_examples` as a list, without importing `datasets`."""
    if isinstance(source, Mapping):
        raise InputError(f"Expected examples, but got a mapping with {', '.join(map(str, source))}. Pick one split.")
    if not isinstance(source, str | os.PathLike):
        return to_examples(source, "the data")
    name, path = os.fspath(source), Path(source).expanduser()
    if not path.exists():
        if not (match := _HUB_NAME.fullmatch(name)):
            raise InputError(f"There is no file {name}. For a Hub dataset, add its split: rajpurkar/squad:train.")
        return to_examples(_from_hub(match["name"], match["split"]), name)
    values = read_json_values(path)
    if len(values) == 1 and isinstance(values[0], dict) and isinstance(values[0].get("data"), list):
        return to_examples(_squad_rows(values[0]["data"], name), name)
    return to_examples(values[0] if len(values) == 1 and isinstance(values[0], list) else values, name)


def _from_hub(name: str, split: str) -> Any:
    from datasets import load_dataset

    try:
        return load_dataset(name, split=split)
    except Exception as error:  # The client's network errors share no narrower base class.
        raise InputError(f"Cannot load {name}:{split} from the Hub: {error}") from error


def _squad_rows(articles: list[Any], source: str) -> Iterator[Any]:
    def children(parent: Any, key: str, what: str) -> list[dict[str, Any]]:
        items = parent.get(key) if isinstance(parent, dict) else None
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise InputError(f"{source} looks like SQuAD, but {what} has no list of objects under {key!r}.")
        return items

    for number, article in enumerate(articles):
        if isinstance(article, dict) and "question" in article:  # Flat rows under "data".
            yield article
            continue
        for paragraph in children(article, "paragraphs", f"article {number}"):
            for entry in children(paragraph, "qas", f"a paragraph of article {number}"):
                yield {**entry, "title": article.get("title"), "context": paragraph.get("context")}
