"""Scripts without spaces, and those that run from right to left."""

import regex

from hf_mrc.tokenization.splitting import UNSPACED

HYPHEN = "\x02"  # What PDFium makes of a hyphen at a line's end.
UNKNOWN = "\ufffd"

_UNSPACED = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff01-\uff60]")
_RIGHT = r"\p{Bidi_Class=R}\p{Bidi_Class=AL}"
_LEFT = r"\p{Bidi_Class=L}"
RIGHT_TO_LEFT, LEFT_TO_RIGHT = regex.compile(f"[{_RIGHT}]"), regex.compile(f"[{_LEFT}]")
_LETTER = regex.compile(f"[{_RIGHT}{_LEFT}]")
_NUMBER = r"(?:(?<![\w])[-+−])?[\p{Sc}#]?\d++(?:[.,:/\-٫٬]\d++)*+[\p{Sc}%°]?"
# As they stand on the page, within text of the other direction:
_LEFT_RUN = regex.compile(rf"(?:\d[\d.,\-]*+)?[{_LEFT}](?:[^{_RIGHT}]*[{_LEFT}]|)(?:[ \-./]?{_NUMBER})?|{_NUMBER}")
_RIGHT_RUN = regex.compile(rf"\p{{M}}*+[{_RIGHT}](?:[^{_LEFT}]*[{_RIGHT}])?")
_OPENING, _CLOSING = (
    regex.compile(r"(?<!\S)[)\]}](?=\w)"),
    regex.compile(r"(?<=[\w%.])[(\[{](?![\w\p{Sc}])"),
)
_MIRRORED = str.maketrans("()[]{}", ")(][}{")
_LIGATURE = regex.compile("ل[اأإآ]|ا?لله")


def is_unspaced(text: str) -> bool:
    """Whether it starts in a script that has no spaces between its words."""
    return text > "\u0e00" and bool(_UNSPACED.match(text))


def in_reading_order(seen: str, on_mirrored_page: bool) -> str:
    """From a line's characters as they stand from left to right. This undoes Unicode's algorithm for two levels."""
    if seen.isascii() or not (right := len(RIGHT_TO_LEFT.findall(seen))):
        return seen
    left, letters = len(LEFT_TO_RIGHT.findall(seen)), _LETTER.findall(seen)
    ends = [bool(RIGHT_TO_LEFT.match(letter)) for letter in (letters[0], letters[-1])]
    if right > left or all(ends) or (on_mirrored_page and any(ends)):
        text = _LEFT_RUN.sub(lambda run: run[0][::-1], seen)[::-1]
    else:
        text = _RIGHT_RUN.sub(lambda run: _LEFT_RUN.sub(lambda inner: inner[0][::-1], run[0])[::-1], seen)
    for brackets in (_OPENING, _CLOSING):  # Some files give a bracket's shape, and some its meaning.
        text = brackets.sub(lambda found: found[0].translate(_MIRRORED), text)
    return text


def as_it_stands(ligature: str) -> str:
    """From the left. PDFium gives the letters of Arabic's ligatures in either order."""
    return ligature[::-1] if _LIGATURE.fullmatch(ligature) else ligature
