"""Whole documents with questions, from the grammars in `layouts/`.

To check a grammar and see what it writes: python -m tools.everyday.documents FILE [COUNT]
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from hf_mrc.data.schema import Answers, Example
from tools.everyday.grammar import LAYOUTS, Expansion, Grammar, read_grammar
from tools.everyday.values import Values

UNANSWERABLE_SHARE = 0.3
_STOCK, _RENEWED_SHARE = 24, 0.3  # Unused documents of each kind.
_SLIPS = dict(zip("O0I1lS5B8GECDUVHMNeocaintr.,:", "0O1I1585B6FGOVUNHMcaeolmfn,.;", strict=True))


def read_grammars() -> list[Grammar]:
    return [read_grammar(path) for path in sorted(LAYOUTS.glob("*.txt")) if path.stem != "common"]


class DocumentWriter:
    def __init__(self, grammars: Sequence[Grammar], seed: int) -> None:
        self.grammars, self.chance = grammars, random.Random(seed)
        self.values = Values(self.chance)
        self._stock = {one.name: [Expansion(one, self.values) for _ in range(_STOCK)] for one in grammars}

    def example(self) -> Example:
        """The question is drawn first and a document to suit it, so that no wording tells whether it has an answer."""
        chance = self.chance
        grammar = chance.choices(self.grammars, [one.weight for one in self.grammars])[0]
        stock, answerable = self._stock[grammar.name], chance.random() >= UNANSWERABLE_SHARE
        while True:
            ask = chance.choices(grammar.asks, [one.weight for one in grammar.asks])[0]
            if suited := [one for one in stock if one.allows(ask) and (ask.name in one.answers) == answerable]:
                break
        stock.remove(document := chance.choice(suited))
        stock.append(Expansion(grammar, self.values))
        if chance.random() < _RENEWED_SHARE:  # Or the stock would fill with documents that suit few questions.
            stock[:] = [*stock[1:], Expansion(grammar, self.values)]
        spans = document.answers.get(ask.name, [])
        return as_found(document.question(ask), document.text, spans, chance, grammar.scanned)


def as_found(question: str, text: str, spans: list[tuple[int, int]], chance: random.Random, scanned: int) -> Example:
    """Now and then scanned, in one case, or with other line breaks. Each character keeps its place."""
    if chance.randrange(100) < scanned:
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
    answers = Answers(text=[text[start:end] for start, end in spans], answer_start=[start for start, _ in spans])
    return Example(id="", title="", context=text, question=question, answers=answers)


def _in_case(text: str, case: Callable[[str], str]) -> str:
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
    print(
        ", ".join(f"{name} {marked[name] / len(documents):.0%}" for name in dict.fromkeys(a.name for a in grammar.asks))
    )


if __name__ == "__main__":
    _show(read_grammar(Path(sys.argv[1])), int(sys.argv[2]) if sys.argv[2:] else 2)
