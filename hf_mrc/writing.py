"""Writes a file or a folder whole or not at all."""

import io
import os
import platform
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from hf_mrc.errors import InputError

_ABANDONED_SECONDS = 24 * 3600  # For a partial file whose process cannot be looked up.


@contextmanager
def whole_binary_file(path: Path, *, new: bool = False, private: bool = False) -> Iterator[IO[bytes]]:
    """A stream whose bytes become `path` once all of them are written. Until then only their owner can read them.

    A `new` file replaces none, and a `private` one stays its owner's alone.
    """
    path = Path(os.path.realpath(path))  # A link stays a link.
    partial = _partial_in(path.parent)
    try:
        partial.touch(0o600, exist_ok=False)
        with partial.open("wb") as stream:
            yield stream
        try:  # Of two processes, only one can make the file. It gets the permissions that a new file has here.
            path.touch(0o600 if private else 0o666, exist_ok=False)
        except FileExistsError:
            if new:
                raise _exists(path) from None
        if not private:
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_file(path: Path, encoding: str = "utf-8", *, new: bool = False, private: bool = False) -> Iterator[IO[str]]:
    """The same for text, with its line ends as they are given."""
    with (
        whole_binary_file(path, new=new, private=private) as raw,
        io.TextIOWrapper(raw, encoding, "backslashreplace", newline="") as stream,
    ):
        yield stream


def new_file(output: str | os.PathLike[str]) -> Path:
    """No file is replaced: it may be the input, or hold the user's corrections."""
    if not isinstance(output, str | os.PathLike):
        raise InputError(f"The output must be a file's name, not {type(output).__name__}.")
    path = Path(output).expanduser()
    if path.exists():
        raise _exists(path)
    if not path.parent.is_dir():
        raise InputError(f"The output {path} must be in a folder that exists.")
    return path


def _exists(path: Path) -> InputError:
    return InputError(f"The output {path} exists, and is never replaced. Choose another name, or remove it.")


def new_folder(name: str | os.PathLike[str]) -> Path:
    """The path for `whole_folder`, checked before any work is done."""
    path = Path(name).expanduser()
    _remove_abandoned(path)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not an empty folder. Choose another, or remove it.")
    return path


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder that becomes `path`, which must be absent or empty, once the block has ended well."""
    path = Path(os.path.realpath(path))
    inside = path.is_dir()  # It stays, since it may be a mount point or a shell's working directory.
    partial = _partial_in(path if inside else path.parent)
    try:
        partial.mkdir(0o700, parents=True)
        (staged := partial / "folder").mkdir()
        yield staged
        for part in list(staged.iterdir()) if inside else [staged]:
            part.rename(path / part.name if inside else path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _partial_in(folder: Path) -> Path:
    """A name that says which process writes it, so that a later one can tell whether it was abandoned."""
    _remove_abandoned(folder)
    return folder / f".hf-mrc-{_machine()}-{os.getpid()}-{uuid.uuid4().hex}.partial"


def _machine() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}"


def _remove_abandoned(folder: Path) -> None:
    """The partial files and folders of processes that were killed."""
    for partial in folder.glob(".hf-mrc-*.partial"):
        with suppress(OSError, ValueError, OverflowError):  # Another user's, or gone meanwhile.
            if not _is_abandoned(partial):
                continue
            if partial.is_dir():
                shutil.rmtree(partial)
            else:
                partial.unlink()


def _is_abandoned(partial: Path) -> bool:
    machine, _, rest = partial.name.removeprefix(".hf-mrc-").partition("-")
    if machine != _machine() or os.name != "posix":
        return time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS
    try:
        os.kill(int(rest.partition("-")[0]), 0)  # Signal 0 only asks whether the process exists.
    except ProcessLookupError:
        return True
    return False
