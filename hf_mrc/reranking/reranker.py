"""The three language models and the weights, and their file. A word is known by the tokenizer's identity for it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from hf_mrc.errors import InputError
from hf_mrc.reranking.kneser_ney import KneserNey, LanguageModel, join_sentences
from hf_mrc.reranking.ngram_kernel import FIRST_WORD
from hf_mrc.reranking.pruned_counts import PrunedKneserNey
from hf_mrc.reranking.word_classes import induce_classes

CLASSES = 1000
_VERSIONS: dict[type[LanguageModel], int] = {KneserNey: 1, PrunedKneserNey: 2}  # Of the file.
READER_ALONE = (1.0, 0.0, 0.0, 0.0)
_MODELS = ("global", "word_class")
_DAMAGED = "reranker.safetensors is damaged: {}. Get the checkpoint again, or answer without re-ranking."


class Reranker:
    """`words` holds the training text's identities in order. `classes` has an entry for each word's number,
    and a last one for unknown words, whose class the training text does not have."""

    def __init__(
        self, words: np.ndarray, classes: np.ndarray, models: Sequence[LanguageModel], weights: np.ndarray
    ) -> None:
        self.words, self.classes, self.models, self.weights = words, classes, models, weights

    @classmethod
    def fit(cls, sentences: Sequence[np.ndarray], class_count: int = CLASSES, min_count: int = 1) -> "Reranker":
        """With weights that leave the reader's order as it is."""
        words = np.unique(np.concatenate(list(sentences)))
        text = join_sentences(sentences, partial(_numbers, words))
        classes = induce_classes(text, class_count)
        classes = np.append(classes, classes.max() + 1).astype(np.int32)
        models = [
            KneserNey.fit(one, count) if min_count == 1 else PrunedKneserNey.fit(one, count, min_count)
            for one, count in zip((text, classes[text]), _outcomes(words, classes), strict=True)
        ]
        return cls(words, classes, models, np.array(READER_ALONE))

    def score(self, sentences: Sequence[np.ndarray], document: Sequence[np.ndarray]) -> np.ndarray:
        """Each sentence's log-probability under the global, the local and the word-class model."""
        document = [line for line in document if len(line)]
        text = join_sentences(sentences, partial(_numbers, self.words))
        overall, by_class = self.models[0].sentence_scores(text), self.models[1].sentence_scores(self.classes[text])

        own = np.unique(np.concatenate(document))
        new_words = np.count_nonzero(_numbers(self.words, own) == FIRST_WORD + len(self.words))
        read, asked = (join_sentences(part, partial(_numbers, own)) for part in (document, sentences))
        local = KneserNey.fit(read, self.models[0].outcomes + int(new_words)).sentence_scores(asked)
        return np.column_stack([overall, local, by_class])

    def to_bytes(self) -> bytes:
        arrays = {"version": np.array([_VERSIONS[type(self.models[0])]]), "words": self.words, "classes": self.classes}
        for name, model in zip(_MODELS, self.models, strict=True):
            arrays |= {f"{name}.{part}": values for part, values in model.arrays.items()}
        return safetensors.numpy.save(arrays | {"weights": self.weights})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Reranker":
        try:
            arrays = {name: values.copy() for name, values in safetensors.numpy.load(data).items()}
            kind = next((kind for kind, version in _VERSIONS.items() if arrays["version"][0] <= version), None)
            if kind is None:
                raise InputError("The re-ranker's file is of a newer format than this hf-mrc reads. Upgrade hf-mrc.")
            words, classes, weights = arrays["words"], arrays["classes"], arrays["weights"]
            parts = [{part: arrays[f"{name}.{part}"] for part in kind.parts} for name in _MODELS]
        except (SafetensorError, LookupError) as error:
            raise InputError(_DAMAGED.format(error)) from error
        shapes = words.ndim, classes.shape, weights.shape
        if shapes != (1, (FIRST_WORD + words.size + 1,), (len(READER_ALONE),)) or not all(map(kind.is_sound, parts)):
            raise InputError(_DAMAGED.format("its arrays do not fit together"))
        models = [kind(one, count) for one, count in zip(parts, _outcomes(words, classes), strict=True)]
        return cls(words, classes, models, weights)


def _outcomes(words: np.ndarray, classes: np.ndarray) -> tuple[int, int]:
    """The words and the classes, each with the unknown one and the end of a sentence."""
    return len(words) + 2, int(classes[-1])


def _numbers(words: np.ndarray, identities: np.ndarray) -> np.ndarray:
    """Numbers from FIRST_WORD for sorted `words`, and the next number for any other word."""
    places = words.searchsorted(identities)
    return np.where(words[places.clip(max=len(words) - 1)] == identities, places, len(words)) + FIRST_WORD
