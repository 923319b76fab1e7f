"""Plain text files, and folders of them, as contexts."""

from collections.abc import Callable, Iterable
from pathlib import Path

from hf_mrc.checks import is_blank
from hf_mrc.data.files import read_text, visible_files
from hf_mrc.errors import InputError


def read_context(file: Path, encoding: str | None = None) -> str:
    text = read_text(file, encoding)
    if "\0" in text or is_blank(text):
        raise InputError(f"{file} is {'binary' if chr(0) in text else 'empty'}.")
    return text


def read_contexts(
    paths: Iterable[Path], on_skipped: Callable[[InputError], None], encoding: str | None = None
) -> dict[str, str]:
    """Each file's text, by its name. Among several files, one that holds no text is skipped."""
    files, paths = [], list(paths)
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        files += visible_files(path) if path.is_dir() else [path]
    texts = {}
    for file in files:
        try:
            texts[str(file)] = read_context(file, encoding)
        except InputError as error:
            if len(files) == 1:
                raise
            on_skipped(error)
    if not texts:
        raise InputError(f"There is no text in {', '.join(map(str, paths))}.")
    return texts
