"""A file's text as a person sees it, and the blocks from which each format's reader builds it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hf_mrc.errors import InputError
from hf_mrc.files import limits

LONGEST_CELL = 300  # Characters. A longer cell of several blocks lays out a page, and holds no value.
_MOST_NAMED = 5  # Of the parts that were not read.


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


def assembled(blocks: Iterable[Block], name: object) -> Document:
    document, size, tight = Document(""), 0, False
    parts: list[str] = []
    for block in blocks:
        if not (text := block.text.strip()):
            continue
        gap = "" if not size else " " if block.goes_on else "\n" if tight and block.tight else "\n\n"
        start, size, tight = size + len(gap), size + len(gap) + len(text), block.tight
        check_length(size, name)
        parts += gap, text
        document.pages += [start] * (block.page - len(document.pages))
        if block.level:
            document.headings.append((start, size, block.level))
    document.text = "".join(parts)
    return document


def joined(parts: Iterable[tuple[str, Document]], name: object) -> Document:
    """One document of several, each with the name of its place, or "". Their own places and pages follow that name."""
    whole, size = Document(""), 0
    texts: list[str] = []
    unread: dict[str, None] = {}
    for place, part in parts:
        if part.unread:
            unread[f"{part.unread} in {place}" if place else part.unread] = None
        if not part.text.strip():
            continue
        start = size + 2 if texts else 0
        check_length(size := start + len(part.text), name)
        texts.append(part.text)
        whole.headings += [(start + first, start + last, level) for first, last, level in part.headings]
        inner = part.places or [(at, f"page {number}") for number, at in enumerate(part.pages, start=1)]
        for at, own in ({0: ""} | dict(inner)).items():
            named = ", ".join(filter(None, (place, own)))
            if named != (whole.places[-1][1] if whole.places else ""):
                whole.places.append((start + at, named))
    whole.text = "\n\n".join(texts)
    more = len(unread) - _MOST_NAMED
    whole.unread = "; ".join([*unread][:_MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")
    return whole


def check_length(size: int, name: object) -> None:
    if size > limits.CONTEXT_CHARACTERS:
        raise InputError(f"{name} is longer than the limit of {limits.CONTEXT_CHARACTERS:,} characters. Split it.")


def with_notes(blocks: Iterable[Block], cited: list[Block]) -> Iterator[Block]:
    """Each footnote follows the paragraph, list or table that cites it. `cited` is filled as the blocks are made."""
    due, was_tight = list[Block](), False
    for block in blocks:
        if not (was_tight and block.tight):
            yield from due
            due = []
        yield block
        due += cited
        was_tight = block.tight
        cited.clear()
    yield from due + cited
