"""What each round of training reads."""

import lzma
import random
from pathlib import Path

from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import UNKNOWN_START, Example, is_absent
from hf_mrc.training.datasets.holdout import hold_out
from tools.bundled.variations import Variations
from tools.everyday.documents import DocumentWriter, as_found, read_grammars
from tools.everyday.facts import TOPICS, read_topics
from tools.everyday.look_alikes import FieldWriter, LookAlikeWriter, NoteWriter
from tools.everyday.marking import sentences
from tools.everyday.texts import Writer

SQUAD = "squad/train-v1.1.json.gz"
UNANSWERABLE = "squad/train-v2.0-unanswerable.json.gz"
SEARCHES = "more-training/natural-questions.json.gz"
# How many questions of each file a round has: an early one, and a late one. `Variations` shortens or adds to prose.
PROSE = {
    SQUAD: (9_000, 14_000),
    UNANSWERABLE: (4_300, 4_800),
    SEARCHES: (500, 400),
    "more-training/qamr.json.gz": (700, 700),
    "more-training/afriqa.json.gz": (150, 100),
    "more-training/fairytaleqa.json.gz": (350, 350),
}
OTHER = {
    "more-training/sgd.jsonl.gz": (1_400, 1_100),
    "more-training/cuad.jsonl.gz": (700, 450),
    "more-training/multidogo.jsonl.gz": (450, 400),
    "more-training/polyai.jsonl.gz": (500, 500),
    "more-training/lab-instructions.jsonl.gz": (650, 400),
    "more-training/snips.jsonl.gz": (150, 100),
    "more-training/qasrl.jsonl.gz": (1_200, 1_100),
    "more-training/qanom.jsonl.gz": (800, 800),
    "more-training/tatqa.jsonl.gz": (120, 120),
    "more-training/molweni.jsonl.gz": (130, 80),
}
ELSEWHERE, BESIDE_THEIR_KIND = 250, 250  # SQuAD's questions, asked of another passage and of another's sentence.
PLAIN, LOOK_ALIKES, COMMON_FIELDS, DOCUMENTS = (700, 500), (1_300, 1_000), (700, 600), (9_000, 7_500)  # Generated.
EARLY_ROUNDS = 3
NOTES, ROUNDS_WITHOUT_NOTES = 3_500, 4
CAUTIOUS_QUESTIONS, CAUTIOUS_ANSWERS = 9_600, 0.6  # The second is the share of the answerable ones that it keeps.
SHORT_SHARE = 0.2  # Of the prose. Shortness must not give a text's source away.
TEXTS = ("health-faq", "manuals", "news", "policies", "stories", "workplace-handbook")
# For the config. Only the first reader's training had the paraphrases.
SOURCES = [*(Path(name).name for name in PROSE | OTHER), "train-v2.0-paraphrased.json.gz", "model-written texts"]


class Mixture:
    """`held_out` has the articles of SQuAD and the searches that the first reader never trained on either."""

    def __init__(self, folder: Path) -> None:
        public = {name: load_examples(folder / name) for name in PROSE | OTHER}
        self.held_out = {name: hold_out(public[name], seed=0)[1] for name in (SQUAD, SEARCHES)}
        titles = {example["title"] for part in self.held_out.values() for example in part}
        self.held_out[UNANSWERABLE] = [one for one in public[UNANSWERABLE] if one["title"] in titles]
        self.public = {
            name: [one for one in examples if one["title"] not in titles and not is_absent(one)]
            for name, examples in public.items()
        }
        for examples in self.public.values():
            random.Random(1).shuffle(examples)
        texts = (lzma.decompress((folder / f"text/{name}.txt.xz").read_bytes()).decode() for name in TEXTS)
        lines = (line for text in texts for line in text[:1_000_000].splitlines())
        self._padding = [one for line in lines for one in sentences(line) if 30 < len(one) < 200 and one.endswith(".")]

    def round(self, number: int) -> list[Example]:
        """Each round takes up every file where the one before left off. The first has no generated documents."""
        seed = 100 + number  # The first reader's rounds had the seeds from 0.
        variations, examples = Variations(self.public[SQUAD], seed, SHORT_SHARE), []
        chance, is_late = variations.chance, number >= EARLY_ROUNDS
        for name, counts in (PROSE | OTHER).items():
            pool, first = self.public[name], sum(counts[before >= EARLY_ROUNDS] for before in range(number))
            for example in (pool[at % len(pool)] for at in range(first, first + counts[is_late])):
                if name in PROSE:
                    examples.append(variations.varied(example))
                else:
                    examples.append(as_found(example["question"], example["context"], answer_spans(example), chance, 2))
        examples += map(variations.elsewhere, chance.sample(self.public[SQUAD], ELSEWHERE))
        examples += map(variations.beside_its_kind, chance.sample(self.public[SQUAD], BESIDE_THEIR_KIND))
        paths = [*sorted(TOPICS.glob("*.txt")), *sorted(TOPICS.glob("alike/*.txt"))]
        topics = [topic for path in paths for topic in read_topics(path)]
        writers = [
            (Writer(topics, seed, self._padding), PLAIN),
            (LookAlikeWriter(topics, seed + 1000, self._padding), LOOK_ALIKES),
            (FieldWriter(read_topics(TOPICS / "fields/common.txt"), seed, self._padding), COMMON_FIELDS),
        ]
        if number:
            writers.append((DocumentWriter(read_grammars(), seed), DOCUMENTS))
        examples += [writer.example() for writer, counts in writers for _ in range(counts[is_late])]
        if number >= ROUNDS_WITHOUT_NOTES:
            notes = NoteWriter(topics, seed + 2000)
            examples += [notes.example() for _ in range(NOTES)]
        chance.shuffle(examples)
        return examples

    def cautious_round(self, number: int) -> list[Example]:
        """A short one, in which more questions lack an answer."""
        chance = random.Random(number)
        kept = [one for one in self.round(number) if not answer_spans(one) or chance.random() < CAUTIOUS_ANSWERS]
        return kept[:CAUTIOUS_QUESTIONS]


def answer_spans(example: Example) -> list[tuple[int, int]]:
    pairs = zip(example["answers"]["text"], example["answers"]["answer_start"], strict=True)
    return sorted({(start, start + len(text)) for text, start in pairs if start != UNKNOWN_START})
