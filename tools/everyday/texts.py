"""Assembles facts into notes, messages, lists, forms and tables, each with one question."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

from hf_mrc.data.schema import Example
from tools.everyday.facts import VARIABLE, Fact, Topic
from tools.everyday.marking import as_typed, marked, to_example
from tools.everyday.values import Values

UNANSWERABLE_SHARE = 0.25
_GREETINGS = ["Hi {},", "Hello {},", "Dear {},", "Hey {}!", "{},", "Good morning {},", "Hi {} -"]
_CLOSINGS = ["Best,", "Kind regards,", "Thanks,", "Cheers,", "Sincerely,", "Many thanks", "Best wishes,", "--"]
_ENVELOPE_QUESTIONS = {
    "sender": ["Who sent this?", "Who wrote the message?", "Who is it from?", "What is the sender's name?"],
    "recipient": ["Who is the message for?", "Who is it addressed to?", "Who is the recipient?", "Who received this?"],
    "date": ["When was this sent?", "What is the date of the email?", "When was the message written?"],
    "subject": ["What is the subject?", "What is the subject line of the email?"],
}
_SMALL_OPENING = re.compile(r"(The|We|You|It|Our|Your|My|She|He|They|There|Her|His|A|This)\b")


@dataclass
class Told:
    """A fact with its values, once or, if it is keyed, several times."""

    fact: Fact
    rows: list[dict[str, str]]


class Writer:
    """`padding` is real sentences, which stand between the facts of some texts."""

    def __init__(self, topics: Sequence[Topic], seed: int, padding: Sequence[str] = ()) -> None:
        self.topics, self.padding, self.chance = topics, padding, random.Random(seed)
        self.values, self.unanswerable_share = Values(self.chance), UNANSWERABLE_SHARE

    def example(self) -> Example:
        """Whether the question has an answer is drawn apart from the text, so that the length does not tell."""
        chance, topic = self.chance, self.chance.choice(self.topics)
        left_out, *told = map(self._tell, self._facts(topic))
        framed, answerable = chance.random() < 0.3, chance.random() >= self.unanswerable_share
        about_envelope = framed and answerable and chance.random() < 0.12
        asked = chance.choice(told)
        if answerable:
            row = chance.choice(asked.rows)
        elif len(asked.rows) > 1:
            row = asked.rows.pop()
        else:
            asked, row = left_out, left_out.rows[0]
        name = chance.choice(list(asked.fact.questions))
        question = self._question(asked, row, name)
        if not about_envelope:
            row[name] = marked(row[name])
        text = self._body(topic, told)
        if framed:
            text, question = self._message(topic, text, None if about_envelope else question)
        elif chance.random() < 0.3:
            text = (
                chance.choice(["", "", "# "]) + self.values.one_of(topic.titles) + chance.choice(["\n", "\n\n"]) + text
            )
        return to_example(*as_typed(question, text, chance), topic.name)

    def _facts(self, topic: Topic) -> list[Fact]:
        """One to leave out, and then those to tell."""
        count = min(self.chance.choice([1, 1, 2, 2, 3, 3, 4, 5, 6, 8]), len(topic.facts) - 1)
        return self.chance.sample(topic.facts, count + 1)

    def _question(self, told: Told, row: dict[str, str], name: str) -> str:
        return VARIABLE.sub(lambda found: row[found[1]], self.chance.choice(told.fact.questions[name]))

    def _tell(self, fact: Fact) -> Told:
        """No value comes twice, so that each question has one answer."""
        rows: list[dict[str, str]] = []
        wanted = self.chance.choice([1, 2, 2, 3, 4, 5]) if fact.is_keyed else 1
        for _ in range(3 * wanted + 3):
            row = {name: self.values.one_of(options) for name, options in fact.values.items()}
            used = [value for one in (*rows, row) for value in one.values()]
            if len(set(used)) == len(used) and len(rows) < wanted:
                rows.append(row)
            if len(rows) == wanted:
                break
        return Told(fact, rows or [row])

    def _body(self, topic: Topic, told: list[Told]) -> str:
        share = self.chance.choice([0, 0, 0, 0.5, 1])
        in_form = [one.fact.has_labels and self.chance.random() < share for one in told]
        fields = [one for one, chosen in zip(told, in_form, strict=True) if chosen]
        said = [one for one, chosen in zip(told, in_form, strict=True) if not chosen]
        blocks = [self._table(one) for one in fields if len(one.rows) > 1]
        if single := [one for one in fields if len(one.rows) == 1]:
            blocks.append(self._form([pair for one in single for pair in self._labelled(one.fact, one.rows[0])]))
        if lines := self._sentences(topic, said):
            blocks.append(self._prose(lines))
        self.chance.shuffle(blocks)
        return self.chance.choice(["\n", "\n\n"]).join(blocks)

    def _sentences(self, topic: Topic, told: list[Told]) -> list[str]:
        chance, lines = self.chance, []
        for one in told:
            for row in one.rows:
                wording = self.values.fill(chance.choice(one.fact.wordings))
                text = VARIABLE.sub(lambda found, row=row: row[found[1]], wording)
                text = re.sub(r"(^|(?<!\.m)[.!?] )(\x01?[a-z])(?![\w.]*[@./_\d]\w)", lambda at: at[0].upper(), text)
                lines.append(re.sub(r"(?<!\.)(\.\x02?)\.(?!\.)", r"\1", text))
        fillers = chance.sample(topic.fillers, min(chance.choice([0, 0, 1, 2, 3]), len(topic.fillers)))
        extra = [self.values.fill(filler) for filler in fillers]
        if self.padding and chance.random() < 0.15:
            first = chance.randrange(len(self.padding))
            extra += self.padding[first : first + chance.randint(1, 8)]
        for line in extra:
            lines.insert(chance.randint(0, len(lines)), line)
        return lines

    def _prose(self, lines: list[str]) -> str:
        chance = self.chance
        if chance.random() < 0.2:
            bullet, stop = chance.choice(["- ", "* ", "• ", "{}. ", "", ""]), chance.choice(["", "."])
            return "\n".join(bullet.format(at) + line.removesuffix(stop) for at, line in enumerate(lines, start=1))
        text, gaps = lines[0], chance.choice([[" "], [" "], [" ", " ", "\n\n"], [" ", "\n"]])
        for line in lines[1:]:
            if text.endswith(".") and _SMALL_OPENING.match(line) and chance.random() < 0.25:
                text = text[:-1] + chance.choice([" and ", " and ", ", and ", "; ", ", "]) + line[0].lower() + line[1:]
            else:
                text += chance.choice(gaps) + line
        return text

    def _labelled(self, fact: Fact, row: dict[str, str]) -> list[tuple[str, str]]:
        return [(self.values.one_of(fact.labels[name]), value) for name, value in row.items()]

    def _form(self, pairs: list[tuple[str, str]]) -> str:
        chance = self.chance
        if chance.random() < 0.1:
            return self._grid(list(zip(*pairs, strict=True)) if len(pairs) <= 3 else pairs)
        line = chance.choice(
            ["{}: {}"] * 8 + ["- {}: {}", "{} - {}", "{}\t{}", "**{}:** {}", "{}\n{}", "{} {}", "{} = {}"]
        )
        gap = chance.choice(["\n"] * 8 + ["\n\n", "; ", " | ", ". ", ", "]) if ":" in line else "\n"
        case = chance.choice([str] * 8 + [str.upper, str.lower])
        return gap.join(line.format(case(label), value) for label, value in pairs)

    def _table(self, told: Told) -> str:
        header = [self.values.one_of(told.fact.labels[name]) for name in told.fact.values]
        rows = [list(row.values()) for row in told.rows]
        if self.chance.random() < 0.6:
            return self._grid([header, *rows])
        if self.chance.random() < 0.5:
            return "\n".join(self.chance.choice([": ", " - "]).join(row) for row in rows)
        inside, between = self.chance.choice([("\n", "\n\n"), (", ", "\n"), ("; ", "\n")])
        return between.join(inside.join(map(": ".join, zip(header, row, strict=True))) for row in rows)

    def _grid(self, rows: Sequence[Sequence[str]]) -> str:
        line, gap = self.chance.choice([("| {} |", " | "), ("{}", " | "), ("{}", "\t"), ("{}", "\t"), ("{}", "; ")])
        lines = [line.format(gap.join(row)) for row in rows]
        if line != "{}":
            lines.insert(1, "|---" * len(rows[0]) + "|")
        return "\n".join(lines)

    def _message(self, topic: Topic, body: str, question: str | None) -> tuple[str, str]:
        """The text as a letter or an email. Without a question, one about who wrote to whom."""
        chance, headed = self.chance, self.chance.random() < 0.35
        parts = {
            "sender": "{name}",
            "recipient": "{name}" if headed else chance.choice(["{first_name}", "{titled_name}"]),
        }
        parts |= {"date": "{date}", "subject": chance.choice(topic.titles)} if headed else {}
        parts = {name: self.values.fill(template) for name, template in parts.items()}
        if question is None:
            name = chance.choice(list(parts))
            question, parts[name] = chance.choice(_ENVELOPE_QUESTIONS[name]), marked(parts[name])
        if headed:
            return "From: {sender}\nTo: {recipient}\nDate: {date}\nSubject: {subject}\n\n".format(
                **parts
            ) + body, question
        gap = chance.choice(["\n\n", "\n\n", "\n", " "])
        signature = chance.choice(_CLOSINGS) + gap[0] + parts["sender"]
        return gap.join([chance.choice(_GREETINGS).format(parts["recipient"]), body, signature]), question
