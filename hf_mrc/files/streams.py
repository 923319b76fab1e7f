"""Opens a file as bytes or as text, whatever it is packed in and however it is encoded."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from hf_mrc.errors import InputError, OnNote
from hf_mrc.files import limits
from hf_mrc.files.archives import Archive, is_tar, tar_archive, zip_archive
from hf_mrc.files.encodings import guess_encoding, undecodable

ZIP_MAGIC = b"PK\x03\x04"
_CHUNK = 2**20
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, UnicodeError)


@contextmanager
def open_packed(path: Path) -> Iterator[IO[bytes] | Archive]:
    """A file out of its gzip, xz or bzip2 packing: a seekable stream, or an archive that is not a workbook."""
    with ExitStack() as stack, _named_damage(path):
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        if not stream.seekable():  # A pipe.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            stream = copy
        magic = peek(stream, 10)
        if magic.startswith(ZIP_MAGIC):
            archive = zip_archive(stream, path)
            yield stream if _is_office_file(archive) else archive
            return
        if magic.startswith(b"\x1f\x8b"):
            stream = cast(IO[bytes], stack.enter_context(gzip.open(stream)))
        elif magic.startswith(b"\xfd7zXZ\0"):
            stream = stack.enter_context(lzma.open(stream))
        elif re.match(rb"BZh[1-9]1AY&SY", magic):
            stream = stack.enter_context(bz2.open(stream))
        if is_tar(peek(stream, tarfile.BLOCKSIZE)):
            yield tar_archive(stack.enter_context(unpacked_copy(stream, path)), path)
        else:
            yield stream


def _is_office_file(archive: Archive) -> bool:
    if "mimetype" in archive.sizes and "content.xml" in archive.sizes:
        with archive.open("mimetype") as kind:
            return b"opendocument.spreadsheet" in kind.read(100)
    return "[content_types].xml" in map(str.lower, archive.sizes)


@contextmanager
def open_bytes(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """A seekable stream of a file's content. `member` names the file in an archive that has several."""
    with open_packed(path) as content, content.open(member) if isinstance(content, Archive) else content as stream:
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
    except UnicodeDecodeError as error:
        raise undecodable(error, path) from None
    except _DAMAGE as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Names the file in any error of a library that reads it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # These libraries have no common error class for a damaged file.
        raise InputError(f"Cannot read {path} as {kind}: {str(error).strip() or type(error).__name__}") from error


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
    if type(stream) is io.BufferedReader:
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks(stream, path))
        yield copy


def as_text(
    stream: IO[bytes], path: Path, encoding: str | None = None, on_note: OnNote | None = None
) -> io.TextIOWrapper:
    """Line ends stay, so that offsets hold. The whole stream is held to the limits before any of it is used."""
    unpacked = chunks(stream, path)
    encoding = encoding or guess_encoding(unpacked, path, on_note)
    for _ in unpacked:
        pass
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, newline="")


def read_text(path: Path, encoding: str | None = None) -> str:
    """A whole file as one context."""
    with open_bytes(path) as stream:
        return read_limited(as_text(stream, path, encoding), path)


def read_member(archive: Archive, name: str, encoding: str | None) -> str:
    """A whole file of an archive as one context."""
    path = archive.path / name
    with _named_damage(path), archive.open(name) as stream:
        return read_limited(as_text(stream, path, encoding), path)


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
