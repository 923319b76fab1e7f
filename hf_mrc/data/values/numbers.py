"""Finds a text's numbers and amounts.

price-parser gives the currencies. Its parser reads one price from a string, drops a sign or a "k", and guesses at
1.250.
"""

from collections.abc import Hashable, Iterator
from decimal import Decimal
from functools import cache

import regex

from hf_mrc.data.values.mention import IN_A_RANGE, ONLY, Mention, Value

MARKS = (".", ",")
_EXACT_DIGITS = 15  # Of a float, and so of a spreadsheet.
_FACTORS = {"dozen": 12, "k": 10**3, "thousand": 10**3, "lakh": 10**5, "crore": 10**7, "trillion": 10**12}
_FACTORS |= dict.fromkeys(["m", "mm", "mn", "mio", "million"], 10**6) | dict.fromkeys(["b", "bn", "billion"], 10**9)
_FACTORS |= {"t": 10**3, "tsd": 10**3, "millionen": 10**6, "mrd": 10**9, "milliarde": 10**9, "milliarden": 10**9}
_CURRENCY_WORDS = r"(?i:(?:US )?dollars?|euros?|pounds?|francs?|rupees?|pesos?|cents?|yen|yuan|ringgit|kron[aeo]r?)"
_NO_CURRENCIES = {"ALL", "BOB", "CUP", "GEL", "MAD", "MOP", "PEN", "SOS", "TOP", "TRY"}  # In most texts.
_WORD = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion)\b"
)
_WORDS = (
    rf"(?i:\b(?:a (?=hundred|thousand|[mb]illion))?{_WORD}"
    rf"(?:(?:[ -]|(?<=hundred|thousand) and ){_WORD}){{0,20}}|\ba(?= dozen))"
)
# A plain space also parts a quantity from a price, so it groups digits only before a decimal comma, a currency or 00.
_DIGITS = (
    r"[1-9]\d{0,2}(?: \d{3}){1,4}(?:,\d\d?|(?= ?(?&currency))|(?<=00)(?!\.\d))(?!\d)"
    r"|[1-9]\d{0,2}(?:['\u2019\xa0\u202f\u2009]\d{3}){1,6}(?:[.,]\d+)?|\d++(?:[.,]\d++)*+|\.\d++"
)
_SPELLINGS = {
    mark: regex.compile(rf"(?:[1-9]\d{{0,2}}(?:[{other}]\d\d)*(?:[{other}]\d{{3}})+|\d*)(?:[{mark}]\d+)?")
    for mark, other in (MARKS, MARKS[::-1])
}
_DASH = regex.compile(r" ?[-\u2013\u2014] ?")
_RANGE_WORD = regex.compile(r"(?i) (?:to|bis|up to) |(?<=\b(?:between|zwischen) [^\n]{1,30}) (?:and|und) ")
# Each matches where a number starts. Accounts write a credit as $(45.00), 45.00- or 45.00 CR.
_CAVEATS = {
    "may be negative": regex.compile(r"(?<=\b[Mm]inus |\p{Sc} ?\()|\D{0,4}[\d.,]{1,20}[.,]\d\d(?:-(?! ?\S)| ?CR\b)"),
    "is part of a longer number": regex.compile(
        r"(?<=\b[Hh]alf (?:a )?)|\S{1,20}(?: \w+)? and \S{1,20} (?:cents|pence)\b"
    ),
}
_FRACTION = regex.compile(r"(?: and)?[ -]?(?:a half|a quarter|[1-7]/[2-8]\b|[¼½¾])")
_IN_A_CODE = regex.compile(
    r"(?<=\d[/:]|\d-\d+-|\w@)|(?<=\d-)(?:0\d|\d++-\d)|(?=\d++(?:[/:]\d|-\d++-\d|-0\d|\p{L}++\d|(?:st|nd|rd|th)\b|@\w+\.))"
)


