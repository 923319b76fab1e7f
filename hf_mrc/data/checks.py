"""What a question, a context and a list of candidates must be, whether they come from a call or from a file."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeGuard

from hf_mrc.errors import InputError

_SURE_TO_BE_VISIBLE = re.compile("[!-~]")


def is_blank(text: str) -> bool:
    """Whether a text has nothing but white space and invisible characters."""
    return not _SURE_TO_BE_VISIBLE.search(text) and not any(c.isprintable() and not c.isspace() for c in text)


def is_column(value: object) -> TypeGuard[Iterable[object]]:
    """Whether a value is several values, and not one text or one record."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def checked(question: object, context: object, where: str) -> tuple[str, str]:
    """The question and the context, if both are text. `where` follows their names in an error: " of item 3"."""
    return _checked_text(question, "question", where), _checked_text(context, "context", where)


def _checked_text(text: object, field: str, where: str) -> str:
    if not isinstance(text, str):
        problem = "is missing" if text is None else f"must be a string, not {type(text).__name__}"
        raise InputError(f"The {field}{where} {problem}.")
    if is_blank(text):
        raise InputError(f"The {field}{where} is empty.")
    return text


def checked_candidates(candidates: object, where: str) -> list[str] | None:
    """Each once, without its outer white space. None if there are none."""
    if candidates is None:
        return None
    given = list(candidates) if is_column(candidates) else [None]
    words = [word.strip() for word in given if isinstance(word, str) and not is_blank(word)]
    if len(words) < len(given):
        raise InputError(f"The candidates{where} must be a list of words, not {candidates!r:.80}.")
    return list(dict.fromkeys(words)) or None
