"""Sets whole documents aside for validation."""

import logging
import random
from collections import Counter

from hf_mrc.data.schema import Example, describe_ids, distinct_lines, is_cloze

logger = logging.getLogger(__name__)

SHARE = 0.1
MOST_QUESTIONS = 2000
_SHORTEST_TELLING_LINE = 30  # Characters. Shorter ones, such as "Yes .", recur by chance.
_MOST_OVERLAPPING = 50  # Questions. A document of the Children's Book Test has 20 sentences.


def hold_out(examples: list[Example], seed: int, share: float = SHARE) -> tuple[list[Example], list[Example]]:
    """Training and validation examples that share no title or, with too few titles, no context.

    Validation gets up to `share` of the questions and at most MOST_QUESTIONS. It is empty if no document fits.
    """
    budget = min(share * len(examples), MOST_QUESTIONS)
    if is_cloze(examples) and not any(example["title"] for example in examples):
        return _hold_out_the_end(examples, int(budget))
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


def _hold_out_the_end(examples: list[Example], count: int) -> tuple[list[Example], list[Example]]:
    """Untitled cloze documents slide over a book, so neighbours overlap. Those on the border are left out."""
    training, validation = examples[: len(examples) - count], examples[len(examples) - count :]
    before = set(distinct_lines(training[:-_MOST_OVERLAPPING]))  # A line from that far back is no sign of overlap.
    held = {line for line in distinct_lines(validation) if len(line) >= _SHORTEST_TELLING_LINE} - before
    end = len(training)
    while end > max(len(training) - _MOST_OVERLAPPING, len(training) // 2) and not held.isdisjoint(
        training[end - 1]["context"].split("\n")
    ):
        end -= 1
    if dropped := [example["id"] for example in training[end:]]:
        logger.warning("Training leaves out %s that overlap the held-out ones.", describe_ids(dropped))
    return training[:end], validation
