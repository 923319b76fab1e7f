"""What the Reader asks of whatever runs a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hf_mrc.graphs.session import Arrays

if TYPE_CHECKING:
    from hf_mrc.reranking.reranker import Reranker


class Rating(NamedTuple):
    """How well a passage suits its question, to a contextual encoder."""

    relevance: float  # The encoder's own logit.
    likeness: float  # The mean cosine of the two texts' words in its last layer but one, less 0.5.


class Rated(NamedTuple):
    logits: np.ndarray
    ratings: np.ndarray | None  # (batch, 2): each passage's `Rating`.


class Engine(ABC):
    config: Any

    @abstractmethod
    def logits(self, inputs: Arrays, contextual: bool) -> np.ndarray:
        """The start's and the end's, as (2, batch, length). `contextual=False` leaves out a contextual encoder."""

    @property
    def rates_passages(self) -> bool:
        """Whether it has a contextual encoder that was trained to rank them."""
        return False

    def rated_logits(self, inputs: Arrays) -> Rated:
        """A contextual reading."""
        return Rated(self.logits(inputs, True), None)

    def run_batches(self, calls: Sequence[Callable[[], None]], tokens: int) -> None:
        """Each call asks for the logits of one batch. Together they read so many tokens."""
        for call in calls:
            call()

    def reranker(self) -> "Reranker | None":
        return None

    def fingerprint(self) -> str:
        """Of the weights, since a model may be trained again under the same name."""
        raise NotImplementedError
