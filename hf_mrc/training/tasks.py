"""What training alone needs to know of each task."""

from collections.abc import Callable
from dataclasses import dataclass

from transformers import PreTrainedConfig

from hf_mrc.answering.cloze import ClozeTask
from hf_mrc.answering.options import Options
from hf_mrc.answering.spans import SpanTask
from hf_mrc.answering.tasks import task_of
from hf_mrc.data.schema import Example, distinct_lines
from hf_mrc.tokenization.splitting import BLANK_WORD
from hf_mrc.training.datasets.cloze_dataset import ClozeDataset
from hf_mrc.training.datasets.window_dataset import WindowDataset


@dataclass(frozen=True)
class TaskTraining:
    dataset: type[WindowDataset] | type[ClozeDataset]
    metrics: tuple[str, ...]  # The first one chooses the best model.
    blank: str | None  # A new tokenizer's word for it.
    longest_answer: Callable[[PreTrainedConfig], int]  # In tokens.
    vocabulary_texts: Callable[[list[Example]], list[str]]  # Those whose words are counted.
    default_data: str | None


def _distinct_texts(examples: list[Example]) -> list[str]:
    return list(dict.fromkeys(text for row in examples for text in (row["context"], row["question"])))


_SPAN = TaskTraining(
    dataset=WindowDataset,
    metrics=("f1", "exact_match"),
    blank=None,
    longest_answer=lambda config: Options.of(config).max_answer_len,
    vocabulary_texts=_distinct_texts,
    default_data="rajpurkar/squad:train",
)
_CLOZE = TaskTraining(
    dataset=ClozeDataset,
    metrics=("accuracy",),
    blank=BLANK_WORD,
    longest_answer=lambda config: 1,
    vocabulary_texts=distinct_lines,  # A query is a line of the next document, and there are several for each line.
    default_data=None,
)


def training_for(config: PreTrainedConfig) -> TaskTraining:
    return {SpanTask: _SPAN, ClozeTask: _CLOZE}[task_of(config)]
