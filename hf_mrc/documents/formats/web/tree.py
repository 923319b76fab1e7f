"""From HTML to a tree, in a time that grows in step with the markup."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, TreeBuilder

from lxml import etree

DEEPEST = 110  # Deeper elements are closed. For each end tag, the parser searches all those that are open.
_CHUNK = re.compile(r"(?:<[^<]*|[^<]+){1,20}")
_VOID = {"embed", "keygen", "source", "track", "wbr"}  # Those that the parser would give content.
_RAW = {"script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes", "plaintext"}
_STRUCK = re.compile(r"<(/?)(?:s|strike)(?=[\s>])", re.IGNORECASE)  # The parser would end these at a paragraph.


def parse_html(markup: str) -> Element:
    builder = _Builder()
    parser = etree.HTMLParser(target=builder, huge_tree=True)
    for chunk in _CHUNK.finditer(_STRUCK.sub(r"<\1del", markup.replace("\0", "")) or " "):
        parser.feed(chunk[0])
        depth = len(builder.open)
        # If possible between two of the tags that are never closed, and not inside a cell or what is hidden.
        is_due = depth > DEEPEST + 20 or (depth > DEEPEST and builder.open.count(builder.open[-1]) > DEEPEST // 4)
        if is_due and builder.open[-1] not in _RAW:
            parser.feed("".join(f"</{tag}>" for tag in reversed(builder.open[DEEPEST // 2 :])))
    return parser.close()


class _Builder:
    """Takes the events of lxml's parser, which closes every tag that it opens."""

    def __init__(self) -> None:
        self.open: list[str] = []
        self._tree = TreeBuilder()
        self._tree.start("document", {})  # What follows </html> starts another.
        self.data = self._tree.data

    def _is_kept(self) -> bool:
        return self.open[-1] not in _VOID and len(self.open) <= DEEPEST + 50

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.open.append(tag)
        if self._is_kept():
            self._tree.start(tag, dict(attributes))

    def end(self, tag: str) -> None:
        if self._is_kept():
            self._tree.end(tag)
        self.open.pop()

    def close(self) -> Element:
        while self.open:
            self.end(self.open[-1])
        return self._tree.end("document")
