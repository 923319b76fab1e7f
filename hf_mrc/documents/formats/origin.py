"""The file that a reader's bytes come from, and how the user asked for it to be read."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hf_mrc.documents.document import Document
from hf_mrc.errors import OnNote


@dataclass(frozen=True)
class Origin:
    path: Path
    encoding: str | None  # The user's, for text that declares none.
    on_note: OnNote | None
    inner: Callable[[bytes, str], Document]  # Reads a file in this one, by its name. If it can't, `unread` says why.
