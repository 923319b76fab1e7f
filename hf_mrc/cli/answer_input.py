"""`hf-mrc answer --input`: a file's questions, answered in order, past any that are bad."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hf_mrc.answering.reader import ROUND_CHARACTERS, ROUND_SAMPLES, Reader
from hf_mrc.answering.tasks import FEATURES
from hf_mrc.cli import answer_files
from hf_mrc.cli.answer_files import Record
from hf_mrc.cli.flags import file_options
from hf_mrc.data.columns import NO_COLUMN, is_header
from hf_mrc.data.rows import fields_of, id_of, to_example
from hf_mrc.data.schema import Example, describe_ids
from hf_mrc.data.sources import Rows
from hf_mrc.documents.excerpts import Searchable
from hf_mrc.errors import InputError
from hf_mrc.fields.asker import each_or_error
from hf_mrc.terminal import shown

Item = tuple[object, Example | InputError]
_MOST_ERRORS_SHOWN = 5


def run(
    arguments: argparse.Namespace, load_reader: Callable[[], Reader], read_documents: Callable[[], Searchable | None]
) -> None:
    output = arguments.output
    if output is not None:
        answer_files.check_output(output)
        source = Path(arguments.input).expanduser()
        if output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"--output {output} is the input file. Choose another name.")
        if any(output.exists() and path.is_file() and output.samefile(path) for path in arguments.context_file or ()):
            raise InputError(f"--output {output} is one of the documents. Choose another name.")
    reading = file_options(arguments)
    if arguments.context_file is not None:
        if "context" in reading["columns"]:
            raise InputError("Give --context-file or a column for the context, not both.")
        reading["columns"]["context"] = NO_COLUMN
    rounds = _rounds(Rows(arguments.input, **reading), arguments.candidates)
    first = next(rounds)  # A file of the wrong kind is refused before the model is loaded.
    reader, failed = load_reader(), []
    reader([], candidates=arguments.candidates)  # Refuse bad options now, not once for every row.
    documents = read_documents()

    def questions() -> Iterator[list[Record]]:
        with tqdm(unit=" questions", disable=None) as progress:
            for items in chain([first], rounds):
                for records in _answer(reader, items, documents):
                    if "error" in records[0]:
                        failed.append(_label(records[0]))
                        if len(failed) <= _MOST_ERRORS_SHOWN:
                            progress.write(f"hf-mrc: {shown(records[0]['error'])}", file=sys.stderr)
                    yield records
                progress.update(len(items))
                sys.stdout.flush()

    if output is None:
        for record in chain.from_iterable(questions()):
            print(json.dumps(record) if arguments.json else _describe(record))
    else:
        more: tuple[str, ...] = answer_files.CITATION if documents else ()
        if arguments.second_reader is not None:
            more += ("reader",)
        if arguments.show_features:
            more += FEATURES
        answer_files.write(questions(), output, more)
    if failed:
        raise InputError(f"{describe_ids(failed)} could not be answered. All the others were.")


def _rounds(rows: Rows, candidates: list[str] | None) -> Iterator[list[Item]]:
    items: list[Item] = []
    characters, count, laid_out = 0, 0, False
    try:
        for index, row in enumerate(rows):
            name, example = _read(row, index, rows.name)
            if not isinstance(example, InputError):
                characters += len(example["context"])
                if candidates and not example.get("candidates"):
                    example["candidates"] = candidates
            with suppress(InputError):
                laid_out = laid_out or (isinstance(row, dict) and is_header(row))
            items.append((name, example))
            count += 1
            if len(items) >= ROUND_SAMPLES or characters >= ROUND_CHARACTERS:
                yield _of_a_known_layout(items, laid_out)
                items, characters = [], 0
    except InputError:  # The rows before a file's damage still get their answers.
        if laid_out and items:
            yield items
        raise
    if not count:
        raise InputError(f"There are no questions in {rows.name}.")
    if items:
        yield _of_a_known_layout(items, laid_out)


def _of_a_known_layout(items: list[Item], laid_out: bool) -> list[Item]:
    """If no row so far has had the columns, the fault is the file's and not a row's."""
    if not laid_out and all(isinstance(example, InputError) for _, example in items):
        raise items[0][1]  # type: ignore[misc]
    return items


def _read(row: object, index: int, source: str) -> Item:
    if isinstance(row, InputError):  # Its number could be another row's id.
        return getattr(row, "name", None), row
    name: object = None
    try:
        fields = fields_of(row)
        name = fields["id"] if type(fields.get("id")) is int else id_of(fields, index)
        return name, to_example(row, index, source, labelled=False)
    except InputError as error:
        return name, error


def _answer(reader: Reader, items: list[Item], documents: Searchable | None) -> Iterator[list[Record]]:
    sound = [example for _, example in items if not isinstance(example, InputError)]
    asked: list[Any] = [{**one, "context": documents} for one in sound] if documents else sound
    results: Iterator[Any] = iter(each_or_error(reader, asked))
    for name, example in items:
        result = example if isinstance(example, InputError) else next(results)
        if isinstance(result, InputError):
            yield [{"id": name, "error": str(result)}]
        else:
            yield [{"id": name, **answer} for answer in (result if isinstance(result, list) else [result])]


def _label(record: Record) -> str:
    return "no id" if record["id"] is None else str(record["id"])


def _describe(record: Record) -> str:
    outcome = f"error: {record['error']}" if "error" in record else answer_files.describe(record)
    return shown(f"{_label(record)}: {outcome}")
