r"""Reads and expands the grammars in `layouts/`, each of which writes one kind of whole document.

    weight: 3           how often this kind is drawn, against the others
    scanned: 40         per cent of its documents that come in capitals or with a scanner's slips

    document:           a rule, with one alternative on each indented line. Writing starts at `document`.
        {head}\n{body}
        3* {body}       three times as likely

    ask total: What is the total? | How much did it cost?

A line that starts with `#` is a comment. The rules of `common.txt` serve every file. In alternatives and questions:

    {name}              a rule, or else a slot of `values.py` such as {date} or {int:1-9}
    {a|b|}              one of these
    {?30 text}          30 times in 100
    {*2-6 text}         two to six times
    {~a|b|c}            all of these, in any order
    {$name} {$name.2}   the same value throughout the document and its questions; another value that stays the same
    {=total text}       the answer to the questions of `ask total`, which have none if no such mark is written
    {^text} {@text}     in capitals; with a capital for each word
    {#??-%###}          a letter for ?, a digit for #, and one that is not 0 for %
    \n \t \s \| \{ \}   a line break, a tab, a space and the signs themselves

`ask total 3:` is asked three times as often. `ask total if shop:` is asked only where `shop` is marked too, and
`unless shop` only where it is not.
"""

import random
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tools.everyday.facts import SLOT
from tools.everyday.values import Values

LAYOUTS = Path(__file__).with_name("layouts")
_TOKEN = re.compile(r"\\.|[{}|]|[^\\{}|]+")
_OPERATOR = re.compile(r"\?\d+ |\*\d+-\d+ |=\w+ |[~^@#$]")
_ASK = re.compile(r"ask (\w+)(?: (\d+))?(?: (if|unless) (\w+))?: (.+)")
_ESCAPES = {r"\n": "\n", r"\t": "\t", r"\s": " "}
_PATTERN_SIGNS = {"?": string.ascii_uppercase, "#": string.digits, "%": string.digits[1:]}
_MANY = 8  # A rule with so many alternatives avoids repeating itself in a document.


class Group(NamedTuple):
    """What stands between two braces."""

    operator: str
    options: list["Template"]


Template = list[str | Group]
Piece = tuple[str, tuple[tuple[str, int], ...]]  # Text, and the marks around it: each a field and a serial number.


class Ask(NamedTuple):
    name: str
    weight: int
    condition: str | None
    other: str | None
    wordings: list[Template]


@dataclass
class Grammar:
    name: str
    weight: int = 1
    scanned: int = 0
    rules: dict[str, list[Template]] = field(default_factory=dict)
    asks: list[Ask] = field(default_factory=list)


def read_grammar(path: Path) -> Grammar:
    """Raises a ValueError that names the faulty line."""
    grammar, rule = Grammar(path.stem), []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        try:
            if not line.strip() or line.startswith("#"):
                continue
            if line.startswith(" "):
                times, text = re.fullmatch(r"(?:(\d+)\* )?(.*)", line.strip()).groups()
                rule += [_parse(text)] * int(times or 1)
            elif ask := _ASK.fullmatch(line):
                wordings = [_parse(wording) for wording in ask[5].split(" | ")]
                grammar.asks.append(Ask(ask[1], int(ask[2] or 1), ask[3], ask[4], wordings))
            elif setting := re.fullmatch(r"(weight|scanned): (\d+)", line):
                setattr(grammar, setting[1], int(setting[2]))
            elif re.fullmatch(r"\w+:", line) and line[:-1] not in grammar.rules:
                rule = grammar.rules[line[:-1]] = []
            else:
                raise ValueError("not a setting, a question or a new rule")
        except ValueError as error:
            raise ValueError(f"{path.name}, line {number}: {error}") from None
    if path.stem != "common":
        grammar.rules = read_grammar(LAYOUTS / "common.txt").rules | grammar.rules
    return grammar


def _parse(text: str) -> Template:
    groups, opened = [Group("", [[]])], False
    for token in _TOKEN.findall(text):
        if opened and (operator := _OPERATOR.match(token)):
            groups[-1], token = Group(operator[0].strip(), [[]]), token[operator.end() :]
        opened = token == "{"
        if opened:
            groups.append(Group("", [[]]))
        elif token == "}":
            if len(groups) == 1:
                raise ValueError("a brace closes nothing")
            closed = groups.pop()
            groups[-1].options[-1].append(closed)
        elif token == "|" and len(groups) > 1:
            groups[-1].options.append([])
        elif token:
            groups[-1].options[-1].append(_ESCAPES.get(token, token.removeprefix("\\")))
    if len(groups) > 1:
        raise ValueError("a brace stays open")
    return groups[0].options[0]


