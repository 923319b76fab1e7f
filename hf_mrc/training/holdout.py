"""Sets whole documents aside for validation."""

import random
from collections import Counter

from hf_mrc.data.schema import Example

SHARE = 0.1
MOST_QUESTIONS = 2000


def hold_out(examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Training and validation examples that share no title or, with too few titles, no context.

    Validation gets up to SHARE of the questions and at most MOST_QUESTIONS. It is empty if every document is larger.
    """
    budget = min(SHARE * len(examples), MOST_QUESTIONS)
    titles = [example["title"] or example["context"] for example in examples]
    for documents in (titles, [example["context"] for example in examples]):
        sizes = Counter(documents)
        held, count = set(), 0
        for document in random.Random(seed).sample(list(sizes), len(sizes)):
            if count + sizes[document] <= budget:
                held.add(document)
                count += sizes[document]
        if held:
            break
    pairs = list(zip(documents, examples, strict=True))
    return [one for name, one in pairs if name not in held], [one for name, one in pairs if name in held]
