"""Finds a text's dates.

dateparser gives the months' names. Its search takes "we may" for a date, and its parser supplies what a date lacks.
"""

import datetime
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache

import regex

from hf_mrc.data.values.mention import IN_A_RANGE, ONLY, Mention, Value

ORDERS = ("dmy", "mdy", "ymd")
_LANGUAGES = ("nl", "pt", "it", "es", "fr", "de", "en")
_MONTHS = "january february march april may june july august september october november december"
_YEARS_AHEAD = 20  # A year of two digits that would lie further ahead is of the last century.
_UNITS = "first second third fourth fifth sixth seventh eighth ninth"
_TEENS = "tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
_ORDINALS = f"{_UNITS} {_TEENS} twentieth twenty-{_UNITS.replace(' ', ' twenty-')} thirtieth thirty-first".split()

_DAY = rf"(?P<d>[0-3]?\d(?!\d)|\b(?:{'|'.join(reversed(_ORDINALS)).replace('-', '[- ]')}))(?: ?(?:st|nd|rd|th|er)\b|º)?"
_MONTH = r"(?<!\p{L})(?P<m>\L<months>)(?!\p{L})"
_YEAR = r"(?P<y>(?:1[6-9]|2[01])\d\d)(?!\d|[.,]\d\d\b)"
_SHORT_YEAR = r"(?P<y>\d\d)(?!\d|[:.,]\d| ?[ap]\.?m\b)"
_GAP = r"\s{0,3}"
_BEFORE_YEAR = rf"\.?{_GAP}(?:[,/-]|del?\b|of\b)?{_GAP}"
_SHAPES = (
    rf"{_YEAR}(?P<mark>[-/.])(?P<m>[01]?\d)(?P=mark)(?P<d>[0-3]?\d)(?![\d]|(?P=mark)\d)",
    rf"{_YEAR}[年년] ?(?P<m>[01]?\d)[月월] ?(?P<d>[0-3]?\d)[日일]",
    rf"{_YEAR}[-/ ]{_MONTH}[-/ ](?P<d>[0-3]?\d)\b(?![-/ ,]+\d{{4}})",
    r"(?P<parts>\d\d?) ?(?P<mark>[-/.]) ?(?P<parts>\d\d?) ?(?P=mark) ?"
    r"(?P<parts>\d{4}|\d\d)(?!\d|(?P=mark)\d\d?\b(?!/))",
    rf"{_DAY}[-./]?{_GAP}(?:day\s+)?(?:of\s+|de\s+)?{_MONTH}"
    rf"(?:{_BEFORE_YEAR}{_YEAR}|(?:[-/.]?|,? ['\u2019]|\.? (?!\d\d (?-i:\p{{Ll}}))){_SHORT_YEAR})?",
    rf"{_MONTH}[-./]?{_GAP}(?:the\s+)?{_DAY}(?!\w|[:.]\d)(?:{_BEFORE_YEAR}{_YEAR}|(?:[-/]|,? ['\u2019]){_SHORT_YEAR})?",
    rf"{_MONTH}{_BEFORE_YEAR}{_YEAR}",
    rf"(?P<m>[01]?\d)/{_YEAR}",
    r"(?P<parts>[0-3]?\d)(?:/(?P<parts>[0-3]?\d)(?![\w/])|\.(?P<parts>[01]?\d)\.(?!\d))",
    r"\b(?P<relative>yesterday|today|tonight|tomorrow|(?:last|next) (?:week|month)"
    r"|(?:(?:last|this|next) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b",
)
_AFTER_A_DAY = regex.compile(r"(?<=(?<![\w.,:/-])[0-3]?\d(?:st|nd|rd|th|\.)?(?: ?[-\u2013] ?| (?:to|bis) ))\d\d?(?!\d)")


@cache
def _months() -> dict[str, int]:
    from dateparser.languages.loader import default_loader

    names = (default_loader.get_locale(language).info for language in _LANGUAGES)
    # Other languages' short names, such as "set" and "out", are English words too.
    english = {"ago", "set", "out", "gen", "mag", "dic", "des"}
    found = {name.lower(): at + 1 for own in names for at, month in enumerate(_MONTHS.split()) for name in own[month]}
    return {name: month for name, month in found.items() if len(name) > 2 and name not in english}


@cache
def _pattern() -> regex.Pattern[str]:
    return regex.compile(rf"(?i)(?<!\d|\d[./]|\d\d:)(?:{'|'.join(_SHAPES)})", months=list(_months()))


def find_dates(text: str) -> Iterator[Mention]:
    """A weekday before a date is no date of its own."""
    found: list[Mention] = []
    for match in _pattern().finditer(text):
        if mention := _mention(match):
            if found and found[-1].is_weak and text[found[-1].end : mention.start].strip(" ,") in ("", "the"):
                found.pop()
            found.append(mention)
    return iter(found)


def hints_of(day: datetime.date) -> frozenset[Hashable]:
    return frozenset({(None, day.month, day.day), (day.year, day.month, None)})


def _mention(match: regex.Match[str]) -> Mention | None:
    if match["relative"]:
        return Mention(match.start(), match.end(), lack="is no calendar date", is_weak=True)
    if parts := match.captures("parts"):
        orders = ORDERS if len(parts) == 3 and len(parts[2]) == len(parts[0]) == 2 else ORDERS[:2]
        ways = {order: dict(zip(order, parts, strict=False)) for order in orders}
    else:
        ways = {ONLY: {key: match[key] for key in "ymd" if match[key]}}
    readings: dict[str, Value] = {}
    hints: set[Hashable] = set()
    for order, way in ways.items():
        with suppress(ValueError, KeyError):  # No such day.
            year, month, day = (_number(key, way[key]) if key in way else None for key in "ymd")
            date = datetime.date(year or 2000, month or 0, 1 if day is None else day)
            if year and day:
                readings[order] = date
            else:
                hints.add((year, month, day))
    if not readings and not hints:
        return None
    lack = None if readings else "has no day" if match["y"] else "has no year"
    mention = Mention(
        match.start(), match.end(), readings, lack, hints=frozenset(hints), is_dotted=match["mark"] == "."
    )
    mention.caveat = IN_A_RANGE if match["d"] and _AFTER_A_DAY.match(match.string, match.start()) else None
    return mention


def _number(key: str, words: str) -> int:
    if not words.isdigit():
        return _months()[words.lower()] if key == "m" else _ORDINALS.index(words.lower().replace(" ", "-")) + 1
    if key != "y":
        return int(words)
    if len(words) == 2:
        return int(words) + (2000 if 2000 + int(words) <= datetime.date.today().year + _YEARS_AHEAD else 1900)
    if not 1600 <= int(words) < 2200:
        raise ValueError(words)
    return int(words)
