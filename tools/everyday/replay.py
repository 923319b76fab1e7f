"""Writes the questions that fine-tuning replays: python -m tools.everyday.replay

They are short, since each run pays for every token, and need no answers, since the starting model gives those.
"""

import json
import lzma
import random
from collections.abc import Iterator
from itertools import islice

from hf_mrc.data.schema import Example
from hf_mrc.training.datasets.other_questions import GENERAL_QUESTIONS
from tools.everyday.documents import DocumentWriter, read_grammars
from tools.everyday.facts import TOPICS, read_topics
from tools.everyday.look_alikes import FieldWriter, LookAlikeWriter, NoteWriter
from tools.everyday.texts import Writer

SEED = 7_000  # No round of the bundled reader's training had it.
MOST_CHARACTERS = 600


def short_examples(writer: Writer | DocumentWriter) -> Iterator[Example]:
    while True:
        if len((example := writer.example())["context"]) <= MOST_CHARACTERS:
            yield example


def main() -> None:
    paths = [*sorted(TOPICS.glob("*.txt")), *sorted(TOPICS.glob("alike/*.txt"))]
    topics = [topic for path in paths for topic in read_topics(path)]
    writers = [
        (DocumentWriter(read_grammars(), SEED), 950),
        (FieldWriter(read_topics(TOPICS / "fields/common.txt"), SEED), 200),
        (Writer(topics, SEED), 350),
        (LookAlikeWriter(topics, SEED + 1), 100),
        (NoteWriter(topics, SEED + 2), 100),
    ]
    examples = [one for writer, count in writers for one in islice(short_examples(writer), count)]
    random.Random(SEED).shuffle(examples)
    rows = ([one["question"], one["context"]] for one in examples)
    GENERAL_QUESTIONS.write_bytes(lzma.compress("".join(json.dumps(row) + "\n" for row in rows).encode()))


if __name__ == "__main__":
    main()
