"""Whole documents with questions, from the grammars in `layouts/`.

To check a grammar and see what it writes: python -m tools.everyday.documents FILE [COUNT]
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hf_mrc.data.schema import Answers, Example
from tools.everyday.grammar import LAYOUTS, Expansion, Grammar, read_grammar
from tools.everyday.values import Values

UNANSWERABLE_SHARE = 0.3
_SLIPS = dict(zip("O0I1lS5B8GECDUVHMNeocaintr.,:", "0O1I1585B6FGOVUNHMcaeolmfn,.;", strict=True))


def read_grammars() -> list[Grammar]:
    return [read_grammar(path) for path in sorted(LAYOUTS.glob("*.txt")) if path.stem != "common"]


class DocumentWriter:
    def __init__(self, grammars: Sequence[Grammar], seed: int) -> None:
        self.grammars, self.chance = grammars, random.Random(seed)
        self.values = Values(self.chance)

    def example(self) -> Example:
        """The question is drawn first and a document to suit it, so that no wording tells whether it has an answer."""
        chance = self.chance
        grammar = chance.choices(self.grammars, [one.weight for one in self.grammars])[0]
        answerable = chance.random() >= UNANSWERABLE_SHARE
        while True:
            ask = chance.choices(grammar.asks, [one.weight for one in grammar.asks])[0]
            for _ in range(6):
                document = Expansion(grammar, self.values)
                if document.allows(ask) and (ask.name in document.answers) == answerable:
                    return self._as_found(grammar, document, document.question(ask), ask.name)

    def _as_found(self, grammar: Grammar, document: Expansion, question: str, name: str) -> Example:
        """Every change keeps each character in its place."""
        chance, text = self.chance, document.text
        if chance.randrange(100) < grammar.scanned:
            rate = chance.choice([0, 0, 0.003, 0.01, 0.025])
            text = _in_case(text, str.upper) if chance.random() < 0.7 else text
            text = "".join(_SLIPS.get(sign, sign) if chance.random() < rate else sign for sign in text)
        elif chance.random() < 0.03:
            text = _in_case(text, str.lower)
        if chance.random() < 0.06:
            text = text.replace("\n", " ")
        elif chance.random() < 0.25:
            width = chance.randrange(60, 130)
            text = re.sub(rf"(?m)(?=.{{{width + 1}}})(.{{1,{width}}}) ", "\\1\n", text)
        if chance.random() < 0.08:
            question = question.lower().rstrip("?")
        spans = document.answers.get(name, [])
        answers = Answers(text=[text[start:end] for start, end in spans], answer_start=[start for start, _ in spans])
        return Example(id="", title=grammar.name, context=text, question=question, answers=answers)


def _in_case(text: str, case: type[str]) -> str:
    return "".join(changed if len(changed := case(sign)) == 1 else sign for sign in text)


def _show(grammar: Grammar, count: int) -> None:
    values = Values(random.Random())
    documents = [Expansion(grammar, values) for _ in range(400)]
    for document in documents[:count]:
        print("=" * 60, document.text, "-" * 60, sep="\n")
        for ask in filter(document.allows, grammar.asks):
            if found := [document.text[start:end] for start, end in document.answers.get(ask.name, [])]:
                print(document.question(ask), found)
        print("No answer:", *(ask.name for ask in grammar.asks if ask.name not in document.answers))
    for document in documents:
        for ask in grammar.asks:
            document.question(ask)
    marked = Counter(name for document in documents for name in document.answers)
    words = sorted(len(document.text.split()) for document in documents)
    print(f"Words: {words[0]} to {words[-1]}, median {words[len(words) // 2]}. Documents with each field:")
    print(", ".join(f"{name} {marked[name] / len(documents):.0%}" for name in dict.fromkeys(a.name for a in grammar.asks)))


if __name__ == "__main__":
    _show(read_grammar(Path(sys.argv[1])), int(sys.argv[2]) if sys.argv[2:] else 2)
