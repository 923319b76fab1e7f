"""Chooses a file's reader: by the content where that tells, else by the name. Each is imported when it is first met."""

import re
import zipfile
from collections.abc import Container
from pathlib import PurePath
from typing import IO

from hf_mrc.documents.document import Document, NotADocument, assembled
from hf_mrc.documents.formats import scans
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.errors import InputError
from hf_mrc.files import limits
from hf_mrc.files.streams import ZIP_MAGIC, as_text, parsing, peek, read_limited

_NO_DOCUMENTS = {
    "a video": ".mp4 .m4v .mov .avi .mkv .webm .wmv .mpg .mpeg .flv .3gp .ogv .swf",
    "a recording": ".mp3 .m4a .wav .aac .flac .ogg .oga .opus .wma .aif .aiff .amr .mid .midi",
    "a font": ".ttf .ttc .otf .woff .woff2 .eot .pfb",
    "a program": ".exe .dll .so .dylib .msi .apk .jar .class .pyc .o .wasm .deb .rpm .dmg .iso .lnk",
    "a drawing or an icon": ".svg .svgz .ico .icns .cur .psd .xcf .eps .emf .emz .wmf .wmz .drawio .sketch .fig",
}
_KINDS = {suffix: kind for kind, suffixes in _NO_DOCUMENTS.items() for suffix in suffixes.split()}
_PICTURES = {
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".heic",
    ".heif",
    ".jp2",
}
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|.{4}ftyp(?:hei[cx]|avif|mif1)", re.DOTALL
)
_PROGRAM = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_HTML = re.compile(rb"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html)\b", re.IGNORECASE | re.DOTALL)
_MAILBOX = re.compile(rb"From (?:\S.*\d:\d\d.*|[- \r]*)\n[!-9;-~]+:")
_MIME = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+)*?MIME-Version:", re.IGNORECASE)
_SAVE_AS = "Save it as PDF, DOCX or text."


def refuse_by_name(path: object, suffix: str) -> None:
    if suffix in _KINDS:
        raise NotADocument(f"{path} is {_KINDS[suffix]}, not a document.")


def is_blank_picture(name: str) -> bool:
    """Whether a file that has proved to be no document is a picture in which OCR found no text."""
    return PurePath(name).suffix.lower() in _PICTURES and scans.can_read_scans()


def is_package(names: Container[str]) -> bool:
    """Whether a zip archive with these files is one document."""
    return any(name in names for name in ("META-INF/container.xml", "META-INF/manifest.xml", "content.xml"))


