"""Texts carry their answer between two marks, so that they can be cut and joined without keeping offsets."""

import random
import re

from hf_mrc.data.schema import Answers, Example

OPEN, CLOSE = "\x01", "\x02"
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\"\x02]{2}[.!?])\s+(?=[\x01\"A-Z])")


def marked(answer: str) -> str:
    return OPEN + answer + CLOSE


def unmarked(text: str) -> str:
    return text.replace(OPEN, "").replace(CLOSE, "")


def to_example(question: str, text: str, title: str = "") -> Example:
    """A text without marks has no answer."""
    answers = Answers(text=[], answer_start=[])
    if OPEN in text:
        answers = Answers(text=[text[text.index(OPEN) + 1 : text.index(CLOSE)]], answer_start=[text.index(OPEN)])
    return Example(id="", title=title, context=unmarked(text), question=question, answers=answers)


def sentences(text: str) -> list[str]:
    """An answer stays in one of them."""
    found: list[str] = []
    for part in _SENTENCE_END.split(text):
        if found and OPEN in found[-1] and CLOSE not in found[-1]:
            found[-1] += " " + part
        else:
            found.append(part)
    return found


def as_typed(question: str, text: str, chance: random.Random) -> tuple[str, str]:
    """Now and then without capitals or a question mark, or with the lines broken at a margin."""
    if chance.random() < 0.1:
        question = question.lower().rstrip("? ") + chance.choice(["", "", "?"])
    if chance.random() < 0.04:
        text = text.lower()
    if chance.random() < 0.1 and "\t" not in text and "|" not in text:
        width = chance.randrange(50, 100)
        text = re.sub(rf"(?m)(?=.{{{width + 1}}})(.{{1,{width}}}) ", "\\1\n", text)
    return question, text
