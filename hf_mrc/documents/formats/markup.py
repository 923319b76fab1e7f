"""HTML and Markdown, as a browser shows them."""

import re
from collections.abc import Mapping

from lxml import etree
from markdown_it import MarkdownIt

from hf_mrc.documents.document import Block, table_row

_UNSEEN = {"script", "style", "template", "noscript", "svg", "select", "datalist", "iframe", "del", "rp"}
_LINES = {"li", "dt", "dd", "div"}
_LEVELS = {"title": 1} | {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("p", "pre", "blockquote", "address", "hr", "ul", "ol", "dl", "table", "caption", "tr", "td", "th", "body"),
    *("section", "article", "aside", "header", "footer", "main", "nav", "figure", "figcaption", "center"),
    *("form", "fieldset", "legend", "details", "summary", *_LINES, *_LEVELS),
}
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SPACE = re.compile(r"[ \t\r\n\f\xa0]+")
_FRONT_MATTER = re.compile(r"\A---\r?\n(\w+:.*?)\n---\r?\n", re.DOTALL)
_MARKDOWN = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])


def html_blocks(markup: str) -> list[Block]:
    parser = etree.HTMLParser(target=_Page(), huge_tree=True)
    parser.feed(markup or " ")
    return parser.close()


def markdown_blocks(source: str) -> list[Block]:
    """Lines stay lines, as their author saw them. So does front matter."""
    return html_blocks(_MARKDOWN.render(_FRONT_MATTER.sub(r"\1\n\n", source)))


class _Page:
    """Collects blocks from the events of lxml's parser, which closes every tag that it opens."""

    def __init__(self) -> None:
        self.cells: list[list[Block]] = [[]]  # The page, then each cell that is open.
        self.rows: list[list[list[Block]]] = []
        self.open = ["body"]  # Of the tags that make a block.
        self.pieces: list[str] = []
        self.counts: list[int | None] = [None]  # The next number of each open list, if it has numbers.
        self.number = ""  # That of an item whose text has not yet come.
        self.hidden = self.preformatted = 0  # How deep inside such an element.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self.hidden or tag in _UNSEEN or "hidden" in attributes or _HIDING.search(attributes.get("style", "")):
            self.hidden += 1
        elif tag == "br":
            self.pieces.append("\n")
        elif tag in _BLOCKS:
            self._end_block()
            self.open.append(tag)
            self.preformatted += tag == "pre"
            if tag == "tr":
                self.rows.append([])
            elif tag in ("ol", "ul"):
                first = attributes.get("start", "")[:9]
                self.counts.append(None if tag == "ul" else int(first) if first.isdecimal() else 1)
            elif tag == "li" and (count := self.counts[-1]) is not None:
                self.number, self.counts[-1] = f"{count}. ", count + 1
            elif tag in ("td", "th") and self.rows:
                self.cells.append([])

    def data(self, text: str) -> None:
        if not self.hidden:
            self.pieces.append(text if self.preformatted else _SPACE.sub(" ", text))

    def end(self, tag: str) -> None:
        if self.hidden:
            self.hidden -= 1
        elif tag in _BLOCKS:
            self._end_block()
            self.open.pop()
            self.preformatted -= tag == "pre"
            if tag == "tr":
                self.cells[-1] += table_row(self.rows.pop())
            elif tag in ("ol", "ul"):
                self.counts.pop()
                self.number = ""
            elif tag in ("td", "th") and self.rows:
                self.rows[-1].append(self.cells.pop())

    def close(self) -> list[Block]:
        self._end_block()
        return self.cells[0]

    def _end_block(self) -> None:
        text, tag, self.pieces = "".join(self.pieces), self.open[-1], []
        if not self.preformatted:
            text = "\n".join(_SPACE.sub(" ", line).strip() for line in text.split("\n"))
        if text.strip():
            self.cells[-1].append(Block(self.number + text.strip(), _LEVELS.get(tag, 0), tag in _LINES))
            self.number = ""
