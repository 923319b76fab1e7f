"""Reads the templates in `topics/`. To check files: python -m tools.everyday.facts FILE...

A blank line ends a block, and " | " separates alternatives. A topic's first block, and then a fact:

    == Renting a flat
    title: Your tenancy at {street} | Flat viewing
    filler: Thanks for bearing with us. | I rang on {weekday}.

    who = {first_name}
    room = the attic | room {int:2-9}
    say: <who> is taking <room>. | We gave <room> to <who>.
    field who: Tenant
    field room: Room | Bedroom
    ask room: Where does <who> sleep?

Every wording holds each variable once. A `field` is a variable's label in a form or a table. A filler answers no
question of its topic, and no fact answers another's.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

TOPICS = Path(__file__).with_name("topics")
VARIABLE = re.compile(r"<(\w+)>")
SLOT = re.compile(r"\{(\w+)(?::(\d+)-(\d+))?\}")
SLOTS = frozenset(
    """name first_name last_name titled_name company brand product job department city country street address postcode
    email phone url username filename code version date weekday month year time time_range day_range duration minutes
    hours days months money small_money big_money percent number count ordinal weight length distance temperature dose
    colour language food int""".split()  # noqa: SIM905
)
_ENTRY = re.compile(r"(?:(?P<variable>\w+) =|(?P<kind>title|filler|say|field|ask)(?: (?P<of>\w+))?:) (?P<rest>.+)")


@dataclass
class Fact:
    values: dict[str, list[str]] = field(default_factory=dict)
    wordings: list[str] = field(default_factory=list)
    labels: dict[str, list[str]] = field(default_factory=dict)
    questions: dict[str, list[str]] = field(default_factory=dict)

    @property
    def is_keyed(self) -> bool:
        """Whether every question names another variable, so that the fact can be told again with other values."""
        return all(VARIABLE.search(question) for asked in self.questions.values() for question in asked)

    @property
    def has_labels(self) -> bool:
        return self.labels.keys() == self.values.keys()


@dataclass
class Topic:
    name: str
    titles: list[str] = field(default_factory=list)
    fillers: list[str] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)


def read_topics(path: Path) -> list[Topic]:
    """Raises a ValueError that names every faulty block."""
    topics: list[Topic] = []
    problems = []
    for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8").strip()):
        try:
            _add_block(topics, block.split("\n"))
        except ValueError as error:
            problems.append(f"{path.name}: {error}, in the block {block[:120]!r}")
    if problems:
        raise ValueError("\n".join(problems))
    return topics


def _add_block(topics: list[Topic], lines: list[str]) -> None:
    if lines[0].startswith("== "):
        topics.append(Topic(lines.pop(0)[3:]))
    topic, fact = topics[-1], Fact()
    for line in lines:
        if not (entry := _ENTRY.fullmatch(line.strip())):
            raise ValueError(f"cannot read {line[:60]!r}")
        items = [item.strip() for item in entry["rest"].split(" | ")]
        bare = VARIABLE.sub("", SLOT.sub(lambda slot: "" if slot[1] in SLOTS else slot[0], " ".join(items)))
        if stray := re.search(r"[{}<>|].{0,20}", bare):
            raise ValueError(f"unknown slot or stray sign {stray[0]!r}")
        if entry["kind"] not in ("say", "ask") and VARIABLE.search(line):
            raise ValueError("only `say` and `ask` may hold a variable")
        if entry["variable"]:
            fact.values[entry["variable"]] = items
        elif entry["kind"] in ("field", "ask"):
            (fact.labels if entry["kind"] == "field" else fact.questions)[entry["of"]] = items
        else:
            {"title": topic.titles, "filler": topic.fillers, "say": fact.wordings}[entry["kind"]].extend(items)
    if fact != Fact():
        _check(fact)
        topic.facts.append(fact)


def _check(fact: Fact) -> None:
    if not fact.wordings or not fact.questions or not {*fact.questions, *fact.labels} <= fact.values.keys():
        raise ValueError("a fact needs `say` and `ask`, and a definition for each variable")
    for wording in fact.wordings:
        if sorted(VARIABLE.findall(wording)) != sorted(fact.values):
            raise ValueError(f"{wording!r} must hold each variable once")
    for answer, questions in fact.questions.items():
        for question in questions:
            if not set(VARIABLE.findall(question)) <= fact.values.keys() - {answer} or SLOT.search(question):
                raise ValueError(f"{question!r} may hold only the fact's other variables")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        try:
            found = read_topics(Path(name))
            print(f"{name}: {len(found)} topics, {sum(len(topic.facts) for topic in found)} facts")
        except ValueError as error:
            print(error)
