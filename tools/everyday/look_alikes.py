"""Texts that hold a value of the kind that the question asks for, which may or may not be its answer."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from hf_mrc.data.schema import Example
from tools.everyday.facts import SLOT, Fact, Topic
from tools.everyday.marking import as_typed, marked, to_example
from tools.everyday.texts import Told, Writer

OTHER_TOPIC_SHARE, HEADING_SHARE, LABEL_SHARE = 0.3, 0.02, 0.12
NOTE_HEADING_SHARE = 0.25
_HEADINGS = """Report Catalogue Receipt Minutes Newsletter Statement Inventory Agenda Survey Budget Audit Handbook Draft
    Photos Archive Accounts Payslip Estimate Ledger Brochure Yearbook Bulletin Appendix Memo Forecast""".split()  # noqa: SIM905
_KINDS = {
    "who": "name first_name last_name titled_name company brand job department username",
    "when": "date weekday month year time time_range day_range",
    "where": "city country street address",
    "how long": "duration minutes hours days months",
    "how much": "money small_money big_money",
    "how many": "number count int",
}
_KIND_OF_SLOT = {slot: kind for kind, slots in _KINDS.items() for slot in slots.split()}
_TELLING = re.compile(
    r"\b(?!(?:wh\w+|how|the|did|does|was|are|has|have|will|can|should|much|many|long|this|for|with)\b)([a-z]{3,5})"
)


class LookAlikeWriter(Writer):
    def __init__(self, topics: Sequence[Topic], seed: int, padding: Sequence[str] = ()) -> None:
        super().__init__(topics, seed, padding)
        self._by_kind: dict[str, list[Fact]] = defaultdict(list)
        for fact in (fact for topic in topics for fact in topic.facts):
            for kind in sorted(_kinds(fact)):
                self._by_kind[kind].append(fact)

    def example(self) -> Example:
        """Now and then a mere heading with a value, which answers nothing."""
        if self.chance.random() >= HEADING_SHARE:
            return super().example()
        topic, other = self.chance.sample(self.topics, 2)
        told = self._tell(self.chance.choice(topic.facts))
        name = self.chance.choice(list(told.fact.questions))
        heading = self.values.one_of(other.titles) + self.chance.choice([" ", " ", ", ", " - "]) + told.rows[0][name]
        return to_example(*as_typed(self._question(told, told.rows[0], name), heading, self.chance), topic.name)

    def _facts(self, topic: Topic) -> list[Fact]:
        """The fact that is left out is like one of the others."""
        chance, first = self.chance, self.chance.choice(topic.facts)
        others = [fact for fact in topic.facts if fact is not first]
        chance.shuffle(others)
        alike = [fact for fact in others if _kinds(fact) & _kinds(first)]
        left_out = (alike or others)[0]
        rest = [fact for fact in [*alike[1:2], *others] if fact is not left_out]
        rest = list({id(fact): fact for fact in rest}.values())
        told = [first, *rest[: chance.choice([0, 0, 0, 1, 1, 2, 3, 5])]]
        if not alike or chance.random() < OTHER_TOPIC_SHARE:
            foreign = chance.choice(self._by_kind[chance.choice(sorted(_kinds(first)))])
            if not any(_words(foreign) & _words(fact) for fact in told) and foreign not in told:
                left_out = foreign
        chance.shuffle(told)
        return [left_out, *told]

    def _question(self, told: Told, row: dict[str, str], name: str) -> str:
        """Now and then made of the value's label, as people name the fields that they want."""
        if told.fact.is_keyed or name not in told.fact.labels or self.chance.random() >= LABEL_SHARE:
            return super()._question(told, row, name)
        label = self.values.one_of(told.fact.labels[name])
        asking = "Who" if _kind(told.fact, name) == "who" and self.chance.random() < 0.7 else "What"
        is_noun = all(map(_TELLING.match, label.lower().split()))
        return f"{asking} is the {label.lower()}?" if is_noun and self.chance.random() < 0.7 else f"{label}?"


class NoteWriter(LookAlikeWriter):
    """One fact or a mere heading, half of the time with a question of its kind that is about something else."""

    def __init__(self, topics: Sequence[Topic], seed: int) -> None:
        super().__init__(topics, seed)
        self.unanswerable_share = 0.5

    def example(self) -> Example:
        chance = self.chance
        if chance.random() >= NOTE_HEADING_SHARE:
            return Writer.example(self)
        topic = chance.choice(self.topics)
        told = self._tell(chance.choice(topic.facts))
        name = chance.choice(list(told.fact.questions))
        question, value = self._question(told, told.rows[0], name), told.rows[0][name]
        if name in told.fact.labels and not told.fact.is_keyed and chance.random() < 0.6:
            heading, value = self.values.one_of(told.fact.labels[name]), marked(value)
        else:
            heading = chance.choice([word for word in _HEADINGS if word.lower()[:5] not in question.lower()])
            if slots := _KINDS.get(_kind(told.fact, name), "").replace(" int", "").split():
                value = self.values.fill(f"{{{chance.choice(slots)}}}")
        text = heading + chance.choice([" ", " ", " ", ", ", " - ", ": "]) + value
        return to_example(*as_typed(question, text, chance), topic.name)

    def _facts(self, topic: Topic) -> list[Fact]:
        told = self.chance.choice(topic.facts)
        alike = self._by_kind[self.chance.choice(sorted(_kinds(told)))]
        others = (fact for fact in self.chance.choices(alike, k=20) if not _words(fact) & _words(told))
        return [other, told] if (other := next(others, None)) else super()._facts(topic)

    def _body(self, topic: Topic, told: list[Told]) -> str:
        return super()._body(replace(topic, fillers=[]), told)


class FieldWriter(Writer):
    """For a few topics with many facts. Each topic is drawn as often as its facts call for."""

    def __init__(self, topics: Sequence[Topic], seed: int, padding: Sequence[str] = ()) -> None:
        super().__init__([topic for topic in topics for _ in range(round(len(topic.facts) ** 0.5))], seed, padding)
        self.unanswerable_share = 0.33

    def _facts(self, topic: Topic) -> list[Fact]:
        """Most often, the fact that is left out looks or is asked for like one that is told."""
        left_out, *told = super()._facts(topic)
        others = [fact for fact in topic.facts if fact is not left_out and fact not in told]
        alike = [fact for fact in others if _kinds(fact) & _kinds(left_out) or _words(fact) & _words(left_out)]
        if alike and self.chance.random() < 0.7:
            told[self.chance.randrange(len(told))] = self.chance.choice(alike)
        return [left_out, *told]


def _kind(fact: Fact, name: str) -> str:
    if slot := SLOT.search(fact.values[name][0]):
        return _KIND_OF_SLOT.get(slot[1], slot[1])
    return fact.questions[name][0].split()[0].lower()


def _kinds(fact: Fact) -> set[str]:
    return {_kind(fact, name) for name in fact.questions}


def _words(fact: Fact) -> set[str]:
    """Two facts of different topics that share none of these are unlikely to answer each other's questions."""
    texts = (text for texts in (*fact.questions.values(), *fact.labels.values()) for text in texts)
    return {word for text in texts for word in _TELLING.findall(text.lower())}
