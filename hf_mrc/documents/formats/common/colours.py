"""Text that only its colour hides. A colour is red, green and blue in hex, or None where it is not known."""

import re

PAPER = "ffffff"
_HEX = re.compile(r"#?([0-9a-fA-F]{6})")
_ALIKE = 16  # Levels of 255. Pale grey on white can still be read.


def colour(value: str | None) -> str | None:
    return found[1] if (found := _HEX.fullmatch(value or "")) else None


def blends_in(ink: str | None, behind: str | None) -> bool:
    if not ink or not behind:
        return False
    return all(abs(one - other) < _ALIKE for one, other in zip(bytes.fromhex(ink), bytes.fromhex(behind), strict=True))
