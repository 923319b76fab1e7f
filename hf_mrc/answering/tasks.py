"""The one place that chooses between spans and cloze."""

from collections.abc import Sequence
from typing import Any

from hf_mrc.answering.cloze import ClozeTask
from hf_mrc.answering.spans import SpanTask
from hf_mrc.answering.task import Task
from hf_mrc.data.schema import Example, is_cloze
from hf_mrc.tokenization.splitting import BLANK


def task_of(config: Any) -> type[Task]:
    return ClozeTask if getattr(config, "reader_type", config.model_type) == "aoa" else SpanTask


def task_of_data(examples: Sequence[Example]) -> type[Task]:
    """For where there may be no model. Whatever a cloze model can be asked is cloze data."""
    return ClozeTask if is_cloze(examples) or all(BLANK.search(one["question"]) for one in examples) else SpanTask
