"""Cuts a document into passages: runs of whole sentences, which keep to its sections and paragraphs."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from hf_mrc.documents.document import Document
from hf_mrc.documents.excerpts import sentence_spans

# Characters.
LONGEST_PASSAGE = 600
SHORTEST_PASSAGE = 120  # A shorter one takes in the next paragraph or section.


def cut_passages(document: Document) -> Iterator[tuple[int, int, str]]:
    """Each passage's start and end, and the headings that stand above it."""
    text, seen = document.text, 0
    above: dict[int, str] = {}  # By level.
    for start, end in _spans(document):
        passed = bisect_right(document.headings, start, key=lambda heading: heading[0])
        for first, last, level in document.headings[seen:passed]:
            above = {higher: title for higher, title in above.items() if higher < level}
            above[level] = text[first:last][:SHORTEST_PASSAGE]
        seen = passed
        yield start, end, "\n".join(above.values())


def _spans(document: Document) -> list[tuple[int, int]]:
    text, sentences = document.text, sentence_spans(document.text)
    starts, ends = ({heading[side] for heading in document.headings} for side in (0, 1))
    paragraphs = [[sentences[0]]]
    for (_, before), sentence in pairwise(sentences):
        if sentence[0] in starts or (text.count("\n", before, sentence[0]) > 1 and before not in ends):
            paragraphs.append([])
        paragraphs[-1].append(sentence)
    spans: list[tuple[int, int]] = []
    for start, end in (part for paragraph in paragraphs for part in _even_parts(paragraph)):
        if (
            spans
            and end - spans[-1][0] <= LONGEST_PASSAGE
            and (
                spans[-1][1] - spans[-1][0] < SHORTEST_PASSAGE
                or (end - start < SHORTEST_PASSAGE and start not in starts)
            )
        ):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _even_parts(sentences: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    start, end = sentences[0][0], sentences[-1][1]
    for (_, before), (after, stop) in pairwise(sentences):
        size = (end - start) / -(-(end - start) // LONGEST_PASSAGE)
        if (after + stop) / 2 - start > size:
            yield start, before
            start = after
    yield start, end
