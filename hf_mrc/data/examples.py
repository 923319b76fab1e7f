"""Reads a source's examples, whole or not at all."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from hf_mrc.data.names import public_name
from hf_mrc.data.repairs import Repairs
from hf_mrc.data.rows import to_example
from hf_mrc.data.schema import Examples, NothingAsked, Rejected, Unchecked
from hf_mrc.data.sources import Rows, Source
from hf_mrc.errors import InputError
from hf_mrc.files import limits

if TYPE_CHECKING:
    import datasets

_ROWS_IN_A_TABLE = 10_000  # Arrow needs several times a table's size to build it.


def read_examples(
    source: Source, strict: bool = False, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> "datasets.Dataset":
    """A dataset with the columns `id`, `title`, `context`, `question` and `answers`, and for cloze data `candidates`.

    Args:
        source: A JSON, JSON Lines, CSV, TSV, xlsx, Parquet or cloze file, plain or packed; a folder of
            `.question` files; a Hub dataset, as in `rajpurkar/squad:train` or `cam-cst/cbt:NE:train`; or the rows.
        strict: Refuse wrong offsets, ambiguous or absent answers and empty questions, instead of reporting them.
        columns: The source's own names for fields, as in `{"question": "Frage"}`.
        encoding: That of a text file. By default it is guessed.
    """
    from datasets import Dataset, Features, List, Value, concatenate_datasets

    examples = load_examples(source, strict, columns=columns, encoding=encoding)
    text = Value("string")
    answers = {"text": List(text), "answer_start": List(Value("int32"))}
    features = Features({"id": text, "title": text, "context": text, "question": text, "answers": answers})
    if any("candidates" in example for example in examples):
        features["candidates"] = List(text)
    try:
        parts = (examples[first : first + _ROWS_IN_A_TABLE] for first in range(0, len(examples), _ROWS_IN_A_TABLE))
        tables = ({name: [example.get(name) for example in part] for name in features} for part in parts)
        dataset = concatenate_datasets([Dataset.from_dict(part, features=features) for part in tables])
    except UnicodeEncodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end]
        raise InputError(f"A dataset cannot hold the half of a surrogate pair in {near!a}.") from None
    dataset.info.dataset_name = ", ".join(examples.names)
    return dataset


def load_examples(
    source: Source, strict: bool = False, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Examples:
    """`read_examples` as a list, without importing `datasets`."""
    if isinstance(source, Examples) and source:
        return source
    examples, repairs = collect(Rows(source, columns, encoding))
    examples.names = [public_name(source)]
    repairs.report(strict)
    return examples


def collect(rows: Rows, errors: list[str] | None = None) -> tuple[Examples, Repairs]:
    """A bad row stops the reading, unless it is only empty or there is a list of `errors` to note it in."""
    examples, repairs = Examples(), Repairs()
    contexts: dict[str, str] = {}  # Flat files repeat a passage for each question. One copy is kept.
    failures: list[str] = []  # Since the last good row.
    for index, row in enumerate(rows):
        try:
            if isinstance(row, InputError):
                raise row
            example = to_example(row, index, rows.name, labelled=not isinstance(row, Unchecked))
        except InputError as error:
            if isinstance(error, NothingAsked):
                repairs.empty.append(str(error.name))
            elif errors is None:
                raise
            else:
                errors.append(str(error))
            failures.append(str(error))
            if len(failures) > limits.BAD_ROWS:
                raise InputError(
                    f"{rows.name} has more than the limit of {limits.BAD_ROWS:,} unreadable rows in a row. "
                    f"The first: {failures[0]}"
                ) from None
            continue
        failures.clear()
        if isinstance(row, Rejected):
            (repairs.unchecked if isinstance(row, Unchecked) else repairs.rejected).append(example["id"])
            continue
        example["context"] = contexts.setdefault(example["context"], example["context"])
        repairs.repair(example)
        examples.append(example)
    if repairs.rejected and not examples:
        raise InputError(f"Every annotation in {rows.name} was rejected, ignored or not submitted.")
    if not examples:
        raise InputError(failures[0] if failures else f"There are no questions in {rows.name}.")
    return examples, repairs
