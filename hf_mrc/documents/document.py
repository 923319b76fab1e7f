"""A file's text as a person sees it, and the blocks from which each format's reader builds it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hf_mrc.errors import InputError
from hf_mrc.files import limits

LONGEST_CELL = 300  # Characters. A longer cell of several blocks lays out a page, and holds no value.


@dataclass
class Document:
    text: str
    headings: list[tuple[int, int, int]] = field(default_factory=list)  # Start, end and level, from 1 at the top.
    pages: list[int] = field(default_factory=list)  # Where each starts, if the format has pages.
    unread: str = ""  # What a person sees and the text lacks, such as "its attachment a.pdf".
    places: list[tuple[int, str]] = field(default_factory=list)  # Where each starts, with a name such as "slide 3".


class NotADocument(InputError):
    """A file that plainly holds no text, such as a video. A folder counts these, and does not name each."""


@dataclass
class Block:
    """A paragraph, a heading, a list's item or a table's row."""

    text: str
    level: int = 0  # Of a heading.
    tight: bool = False  # No blank line comes between two such.
    page: int = 0  # From 1.
    goes_on: bool = False  # With a sentence that the end of a page or column broke off.


def table_row(cells: list[list[Block]]) -> list[Block]:
    """One line, with tabs between the cells."""
    texts = [" ".join(word for block in cell for word in block.text.split()) for cell in cells]
    if sum(map(bool, texts)) < 2 or any(
        len(cell) > 1 and (len(text) > LONGEST_CELL or any("\t" in block.text for block in cell))
        for cell, text in zip(cells, texts, strict=True)
    ):
        return [block for cell in cells for block in cell]
    return [Block("\t".join(texts), tight=True)]


def assembled(blocks: Iterable[Block], name: object) -> Document:
    document, size, tight = Document(""), 0, False
    parts: list[str] = []
    for block in blocks:
        if not (text := block.text.strip()):
            continue
        gap = "" if not size else " " if block.goes_on else "\n" if tight and block.tight else "\n\n"
        start, size, tight = size + len(gap), size + len(gap) + len(text), block.tight
        if size > limits.CONTEXT_CHARACTERS:
            raise InputError(f"{name} is longer than the limit of {limits.CONTEXT_CHARACTERS:,} characters. Split it.")
        parts += gap, text
        document.pages += [start] * (block.page - len(document.pages))
        if block.level:
            document.headings.append((start, size, block.level))
    document.text = "".join(parts)
    return document
