"""The two kinds of question, spans and cloze: the windows that a model reads, and the decoding of its logits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import Answer, ScoredWindow, best_spans
from hf_mrc.answering.options import Options
from hf_mrc.answering.windows import Window, make_windows
from hf_mrc.data.checks import checked_candidates
from hf_mrc.data.schema import Example, is_cloze
from hf_mrc.engines.engine import Engine
from hf_mrc.errors import InputError
from hf_mrc.tokenization.splitting import BLANK
from hf_mrc.tokenization.text_encoder import TextEncoder, Tokens

if TYPE_CHECKING:
    from hf_mrc.reranking.reranker import Reranker

MOST_DOCUMENT_WORDS = 20_000
MOST_QUESTION_WORDS = 500
N_BEST = 5
LOWEST_PROBABILITY = 1e-12  # What the re-ranker takes for an absent candidate, and for any that is less likely.
FEATURES = ("reader", "global", "local", "word_class")
IDENTITY = 1  # The column of a token's row.


class Task(ABC):
    """The steps before and after the model. The Reader, the trainer and the explainer share them."""

    splitting: ClassVar[str]  # How a new tokenizer for this task splits words.
    abstains: ClassVar[bool]  # Whether a model may have learned to, where its config does not say.

    def __init__(self, encoder: TextEncoder) -> None:
        self.encoder = encoder

    @abstractmethod
    def check_call(self, engine: Engine, options: Options, has_candidates: bool) -> None:
        """Refuses what would fail for every question."""

    @abstractmethod
    def windows(self, sample: Sample, question: Tokens, context: Tokens, options: Options) -> list[Window]:
        """What the model reads."""

    @abstractmethod
    def decode(self, engine: Engine, sample: Sample, scored: Sequence[ScoredWindow], options: Options) -> list[Answer]:
        """The `top_k` best answers, the best first."""


class SpanTask(Task):
    splitting, abstains = "spans", True

    def check_call(self, engine: Engine, options: Options, has_candidates: bool) -> None:
        if has_candidates or options.show_features:
            raise InputError("candidates and show_features are for an AoA model. This one answers with spans.")

    def windows(self, sample: Sample, question: Tokens, context: Tokens, options: Options) -> list[Window]:
        return make_windows(self.encoder, question, context, options)

    def decode(self, engine: Engine, sample: Sample, scored: Sequence[ScoredWindow], options: Options) -> list[Answer]:
        return best_spans(sample.context_text, scored, options)


@dataclass
class Choice:
    """A word or a candidate. One that the document lacks lies at 0:0."""

    text: str
    words: np.ndarray  # The identities of its words.
    probability: float
    start: int
    end: int


class ClozeTask(Task):
    splitting, abstains = "words", False

    def __init__(self, encoder: TextEncoder) -> None:
        if not getattr(encoder.tokenizer, "blank", None):
            raise InputError("A cloze model needs its own GloveCharTokenizer, which knows the blank.")
        super().__init__(encoder)
        self._blank = self.identities(encoder.tokenizer.blank)[0]

    def identities(self, text: str) -> np.ndarray:
        return self.encoder.encode(text).rows[:, IDENTITY]

    def check_call(self, engine: Engine, options: Options, has_candidates: bool) -> None:
        if options.rerank:
            engine.reranker()  # Load it now, so that a damaged file is not blamed on a question.

    def check_question(self, text: str, question: Tokens) -> None:
        blanks = np.count_nonzero(question.rows[:, IDENTITY] == self._blank)
        if blanks != 1:
            raise InputError(
                f"The question {text[:80]!r} has {blanks or 'no'} blanks. This model fills exactly one, typed as "
                "XXXXX, @placeholder, ___ or [MASK], and set apart from other words."
            )
        _check_length("question", text, question, MOST_QUESTION_WORDS)

    def windows(self, sample: Sample, question: Tokens, context: Tokens, options: Options) -> list[Window]:
        self.check_question(sample.question_text, question)
        _check_length("context", sample.context_text, context, MOST_DOCUMENT_WORDS)
        return [Window(question.rows, context, 0, len(context), len(question) + 2, len(question) + len(context) + 3, 0)]

    def decode(self, engine: Engine, sample: Sample, scored: Sequence[ScoredWindow], options: Options) -> list[Answer]:
        """With a re-ranker, the reader's N_BEST share all of the score."""
        text, candidates = sample.context_text, checked_candidates(sample.candidates, "")
        reranker = engine.reranker() if options.rerank else None
        choices = self.choices(text, scored[0], candidates, max(options.top_k, N_BEST))
        scores = np.array([choice.probability for choice in choices])
        if candidates and scores.any():
            scores /= scores.sum()
        order, features = np.arange(len(choices)), None
        if reranker is not None:
            features = self.features(text, scored[0].window, choices[: max(options.top_k, N_BEST)], reranker)
            sums = features[:N_BEST] @ reranker.weights
            weights = np.exp(sums - sums.max())
            scores[:N_BEST], scores[N_BEST:] = weights / weights.sum(), 0
            scores *= any(choice.end for choice in choices)  # All are 0 if no candidate is in the document.
            order[:N_BEST] = np.argsort(-sums, kind="stable")
        answers = []
        for at in order[: options.top_k].tolist():
            choice = choices[at]
            answers.append(Answer(score=float(scores[at]), start=choice.start, end=choice.end, answer=choice.text))
            if options.show_features:
                values = [_log(choice)] if features is None else features[at].tolist()
                answers[-1]["features"] = dict(zip(FEATURES, values, strict=False))
        return answers

    def choices(self, text: str, scored: ScoredWindow, candidates: Sequence[str] | None, count: int) -> list[Choice]:
        """All the candidates, or else the document's `count` best words, the likeliest first."""
        context, probabilities = scored.window.context, scored.starts
        words = context.rows[:, IDENTITY]
        if candidates:
            found = [self._locate(candidate, text, context, probabilities) for candidate in candidates]
            distinct = {choice.words.tobytes(): choice for choice in reversed(found)}  # Ida's equals Ida’s.
            kept = [choice for choice in found if distinct[choice.words.tobytes()] is choice]
            return sorted(kept, key=lambda choice: (-choice.probability, choice.end == 0))
        likeliest = np.argsort(-probabilities, kind="stable")
        firsts = np.sort(np.unique(words[likeliest], return_index=True)[1])
        return [_choice(text, context, at, at, probabilities[at]) for at in likeliest[firsts[:count]].tolist()]

    def _locate(self, candidate: str, text: str, context: Tokens, probabilities: np.ndarray) -> Choice:
        """A candidate of several words is as likely as the least likely of them."""
        wanted, words = self.identities(candidate), context.rows[:, IDENTITY]
        starts = np.arange(len(words) - len(wanted) + 1)
        for offset, word in enumerate(wanted):
            starts = starts[words[starts + offset] == word]
        if not len(wanted) or not len(starts):
            return Choice(candidate, wanted, 0.0, 0, 0)
        first = int(starts[probabilities[starts[:, None] + np.arange(len(wanted))].sum(1).argmax()])
        least = min(probabilities[words == word].max() for word in wanted)
        return _choice(text, context, first, first + len(wanted) - 1, least)

    def features(self, text: str, window: Window, choices: Sequence[Choice], reranker: "Reranker") -> np.ndarray:
        """For each choice, the log-probabilities that FEATURES names."""
        context = window.context
        breaks = np.flatnonzero(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32) == ord("\n"))
        lines = np.split(context.rows[:, IDENTITY], context.offsets[:, 0].searchsorted(breaks))
        filled = [self.filled(window.question[:, IDENTITY], choice.words) for choice in choices]
        return np.column_stack([[_log(choice) for choice in choices], reranker.score(filled, lines)])

    def filled(self, question: np.ndarray, words: np.ndarray) -> np.ndarray:
        blank = int((question == self._blank).argmax())
        return np.concatenate([question[:blank], words, question[blank + 1 :]])


def _choice(text: str, context: Tokens, first: int, last: int, probability: float) -> Choice:
    start, end = int(context.offsets[first, 0]), int(context.offsets[last, 1])
    return Choice(text[start:end], context.rows[first : last + 1, IDENTITY], float(probability), start, end)


def _log(choice: Choice) -> float:
    return float(np.log(max(choice.probability, LOWEST_PROBABILITY)))


def _check_length(field: str, text: str, tokens: Tokens, limit: int) -> None:
    if len(tokens) > limit:
        raise InputError(
            f"The {field} {text[:40]!r} has {len(tokens):,} words. This model reads it whole, up to {limit:,}."
        )


def task_of(config: Any) -> type[Task]:
    return ClozeTask if getattr(config, "reader_type", config.model_type) == "aoa" else SpanTask


def task_of_data(examples: Sequence[Example]) -> type[Task]:
    """For where there may be no model. Whatever a cloze model can be asked is cloze data."""
    return ClozeTask if is_cloze(examples) or all(BLANK.search(one["question"]) for one in examples) else SpanTask
