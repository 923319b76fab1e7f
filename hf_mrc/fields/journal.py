"""Keeps the answers of a job that has not ended, so that the same job can go on."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hf_mrc.errors import InputError
from hf_mrc.fields.choosing import Choice
from hf_mrc.writing import new_file

Found = list[list[Choice]]  # For each field a text's answer, or each of a list's.


class Journal:
    """In a file, or only in memory. An entry goes by its text and its `job`, so a changed one finds nothing."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._found: dict[str, Found] = {}
        if path and path.exists():
            path.chmod(0o600)
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, TypeError, AttributeError):  # The last line may be cut.
                    for key, found in json.loads(line).items():
                        self._found[key] = [[Choice(*one) for one in own] for own in found]

    def get(self, job: str, text: str) -> Found | None:
        return self._found.get(_key(job, text))

    def add(self, job: str, found: dict[str, Found]) -> None:
        self._found |= (new := {_key(job, text): answers for text, answers in found.items()})
        if self._path:
            self._path.touch(0o600)
            with self._path.open("a", encoding="ascii") as stream:
                stream.write("\n" + json.dumps(new))

    def remove(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)


def _key(job: str, text: str) -> str:
    return hashlib.sha256((job + text).encode(errors="surrogatepass")).hexdigest()[:32]


@contextmanager
def open_journal(output: Path) -> Iterator[Journal]:
    """Claims the output for this run. The journal is a hidden file beside it."""
    from filelock import FileLock, Timeout

    lock = FileLock(output.with_name(f".{output.name}.lock"), mode=0o600, blocking=False)
    try:
        lock.acquire()  # A folder that cannot be written is refused here, before any work.
    except Timeout:
        raise InputError(f"Another run is writing {output}. Wait for it, or choose another name.") from None
    try:
        new_file(output)
        yield Journal(output.with_name(f".{output.name}.progress"))
    finally:
        lock.release()
        with suppress(OSError):
            os.unlink(lock.lock_file)
