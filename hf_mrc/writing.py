"""Writes a file or a folder whole or not at all."""

import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hf_mrc.errors import InputError


@contextmanager
def whole_binary_file(path: Path) -> Iterator[IO[bytes]]:
    """A stream whose bytes replace `path` once all of them are written."""
    path = Path(os.path.realpath(path))  # A link stays a link.
    partial = path.with_name(f".hf-mrc-{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_file(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """The same for text, with its line ends as they are given."""
    with whole_binary_file(path) as raw, io.TextIOWrapper(raw, encoding, "backslashreplace", newline="") as stream:
        yield stream


def new_file(output: str | os.PathLike[str]) -> Path:
    """No file is replaced: it may be the input, or hold the user's corrections."""
    if not isinstance(output, str | os.PathLike):
        raise InputError(f"The output must be a file's name, not {type(output).__name__}.")
    path = Path(output).expanduser()
    if path.exists():
        raise InputError(f"The output {path} exists, and is never replaced. Choose another name, or remove it.")
    if not path.parent.is_dir():
        raise InputError(f"The output {path} must be in a folder that exists.")
    return path


def new_folder(name: str | os.PathLike[str]) -> Path:
    """The path for `whole_folder`, checked before any work is done."""
    path = Path(name).expanduser()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not an empty folder. Choose another, or remove it.")
    return path


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder that becomes `path`, which must be absent or empty, once the block has ended well."""
    path = Path(os.path.realpath(path))
    inside = path.is_dir()  # It stays, since it may be a mount point or a shell's working directory.
    partial = (path if inside else path.parent) / f".hf-mrc-{uuid.uuid4().hex}.partial"
    try:
        partial.mkdir(parents=True)
        yield partial
        for part in list(partial.iterdir()) if inside else [partial]:
            part.rename(path / part.name if inside else path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
