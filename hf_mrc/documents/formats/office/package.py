"""The XML parts of a zipped document. Names are taken without their namespaces, which differ in Strict Open XML."""

import posixpath
from collections.abc import Iterator
from typing import IO, TypeAlias

from lxml import etree

from hf_mrc.documents.document import Block
from hf_mrc.documents.formats import scans
from hf_mrc.documents.formats.origin import Origin
from hf_mrc.files import limits
from hf_mrc.files.streams import packed_size
from hf_mrc.files.tables.xlsx import links
from hf_mrc.files.tables.zipped_xml import ZippedXml

Element: TypeAlias = etree._Element


class Package(ZippedXml):
    def __init__(self, stream: IO[bytes], origin: Origin) -> None:
        super().__init__(stream, origin.path, packed_size(origin.path))
        self.origin = origin
        self.unread: dict[str, None] = {}
        self.pictures_read: set[str] = set()
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self._parsed = 0
        self._taken: set[str] = set()

    def tree(self, name: str) -> Element:
        """Its elements are counted before they are parsed, since each takes far more room in memory."""
        data = self.data(name)
        self._parsed += data.count(b"<") - data.count(b"</")
        limits.check_proportion(self._parsed, "XML elements", packed_size(self.origin.path), self.origin.path)
        return etree.fromstring(data, etree.XMLParser(resolve_entities=False))

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The parts that one refers to and that are there, by their ids: each one's kind and name."""
        if part not in self._links:
            self._links[part] = {key: link for key, link in links(self, part).items() if self.entry(link[1])}
        return self._links[part]

    def linked(self, part: str, kind: str) -> list[str]:
        return [name for its_kind, name in self.links(part).values() if its_kind == kind]

    def main(self) -> str:
        if not (names := self.linked("", "officeDocument")):
            raise ValueError("it has no main part.")
        return names[0]

    def take(self, part: str, key: str | None) -> str | None:
        """The name of the part that a link leads to, the first time that it is asked for."""
        name = self.links(part).get(key or "", ("", None))[1]
        return name if name and self.is_new(name) else None

    def is_new(self, name: str) -> bool:
        """True once for each part, which any number of links may lead to."""
        count = len(self._taken)
        self._taken.add(name)
        return len(self._taken) > count

    def data(self, name: str) -> bytes:
        return self.archive.read(self.entry(name) or name)

    def inner_blocks(self, name: str) -> list[Block]:
        """The text of a part that is a file of its own."""
        inner = self.origin.inner(self.data(name), posixpath.basename(name))
        if inner.unread:
            self.unread["its embedded objects" if name.endswith(".bin") else inner.unread] = None
        return [Block(inner.text)] if inner.text else []

    def picture_blocks(self, name: str) -> list[Block]:
        """The text of a scan or a screenshot. Photos and logos are passed over, since OCR takes seconds."""
        from hf_mrc.documents.formats.scans.pictures import is_picture_of_print

        if not is_picture_of_print(self.data(name)):
            return []
        self.pictures_read.add(name)
        if scans.can_read_scans() and len(self.pictures_read) <= scans.MOST_SCANNED_PAGES:
            return self.inner_blocks(name)
        self.unread[f"the text in pictures, {scans.why_unread()}"] = None
        return []


def tag(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def find(element: Element | None, *path: str) -> Element | None:
    for name in path:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def attribute(element: Element | None, name: str = "val") -> str | None:
    """The one in a namespace, where there is also one outside."""
    if element is None:
        return None
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), element.get(name))


def children(element: Element | None) -> Iterator[tuple[str, Element]]:
    """With their tags. Of content that is also stored for older programs, only the first form."""
    for child in list[Element]() if element is None else element:
        if (name := tag(child)) == "AlternateContent":
            yield from children(next(iter(child), None))
        elif name:
            yield name, child


def nearest(element: Element | None, *tags: str, unseen: tuple[str, ...] = ()) -> Iterator[tuple[str, Element]]:
    """Such elements below this one, through wrappers like links, insertions and a form's controls."""
    for name, child in children(element):
        if name in tags:
            yield name, child
        elif name not in unseen:
            yield from nearest(child, *tags, unseen=unseen)
