"""The flags that say how to read a file."""

import argparse
from typing import Any

from hf_mrc.errors import InputError
from hf_mrc.files.encodings import checked_encoding


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", type=_encoding, metavar="NAME", help="of text files, such as cp1250 (guessed)")


def add_reading_arguments(
    parser: argparse.ArgumentParser,
    form: str = "FIELD=NAME",
    text: str = "the file's own name for a field, as in question=Frage; may be repeated",
) -> None:
    parser.add_argument("--column", action="append", default=[], type=_column, metavar=form, help=text)
    add_encoding_argument(parser)


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """As `read_examples` takes them."""
    columns: dict[str, str] = {}
    for field, name in arguments.column:
        if columns.setdefault(field, name) != name:
            raise InputError(f"--column gives {field} two names, {columns[field]} and {name}.")
    return {"columns": columns, "encoding": arguments.encoding}


def _column(text: str) -> tuple[str, str]:
    field, _, name = text.partition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=NAME, as in question=Frage")
    return field.strip(), name


def _encoding(name: str) -> str | None:
    try:
        return checked_encoding(name)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None
