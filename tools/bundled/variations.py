"""Varies public questions: shorter texts, texts without the answer, and sentences that nearly answer."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence

from hf_mrc.data.schema import Example, answer_texts
from hf_mrc.training.datasets.labels import locate
from tools.everyday.marking import CLOSE, OPEN, as_typed, marked, sentences, to_example, unmarked

_ASKING = re.compile(
    r"(?i)\b(?:how (?:many|much|long|old)|(?:what|which) (?:year|type|kind|city|country|percent\w*)|who\w*|when|where"
    r"|why|what|which|how)\b"
)
_WORD = re.compile(r"\w+")
_TELLING = re.compile(r"(?<= )(?:[A-Z][a-z]{2,}|[0-9]+|[a-z]{7,})\b")
NEAR_MISS_SHARE, SAME_TITLE_SHARE = 0.15, 0.7


class Variations:
    """`examples` are answerable, and supply other passages, other answers and other words."""

    def __init__(self, examples: Sequence[Example], seed: int, short_share: float) -> None:
        self.examples, self.chance, self.short_share = examples, random.Random(seed), short_share
        self._by_title, self._answers, self._words = defaultdict(list), defaultdict(list), defaultdict(list)
        for example in examples:
            self._by_title[example["title"]].append(example)
            self._answers[_kind(example["question"])] += [one for one in answer_texts(example) if one.count(" ") < 5]
            for word in _TELLING.findall(example["question"]):
                self._words[_shape(word)].append(word)

    def varied(self, example: Example) -> Example:
        question, text = example["question"], _with_marks(example)
        parts = sentences(text)
        if self.chance.random() < self.short_share:
            parts = self._shortened(question, parts)
        if OPEN in text and self.chance.random() < NEAR_MISS_SHARE:
            parts = self._with_near_miss(question, parts)
        gaps = [" "] if self.chance.random() < 0.9 else [" ", " ", "\n", "\n\n"]
        text = "".join(part + self.chance.choice(gaps) for part in parts).rstrip()
        return to_example(*as_typed(question, text, self.chance), example["title"])

    def elsewhere(self, example: Example) -> Example:
        """The question, asked of a passage that lacks its answer's text."""
        near = self.chance.random() < SAME_TITLE_SHARE
        while True:
            other, near = self.chance.choice(self._by_title[example["title"]] if near else self.examples), False
            if not any(answer in other["context"] for answer in answer_texts(example) if len(answer) > 1):
                return self.varied(to_example(example["question"], other["context"], example["title"]))

    def beside_its_kind(self, example: Example) -> Example:
        """The question, asked of one sentence that answers another question of its kind."""
        kind, near = _kind(example["question"]), self.chance.random() < 0.5
        others = self._by_title[example["title"]] if near else self.chance.sample(self.examples, 200)
        for other in self.chance.sample(others, min(len(others), 200)):
            if _kind(other["question"]) == kind and other["context"] != example["context"]:
                sentence = next((unmarked(part) for part in sentences(_with_marks(other)) if OPEN in part), "")
                if sentence and not any(answer in sentence for answer in answer_texts(example)):
                    return to_example(*as_typed(example["question"], sentence, self.chance), example["title"])
        return self.elsewhere(example)

    def _shortened(self, question: str, parts: list[str]) -> list[str]:
        """Around the answer or, without one, around the sentence most like the question."""
        asked = set(_WORD.findall(question.lower()))
        likeness = [(OPEN in part, len(asked.intersection(_WORD.findall(part.lower())))) for part in parts]
        best = likeness.index(max(likeness))
        return parts[max(best - self.chance.randint(0, 1), 0) : best + 1 + (self.chance.random() < 0.3)]

    def _with_near_miss(self, question: str, parts: list[str]) -> list[str]:
        """Adds a sentence with another answer of the same kind, which is about something else than the question."""
        chance, own = self.chance, next(part for part in parts if OPEN in part)
        answer = chance.choice(self._answers[_kind(question)] or ["nothing"])
        restated = chance.random() < 0.6 and _ASKING.search(question)
        true = _statement(question, answer, chance) if restated else own
        true = true[: true.index(OPEN)] + marked(answer) + true[true.index(CLOSE) + 1 :]
        if restated and chance.random() < 0.2:  # Or else a sentence that echoes the question would always be wrong.
            parts = [true if part is own else part for part in parts]
            true = _statement(question, chance.choice(self._answers[_kind(question)] or ["nothing"]), chance)
        shared = sorted(set(_TELLING.findall(question)).intersection(_WORD.findall(true)))
        if not shared:
            return parts
        names = [word for word in shared if not word.islower()]
        for word in names[:3] or [chance.choice(shared)]:
            if (other := chance.choice(self._words[_shape(word)] or [word])) in question:
                return parts
            true = re.sub(rf"\b{word}\b", other, true)
        at = chance.randint(0, len(parts))
        return [*parts[:at], unmarked(true), *parts[at:]]


def _with_marks(example: Example) -> str:
    text, found = example["context"], locate(example["answers"])
    return text[: found[0]] + marked(text[found[0] : found[1]]) + text[found[1] :] if found else text


def _kind(question: str) -> str:
    return found[0].lower() if (found := _ASKING.search(question)) else ""


def _shape(word: str) -> tuple[bool, int]:
    return word.islower(), len(word) * word.isdigit()


def _statement(question: str, answer: str, chance: random.Random) -> str:
    """The question as a rough statement, with the answer marked."""
    before, after = _ASKING.split(question.rstrip("? "), maxsplit=1)
    link = {"when": "in ", "where": "in ", "why": "because "}.get(_kind(question), "")
    turned = re.match(r"( \w+)?? (?:(did|does|do)|(is|was|are|were)) (.+)", after)
    if turned and len(before) < 4 and (turned[2] or link or chance.random() < 0.7):
        verb = f" {turned[3]}" if turned[3] and not link else ""
        text = f"{turned[4]}{verb} {before.lower()}{link}{marked(answer)}"
    else:
        text = before + marked(answer) + after
    return text[0].upper() + text[1:] + "."
