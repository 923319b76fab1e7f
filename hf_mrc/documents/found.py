"""What the pipeline needs to know of a collection of documents. It imports none of the readers or the search."""

from bisect import bisect_right
from dataclasses import dataclass

from hf_mrc.documents.sentences import sentence_spans


@dataclass
class Passage:
    file: str
    file_text: str
    start: int
    end: int
    pages: list[int]  # Where each of the file's starts.
    match: float = 0.0  # How well the search thinks that it fits the question, as a logit.

    @property
    def text(self) -> str:
        return self.file_text[self.start : self.end]

    def page_at(self, offset: int) -> int | None:
        return bisect_right(self.pages, offset) or None

    def sentence_around(self, start: int, end: int) -> str:
        spans = [
            span for span in sentence_spans(self.file_text, self.start, self.end) if start < span[1] and span[0] < end
        ]
        return self.file_text[spans[0][0] : spans[-1][1]]


class Searchable:
    def search(self, question: str, count: int) -> list[Passage]:
        """The `count` passages that are most likely to hold the answer, the best first."""
        raise NotImplementedError

    def whole_files(self) -> list[Passage]:
        raise NotImplementedError
