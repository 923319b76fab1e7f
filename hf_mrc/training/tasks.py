"""What training alone needs to know of each task."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from transformers import PreTrainedConfig

from hf_mrc.answering.options import Options
from hf_mrc.answering.tasks import ClozeTask, SpanTask, task_of
from hf_mrc.data.names import SQUAD_TRAIN
from hf_mrc.data.schema import Example
from hf_mrc.tokenization.splitting import BLANK_WORD
from hf_mrc.training.datasets.cloze_dataset import ClozeDataset
from hf_mrc.training.datasets.window_dataset import WindowDataset


@dataclass(frozen=True)
class TaskTraining:
    dataset: type[WindowDataset] | type[ClozeDataset]
    metrics: tuple[str, ...]  # The first one chooses the best model.
    blank: str | None  # A new tokenizer's word for it.
    longest_answer: Callable[[PreTrainedConfig], int]  # In tokens.
    counted_texts: Callable[[Example], list[str]]  # Those whose words count for the vocabulary.
    default_data: str | None

    def documents(self, examples: list[Example]) -> list[str]:
        """The counted texts, joined for each context. One that recurs counts only where it first stands."""
        owners: dict[str, str] = {}
        for example in examples:
            for text in self.counted_texts(example):
                owners.setdefault(text, example["context"])
        documents = defaultdict(list)
        for text, context in owners.items():
            documents[context].append(text)
        return [" ".join(texts) for texts in documents.values()]


_SPAN = TaskTraining(
    dataset=WindowDataset,
    metrics=("f1", "exact_match"),
    blank=None,
    longest_answer=lambda config: Options.of(config).max_answer_len,
    counted_texts=lambda example: [example["context"], example["question"]],
    default_data=SQUAD_TRAIN,
)
_CLOZE = TaskTraining(
    dataset=ClozeDataset,
    metrics=("accuracy",),
    blank=BLANK_WORD,
    longest_answer=lambda config: 1,
    # A query is a line of the next document, and there are several for each line.
    counted_texts=lambda example: example["context"].split("\n"),
    default_data=None,
)


def training_for(config: PreTrainedConfig) -> TaskTraining:
    return {SpanTask: _SPAN, ClozeTask: _CLOZE}[task_of(config)]
