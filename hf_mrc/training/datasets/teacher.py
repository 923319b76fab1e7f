"""Distillation: where another model puts each answer's start and end, as soft labels for the student's words."""

import hashlib
import json
import logging
from pathlib import Path

import numpy as np
from huggingface_hub import cached_assets_path
from tqdm import tqdm

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import ScoredWindow
from hf_mrc.answering.tasks import SpanTask
from hf_mrc.data.schema import Example
from hf_mrc.errors import InputError
from hf_mrc.hub.pipeline import QuestionAnsweringPipeline
from hf_mrc.training.datasets.token_cache import describe_tokenizer
from hf_mrc.training.datasets.window_dataset import SOFT_LABELS, WindowDataset
from hf_mrc.writing import whole_binary_file

logger = logging.getLogger(__name__)

TEMPERATURE = 2  # A model is nearly sure of its own training answers. This brings out the runners-up.
_ROUND = 256  # Questions in each file of the cache.


def add_soft_labels(dataset: WindowDataset, teacher: QuestionAnsweringPipeline, most: int | None) -> None:
    """Label the windows with an answer, for the first `most` questions of a fixed random order.

    The teacher's results are kept in the Hugging Face cache, so a later or an interrupted run does not repeat them.
    """
    if not isinstance(teacher, QuestionAnsweringPipeline) or not isinstance(teacher.reader_task, SpanTask):
        raise InputError("The teacher must be a question-answering pipeline whose model answers with spans.")
    chosen, folder = np.random.default_rng(0).permutation(len(dataset.examples))[:most].tolist(), _folder(teacher)
    with tqdm(total=len(chosen), desc="Teacher", unit=" questions", disable=None) as progress:
        for first in range(0, len(chosen), _ROUND):
            numbers = chosen[first : first + _ROUND]
            guesses = _cached_guesses(teacher, [dataset.examples[number] for number in numbers], folder)
            for number, (characters, weights) in zip(numbers, guesses, strict=True):
                for item in dataset.items[dataset.bounds[number] : dataset.bounds[number + 1]]:
                    if item.has_answer:
                        # The word that each character is in. The pieces of a word add up in the loss.
                        item.soft = item.window.context.offsets[:, 1].searchsorted(characters, side="right"), weights
            progress.update(len(numbers))


def _folder(teacher: QuestionAnsweringPipeline) -> Path:
    """By all that decides the guesses, since a name or a folder may come to hold another model."""
    config = {name: value for name, value in teacher.model.config.to_dict().items() if name != "_name_or_path"}
    windows = [getattr(teacher.options, name) for name in ("max_seq_len", "doc_stride", "max_question_len")]
    described = [TEMPERATURE, SOFT_LABELS, config, windows, describe_tokenizer(teacher.encoder.tokenizer)]
    digest = hashlib.sha256(json.dumps(described, default=str).encode())
    for weight in teacher.model.parameters():
        digest.update(weight.detach().float().cpu().numpy().tobytes())
    return cached_assets_path("hf-mrc", namespace="teacher", subfolder=digest.hexdigest()[:32])


def _cached_guesses(teacher: QuestionAnsweringPipeline, examples: list[Example], folder: Path) -> np.ndarray:
    """(questions, characters or weights, start or end, SOFT_LABELS)."""
    texts = [(example["question"], example["context"]) for example in examples]
    path = folder / f"{hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:32]}.npy"
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError):  # Absent or damaged.
        scored = teacher.read([Sample(*pair) for pair in texts])
    guesses = np.array([_guess(windows) for _, windows in scored], np.float32)
    try:
        with whole_binary_file(path, private=True) as stream:
            np.save(stream, guesses)
    except OSError as error:
        logger.warning("The teacher's guesses were not cached: %s", error)
    return guesses


def _guess(windows: list[ScoredWindow]) -> np.ndarray:
    """The likeliest first and last characters, in the window that the teacher is surest of."""
    scored = max(windows, key=lambda one: one.starts.max() * one.ends.max())
    last_characters = scored.window.context.offsets[scored.window.start : scored.window.stop, 1] - 1
    guess = np.zeros((2, 2, SOFT_LABELS))
    for side, probabilities in enumerate((scored.starts, scored.ends)):
        best = np.argsort(-probabilities)[:SOFT_LABELS]
        guess[:, side, : len(best)] = last_characters[best], probabilities[best] ** (1 / TEMPERATURE)
    return guess
