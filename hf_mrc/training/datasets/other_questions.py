"""Questions that the training data does not ask, on which a fine-tuned model should agree with its start."""

import json
import lzma
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import cast

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.options import Options
from hf_mrc.answering.windows import Window, collate, make_windows
from hf_mrc.data.schema import Example, answer_texts
from hf_mrc.modeling.modeling_rnet import RNetForQuestionAnswering
from hf_mrc.tokenization.text_encoder import TextEncoder

GENERAL_QUESTIONS = Path(__file__).with_name("general_questions.jsonl.xz")  # tools/everyday/replay.py writes it.
FOR_CHECKING = 300  # Of those. They are never replayed.
_EXCERPT = 260  # Characters. A window costs what its length does.
_OWN_SHARE = 0.375  # Of the questions, for each of the first two kinds.
_CANDIDATES, _LIKELIEST_SHARE = 4, 0.6
_COMMON_SHARE = 0.04  # A word in more of the general questions says nothing of their subject.
_FEWEST_TEXTS = 3  # That make a question a field.
_BATCH = 32


def scarce_fields(examples: Sequence[Example]) -> dict[str, int]:
    """The questions that several texts are asked and few or none answer, with how many do."""
    asked = Counter(example["question"] for example in examples)
    answered = Counter(example["question"] for example in examples if answer_texts(example))
    return {
        question: answered[question]
        for question, count in asked.items()
        if count >= _FEWEST_TEXTS and count - answered[question] > most_without_answer(answered[question])
    }


def most_without_answer(answered: int) -> int:
    """How many empty cells a field's answers can outweigh. From a few answers on, that is all of them."""
    return 2 * answered**2


class Readings:
    """An R-Net's logits for short samples, by way of its layers, so that the encoder's states can be remembered."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.encoder = cast(RNetForQuestionAnswering, model), TextEncoder(tokenizer)

    @torch.no_grad()
    def __call__(self, samples: Sequence[Sample], contextual: bool = True) -> list[Tensor]:
        """(2, length) for each sample's window."""
        windows, model, found = first_windows(self.encoder, samples), self.model, []
        was_training = model.training
        model.eval()
        for first in range(0, len(windows), _BATCH):
            own = windows[first : first + _BATCH]
            batch = {name: torch.from_numpy(one).to(model.device) for name, one in collate(self.encoder, own).items()}
            inputs = model.rnet.embeddings.complete(**batch)
            inputs.pieces = inputs.pieces if contextual else None
            logits = torch.stack(model.point(model.rnet.read(inputs)), dim=1).float().cpu()
            found += [one[:, : window.length] for one, window in zip(logits, own, strict=True)]
        model.train(was_training)
        return found


def first_windows(encoder: TextEncoder, samples: Sequence[Sample]) -> list[Window]:
    encode = cache(encoder.encode)
    return [make_windows(encoder, encode(one.question_text), encode(one.context_text), Options())[0] for one in samples]


class OtherQuestions:
    """Draws from the bundled general questions, with the model that fine-tuning starts from as a guide.

    Those for `checking` are not those for replay.
    """

    def __init__(self, start: Readings, examples: Sequence[Example], seed: int, checking: bool = False) -> None:
        self._start, self._random, self._scarce = start, random.Random(seed), list(scarce_fields(examples))
        self._texts = list(dict.fromkeys(example["context"] for example in examples))
        asked = {example["question"].casefold() for example in examples}
        general = _general()[:FOR_CHECKING] if checking else _general()[FOR_CHECKING:]
        self._general = [one for one in general if one.question_text.casefold() not in asked]
        self._all_general, by_word = general, defaultdict(list)
        for one in general:
            for word in _words(one.question_text):
                by_word[word].append(one)
        self._by_word = {word: own for word, own in by_word.items() if len(own) <= _COMMON_SHARE * len(general)}
        self._asked = asked

    def draw(self, count: int) -> list[Sample]:
        """General questions of their own texts, of the examples' texts, and of other general texts, for near misses.

        A field that the examples hardly answer is asked of general texts too, since some of those have its answer.
        """
        part = math.ceil(count * _OWN_SHARE)
        drawn = self._random.sample(self._general, min(part, len(self._general)))
        excerpts = (self._of_an_excerpt() for _ in range(_CANDIDATES * part))
        drawn += self._likeliest([one for one in excerpts if len(self._start.encoder.encode(one.context_text))])
        asking = self._random.choices(self._general, k=_CANDIDATES * (count - 2 * part)) if self._general else []
        drawn += self._likeliest([self._of_a_general_text(one.question_text) for one in asking])
        for question in self._scarce:
            wanted = count // max(3 * len(self._scarce), 12)
            drawn += self._likeliest([self._of_a_general_text(question) for _ in range(_CANDIDATES * wanted)])
        return drawn

    def _of_an_excerpt(self) -> Sample:
        excerpt = _excerpt(self._random.choice(self._texts), self._random)
        related = self._related(excerpt)
        if related.question_text.casefold() in self._asked:  # There the examples know better than the start.
            related = self._random.choice(self._general or self._all_general)
        return Sample(related.question_text, excerpt)

    def _of_a_general_text(self, question: str) -> Sample:
        return Sample(question, self._related(question if self._random.random() < 0.5 else "").context_text)

    def _related(self, text: str) -> Sample:
        """A general sample whose question shares an uncommon word with the text, or else any."""
        shared = [word for word in _words(text) if word in self._by_word]
        return self._random.choice(self._by_word[self._random.choice(shared)] if shared else self._all_general)

    def _likeliest(self, candidates: list[Sample]) -> list[Sample]:
        """Most pairs have no answer. So those that a quick reading is readiest to answer come first, and then any."""
        count = len(candidates) // _CANDIDATES
        candidates = list({(one.question_text, one.context_text): one for one in candidates}.values())
        doubts = [float(one.log_softmax(1)[:, 0].sum()) for one in self._start(candidates, contextual=False)]
        ranked = [candidates[at] for at in sorted(range(len(candidates)), key=doubts.__getitem__)]
        count = min(count, len(ranked))
        best = round(_LIKELIEST_SHARE * count)
        return ranked[:best] + self._random.sample(ranked[best:], count - best)


@cache
def _general() -> list[Sample]:
    rows = map(json.loads, lzma.decompress(GENERAL_QUESTIONS.read_bytes()).splitlines())
    return [Sample(question, context) for question, context in rows]


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\w+", text.casefold())))


def _excerpt(text: str, chance: random.Random) -> str:
    """Whole words, unless there is only one. The two ends of a text are drawn as often as its middle."""
    text = text.strip()
    if len(text) <= _EXCERPT:
        return text
    start = min(max(chance.randrange(len(text)) - _EXCERPT // 2, 0), len(text) - _EXCERPT)
    part = text[start : start + _EXCERPT]
    whole = re.sub(r"^\S+", "", part) if start else part
    whole = re.sub(r"\s\S*$", "", whole) if start + _EXCERPT < len(text) else whole
    return whole.strip() or part.strip() or text[:_EXCERPT]