def read_stream(stream: IO[bytes], suffix: str, origin: Origin) -> Document:
    start, path = peek(stream, 4096), origin.path
    if not start:
        return Document("")
    if start.startswith(_PROGRAM):
        raise NotADocument(f"{path} is a program, not a document.")
    if _PICTURE.match(start) or (suffix in _PICTURES and not start.startswith(b"%PDF-")):
        from hf_mrc.documents.formats.scans.pictures import read_picture

        return read_picture(stream, path)
    if start.startswith(ZIP_MAGIC):
        return _read_zipped(stream, origin)
    if start.startswith(_OLD_OFFICE):
        return _read_old_office(stream, origin)
    if start.lstrip().startswith(b"{\\rtf"):
        from hf_mrc.documents.formats.office.rtf import rtf_blocks

        with parsing(path, "RTF"):
            return assembled(rtf_blocks(stream.read()), path)
    if start.startswith(b"%PDF-") or suffix == ".pdf":
        from hf_mrc.documents.formats.pdf.reader import read_pdf

        return read_pdf(stream, path)
    if (
        suffix in (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub", ".msg")
        and b"\0" in start[2:]
        and not start.startswith((b"\xff\xfe", b"\xfe\xff"))
    ):
        raise InputError(f"{path} is damaged: it does not start as a {suffix} file does.")
    return _read_text(stream, start, suffix, origin)


def _read_text(stream: IO[bytes], start: bytes, suffix: str, origin: Origin) -> Document:
    path, is_markdown = origin.path, suffix in (".md", ".markdown", ".mdx")
    plain = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")  # Enough to know its kind, also in UTF-16.
    is_open = suffix != ".txt" and not is_markdown  # Programs save pages and emails as .doc and .xls, too.
    if suffix in (".mbox", ".mbx") or (is_open and suffix != ".eml" and _MAILBOX.match(plain)):
        from hf_mrc.documents.formats.mail.mime import read_mailbox

        return read_mailbox(stream.read(), origin)
    if suffix in (".eml", ".mht", ".mhtml") or (is_open and _MIME.match(plain)):
        from hf_mrc.documents.formats.mail.mime import read_email

        return read_email(stream.read(), origin)
    if (
        suffix in (".html", ".htm", ".xhtml")
        or (is_open and _HTML.match(plain))
        or (suffix in (".xls", ".doc") and plain.lstrip().lower().startswith(b"<table"))
    ):
        from hf_mrc.documents.formats.common.charsets import decoded
        from hf_mrc.documents.formats.web.html import declared_charset, html_blocks

        data = stream.read(4 * limits.CONTEXT_CHARACTERS + 1)
        if len(data) > 4 * limits.CONTEXT_CHARACTERS:
            raise InputError(f"{path} is larger than the limit of {len(data) // 10**6} MB for a page. Split it.")
        with parsing(path, "HTML"):
            markup = decoded(data, origin.encoding or declared_charset(data), origin)
            return assembled(html_blocks(_checked(markup, origin)), path)
    with as_text(stream, path, origin.encoding, origin.on_note) as source:
        text = _checked(read_limited(source, path), origin)
    if is_markdown:
        from hf_mrc.documents.formats.web.markdown import markdown_blocks

        with parsing(path, "Markdown"):
            return assembled(markdown_blocks(text), path)
    if suffix in (".csv", ".tsv"):
        from hf_mrc.documents.formats.common.sheet_layout import csv_document

        return csv_document(text, path)
    return Document(text)


def _checked(text: str, origin: Origin) -> str:
    if "\0" in text:
        raise InputError(f"{origin.path} is binary.")
    return text


def _read_zipped(stream: IO[bytes], origin: Origin) -> Document:
    with parsing(origin.path, "a zipped document"), zipfile.ZipFile(stream) as archive:
        folders = {re.split(r"[/\\]", name.lower())[0] for name in archive.namelist()}
        is_book = "META-INF/container.xml" in archive.NameToInfo
    if "word" in folders:
        from hf_mrc.documents.formats.office.word import read_docx

        return read_docx(stream, origin)
    if "ppt" in folders:
        from hf_mrc.documents.formats.office.slides import read_pptx

        return read_pptx(stream, origin)
    if "xl" in folders:
        from hf_mrc.documents.formats.office.workbook import read_workbook

        return read_workbook(stream, origin, is_old=False)
    if is_book:
        from hf_mrc.documents.formats.web.epub import read_epub

        return read_epub(stream, origin)
    if folders & {"content.xml", "encrypted-package"}:
        from hf_mrc.documents.formats.office.opendocument import read_opendocument

        return read_opendocument(stream, origin)
    raise InputError(f"{origin.path} is an archive, or a document of a kind that is not read. {_SAVE_AS}")


def _read_old_office(stream: IO[bytes], origin: Origin) -> Document:
    from olefile import OleFileIO

    with parsing(origin.path, "an Office file"), OleFileIO(stream) as file:
        if file.exists("WordDocument"):
            from hf_mrc.documents.formats.office.word97 import read_doc

            return read_doc(file, origin)
        if any(entry.name.startswith(("__substg1.0", "__properties")) for entry in file.root.kids):
            from hf_mrc.documents.formats.mail.outlook import read_msg

            return read_msg(file, origin)
        if file.exists("Workbook") or file.exists("Book"):
            from hf_mrc.documents.formats.office.workbook import read_workbook

            return read_workbook(stream, origin, is_old=True)
        if file.exists("EncryptedPackage"):
            raise InputError(f"{origin.path} is locked with a password. Save it without one.")
        if file.exists("PowerPoint Document"):
            raise InputError(f"{origin.path} is from before PowerPoint 2007. Save it as PPTX or PDF.")
    raise InputError(f"{origin.path} is an Office file of a kind that is not read. {_SAVE_AS}")
