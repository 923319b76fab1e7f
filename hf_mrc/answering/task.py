"""What differs between the kinds of question that a reader can answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import Answer, ScoredWindow
from hf_mrc.answering.options import Options
from hf_mrc.answering.windows import Window
from hf_mrc.data.schema import Example
from hf_mrc.engines.engine import Engine
from hf_mrc.tokenization.text_encoder import TextEncoder, Tokens


class Task(ABC):
    """The steps before and after the model. The pipeline, the trainer and the explainer share them."""

    splitting: ClassVar[str]  # How a new tokenizer for this task splits words.
    main_metric: ClassVar[str]  # The key of `metric` that says which of two models is better.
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
    def positions(self, window: Window, example: Example) -> tuple[int, int]:
        """The answer's start and end in the model's input, or [CLS] twice if the window lacks it."""

    @abstractmethod
    def decode(self, engine: Engine, sample: Sample, scored: Sequence[ScoredWindow], options: Options) -> list[Answer]:
        """The `top_k` best answers, the best first."""

    @staticmethod
    @abstractmethod
    def metric(predictions: Sequence[str | None], examples: Sequence[Example]) -> dict[str, float]:
        """Scores in per cent. The first is the share of answers that are wholly right."""
