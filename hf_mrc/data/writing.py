"""Writes a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def whole_file(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """A stream whose text replaces `path` once all of it is written."""
    path = path.resolve()  # A link stays a link.
    partial = path.with_name(f".hf-mrc-{os.getpid()}.partial")
    try:
        with partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream:
            yield stream
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
