"""What the pipeline needs to know of a collection of documents. It imports none of the readers or the search."""

from bisect import bisect_right
from dataclasses import dataclass

from hf_mrc.documents.sentences import sentence_spans

_BETWEEN_PARTS = "\n\n"


@dataclass
class Excerpt:
    """Parts of a text, which a reader is given as one context."""

    source: str
    parts: list[tuple[int, int]]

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

    def page_at(self, offset: int) -> int | None:
        return bisect_right(self.pages, offset) or None

    def sentence_around(self, start: int, end: int) -> str:
        spans = (span for part in self.parts for span in sentence_spans(self.source, *part))
        touched = [span for span in spans if start < span[1] and span[0] < end]
        return self.source[touched[0][0] : touched[-1][1]] if touched else ""


class Searchable:
    def search(self, question: str, count: int) -> list[Passage]:
        """The `count` passages that are most likely to hold the answer, the best first."""
        raise NotImplementedError

    def whole_files(self) -> list[Passage]:
        raise NotImplementedError
