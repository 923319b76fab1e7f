"""Dropped files: where they lie, and what the page calls them."""

import filecmp
import re
import tempfile
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path, PurePosixPath

from hf_mrc.files.paths import labelled

_UNFIT = re.compile(r"[^\w .()-]")  # For a file's name on some system.
_LONGEST_NAME = 60  # Characters, of up to four bytes.


def new_file(folder: Path, label: str) -> Path:
    """A path in a new folder of its own, which keeps the label's ending, and goes by the label in messages."""
    name = _UNFIT.sub("_", PurePosixPath(label).name)[-_LONGEST_NAME:].rstrip(". ") or "file"
    return labelled(Path(tempfile.mkdtemp(dir=folder), name), label)


def joined(held: Iterable[Path], dropped: Iterable[Path]) -> list[Path]:
    """A file that is dropped again counts once. Another file of the same name gets a number."""
    files = {str(file): file for file in held}
    for file in dropped:
        name = PurePosixPath(str(file))
        for label in chain([str(file)], (str(name.with_stem(f"{name.stem} ({number})")) for number in count(2))):
            if label not in files:
                files[label] = labelled(file, label)
                break
            if filecmp.cmp(files[label], file, shallow=False):
                break
    return list(files.values())
