"""From samples to scored windows, through an engine."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import ScoredWindow, doubtful_windows, score_window
from hf_mrc.answering.options import Options
from hf_mrc.answering.tasks import task_of
from hf_mrc.answering.windows import Window, collate
from hf_mrc.engines.engine import Engine, Rating
from hf_mrc.errors import InputError, OnNote
from hf_mrc.tokenization.text_encoder import TextEncoder, Tokens

# Windows in a batch. An RNN gains from stepping many sequences together; a transformer on a CPU hardly does.
RNN_BATCH_SIZE = 32
OTHER_BATCH_SIZE = 8
MOST_BATCH_TOKENS = 32_768  # Unless `batch_size` is given. Whole documents can be long.
FEWEST_WORDS_TO_JUDGE = 6  # A shorter context may be all names.

Scored = tuple[Sample, list[ScoredWindow]]


class WindowScorer:
    """One model with its tokenizer, its task and its default options."""

    def __init__(self, engine: Engine, tokenizer: Any, options: Options) -> None:
        self._engine, self.encoder, self.options = engine, TextEncoder(tokenizer), options
        self.reader_task = task_of(engine.config)(self.encoder)
        self._on_note: OnNote | None = None
        self._noted_unknown_words = False

    @property
    def engine(self) -> Engine:
        return self._engine

    @property
    def can_abstain(self) -> bool:
        return getattr(self.engine.config, "trained_no_answer", self.reader_task.abstains)

    def free_to_abstain(self, options: Options) -> Options:
        return options.free_to_abstain() if self.can_abstain else options

    @property
    def first_reading_below(self) -> float:
        """The score below which a window is read a second time, with the contextual encoder. 1 if it is read once."""
        config = self.engine.config
        return config.contextual_below if getattr(config, "contextual_shape", None) else 1

    def read(self, samples: list[Sample], options: Options | None = None) -> list[Scored]:
        """Each sample's windows with their probabilities. A contextual encoder reads only the doubtful ones."""
        options, engine = options or self.options, self.engine
        windows, below = self.windows(samples, options), self.first_reading_below
        scored = self._score_each(engine, windows, options, contextual=below == 1)
        if below < 1 and (again := [(own, at) for own in scored for at in doubtful_windows(own, below, options)]):
            second = self._score(engine, [own[at].window for own, at in again], options, contextual=True)
            for (own, at), one in zip(again, second, strict=True):
                own[at] = one
        return list(zip(samples, scored, strict=True))

    def read_once(self, windows: list[list[Window]], options: Options, rated: bool) -> list[list[ScoredWindow]]:
        """Without the contextual encoder, or with it and its rating."""
        return self._score_each(self.engine, windows, options, contextual=rated, rated=rated)

    def _score_each(
        self, engine: Engine, windows: list[list[Window]], options: Options, contextual: bool, rated: bool = False
    ) -> list[list[ScoredWindow]]:
        """Each sample's windows, batched with those of the others."""
        flat = iter(self._score(engine, [one for own in windows for one in own], options, contextual, rated))
        return [list(islice(flat, len(own))) for own in windows]

    def windows(self, samples: list[Sample], options: Options) -> list[list[Window]]:
        """Equal texts are tokenized once."""
        texts = dict.fromkeys(text for sample in samples for text in (sample.context_text, sample.question_text))
        tokens, windows = {text: self.encoder.encode(text) for text in texts}, []
        for sample in samples:
            context = tokens[sample.context_text]
            if not len(context):
                raise InputError(f"The context {sample.context_text[:40]!r} is empty to this model's tokenizer.")
            self._check_vocabulary(context)
            windows.append(self.reader_task.windows(sample, tokens[sample.question_text], context, options))
        return windows

    def _check_vocabulary(self, context: Tokens) -> None:
        if self._noted_unknown_words or len(context) < FEWEST_WORDS_TO_JUDGE:
            return
        share = np.count_nonzero(context.rows[:, 0] == self.encoder.unknown_id) / len(context)
        if share > 0.5:
            self._noted_unknown_words = True
            self._note(
                f"{share:.0%} of a context's words are unknown to this model, so its answers may be poor. "
                "For another language, train a model with vectors for that language."
            )

    def _note(self, text: str) -> None:
        if self._on_note:
            self._on_note(text)
        else:
            warnings.warn(text, stacklevel=4)

    def _score(
        self, engine: Engine, windows: list[Window], options: Options, contextual: bool, rated: bool = False
    ) -> list[ScoredWindow]:
        """In the order given."""
        scored: dict[int, ScoredWindow] = {}

        def read(batch: list[Window]) -> None:
            inputs = collate(self.encoder, batch)
            logits, ratings = engine.rated_logits(inputs) if rated else (engine.logits(inputs, contextual), None)
            for at, window in enumerate(batch):
                scored[id(window)] = own = score_window(window, logits[:, at], contextual)
                own.rating = None if ratings is None else Rating(*ratings[at].tolist())

        calls = [partial(read, batch) for batch in self._batches(windows, options.batch_size)]
        engine.run_batches(calls, sum(window.length for window in windows))
        return [scored[id(window)] for window in windows]

    def _batches(self, windows: Sequence[Window], batch_size: int | None) -> Iterator[list[Window]]:
        if self.encoder.whole_words:  # Equal passages side by side, so that the model encodes them once.
            places = {id(window.context): place for place, window in enumerate(windows)}
            ordered = sorted(windows, key=lambda one: (one.start - one.stop, places[id(one.context)], one.start))
        else:
            ordered = sorted(windows, key=lambda one: -one.length)
        size, first = RNN_BATCH_SIZE if self.encoder.whole_words else OTHER_BATCH_SIZE, 0
        while first < len(ordered):
            count = batch_size or min(size, max(MOST_BATCH_TOKENS // ordered[first].length, 1))
            yield ordered[first : first + count]
            first += count
