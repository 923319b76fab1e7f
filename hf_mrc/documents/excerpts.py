"""Sentences, excerpts and passages of a text: all that the Reader needs of a collection. It imports no file format."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

import regex

_SENTENCE_GAP = regex.compile(
    r"""
    (?<=[.!?]["'”’)\]]{0,2}) (?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|No|vs|e\.g|i\.e|approx)\.|(?:^|\n)\ {0,8}\d{1,2}\.)
        [^\S\t]++ (?![\p{Ll}\t])
    | (?<=[。！？]) \s*+
    | (?:\r\n?+|\n) (?:[^\S\r\n]*+ [\r\n] \s*+ | \s*+ (?!\p{Ll}))  # Lower case goes on from a wrapped line.
    """,
    regex.VERBOSE,
)
_LAST_SPACE = regex.compile(r"\s+", regex.REVERSE)
LONGEST_SENTENCE = 600  # Characters. Text without full stops is cut at a space.
_BETWEEN_PARTS = "\n\n"


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> list[tuple[int, int]]:
    """Those of `text[start:end]`, in order and without the white space between them."""
    end, spans = len(text) if end is None else end, []
    for stop, after in [*(gap.span() for gap in _SENTENCE_GAP.finditer(text, start, end)), (end, end)]:
        while start < stop:
            cut = stop
            if stop - start > LONGEST_SENTENCE:
                space = _LAST_SPACE.search(text, start + 1, start + LONGEST_SENTENCE)
                cut = space.start() if space else start + LONGEST_SENTENCE
            if (part := text[start:cut]).strip():
                spans.append((cut - len(part.lstrip()), start + len(part.rstrip())))
            start = cut
        start = after
    return spans


@dataclass
class Excerpt:
    """Parts of a text, which a reader is given as one context."""

    source: str
    parts: list[tuple[int, int]]
    headings: Sequence[tuple[int, int, int]] = field(default=(), kw_only=True)  # The source's, as in `Document`.

    @property
    def text(self) -> str:
        return _BETWEEN_PARTS.join(self.source[start:end] for start, end in self.parts)

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of `text` lies in the source. One that crosses parts is cut to its longest piece."""
        pieces, at = [], 0
        for first, last in self.parts:
            pieces.append((max(first + start - at, first), min(first + end - at, last)))
            at += last - first + len(_BETWEEN_PARTS)
        return max(pieces, key=lambda piece: piece[1] - piece[0])


@dataclass
class Passage(Excerpt):
    file: str
    pages: list[int]  # Where each of the file's starts.
    match: float = 0.0  # How well the search thinks that it fits the question, as a logit.
    places: Sequence[tuple[int, str]] = ()  # As in `Document`.
    relevance: float | None = None  # A contextual encoder's logit, once it has rated the passage.

    def page_at(self, offset: int) -> int | None:
        return bisect_right(self.pages, offset) or None

    def place_at(self, offset: int) -> str | None:
        at = bisect_right(self.places, offset, key=lambda place: place[0])
        return self.places[at - 1][1] or None if at else None

    def sentence_around(self, start: int, end: int) -> str:
        spans = (span for part in self.parts for span in sentence_spans(self.source, *part))
        touched = [(start, end), *(span for span in spans if start < span[1] and span[0] < end)]
        return self.source[min(first for first, _ in touched) : max(last for _, last in touched)]


class Searchable:
    def search(self, question: str, count: int) -> list[Passage]:
        """The `count` passages that are most likely to hold the answer, the best first."""
        raise NotImplementedError

    def whole_files(self) -> list[Passage]:
        raise NotImplementedError
