"""A text, cut into the pieces that the page marks and those between them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_SAMPLE = 2000  # The characters that decide a text's direction.


class Piece(NamedTuple):
    text: str
    mark: str | None = None  # The kind of mark.


def direction(text: str) -> str:
    """That of most of its letters. A browser goes by the first alone."""
    letters = "".join(filter(str.isalpha, text[:_SAMPLE]))
    return "rtl" if 2 * len(_RIGHT_TO_LEFT.findall(letters)) > len(letters) else "ltr"


def marked(text: str, spans: Iterable[tuple[int, int, str]]) -> Iterator[Piece]:
    """The whole text. Of spans that overlap, the one given first is marked."""
    kept: list[tuple[int, int, str]] = []
    for start, end, mark in spans:
        if all(end <= first or last <= start for first, last, _ in kept):
            kept.append((start, end, mark))
    done = 0
    for start, end, mark in sorted(kept):
        yield from (Piece(text[done:start]), Piece(text[start:end], mark))
        done = end
    yield Piece(text[done:])


def excerpt(text: str, start: int, end: int, mark: str, characters: int, lines: int) -> list[Piece]:
    """A span, with at most so many characters and other lines on each side."""
    before = "\n".join(text[max(start - characters, 0) : start].split("\n")[-1 - lines :])
    after = "\n".join(text[end : end + characters].split("\n")[: 1 + lines])
    if len(before) < start:
        before = "… " + (before.split(" ", 1)[-1] if len(before) == characters else before.lstrip())
    if end + len(after) < len(text.rstrip()):
        after = (after.rsplit(" ", 1)[0] if len(after) == characters else after.rstrip()) + " …"
    return [Piece(before), Piece(text[start:end], mark), Piece(after)]
