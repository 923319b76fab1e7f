"""How text is split into words, and how a word is normalised before it is looked up.

The patterns mean the same to the `tokenizers` library and to the `regex` module, and neither
backtracks further than a few characters. A tokenizer saves its pattern, so changing one here
affects only new tokenizers.
"""

import re
import unicodedata
from functools import cache

import regex

from hf_mrc.errors import InputError

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}" + "\u30fc"
_INVISIBLE = "\u00ad\u200c\u200d\u2060\ufeff"  # Soft hyphen, joiners and the like, inside a word.
_APOSTROPHE = "['\u2019\u02bc]"
_SYMBOL = r"[^\p{Z}\p{Cc}\p{Cf}]\p{M}*+"


def _pattern(letter: str, joiner: str, *special: str) -> str:
    clitic = rf"(?:[nN]{_APOSTROPHE}[tT]|{_APOSTROPHE}(?:[sSdDmM]|re|RE|ve|VE|ll|LL))(?!{letter}|\p{{M}})"
    inside = rf"{letter}|\p{{M}}|(?:{joiner}|[{_INVISIBLE}])(?={letter})"
    return "|".join(
        [
            "[A-Za-z]++(?= )",  # The common case, first for speed.
            *special,
            rf"(?:[\p{{Lu}}\p{{Ll}}]\.){{2,8}}(?!{letter})",  # U.S.
            clitic,
            rf"{letter}(?:(?!{clitic})(?:{inside}))*+",
            _SYMBOL,
        ]
    )


_SPAN_PARTS = rf"(?:[^\P{{L}}{UNSPACED}{_APOSTROPHE[1:-1]}]|\p{{N}})", rf"{_APOSTROPHE}|(?<=[0-9])[.,](?=[0-9])"
_VISIBLE = r"[^\p{Z}\p{Cc}\p{Cf}]"
# All the space between two words, if it holds a line break or a tab. That at a text's ends says nothing.
_BREAK = rf"(?<={_VISIBLE})[\p{{Z}}\p{{Cf}}]*+[\t\n\r][\p{{Z}}\p{{Cc}}\p{{Cf}}]*+(?={_VISIBLE})"
# The words that a tab, a line's end and a blank line are read as.
BREAK_WORDS = "\u21e5", "\u21b5", "\u00b6"

PATTERNS = {
    # For answers that are spans: also split at hyphens, and in scripts written without spaces.
    "spans": _pattern(*_SPAN_PARTS),
    # The same, and the model sees where lines and cells end.
    "lines": _pattern(*_SPAN_PARTS, _BREAK),
    # For answers that are one word: keep compounds, file names, entity markers and blanks whole.
    "words": _pattern(
        rf"(?:[^\P{{L}}{_APOSTROPHE[1:-1]}]|[\p{{N}}_])",
        rf"{_APOSTROPHE}|[-./&]|(?<=[0-9]),(?=[0-9])",
        r"@[A-Za-z0-9]++",
        r"\[MASK\]",
    ),
}

# The ways to type a cloze question's blank. Each is one token under the "words" pattern.
BLANK = regex.compile(r"(?<!\w)(?:XXXXX|@placeholder|_{3,}|\[MASK\])(?!\w)")
BLANK_WORD = "XXXXX"

_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys(_INVISIBLE, "")
)
_MOST_NORMALISED = 256  # Characters of a word. Putting combining marks in order takes quadratic time.
MOST_WORD_CHARACTERS = 1_000_000
_LONG_RUN = regex.compile(r"[\w\p{Cf}'’.,@/&-]{100,}+")
_IS_BREAK = regex.compile(r"[\p{Z}\p{Cf}]*+[\t\n\r][\p{Z}\p{Cc}\p{Cf}]*+")
_LATIN = "".join(map(chr, [*range(0x250), *range(0x2000, 0x20C0)]))  # With punctuation and currency signs.
BEYOND_LATIN = re.compile("[^\0-\u024f\u2000-\u20bf]")
_CHARACTER_CLASS = regex.compile(r"(?<!\\)\[[^\]]*\]|\\p\{\w+\}")
_SURROGATE = regex.compile(r"\p{Cs}")


@cache
def latin_splitter(pattern: str) -> re.Pattern[str] | None:
    """One of PATTERNS for a text without BEYOND_LATIN. Python's `re` lacks `\\p`, and is over twice as fast."""

    def spelled_out(group: regex.Match[str]) -> str:
        members = "".join(regex.findall(group[0], _LATIN))
        return f"[{re.escape(members)}]" if members else "(?!)"

    if pattern not in PATTERNS.values():
        return None
    # No word starts at a lone space, so its kinds need not be tried there.
    return re.compile(f"(?! [!-~])({_CHARACTER_CLASS.sub(spelled_out, pattern)})")


def normalise(word: str) -> str:
    """Straight quotes, no ligatures, composed accents and no invisible characters. A break is one of BREAK_WORDS."""
    if not word.isalnum() and _IS_BREAK.fullmatch(word):
        return BREAK_WORDS[min(max(word.count("\n"), word.count("\r")), 2)]
    if word.isascii():
        return word
    return unicodedata.normalize("NFKC", word[:_MOST_NORMALISED].translate(_PLAIN)) + word[_MOST_NORMALISED:]


def refuse_endless_words(text: str) -> None:
    """Matching a word takes some hundred bytes of memory for each of its characters."""
    if len(text) > MOST_WORD_CHARACTERS:
        for run in _LONG_RUN.finditer(text):
            if run.end() - run.start() > MOST_WORD_CHARACTERS:
                raise InputError(
                    f"The text has a word of {run.end() - run.start():,} characters, {text[run.start() :][:20]!r}... "
                    f"The limit is {MOST_WORD_CHARACTERS:,}."
                )


def without_surrogates(text: str) -> str:
    """Text that UTF-8 can hold, with every character at its old offset."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
