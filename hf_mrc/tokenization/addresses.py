"""Email addresses and URLs, and the widening of an answer that would cut one."""

import regex

LONGEST_ADDRESS = 2000  # Characters that are looked at on each side of an answer's edge.
_LETTER = r"\p{Latin}0-9_"
_LABEL = rf"[{_LETTER}][{_LETTER}-]{{0,62}}+"
_IN_URL = r"[^\s<>\"'`|()\[\]{}\p{Han}\p{Hiragana}\p{Katakana}\p{Pi}\p{Pf}\u3000-\u303f\uff00-\uffef]"
# It holds whole pairs of round brackets, and leaves a sentence's punctuation after it.
_PATH = rf"(?:{_IN_URL}|\({_IN_URL}*+\))*(?<![.,;:!?*])"
# Without a scheme or "www.", a full stop with no space after it must not pass for a domain.
_ENDINGS = "com|org|net|edu|gov|info|biz|io|ai|app|dev|co|uk|de|fr|nl|eu|ca|au|nz|ch|jp"
ADDRESS = regex.compile(
    rf"(?<![{_LETTER}])(?:"
    rf"(?i:(?:https?|s?ftp)://|www\.(?=[{_LETTER}])){_PATH}"
    rf"|(?P<email>[{_LETTER}][{_LETTER}.+%'-]{{0,63}}+@(?:{_LABEL}\.)+\p{{Latin}}{{2,}}+)"
    rf"|(?:{_LABEL}\.){{1,8}}(?:{_ENDINGS}|{_ENDINGS.upper()})(?![{_LETTER}@])(?:/{_PATH})?)"
)
_RUN_BEFORE, _RUN_AFTER = regex.compile(r"(?r)\S*+"), regex.compile(r"\S*+")


def with_whole_addresses(text: str, start: int, end: int) -> tuple[int, int]:
    return _address_around(text, start)[0], _address_around(text, end)[1]


def _address_around(text: str, edge: int) -> tuple[int, int]:
    """The start and end of the address that the edge lies inside, or else the edge twice."""
    if 0 < edge < len(text) and not text[edge - 1].isspace() and not text[edge].isspace():
        first = _RUN_BEFORE.match(text, max(edge - LONGEST_ADDRESS, 0), edge).start()
        last = _RUN_AFTER.match(text, edge, edge + LONGEST_ADDRESS).end()
        for address in ADDRESS.finditer(text, first, last):
            if address.start() < edge < address.end():
                return address.span()
    return edge, edge
