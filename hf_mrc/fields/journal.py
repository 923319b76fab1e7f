"""Keeps the answers of a job that has not ended, so that the same job can go on."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hf_mrc.errors import InputError
from hf_mrc.writing import new_file

Found = list[tuple[str, float]]  # A text's answer and score for each field.


class Journal:
    """A hidden file beside the output. An entry goes by its text and its `job`, so a changed one finds nothing."""

    def __init__(self, output: Path, job: object) -> None:
        self.path, self._job = output.with_name(f".{output.name}.progress"), repr(job)
        self._found: dict[str, Found] = {}
        if self.path.exists():
            self.path.chmod(0o600)
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # The last line may be cut.
                    self._found.update(json.loads(line))

    def _key(self, text: str) -> str:
        return hashlib.sha256((self._job + text).encode(errors="surrogatepass")).hexdigest()[:32]

    def get(self, text: str) -> Found | None:
        return self._found.get(self._key(text))

    def add(self, found: dict[str, Found]) -> None:
        self.path.touch(0o600)  # The answers are the user's text.
        with self.path.open("a", encoding="ascii") as stream:
            stream.write("\n" + json.dumps({self._key(text): answers for text, answers in found.items()}))


@contextmanager
def open_journal(output: Path, job: object) -> Iterator[Journal]:
    """Claims the output for this run. The journal is removed if the block ends well."""
    from filelock import FileLock, Timeout

    lock = FileLock(output.with_name(f".{output.name}.lock"), mode=0o600, blocking=False)
    try:
        lock.acquire()  # A folder that cannot be written is refused here, before any work.
    except Timeout:
        raise InputError(f"Another run is writing {output}. Wait for it, or choose another name.") from None
    try:
        new_file(output)
        yield (journal := Journal(output, job))
        journal.path.unlink(missing_ok=True)
    finally:
        lock.release()
        with suppress(OSError):
            os.unlink(lock.lock_file)