class Expansion:
    """One document. `answers` has the start and end of each mark in `text`, by its field."""

    def __init__(self, grammar: Grammar, values: Values) -> None:
        self._rules, self._values, self._chance = grammar.rules, values, values.chance
        self._kept: dict[str, list[Piece]] = {}
        self._used: set[int] = set()
        self._marks = 0
        self.text, spans = "", {}
        for text, marks in self._named("document"):
            for mark in marks:
                spans.setdefault(mark, [len(self.text), 0])[1] = len(self.text) + len(text)
            self.text += text
        self.answers: dict[str, list[tuple[int, int]]] = {}
        for (name, _), (start, end) in spans.items():
            if (value := self.text[start:end]).strip():
                start += len(value) - len(value.lstrip())
                self.answers.setdefault(name, []).append((start, start + len(value.strip())))

    def question(self, ask: Ask) -> str:
        return _joined(self._expand(self._chance.choice(ask.wordings)))

    def allows(self, ask: Ask) -> bool:
        return ask.condition is None or (ask.other in self.answers) == (ask.condition == "if")

    def _expand(self, template: Template) -> list[Piece]:
        return [piece for part in template for piece in ([(part, ())] if isinstance(part, str) else self._group(part))]

    def _group(self, group: Group) -> Iterator[Piece]:
        chance, options, sign, detail = self._chance, group.options, group.operator[:1], group.operator[1:]
        if sign == "$":
            yield from self._remembered(options[0][0])
        elif not sign and len(options) == 1:
            yield from self._named(str(options[0][0]))
        elif sign == "~":
            for option in chance.sample(options, len(options)):
                yield from self._expand(option)
        elif sign == "*":
            for _ in range(chance.randint(*map(int, detail.split("-")))):
                yield from self._expand(chance.choice(options))
        elif sign != "?" or chance.randrange(100) < int(detail):
            yield from self._styled(sign, detail, self._expand(chance.choice(options)))

    def _styled(self, sign: str, detail: str, pieces: list[Piece]) -> list[Piece]:
        if sign == "=":
            self._marks += 1
            return [(text, (*marks, (detail, self._marks))) for text, marks in pieces]
        style = {"^": str.upper, "@": _with_capitals, "#": lambda text: _filled(text, self._chance)}.get(sign, str)
        return [(style(text), marks) for text, marks in pieces]

    def _named(self, name: str) -> list[Piece]:
        if name in self._rules:
            options = self._rules[name]
            if len(set(map(id, options))) >= _MANY:
                options = [option for option in options if id(option) not in self._used] or options
            self._used.add(id(option := self._chance.choice(options)))
            return self._expand(option)
        if not (slot := SLOT.fullmatch(f"{{{name}}}")) or not (slot[2] or name in self._values.makers):
            raise ValueError(f"{{{name}}} is neither a rule nor a slot")
        return [(self._values.fill(slot[0]), ())]

    def _remembered(self, key: str) -> list[Piece]:
        """It differs from the other values of its rule, if the rule has enough."""
        if key not in self._kept:
            name = key.partition(".")[0]
            taken = [_joined(pieces) for other, pieces in self._kept.items() if other.partition(".")[0] == name]
            for _ in range(20):
                self._kept[key] = self._named(name)
                if _joined(self._kept[key]) not in taken:
                    break
        self._marks += 1  # Each use is an answer of its own.
        return [(text, tuple((name, (at, self._marks)) for name, at in marks)) for text, marks in self._kept[key]]


def _joined(pieces: list[Piece]) -> str:
    return "".join(text for text, _ in pieces)


def _with_capitals(text: str) -> str:
    return re.sub(r"(?<![\w'’])[a-z]", lambda letter: letter[0].upper(), text)


def _filled(pattern: str, chance: random.Random) -> str:
    return "".join(chance.choice(_PATTERN_SIGNS.get(sign, sign)) for sign in pattern)
