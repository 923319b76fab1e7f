"""A book in EPUB: its pages of HTML, in the order of reading."""

import posixpath
from collections.abc import Iterator
from functools import partial
from typing import IO
from urllib.parse import unquote

from hf_mrc.documents.document import Document, assembled, joined
from hf_mrc.documents.formats.common.charsets import decoded
from hf_mrc.documents.formats.office.package import Package
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.documents.formats.web.html import declared_charset, html_blocks
from hf_mrc.files.streams import parsing

_LONGEST_TITLE = 60  # Characters.


def read_epub(stream: IO[bytes], origin: Origin) -> Document:
    with parsing(origin.path, "an EPUB book"):
        return joined(_chapters(Package(stream, origin)), origin.path)


def _beside(part: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(address)))


def _chapters(book: Package) -> Iterator[tuple[str, Document]]:
    def text(part: str, address: str) -> str:
        data = book.data(name) if book.entry(name := _beside(part, address)) else b""
        return decoded(data, declared_charset(data), book.origin)

    main = next(book.tree("META-INF/container.xml").iter("{*}rootfile")).get("full-path")
    contents, locks = book.tree(main), "META-INF/encryption.xml"
    locked = (
        {unquote(one.get("URI", "")) for one in book.tree(locks).iter("{*}CipherReference")}
        if book.entry(locks)
        else ()
    )
    pages = {one.get("id"): one.get("href") for one in contents.iter("{*}item") if "html" in one.get("media-type", "")}
    for key in (one.get("idref") for one in contents.iter("{*}itemref")):
        if key not in pages or not book.is_new(name := _beside(main, pages[key])):
            continue
        if name in locked:
            raise ValueError("it is locked by its seller.")
        blocks = html_blocks(text(main, pages[key]), partial(text, name), has_title=False)
        document = assembled(blocks, book.origin.path)
        document.unread = "" if book.entry(name) else f"its missing part {name}"
        title = next((" ".join(block.text.split()) for block in blocks if block.level), "")
        yield title and f"section {title[:_LONGEST_TITLE]}", document
