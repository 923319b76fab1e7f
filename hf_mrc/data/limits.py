"""The most that a file may hold. Each limit is far above real use, and is checked before memory is spent on it."""

from hf_mrc.errors import InputError

CONTEXT_CHARACTERS = 10_000_000
QUESTION_CHARACTERS = 100_000
RECORD_CHARACTERS = 64_000_000  # A row, or an article of SQuAD.
UNPACKED_BYTES = 8 * 2**30
# Text packs to a thirtieth at best. A large file that packs far better is padding, made to exhaust memory.
PACKING_RATIO = 200
RATIO_APPLIES_FROM = 128 * 2**20


def check_unpacked(size: int, packed: int, name: object) -> None:
    if size > UNPACKED_BYTES:
        raise InputError(f"{name} holds more than the limit of {UNPACKED_BYTES // 2**30} GB. Split it.")
    if size > max(RATIO_APPLIES_FROM, PACKING_RATIO * packed):
        raise InputError(
            f"{name} unpacks to more than the limit of {PACKING_RATIO} times its size. If it is sound, unpack it first."
        )


def record_too_long(where: str) -> InputError:
    return InputError(f"{where} starts a record of more than the limit of {RECORD_CHARACTERS:,} characters.")
