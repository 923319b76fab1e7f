"""The files in a zip or tar archive, behind one interface."""

import posixpath
import re
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from hf_mrc.errors import InputError

_LEFT_BY_MACOS = re.compile(r"^__MACOSX/|(^|/)(\.DS_Store$|\._)")
_MOST_LISTED = 30


@dataclass(frozen=True)
class Archive:
    path: Path
    sizes: dict[str, int]  # The unpacked bytes of each file, by its name.
    opener: Callable[[str], IO[bytes]]

    def open(self, member: str | None) -> IO[bytes]:
        """The file of that name, or else the only one."""
        chosen = [*self.sizes] if member is None else [member] if member in self.sizes else []
        if len(chosen) != 1:
            listed = ", ".join([*self.sizes][:_MOST_LISTED]) + (", ..." if len(self.sizes) > _MOST_LISTED else "")
            raise InputError(f"{self.path} holds {listed or 'no file'}. Name one of them, as in {self.path}/FILE.")
        try:
            return self.opener(chosen[0])
        except (RuntimeError, ValueError) as error:  # A password, or a method or an offset that makes no sense.
            raise InputError(f"Cannot read {self.path}: {error}.") from None


def zip_archive(stream: IO[bytes], path: Path) -> Archive:
    try:
        archive = zipfile.ZipFile(stream)
    except zipfile.BadZipFile:
        raise InputError(f"Cannot read {path}: it is damaged or cut short. Save or download it again.") from None
    except (RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    entries = (entry for entry in archive.infolist() if not entry.filename.endswith("/"))
    sizes = {entry.filename: entry.file_size for entry in entries if not _LEFT_BY_MACOS.search(entry.filename)}
    return Archive(path, sizes, archive.open)


def is_tar(start: bytes) -> bool:
    return start[257:].startswith((b"ustar\0", b"ustar  \0"))


def tar_archive(stream: IO[bytes], path: Path) -> Archive:
    """Nothing is extracted, and links are passed over."""
    stream.seek(0)
    try:
        archive = tarfile.TarFile(fileobj=stream)
        named = ((posixpath.normpath(entry.name).lstrip("/"), entry) for entry in archive if entry.isfile())
        entries = {name: entry for name, entry in named if not _LEFT_BY_MACOS.search(name)}
    except (ValueError, OverflowError, RecursionError, MemoryError) as error:  # A header that makes no sense.
        raise InputError(f"Cannot read {path}: {error}.") from None
    # tarfile takes a damaged header, and a cut between two files, for the archive's end.
    stream.seek(archive.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise InputError(f"Cannot read {path}: the archive is damaged or cut short.")
    sizes = {name: entry.size for name, entry in entries.items()}
    return Archive(path, sizes, lambda name: cast(IO[bytes], archive.extractfile(entries[name])))
