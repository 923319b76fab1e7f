"""From paths to files, and from a file to its text."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from hf_mrc.data.checks import is_blank, is_column
from hf_mrc.documents.document import Document, NotADocument
from hf_mrc.documents.formats.choice import is_blank_picture, is_package, read_stream, refuse_by_name
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.errors import InputError, Note, OnNote
from hf_mrc.files import limits
from hf_mrc.files.archives import Archive
from hf_mrc.files.paths import as_path
from hf_mrc.files.streams import open_packed, packed_size, unpacked_copy

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

MOST_FILES = 100_000
MOST_FILE_BYTES = 256 * 2**20
DEEPEST = 4  # Files in files, such as a workbook in a document that is attached to an email.
_LEAST_COST = 2**17  # What a file in a file counts as, in bytes.
_HIDDEN = re.compile(r"\.|~\$|(?:thumbs\.db|desktop\.ini|__MACOSX)$", re.IGNORECASE)  # ~$ starts Word's lock files.


def find_files(paths: Paths) -> list[Path]:
    """The files named, and those in and below the folders named, each once. Hidden ones are passed over.

    A folder that cannot be listed stands for its files, so that `read_document` names it.
    """
    files: dict[str, Path] = {}
    for name in paths if is_column(paths) else [paths]:
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"Expected the path of a file or a folder, not {type(name).__name__}.")
        path = as_path(name)
        if name == "" or not os.path.lexists(path):  # A broken link is a file that cannot be read.
            raise InputError(f"There is no file or folder {os.fspath(name)[:300] or repr(name)}.")
        for real, file in _below(path, set()) if path.is_dir() else [(os.path.realpath(path), path)]:
            files.setdefault(real, file)
            if len(files) > MOST_FILES:
                raise InputError(
                    f"With {path} there are more files than the limit of {MOST_FILES:,}. Give fewer files."
                )
    return list(files.values())


def _below(folder: Path, seen: set[str]) -> Iterator[tuple[str, Path]]:
    """Each file after its real path."""
    if (real := os.path.realpath(folder)) in seen:  # A link that leads back.
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield real, folder
        return
    for entry in entries:
        if _HIDDEN.match(entry.name):
            continue
        path = folder / entry.name
        if entry.is_file(follow_symlinks=False):
            yield os.path.join(real, entry.name), path
        elif os.path.isdir(path):
            yield from _below(path, seen)
        elif os.path.isfile(path) or not os.path.exists(path):  # A broken link is named, and a socket is not.
            yield os.path.realpath(path), path


def read_document(path: Path, encoding: str | None = None, on_note: OnNote | None = None) -> Document:
    """A file's text as a person sees it, or an `InputError` that names the cause. `encoding` is for plain text."""
    once = cache(on_note) if on_note else None  # Each message of a mailbox may make the same note.
    return _Job(encoding, limits.allowed("bytes", packed_size(path))).read(path, once, depth=0)


def _suffix(name: str) -> str:
    return Path(re.sub(r"\.(?:gz|xz|bz2)$", "", name.lower())).suffix


@dataclass
class _Job:
    """The reading of one file, and of those in it."""

    encoding: str | None
    bytes_left: int
    characters: int = 0  # Of the files in it.

    def read(self, path: Path, on_note: OnNote | None, depth: int) -> Document:
        refuse_by_name(path, suffix := _suffix(path.name))
        if os.path.isfile(path) and os.path.getsize(path) > MOST_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_FILE_BYTES // 2**20} MB. Split it.")
        with open_packed(path) as content, ExitStack() as stack:
            if isinstance(content, Archive):
                if is_package(content.sizes) and path.is_file():
                    content = stack.enter_context(path.open("rb"))
                elif len(content.sizes) == 1:
                    suffix, content = _suffix(next(iter(content.sizes))), content.open(None)
                else:
                    raise InputError(f"{path} is an archive of {len(content.sizes)} files. Unpack it.")
            origin = Origin(path, self.encoding, on_note, partial(self._inner, path, on_note, depth + 1))
            document = read_stream(stack.enter_context(unpacked_copy(content, path)), suffix, origin)
        if is_blank(document.text):
            raise InputError(f"{path} has no text but {document.unread}." if document.unread else f"{path} is empty.")
        return document

    def _inner(self, outer: Path, on_note: OnNote | None, depth: int, data: bytes, name: str) -> Document:
        """From a copy in a private folder, so that all the limits on a file hold for it."""
        self.bytes_left -= max(len(data), _LEAST_COST)
        too_much = Document("", unread="the files that are past the limits on their depth and size")
        if depth > DEEPEST or self.bytes_left < 0:
            return too_much
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "file" + "".join(re.findall(r"(?:\.[A-Za-z0-9]{1,8}){1,2}$", name)))
            copy.write_bytes(data)

            def renamed(text: str) -> None:
                if on_note:
                    on_note(Note.of(text).with_cause(Note.of(text).cause.replace(str(copy), f"{name} in {outer}")))

            try:
                document = self.read(copy, renamed, depth)
            except InputError as error:
                if isinstance(error, NotADocument) and is_blank_picture(name):
                    return Document("")
                return Document("", unread=f"{name} ({error.note.cause.replace(str(copy), 'it').rstrip('.')})")
        if 2 * (self.characters + len(document.text)) > limits.CONTEXT_CHARACTERS:  # The rest is for its own text.
            return too_much
        self.characters += len(document.text)
        return document
