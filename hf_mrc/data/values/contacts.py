"""Finds a text's email addresses, URLs and phone numbers."""

from collections.abc import Hashable, Iterator
from contextlib import suppress

import regex

from hf_mrc.data.values.mention import ONLY, Mention
from hf_mrc.tokenization.addresses import ADDRESS

_AT = r" ?[\[({<] ?(?:at|@) ?[\])}>] ?"
_DOT = r"(?:\.| ?[\[({<] ?(?:dot|\.) ?[\])}>] ?| dot )"
# As people hide an address from robots: "ida [at] example [dot] org", or "ida at example dot org".
_HIDDEN = regex.compile(
    rf"(?i)(?<![\w.+-])(?P<names>[\w+-]{{1,64}})(?:{_DOT}(?P<names>[\w+-]{{1,64}})){{0,3}}"
    rf"(?:{_AT}| @ | at (?=[\w-]+ ?[\[({{<]? ?dot\b))"
    rf"(?:(?P<hosts>[\w-]{{1,64}}){_DOT}){{1,4}}(?P<hosts>[a-z]{{2,12}})\b"
)
_PHONE = regex.compile(
    r"(?<![\p{L}\d+/]|\d[.,:-])(?:\(?\+ ?)?(?:\(\d{1,5}\)|\d{1,15}+\)?)"
    r"(?:(?: ?[-\u2011\u2013] ?|[ \xa0./]|(?<=\))|(?=\())(?:\(\d{1,5}\)|\d{1,12}+)(?![:,]\d|\p{L}{2})){0,7}"
)
_ONE_OF_SEVERAL = regex.compile(r"(?<!\S)(?:\(\d+\) )?\d[\d.-]{7,14}(?!\S)")
_DATE_OR_AMOUNT = regex.compile(
    r"\d\d?([-/.])\d\d?\1\d{2,4}(?!\d|\1)|(19|20)\d\d([-/.])\d\d?\3\d\d?\b|[\d ]+\.\d\d\b(?!\.)"
    r"|(?:19|20)\d\d ?[-\u2013] ?(?:19|20)\d\d$|[1-9]\d?(?:\.\d{3}){2}$"
)
_FEWEST_DIGITS, _MOST_DIGITS = 7, 15


def find_emails(text: str) -> Iterator[Mention]:
    found = [_mention(match.span(), match[0]) for match in ADDRESS.finditer(text) if match["email"]]
    for match in _HIDDEN.finditer(text):
        found.append(_mention(match.span(), "@".join(".".join(match.captures(part)) for part in ("names", "hosts"))))
    return iter(sorted(found, key=lambda mention: mention.span))


def find_urls(text: str) -> Iterator[Mention]:
    return (_mention(match.span(), match[0]) for match in ADDRESS.finditer(text) if not match["email"])


def find_phones(text: str) -> Iterator[Mention]:
    """One with a country code is put in the international form. No country is guessed for any other."""
    for match in _PHONE.finditer(text):
        is_several = sum(map(str.isdigit, match[0])) > _MOST_DIGITS and "+" not in match[0]
        for part in _ONE_OF_SEVERAL.finditer(text, *match.span()) if is_several else [match]:
            if sum(map(str.isdigit, words := part[0])) >= _FEWEST_DIGITS and not _DATE_OR_AMOUNT.match(words):
                length, value = _international(words) if "+" in words else (len(words), words)
                yield _mention((part.start(), part.start() + length), value, "phone")


def _international(words: str) -> tuple[int, str]:
    """The length and the form of the valid number with which the words start, as in "+47 22 33 44 55 24 hours"."""
    import phonenumbers

    for group in regex.finditer(r"(?r)\d+", words):
        with suppress(phonenumbers.NumberParseException):
            if phonenumbers.is_valid_number(number := phonenumbers.parse(words[: group.end()])):
                return group.end(), phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL)
    return len(words), words


def hints_of(value: str, kind: str = "") -> frozenset[Hashable]:
    """A spreadsheet drops a phone number's leading zero or plus, and a person an address's scheme."""
    if kind == "phone":
        return frozenset({regex.sub(r"\D", "", value)[-_FEWEST_DIGITS:]})
    return frozenset({regex.sub(r"^(mailto:|https?://)?(www\.)?|/$", "", value.casefold())})


def _mention(span: tuple[int, int], value: str, kind: str = "") -> Mention:
    return Mention(*span, {ONLY: value}, hints=hints_of(value, kind))
