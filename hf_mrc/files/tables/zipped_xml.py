"""The XML files inside an xlsx or ods workbook."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from lxml import etree

from hf_mrc.files import limits


class ZippedXml:
    def __init__(self, stream: IO[bytes], path: Path, packed: int) -> None:
        self.archive, self._path, self._packed = zipfile.ZipFile(stream), path, packed
        limits.check_unpacked(sum(entry.file_size for entry in self.archive.infolist()), packed, path)
        # Some programs write backslashes, or another case than their links have.
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in self.archive.infolist()}
        self._count, self._most = 0, limits.allowed("XML elements", packed)

    def entry(self, name: str) -> zipfile.ZipInfo | None:
        return self._entries.get(name.lower())

    def elements(self, name: str, *tags: str) -> Iterator[tuple[str, etree._Element]]:
        """Each element with one of these tags in any namespace, once it has ended. It is emptied after its turn."""
        with self.archive.open(self.entry(name) or name) as part:
            for _, element in etree.iterparse(part, resolve_entities=False):
                self._count += 1
                if self._count > self._most:
                    limits.check_proportion(self._count, "XML elements", self._packed, self._path)
                if (tag := element.tag.rpartition("}")[2]) in tags:
                    yield tag, element
                    element.clear()
                    if (before := element.getprevious()) is not None:
                        element.getparent().remove(before)

    def tree(self, name: str) -> etree._Element:
        """A whole file, which is counted before it is held in memory."""
        with self.archive.open(self.entry(name) or name) as part:
            events = etree.iterparse(part, resolve_entities=False)
            for count, _ in enumerate(events):
                if count > self._most:
                    limits.check_proportion(count, "XML elements", self._packed, self._path)
            return events.root
