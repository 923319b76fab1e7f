"""What each round of training reads, and the held-out questions that judge it."""

import lzma
import random
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Example, Examples, answer_texts, is_absent
from hf_mrc.training.datasets.holdout import hold_out
from tools.bundled.variations import Variations
from tools.everyday.facts import TOPICS, Topic, read_topics
from tools.everyday.look_alikes import FieldWriter, LookAlikeWriter
from tools.everyday.marking import sentences
from tools.everyday.texts import Writer

SQUAD = "squad/train-v1.1.json.gz"
UNANSWERABLE = "squad/train-v2.0-unanswerable.json.gz"
SEARCHES = "more-training/natural-questions.json.gz"
# How many questions of each file a round has.
PUBLIC = {
    SQUAD: 50_000,
    UNANSWERABLE: 15_000,
    "squad/train-v2.0-paraphrased.json.gz": 12_000,
    "more-training/qamr.json.gz": 5_000,
    SEARCHES: 5_000,
    "more-training/afriqa.json.gz": 2_500,
    "more-training/fairytaleqa.json.gz": 1_500,
}
ELSEWHERE = 5_000  # Questions that are asked of another passage.


class Generated(NamedTuple):
    """How many questions of each kind a round has, beside those of the public files."""

    plain: int = 0
    look_alikes: int = 0
    beside_their_kind: int = 0  # Public questions, asked of one sentence that answers another.
    common_fields: int = 0


# Of public texts, in a round without generated ones and in a round with them. Shortness must not give the source away.
SHORT_SHARE = 0.15, 0.35
TEXTS = ("health-faq", "manuals", "news", "policies", "stories", "workplace-handbook")
_HELD_OUT_TOPICS = 15  # One in so many.
_JUDGED = 2_000


class Mixture:
    def __init__(self, folder: Path) -> None:
        self.texts = [lzma.decompress((folder / f"text/{name}.txt.xz").read_bytes()).decode() for name in TEXTS]
        self.public = {name: [one for one in load_examples(folder / name) if not is_absent(one)] for name in PUBLIC}
        self.held_out = {name: hold_out(load_examples(folder / name), seed=0)[1] for name in (SQUAD, SEARCHES)}
        titles = {example["title"] for part in self.held_out.values() for example in part}
        self.held_out[UNANSWERABLE] = [one for one in self.public[UNANSWERABLE] if one["title"] in titles]
        for examples in self.public.values():
            examples[:] = [one for one in examples if one["title"] not in titles]
            random.Random(0).shuffle(examples)
        lines = (line for text in self.texts for line in text[:1_000_000].splitlines())
        self._padding = [one for line in lines for one in sentences(line) if 30 < len(one) < 200 and one.endswith(".")]

    def round(self, number: int, generated: Generated) -> Examples:
        """Each round takes up every file where the one before left off."""
        variations, examples = Variations(self.public[SQUAD], number, SHORT_SHARE[any(generated)]), []
        for name, count in PUBLIC.items():
            pool = self.public[name]
            examples += [variations.varied(pool[at % len(pool)]) for at in range(number * count, (number + 1) * count)]
        examples += map(variations.elsewhere, variations.chance.sample(self.public[SQUAD], ELSEWHERE))
        asked = variations.chance.sample(self.public[SQUAD], generated.beside_their_kind)
        examples += map(variations.beside_its_kind, asked)
        topics = _topics(held_out=False, alike=generated.look_alikes > 0)
        for writer, count in (
            (Writer(topics, number, self._padding), generated.plain),
            (LookAlikeWriter(topics, number, self._padding), generated.look_alikes),
            (FieldWriter(_fields(held_out=False), number, self._padding), generated.common_fields),
        ):
            examples += [writer.example() for _ in range(count)]
        names = [Path(name).name for name in PUBLIC] + ["model-written everyday texts"] * any(generated)
        return Examples(examples, names)

    def judges(self) -> dict[str, list[Example]]:
        held = self.held_out
        sets = {"SQuAD": held[SQUAD], "SQuAD 2.0": held[SQUAD] + held[UNANSWERABLE], "searches": held[SEARCHES]}
        for name, writer in (
            ("everyday", Writer(_topics(held_out=True, alike=False), 0, self._padding)),
            ("look-alikes", LookAlikeWriter(_topics(held_out=True, alike=True), 0, self._padding)),
            ("common fields", FieldWriter(_fields(held_out=True), 0, self._padding)),
        ):
            written = [writer.example() for _ in range(_JUDGED)]
            sets |= {name: [one for one in written if answer_texts(one)], f"{name}, abstaining": written}
        return sets


def _topics(held_out: bool, alike: bool) -> list[Topic]:
    """With `alike`, also those whose facts have values of one kind in different roles."""
    paths = sorted(TOPICS.glob("*.txt")) + (sorted(TOPICS.glob("alike/*.txt")) if alike else [])
    topics = [topic for path in paths for topic in read_topics(path)]
    return [topic for at, topic in enumerate(topics) if (at % _HELD_OUT_TOPICS == 0) == held_out]


def _fields(held_out: bool) -> list[Topic]:
    """The fields that people ask for most. Every one is trained on, and its last wording is held out."""
    topics, part = read_topics(TOPICS / "fields/common.txt"), slice(-1, None) if held_out else slice(-1)
    return [replace(one, facts=[replace(fact, wordings=fact.wordings[part]) for fact in one.facts]) for one in topics]
