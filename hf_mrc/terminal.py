"""Keeps users' text from steering a terminal."""

import sys

import regex

# Control characters, line separators, and the marks that reverse the direction of what follows.
_STEERING = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]")


def shown(text: object) -> str:
    """On one line, with a line break as `\\n` and ESC as `\\x1b`."""
    return _STEERING.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def note(text: object) -> None:
    print("hf-mrc:", shown(text), file=sys.stderr)
