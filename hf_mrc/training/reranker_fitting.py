"""Fits a re-ranker to a trained reader."""

import logging
from collections.abc import Iterator

import numpy as np

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.tasks import FEATURES, N_BEST, ClozeTask, task_of
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Example, answer_texts, describe_ids, distinct_lines, require_answers
from hf_mrc.data.sources import Source
from hf_mrc.errors import InputError
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.hub.record import note_data
from hf_mrc.modeling.reranked_model import RerankedModel
from hf_mrc.modeling.reranker_file import RerankerFile
from hf_mrc.reranking import mira
from hf_mrc.reranking.reranker import CLASSES, Reranker
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.tokenization.tokenization_glove_char import GloveCharTokenizer

logger = logging.getLogger(__name__)

MOST_WORDS = 20_000_000  # Of training text. The file takes 20 bytes for each.
_ROUND = 512


def fit_reranker(
    model: RerankedModel,
    tokenizer: GloveCharTokenizer,
    train: Source,
    validation: Source,
    classes: int = CLASSES,
    min_count: int = 1,
) -> dict[str, float]:
    """Give a trained AoA reader a re-ranker, which the pipeline then uses and `save_pretrained` saves.

    Args:
        train: Its documents train the global and the word-class language model. Each distinct line counts once.
        validation: Questions that neither the reader nor those models have seen, on which the weights are tuned.
        classes: How many word classes to induce.
        min_count: Above 1, the file holds only the counts of the n-grams that occur so often, and is much smaller.

    Returns:
        The weight of each feature.
    """
    if not isinstance(model, RerankedModel) or task_of(model.config) is not ClozeTask:
        raise InputError(f"Only an AoA reader, or an ensemble of them, has a re-ranker, not a {type(model).__name__}.")
    if not isinstance(classes, int) or not 1 <= classes <= 10 * CLASSES:
        raise InputError(f"classes must be a whole number from 1 to {10 * CLASSES}, not {classes!r}.")
    if not isinstance(min_count, int) or min_count < 1:
        raise InputError(f"min_count must be a whole number from 1, not {min_count!r}.")
    reader, train, validation = ClozeTask(TextEncoder(tokenizer)), load_examples(train), load_examples(validation)
    require_answers(validation, "Tuning the re-ranker")
    sentences = _sentences(reader, train)
    unseen = _unseen(reader, validation, train, sentences)
    reranker = Reranker.fit(sentences, classes, min_count)
    features, gains = zip(*n_best_lists(model, tokenizer, unseen, reranker), strict=True)
    reranker.weights = mira.tune(features, gains, reranker.weights)
    note_data(model.config, train.names)
    model._use_reranker(RerankerFile(reranker.to_bytes()))
    return dict(zip(FEATURES, reranker.weights.tolist(), strict=True))


def n_best_lists(
    model: RerankedModel,
    tokenizer: GloveCharTokenizer,
    examples: list[Example],
    reranker: Reranker,
    count: int = N_BEST,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each question, the features of the reader's best choices, and a gain of 1 for each that is right."""
    training = model.training
    pipeline = QuestionAnsweringPipeline(model, tokenizer, device=model.device)
    reader = ClozeTask(TextEncoder(tokenizer))
    try:
        for first in range(0, len(examples), _ROUND):
            taken = examples[first : first + _ROUND]
            samples = [Sample(one["question"], one["context"], one.get("candidates")) for one in taken]
            scored = pipeline.read(samples)
            for example, (sample, (window,)) in zip(taken, scored, strict=True):
                choices = reader.choices(sample.context_text, window, sample.candidates, count)[:count]
                gains = np.array([choice.text in answer_texts(example) for choice in choices], np.float64)
                yield reader.features(sample.context_text, window.window, choices, reranker), gains
    finally:
        model.train(training)


def _sentences(reader: ClozeTask, examples: list[Example]) -> list[np.ndarray]:
    sentences, total = [], 0
    for line in distinct_lines(examples):
        if total >= MOST_WORDS:
            logger.warning("The language models take only the first %s words of the documents.", f"{MOST_WORDS:,}")
            break
        if len(words := reader.identities(line)):
            sentences.append(words.copy())  # Not a view, which would keep the spellings alive.
            total += len(words)
    return sentences


def _unseen(
    reader: ClozeTask, validation: list[Example], train: list[Example], sentences: list[np.ndarray]
) -> list[Example]:
    """On a sentence that it was trained on, a model looks far better than it is, and would get too much weight."""
    known = {sentence.tobytes() for sentence in sentences}
    asked = {(example["question"], example["context"]) for example in train}

    def is_seen(example: Example) -> bool:
        question = reader.identities(example["question"])
        filled = (reader.filled(question, reader.identities(answer)) for answer in answer_texts(example))
        return (example["question"], example["context"]) in asked or any(one.tobytes() in known for one in filled)

    seen = [is_seen(example) for example in validation]
    ids = [example["id"] for example, was_seen in zip(validation, seen, strict=True) if was_seen]
    if all(seen):
        raise InputError("Every validation question is in the training data. Tune the re-ranker on other documents.")
    if ids:
        logger.warning("The re-ranker is not tuned on %s, which the training data holds.", describe_ids(ids))
    return [example for example, was_seen in zip(validation, seen, strict=True) if not was_seen]
