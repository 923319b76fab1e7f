"""SQuAD's exact match and F1, by characters for scripts without spaces, and cloze accuracy."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import regex

from hf_mrc.data.schema import Example, answer_texts
from hf_mrc.tokenization.splitting import UNSPACED

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_ANY_PUNCTUATION = regex.compile(r"\p{P}")
# A context counts as written without spaces from this share of such characters on. English passages
# that quote a few Chinese words stay below it, and so keep SQuAD's own scoring.
_UNSPACED_SHARE = 0.1
_TITLES = {"exact_match": "exact match", "f1": "F1", "accuracy": "accuracy"}


def score(predictions: Sequence[str | None], examples: Sequence[Example]) -> dict[str, float]:
    """Means in per cent, each question against its best reference.

    Without references only "" is right. A missing prediction, None, is always wrong.
    """
    exact = f1 = 0.0
    for prediction, example in zip(predictions, examples, strict=True):
        if prediction is None:
            continue
        context = example["context"]
        unspaced = not context.isascii() and len(_UNSPACED.findall(context)) >= _UNSPACED_SHARE * len(context)
        split = _characters if unspaced else _words
        predicted = split(prediction)
        references = [words for words in map(split, answer_texts(example)) if words] or [[]]
        exact += predicted in references
        f1 += max(_f1(predicted, reference) for reference in references)
    return {"exact_match": 100 * exact / len(examples), "f1": 100 * f1 / len(examples)}


def accuracy(predictions: Sequence[str | None], examples: Sequence[Example]) -> dict[str, float]:
    """The share of predictions that are a reference, letter for letter, in per cent."""
    pairs = zip(predictions, examples, strict=True)
    right = sum(text in answer_texts(example) for text, example in pairs)
    return {"accuracy": 100 * right / len(examples)}


def describe_scores(scores: dict[str, float], total: int) -> str:
    named = [f"{title} {scores[name]:.3f}, " for name, title in _TITLES.items() if name in scores]
    return "".join(named) + f"on {total} questions"


def _words(text: str) -> list[str]:
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _characters(text: str) -> list[str]:
    return _words(_UNSPACED.sub(r" \g<0> ", _ANY_PUNCTUATION.sub("", text)))


def _f1(predicted: list[str], reference: list[str]) -> float:
    if not predicted or not reference:
        return float(predicted == reference)
    return 2 * (Counter(predicted) & Counter(reference)).total() / (len(predicted) + len(reference))
