"""SQuAD's exact match and F1."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from hf_mrc.data.schema import Example

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def score(predictions: Sequence[str | None], examples: Sequence[Example]) -> dict[str, float]:
    """Means in per cent, each question against its best reference.

    Without references only "" is right. A missing prediction, None, is always wrong.
    """
    exact = f1 = 0.0
    for prediction, example in zip(predictions, examples, strict=True):
        if prediction is None:
            continue
        predicted = _words(prediction)
        texts = example["answers"]["text"] if example["answers"] else []
        references = [words for words in map(_words, texts) if words] or [[]]
        exact += predicted in references
        f1 += max(_f1(predicted, reference) for reference in references)
    return {"exact_match": 100 * exact / len(examples), "f1": 100 * f1 / len(examples)}


def _words(text: str) -> list[str]:
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _f1(predicted: list[str], reference: list[str]) -> float:
    if not predicted or not reference:
        return float(predicted == reference)
    return 2 * (Counter(predicted) & Counter(reference)).total() / (len(predicted) + len(reference))
