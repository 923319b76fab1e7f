"""Spells a number as its cell's format shows it, where that takes no more than digits and fixed text."""

import re
from decimal import Decimal
from functools import lru_cache

_TOKEN = re.compile(r'"(?P<text>[^"]*)"|\\(?P<char>.)|\[\$(?P<sign>[^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|(?P<plain>.)')
_DIGIT = "0#?"


@lru_cache(256)
def _sections(code: str) -> list[list[tuple[bool, str]]]:
    """For positive numbers, negative ones and zero: each character, and whether it is fixed text."""
    sections: list[list[tuple[bool, str]]] = [[]]
    for token in _TOKEN.finditer(code):
        if token[0] == ";":
            sections.append([])
        elif token.lastgroup:
            sections[-1] += [(token.lastgroup != "plain", character) for character in token[token.lastgroup]]
    return sections


def shown_number(value: float, code: str) -> str | None:
    """No digit is rounded away. None for fractions, exponents, conditions and the like."""
    if code == "General" or re.search(r"\[[<>=]", code):
        return None
    sections = _sections(code)
    has_own_sign = value < 0 and len(sections) > 1
    section = sections[has_own_sign]
    marks = "".join("x" if fixed else character for fixed, character in section)
    places = [at for at, mark in enumerate(marks) if mark in _DIGIT]
    if not places or re.search(r"[Ee/@]|,(?![0#?])|\.(?![0#?])", marks):
        return None
    number = Decimal(f"{abs(value):.15g}").scaleb(2 * marks.count("%")).normalize()
    characters, pattern = [character for _, character in section], marks[places[0] : places[-1] + 1]
    if re.fullmatch(r"[0#?,]+(\.[0#?]+)?", pattern) and not marks[: places[0]].endswith("."):
        whole, _, decimals = pattern.partition(".")
        digits, _, fraction = f"{number:f}".partition(".")
        digits = f"{int(digits):,}" if "," in whole else digits.zfill(whole.count("0"))
        fraction = fraction.ljust(decimals.count("0"), "0")
        characters[places[0] : places[-1] + 1] = [f"{digits}.{fraction}" if fraction else digits]
    elif number == int(number) and "." not in marks:  # Groups of digits, as in a phone number.
        digits = str(int(number))
        for at in reversed(places):
            taken = len(digits) if at == places[0] else 1
            characters[at], digits = digits[-taken:] or ("0" if marks[at] == "0" else ""), digits[:-taken]
    else:
        return None
    text = "".join(characters).strip()
    return f"-{text}" if value < 0 and not (has_own_sign and set(text) & set("-(")) else text
