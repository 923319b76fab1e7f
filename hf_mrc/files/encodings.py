"""From bytes to text. chardet names the encoding, unless the user has."""

import codecs
import io
import logging
from collections.abc import Iterable

import numpy as np

from hf_mrc.errors import InputError, Note, OnNote
from hf_mrc.terminal import shown

logger = logging.getLogger(__name__)

_HOW_TO_NAME = 'name its encoding, as in --encoding cp1250 or encoding="cp1250"'
_BLOCK = 64  # Bytes. Larger blocks drown a few foreign words in ASCII, and smaller ones lose their language.
_SAMPLE = 200_000
# What programs still write. Apart from UTF-16 and UTF-32, each reads ASCII as ASCII.
_GUESSABLE = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5hkscs", "euc_jis_2004", "koi8-r", "iso8859-2"),
)


def checked_encoding(encoding: str | None) -> str | None:
    """Python's name for the encoding that a user has named."""
    if encoding is None:
        return None
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
        name = codecs.lookup(encoding).name
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"{encoding!r} is not a text encoding. Examples are utf-8, cp1252, shift_jis and gbk."
        ) from None
    return "utf-8-sig" if name == "utf-8" else name  # A byte-order mark is no part of the text.


def guess_encoding(chunks: Iterable[bytes], name: object, on_note: OnNote | None = None) -> str:
    """What chardet takes for no text is left to UTF-8, whose decoder refuses it with the bytes at fault.

    The note on a guess goes to `on_note`, or else to the log.
    """
    import chardet

    sample = _sample(chunks)
    found = chardet.detect(sample, include_encodings=_GUESSABLE, compat_names=False, no_match_encoding=None)
    encoding = codecs.lookup(found["encoding"] or "utf-8").name
    if not encoding.startswith("utf") and not sample.isascii():
        cause = f"{shown(name)} is not UTF-8, and is read as {encoding}."
        (on_note or logger.warning)(Note(cause, f"If that garbles it, {_HOW_TO_NAME}.", "encoding"))
    return encoding


def _sample(chunks: Iterable[bytes]) -> bytes:
    """A file's first block, and those that are not ASCII. chardet reads 200 kB, and the first accent may come later."""
    sample, last = bytearray(), b""
    for chunk in chunks:
        if len(sample) < _SAMPLE and not (sample and chunk.isascii() and last.isascii()):
            high = np.flatnonzero(np.frombuffer(chunk, np.uint8) > 127)
            kept = np.zeros(len(chunk) // _BLOCK + 1, bool)
            # A character that starts in one block may end in the next, with a byte that looks like ASCII.
            kept[high // _BLOCK] = kept[(high + 1) // _BLOCK] = True
            kept[0] |= not sample or not last.isascii()
            sample += b"".join(chunk[at : at + _BLOCK] for at in (np.flatnonzero(kept) * _BLOCK).tolist())
        last = chunk[-1:]
    return bytes(sample)


def undecodable(error: UnicodeDecodeError, name: object) -> InputError:
    near = bytes(error.object[max(error.start - 20, 0) : error.end + 10])
    cause = f"{name} is no text, or not all in one encoding: see {near!r}."
    return InputError(Note(cause, f"Mend it, or {_HOW_TO_NAME}.", "encoding"))
