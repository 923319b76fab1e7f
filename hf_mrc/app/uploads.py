"""The temporary folder for a page's uploads and results."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX, _LOCK = "hf-mrc-page-", ".lock"


@contextmanager
def upload_folder() -> Iterator[Path]:
    """A new folder that only the user can read, and that is deleted at the end. So are those of killed pages."""
    _remove_leftovers()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name, FileLock(Path(name, _LOCK)):
        yield Path(name)


def _remove_leftovers() -> None:
    """A page holds its folder's lock for as long as its process lives."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, or another user's.
            if not folder.is_symlink() and (folder / _LOCK).exists():
                with FileLock(folder / _LOCK, blocking=False):
                    pass
                shutil.rmtree(folder)