@cache
def _pattern() -> regex.Pattern[str]:
    from price_parser.parser import CURRENCY_CODES, SAFE_CURRENCY_SYMBOLS

    names = {*map(str.strip, SAFE_CURRENCY_SYMBOLS), *CURRENCY_CODES, "RM", "Rs", "Rs.", "kr", "kr.", "usd", "gbp"}
    return regex.compile(
        rf"(?(DEFINE)(?P<currency>(?:{_CURRENCY_WORDS}|\L<names>|\p{{Sc}})(?!(?<=\p{{L}})\p{{L}})))"
        r"(?<![\p{L}\d])(?P<minus>(?<![^\s(:=])[-\u2212])?"
        r"(?:(?P<before>(?&currency))[ \xa0]?(?P<minus>[-\u2212])?|(?<![\p{L}\d.]|\d,)(?=.)|(?<=\p{L}\.)(?=\d))"
        rf"(?:(?P<digits>{_DIGITS})(?:[.,]-(?!\d))?|(?P<words>{_WORDS}))"
        r"(?:(?P<factor>(?i:k|bn|mn)|(?(before)(?i:mm|m|b)|M(?= ?(?&currency))))\b"
        r"|[ \xa0]?(?P<factor>[kKTM])(?=€|EUR\b)|[ \xa0](?P<factor>(?i:mio|mrd|tsd))\b(?:\.(?= ?(?&currency)))?"
        r"|[ \xa0](?P<factor>(?i:dozen|thousand|lakh|crore|[mb]illion|trillion|bn|millionen|milliarden?))\b)?"
        r"(?:(?P<percent> ?%)|(?(before)(?: (?P<after>[A-Z]{3})(?<=\L<codes>)\b(?! ?\d))?"
        r"|(?:(?P<after>(?&currency)|(?<=(?<![\d.,])\d\d?)p\b(?!\.m))(?!\d)"
        r"|[ \xa0](?P<after>(?&currency))(?![ \xa0]?\d*[.,]?\d++(?![.,]?\d*[ \xa0]?(?&currency)|[./]\d+[./])))?))",
        names=list(names - _NO_CURRENCIES),
        codes=list(set(CURRENCY_CODES) - _NO_CURRENCIES),
    )


def find_numbers(text: str, is_money: bool = False) -> Iterator[Mention]:
    """A range with a dash is one mention, without a value. A bare whole number is only weakly an amount."""
    found: list[Mention] = []
    for match in _pattern().finditer(text):
        if (is_money and match["percent"]) or not (mention := _mention(text, match, is_money)):
            continue
        if found and _DASH.fullmatch(text, found[-1].end, mention.start) and (ends := _ends(found[-1], mention, match)):
            first = found.pop()
            mention = Mention(first.start, mention.end, {}, "is a range", first.currency or mention.currency, ends)
        elif found and _RANGE_WORD.fullmatch(text, found[-1].end, mention.start) and _ends(found[-1], mention, match):
            found[-1].caveat = mention.caveat = IN_A_RANGE  # Each end keeps its value, as in "rose from $5 to $6".
        found.append(mention)
    return iter(found)


def hints_of(number: float) -> frozenset[Hashable]:
    return frozenset({abs(number)})


def _factor(match: regex.Match[str]) -> int:
    return _FACTORS[match["factor"].lower()] if match["factor"] else 1


def _mention(text: str, match: regex.Match[str], is_money: bool) -> Mention | None:
    currency = match["after"] or match["before"]
    if match["digits"] and not currency and _IN_A_CODE.match(text, match.start("digits")):
        return None
    if not (numbers := _in_digits(match["digits"]) if match["digits"] else _in_words(match["words"])):
        return None
    if fraction := _FRACTION.match(text, match.end()):
        return Mention(match.start(), fraction.end(), lack="has a fraction", currency=currency)
    if sum(map(str.isdigit, match["digits"] or "")) > _EXACT_DIGITS:
        return Mention(
            match.start(), match.end(), lack="has too many digits for a number", currency=currency, is_weak=is_money
        )
    factor = _factor(match) * (-1 if match["minus"] else 1)
    readings: dict[str, Value] = {mark: float(number * factor) for mark, number in numbers.items()}
    hints = {abs(float(number * factor / (100 if match["percent"] else 1))) for number in numbers.values()}
    is_weak = is_money and not currency and not match["factor"] and ONLY in readings
    caveat = next((caveat for caveat, sign in _CAVEATS.items() if sign.match(text, match.start())), None)
    return Mention(match.start(), match.end(), readings, None, currency, frozenset(hints), is_weak, caveat)


def _in_digits(digits: str) -> dict[str, Decimal]:
    """By the decimal mark."""
    digits = regex.sub(r"[^\d.,]", "", digits)
    if digits.isdigit():
        return {ONLY: Decimal(digits)}
    return {
        mark: Decimal(regex.sub(rf"[^\d{mark}]", "", digits).replace(",", "."))
        for mark in MARKS
        if _SPELLINGS[mark].fullmatch(digits)
    }


def _in_words(words: str) -> dict[str, Decimal]:
    from number_parser import parse_number

    number = parse_number(regex.sub(r"^a\b", "one", words.lower()), "en")
    return {} if number is None else {ONLY: Decimal(number)}


def _ends(first: Mention, last: Mention, match: regex.Match[str]) -> frozenset[Hashable]:
    """The two ends, if they make a range. In 120-150k, the k is for both."""
    for low in first.values:
        for high in last.values:
            assert isinstance(low, float) and isinstance(high, float)
            for factor in (1, _factor(match)):
                if low * factor < high <= 10 * max(low * factor, 10):
                    return frozenset({low * factor, high})
    return frozenset()
