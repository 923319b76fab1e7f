"""What a file of questions holds, and how well it suits a model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.tasks import task_of_data
from hf_mrc.data.examples import collect
from hf_mrc.data.schema import Example
from hf_mrc.data.sources import Rows, Source
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer
from hf_mrc.training.datasets import labels
from hf_mrc.training.tasks import training_for


@dataclass(frozen=True)
class Fit:
    unknown_words: float  # Per cent.
    max_answer_len: int
    answers_too_long: float  # Per cent.


@dataclass(frozen=True)
class Inspection:
    format: str
    encoding: str | None  # Of a text file.
    questions: int
    contexts: int
    ids: dict[str, list[str]]  # Of the questions in each state that is worth knowing of.
    errors: list[str]  # One for each row that cannot be read.
    words: dict[str, dict[str, int]]  # How many are in the contexts, the questions and the answers.
    fit: Fit | None


def inspect_data(
    source: Source, model: str | None = None, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Inspection:
    """Reads on past bad rows. `model` is a checkpoint to compare the text with."""
    rows, errors = Rows(source, columns, encoding), list[str]()
    examples, repairs = collect(rows, errors)
    ids = {
        "repaired": repairs.moved,
        "ambiguous": repairs.ambiguous,
        "skipped": repairs.absent,
        "unanswerable": [one["id"] for one in examples if one["answers"] and not one["answers"]["text"]],
        "unlabelled": [one["id"] for one in examples if one["answers"] is None],
        "rejected": repairs.rejected,
        "empty": repairs.empty,
        "repeated_ids": [
            name for name, count in Counter(one["id"] for one in examples).items() for _ in range(count - 1)
        ],
    }
    contexts = list(dict.fromkeys(example["context"] for example in examples))
    fit = None if model is None else _fit(examples, *load_checkpoint(model))
    words = _lengths(examples, contexts)
    return Inspection(rows.format, rows.encoding, len(examples), len(contexts), ids, errors, words, fit)


def _lengths(examples: list[Example], contexts: list[str]) -> dict[str, dict[str, int]]:
    splitter = GloveCharTokenizer(splitting=task_of_data(examples).splitting)
    count = lru_cache(2**16)(lambda line: len(splitter.split(line)[0]))
    answers = [
        example["answers"]["text"][0] for example in examples if example["answers"] and example["answers"]["text"]
    ]
    lengths = {}
    for name, texts in (
        ("context", contexts),
        ("question", [one["question"] for one in examples]),
        ("answer", answers),
    ):
        if counts := [sum(map(count, text.split("\n"))) for text in texts]:
            values = np.percentile(counts, [0, 50, 95, 100], method="nearest").tolist()
            lengths[name] = dict(zip(("least", "median", "p95", "most"), values, strict=True))
    return lengths


def _fit(examples: list[Example], model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Fit:
    encoder = TextEncoder(tokenizer)
    limit = training_for(model.config).longest_answer(model.config)
    by_context: dict[str, list[Example]] = {}
    for example in examples:
        by_context.setdefault(example["context"], []).append(example)
    words = unknown = 0
    too_long = []
    for context, own in by_context.items():
        tokens = encoder.encode(context)
        for text in (tokens, *(encoder.encode(example["question"]) for example in own)):
            words += len(text)
            unknown += int(np.count_nonzero(text.rows[:, 0] == encoder.unknown_id))
        spans = (labels.answer_span(tokens, example) for example in own)
        too_long += [span[1] - span[0] >= limit for span in spans if span]
    return Fit(100 * unknown / max(words, 1), limit, 100 * sum(too_long) / max(len(too_long), 1))
