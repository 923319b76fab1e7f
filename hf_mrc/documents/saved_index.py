"""The file that keeps a collection's texts and its search: NumPy's zip of plain arrays, one of them JSON."""

import hashlib
import json
import os
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from hf_mrc.documents.document import Document
from hf_mrc.documents.formats.scans import can_read_scans
from hf_mrc.documents.search import Search
from hf_mrc.documents.terms import word_table
from hf_mrc.errors import InputError
from hf_mrc.version import __version__
from hf_mrc.writing import whole_binary_file

_CONTENTS = "hf_mrc_index"
_ARRAYS = [field.name for field in fields(Search) if field.name != "stems"]


@dataclass
class Index:
    documents: dict[str, Document]  # By their stamps.
    textless: dict[str, str]  # The stamps of files that are no documents, with why. OCR takes seconds to tell.
    spans: np.ndarray  # Each passage's start and end.
    search: Search


def stamp(file: Path, encoding: str | None) -> str:
    """Changes whenever reading the file might give another text."""
    try:
        status = file.stat()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    return f"{os.path.abspath(file)} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {encoding}"


def _version() -> str:
    """Changes with the code that reads files, with OCR, and with the word table, whose rows the index holds."""
    digest = hashlib.sha256(json.dumps(word_table()[0]).encode())
    for module in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(module.read_bytes())
    return f"{__version__} {can_read_scans()} {digest.hexdigest()[:16]}"


def load_index(path: Path) -> Index | None:
    """None if there is none yet, or if it is of another version. Any other file is refused, and so never replaced."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"The index {path} must be a file in a folder that exists.")
    if not path.exists() or not path.stat().st_size:
        return None
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays:
            contents = json.loads(arrays[_CONTENTS].tobytes())
            if contents["version"] != _version():
                return None
            documents = {key: Document(**values) for key, values in contents["documents"].items()}
            search = Search(contents["stems"], *(arrays[name] for name in _ARRAYS))
            return Index(documents, contents["textless"], arrays["spans"], search)
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError, NotImplementedError) as error:
        raise InputError(
            f"{path} is not an index of documents, or is damaged. Choose another name, or delete it."
        ) from error


def save_index(path: Path, index: Index) -> None:
    documents = {key: vars(document) for key, document in index.documents.items()}
    contents = {"version": _version(), "documents": documents, "textless": index.textless, "stems": index.search.stems}
    arrays = {name: getattr(index.search, name) for name in _ARRAYS}
    arrays[_CONTENTS] = np.frombuffer(json.dumps(contents).encode(), np.uint8)
    try:
        with whole_binary_file(path, private=True) as stream:
            np.savez(stream, allow_pickle=False, spans=index.spans, **arrays)
    except OSError as error:
        raise InputError(f"Cannot write the index {path}: {error.strerror}.") from None
