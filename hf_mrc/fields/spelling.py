"""The fields as a call or a command gives them."""

import re
from collections.abc import Iterable, Mapping

from hf_mrc.data.checks import is_blank
from hf_mrc.data.field import TYPES, Field
from hf_mrc.errors import InputError, OnNote
from hf_mrc.files.tables.cells import guarded

_NOT_TEXT = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def parse_fields(lines: Iterable[str]) -> dict[str, str]:
    """From NAME=QUESTION, as people type it."""
    fields: dict[str, str] = {}
    for line in lines:
        name, _, question = map(str.strip, line.partition("="))
        if not name or not question:
            raise InputError(f"{line!r:.80} is not NAME=QUESTION, as in 'order=What is the order number?'.")
        if fields.setdefault(name, question) != question:
            raise InputError(f"Two fields are called {name}.")
    return fields


def checked_fields(fields: object, on_note: OnNote) -> list[Field]:
    """Each name and question on one line."""
    if not isinstance(fields, Mapping) or not fields:
        raise InputError(f'fields must look like {{"order": "What is the order number?"}}, not {fields!r:.80}.')
    checked: dict[str, Field] = {}
    for label, question in fields.items():
        if not isinstance(label, str) or is_blank(label) or not isinstance(question, str) or is_blank(question):
            raise InputError(f"A field needs a name and a question, not {label!r:.40} and {question!r:.80}.")
        label, question = " ".join(label.split()), " ".join(question.split())
        name = (field := Field.of(label, question)).name
        if not name or guarded(name) != name or " score (" in name.lower():
            raise InputError(
                f"{label!r:.80} cannot be a column's name. Use plain words that do not start with = + - or @."
            )
        if _NOT_TEXT.search(name + question):
            raise InputError(
                f"The field {name + '=' + question!a:.80} has a control character, or bytes that are not text."
            )
        if (first := checked.setdefault(name.casefold(), field)) is not field:
            case = "" if first.name == name else f" and {name}, which are one name to a spreadsheet"
            raise InputError(f"Two fields are called {first.name}{case}. Rename one.")
        if field.label == name and (after := name.rpartition(":")[2].strip()) and ":" in name:
            on_note(f"{after} is not one of the types {', '.join(TYPES)}, so the column is {name} and holds text.")
    return list(checked.values())
