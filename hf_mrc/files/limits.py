"""The most that a file may hold. Each limit is far above real use, and is checked before memory is spent on it."""

import regex

from hf_mrc.errors import InputError
from hf_mrc.tokenization.splitting import UNSPACED

CONTEXT_CHARACTERS = 10_000_000
QUESTION_CHARACTERS = 100_000
WORD_CHARACTERS = 100_000
RECORD_CHARACTERS = 64_000_000  # A row, or an article of SQuAD.
RECORD_VALUES = 4_000_000  # Python needs up to 200 bytes for each.
VECTOR_LINE_CHARACTERS = 1_000_000
BAD_ROWS = 10_000  # One after the other.
VALUE_BYTES = 32  # What Python needs for a cell. A million equal ones can be stored in a few bytes.
UNPACKED_BYTES = 8 * 2**30

# A small file can stand for any amount of padding. Each pair is what any file may hold, and what a larger one may
# hold for each of its bytes on disk.
IN_PROPORTION = {
    "bytes": (128 * 2**20, 200),  # Text packs to a thirtieth at best.
    "bytes of cells": (512 * 2**20, 200),  # Parquet and xlsx store a repeated text once.
    "lines": (2_000_000, 4),  # A spreadsheet may write all its million empty rows.
    "XML elements": (1_000_000, 2),
    "rows": (100_000, 1),
}

_LETTERS = rf"[^\W{UNSPACED}]*+"
_WORD_END, _WORD_START = regex.compile(_LETTERS), regex.compile(_LETTERS, regex.REVERSE)


def allowed(unit: str, packed: int) -> int:
    """How many of `unit` a file of `packed` bytes may hold."""
    always, for_each_byte = IN_PROPORTION[unit]
    return max(always, for_each_byte * packed)


def check_proportion(count: int, unit: str, packed: int, name: object) -> None:
    if count > (limit := allowed(unit, packed)):
        raise InputError(
            f"{name} unpacks to more than the limit of {limit:,} {unit} for a file of {packed:,} bytes. "
            "If you trust it, unpack it, or save it as plain JSON or CSV."
        )


def check_unpacked(size: int, packed: int, name: object, unit: str = "bytes") -> None:
    if size > UNPACKED_BYTES:
        raise InputError(f"{name} holds more than the limit of {UNPACKED_BYTES // 2**30} GB. Split it.")
    check_proportion(size, unit, packed, name)


def check_values(record: str, where: str) -> None:
    """Counts the marks that can start a value, without parsing."""
    if len(record) > RECORD_VALUES and sum(map(record.count, "{[,;|\t")) > RECORD_VALUES:
        raise too_many_values(where)


def check_words(text: str, where: str) -> None:
    """A word that is too long covers one of the few places that are looked at."""
    for at in range(WORD_CHARACTERS, len(text), WORD_CHARACTERS):
        length = len(_WORD_START.match(text, 0, at)[0]) + len(_WORD_END.match(text, at)[0])
        if length > WORD_CHARACTERS:
            raise word_too_long(where, length)


def word_too_long(where: str, length: int) -> InputError:
    return InputError(f"{where} has a word of {length:,} characters, and the limit is {WORD_CHARACTERS:,}.")


def record_too_long(where: str, limit: int | None = None) -> InputError:
    return InputError(f"{where} starts a record of more than the limit of {limit or RECORD_CHARACTERS:,} characters.")


def too_many_values(where: str) -> InputError:
    return InputError(f"{where} starts a record of more than the limit of {RECORD_VALUES:,} values.")
