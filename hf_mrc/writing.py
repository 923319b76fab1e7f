"""Writes a file whole or not at all."""

import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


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
