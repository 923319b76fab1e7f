"""Opens a file as bytes or as text, whatever it is packed in and however it is encoded."""

import codecs
import gzip
import io
import json
import logging
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from hf_mrc.data import limits
from hf_mrc.errors import InputError
from hf_mrc.terminal import shown

logger = logging.getLogger(__name__)

ZIP_MAGIC = b"PK\x03\x04"
_CHUNK = 2**20
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, UnicodeError)
# Western words never have this many accents in a row. Cyrillic, Greek and East Asian encodings always do.
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{4}|(?:[\x81-\xfe][\x40-\xfe]){3}(?:[\x81-\xfe][\x80-\xfe]){2}")


@contextmanager
def open_bytes(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """A seekable stream of a file's content, out of its gzip, xz or zip packing. A workbook stays as it is.

    `member` names the file in a zip archive that has several.
    """
    with ExitStack() as stack, _named_damage(path):
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        if not stream.seekable():  # A pipe.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            stream = copy
        magic = peek(stream, 6)
        if magic.startswith(b"\x1f\x8b"):
            stream = cast(IO[bytes], stack.enter_context(gzip.open(stream)))
        elif magic == b"\xfd7zXZ\0":
            stream = stack.enter_context(lzma.open(stream))
        elif magic.startswith(ZIP_MAGIC):
            stream = _from_archive(stream, path, member, stack)
        yield stream


def peek(stream: IO[bytes], count: int) -> bytes:
    """The first bytes, with the stream left at its start."""
    stream.seek(0)
    start = stream.read(count)
    stream.seek(0)
    return start


@contextmanager
def _named_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Names the file in any error of a library that reads it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # These libraries have no one error for a damaged file.
        raise InputError(f"Cannot read {path} as {kind}: {str(error).strip() or type(error).__name__}") from error


def _from_archive(stream: IO[bytes], path: Path, member: str | None, stack: ExitStack) -> IO[bytes]:
    try:
        archive = stack.enter_context(zipfile.ZipFile(stream))
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.DS_Store$", name)]
        if "[Content_Types].xml" in names:
            return stream
        chosen = [name for name in names if member in (None, name)]
        if len(chosen) == 1:
            return stack.enter_context(archive.open(chosen[0]))
    except (RuntimeError, ValueError) as error:  # A password, or a method or an offset that makes no sense.
        raise InputError(f"Cannot read {path}: {error}.") from None
    listed = ", ".join(names[:10]) + ", ..." * (len(names) > 10)
    raise InputError(f"{path} holds {listed or 'no file'}. Name one of them, as in {path}/FILE.")


def is_archive(path: Path) -> bool:
    with _named_damage(path), path.open("rb") as stream:
        return stream.read(len(ZIP_MAGIC)) == ZIP_MAGIC


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """For reading many of its files."""
    try:
        with _named_damage(path), zipfile.ZipFile(path) as archive:
            limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), path.stat().st_size, path)
            yield archive
    except InputError:
        raise
    except (RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def split_member(path: Path) -> tuple[Path, str | None]:
    """The archive and the name in it, for a path such as `data.zip/train.json`."""
    archive = None if path.exists() else next((parent for parent in path.parents if parent.is_file()), None)
    return (path, None) if archive is None else (archive, path.relative_to(archive).as_posix())


def packed_size(path: Path) -> int:
    """The bytes on disk. What has no size of its own, such as a pipe, counts as the largest file."""
    return path.stat().st_size if path.is_file() else limits.UNPACKED_BYTES


def chunks(stream: IO[bytes], path: Path) -> Iterator[bytes]:
    """The stream from its start, within the limits on what it unpacks to."""
    stream.seek(0)
    size, breaks, packed = 0, 0, packed_size(path)
    for chunk in iter(partial(stream.read, _CHUNK), b""):
        size += len(chunk)
        limits.check_unpacked(size, packed, path)
        if size > packed:  # So never in a plain file.
            breaks += max(chunk.count(b"\n"), chunk.count(b"\r"))
            limits.check_proportion(breaks, "lines", packed, path)
        yield chunk


@contextmanager
def unpacked_copy(stream: IO[bytes], path: Path) -> Iterator[IO[bytes]]:
    """For readers that jump about. In a packed stream each jump would start anew."""
    if isinstance(stream, io.BufferedReader):
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks(stream, path))
        yield copy


def as_text(stream: IO[bytes], path: Path) -> IO[str]:
    """UTF-8, UTF-16, UTF-32 or Windows-1252. Line ends stay, so that offsets hold.

    The whole stream is checked first, so that a wrong guess cannot surface after half of it has been used.
    """
    encoding: str = json.detect_encoding(peek(stream, 4))
    decoder, size, accented = codecs.getincrementaldecoder(encoding)(), 0, False
    try:
        for chunk in chunks(stream, path):
            accented |= not decoder.decode(chunk).isascii()
            size += len(chunk)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        if encoding != "utf-8" or accented or not all(map(_is_western, chunks(stream, path))):
            raise InputError(f"{path} is not UTF-8 text (see byte {size + error.start}). Save it as UTF-8.") from None
        logger.warning("%s is not UTF-8, and is read as Windows-1252.", shown(path))
        encoding = "cp1252"
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, newline="")


def _is_western(data: bytes) -> bool:
    """Whether bytes look like Windows-1252, and not like another legacy encoding, damaged UTF-8 or no text."""
    if b"\0" in data or _NOT_WESTERN.search(data) or "\ufffd" in data.decode("cp1252", "replace"):
        return False
    # An accent before a curly quote can happen to be valid UTF-8, but only rarely.
    as_utf8 = data.decode(errors="replace")
    invalid = as_utf8.count("\ufffd")
    return len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - invalid <= invalid // 4


def read_text(path: Path) -> str:
    """A whole file as one context."""
    with open_bytes(path) as stream:
        return read_limited(as_text(stream, path), path)


def read_member(archive: zipfile.ZipFile, name: str, path: Path) -> str:
    """A whole file of the open archive at `path` as one context."""
    with _named_damage(path / name), archive.open(name) as stream:
        return read_limited(as_text(stream, path / name), path / name)


def read_limited(stream: IO[str], path: Path) -> str:
    text = stream.read(limits.CONTEXT_CHARACTERS + 1)
    if len(text) > limits.CONTEXT_CHARACTERS:
        raise InputError(f"{path} is longer than the limit of {limits.CONTEXT_CHARACTERS:,} characters. Split it.")
    return text


def lines(text: IO[str], name: object, longest: int | None = None) -> Iterator[str]:
    """The lines with their ends, within the limits on a record."""
    longest = longest or limits.RECORD_CHARACTERS
    for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), start=1):
        if len(line) > longest:
            raise limits.record_too_long(f"{name}, line {number},", longest)
        if len(line) > limits.RECORD_VALUES:
            limits.check_values(line, f"{name}, line {number},")
        yield line


def visible_files(folder: Path) -> list[Path]:
    """The files in a folder and below it, in order, without hidden ones."""
    inside = (file for file in sorted(folder.rglob("*")) if file.is_file())
    return [file for file in inside if not any(part.startswith(".") for part in file.relative_to(folder).parts)]
