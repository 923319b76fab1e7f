"""From paths to files, and from a file to its text."""

import mimetypes
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from hf_mrc.data.checks import is_blank, is_column
from hf_mrc.documents.document import Document, assembled
from hf_mrc.errors import InputError, OnNote
from hf_mrc.files.archives import Archive
from hf_mrc.files.paths import as_path
from hf_mrc.files.streams import ZIP_MAGIC, as_text, open_packed, peek, read_limited, unpacked_copy

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

MOST_FILES = 100_000
MOST_FILE_BYTES = 256 * 2**20
_HIDDEN = re.compile(r"\.|~\$|(?:thumbs\.db|desktop\.ini|__MACOSX)$", re.IGNORECASE)  # ~$ starts Word's lock files.
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)
_SAVE_AS = "Save it as PDF, DOCX or text."
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "locked with a password, or in an old Office format such as .doc or .msg",
    b"{\\rtf": "in RTF",
}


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
        for file in _below(path, set()) if path.is_dir() else [path]:
            files.setdefault(os.path.realpath(file), file)
            if len(files) > MOST_FILES:
                raise InputError(
                    f"With {path} there are more files than the limit of {MOST_FILES:,}. Give fewer files."
                )
    return list(files.values())


def _below(folder: Path, seen: set[str]) -> Iterator[Path]:
    if (real := os.path.realpath(folder)) in seen:  # A link that leads back.
        return
    seen.add(real)
    try:
        paths = sorted(path for path in folder.iterdir() if not _HIDDEN.match(path.name))
    except OSError:
        yield folder
        return
    for path in paths:
        if os.path.isdir(path):
            yield from _below(path, seen)
        elif os.path.isfile(path) or not os.path.exists(path):  # A broken link is named, and a socket is not.
            yield path


def read_document(path: Path, encoding: str | None = None, on_note: OnNote | None = None) -> Document:
    """A file's text as a person sees it, or an `InputError` that names the cause. `encoding` is for plain text."""
    kind = mimetypes.guess_type(path.name)[0] or ""
    if kind.startswith("image/"):
        raise InputError(f"{path} is a picture. If it shows text, run OCR on it first.")
    if os.path.isfile(path) and os.path.getsize(path) > MOST_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MOST_FILE_BYTES // 2**20} MB. Split it.")
    with open_packed(path) as content:
        name = path.name
        if isinstance(content, Archive):
            if len(content.sizes) != 1:
                raise InputError(
                    f"{path} is in an OpenDocument format. {_SAVE_AS}"
                    if "content.xml" in content.sizes
                    else f"{path} is an archive of {len(content.sizes)} files. Unpack it."
                )
            name, content = next(iter(content.sizes)), content.open(None)
        suffix = Path(re.sub(r"\.(?:gz|xz|bz2)$", "", name.lower())).suffix
        with unpacked_copy(content, path) as stream:
            document = _read(stream, path, suffix, encoding, on_note)
    if is_blank(document.text):
        raise InputError(f"{path} is empty.")
    return document


def _read(stream: IO[bytes], path: Path, suffix: str, encoding: str | None, on_note: OnNote | None) -> Document:
    """By the content where that tells, else by the name. A format's library is imported when it is first met."""
    start = peek(stream, 1024)
    for magic, cause in _REFUSED.items():
        if start.startswith(magic):
            raise InputError(f"{path} is {cause}. {_SAVE_AS}")
    if start.startswith(b"%PDF-") or (suffix == ".pdf" and start):
        from hf_mrc.documents.formats.pdf import read_pdf

        return read_pdf(stream, path)
    if start.startswith(ZIP_MAGIC) or (suffix == ".docx" and start):
        from hf_mrc.documents.formats.word import read_docx

        if zipfile.is_zipfile(stream) and not any(
            one.startswith("word/") for one in zipfile.ZipFile(stream).NameToInfo
        ):
            raise InputError(f"{path} is an Office file, but not of Word. Save it as PDF or text.")
        return read_docx(stream, path)
    if suffix in (".eml", ".mht", ".mhtml"):
        from hf_mrc.documents.formats.mail import read_email

        return read_email(stream, path, encoding, on_note)
    with as_text(stream, path, encoding, on_note) as decoded:
        text = read_limited(decoded, path)
    if "\0" in text:
        raise InputError(f"{path} is binary.")
    if suffix in (".md", ".markdown"):
        from hf_mrc.documents.formats.markdown import read_markdown

        return read_markdown(text)
    if suffix in (".html", ".htm", ".xhtml") or (suffix != ".txt" and _HTML.match(text)):
        from hf_mrc.documents.formats.markup import html_blocks

        return assembled(html_blocks(text), path)
    return Document(text)
