"""Prints the accuracies of docs/results.md for an AoA checkpoint: python tools/cloze_results.py DIR VALID TEST

The weights of each partial re-ranker are tuned on VALID, as those of the whole one were.
"""

import sys

import numpy as np

from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.answering.tasks import FEATURES, N_BEST
from hf_mrc.data.examples import load_examples
from hf_mrc.reranking import mira, reranker_of
from hf_mrc.reranking.reranker import READER_ALONE
from hf_mrc.training.reranker_fitting import n_best_lists

ALL = 1000  # Candidates.


def right(lists: list, weights: np.ndarray, count: int = N_BEST) -> np.ndarray:
    """Whether each question is right. Where the best tie, the share of them that are."""
    scores = ((features[:count, : len(weights)] @ weights, gains[:count]) for features, gains in lists)
    return np.array([gains[sums == sums.max()].mean() for sums, gains in scores])


def most_frequent(example: dict) -> float:
    counts = np.array([example["context"].split().count(word) for word in example["candidates"]])
    return np.isin(example["candidates"], example["answers"]["text"])[counts == counts.max()].mean()


def describe(values: np.ndarray, sign: str = "") -> str:
    return f"{100 * values.mean():{sign}.1f} ± {100 * values.std() / len(values) ** 0.5:.1f}"


def main(folder: str, *files: str) -> None:
    model, tokenizer = load_checkpoint(folder)
    reranker, parts = reranker_of(model), [load_examples(file) for file in files]
    lists = [list(n_best_lists(model, tokenizer, examples, reranker, ALL)) for examples in parts]
    rows = {
        "Most frequent candidate": [np.array([most_frequent(one) for one in examples]) for examples in parts],
        "Global language model alone": [right(one, np.array([0, 1]), ALL) for one in lists],
    }
    for count, name in enumerate(FEATURES, start=1):
        weights = reranker.weights
        if count < len(FEATURES):
            features, gains = [one[:N_BEST, :count] for one, _ in lists[0]], [one[:N_BEST] for _, one in lists[0]]
            weights = mira.tune(features, gains, np.array(READER_ALONE[:count]))
        rows[name if count == 1 else f"+ {name}"] = [right(one, weights) for one in lists]
    print("| | valid | test |\n|---|---|---|")
    for name, results in rows.items():
        print("|", " | ".join([name, *map(describe, results)]), "|")
    gains = [whole - alone for whole, alone in zip(rows[f"+ {FEATURES[-1]}"], rows[FEATURES[0]], strict=True)]
    print("|", " | ".join(["Gain from re-ranking", *(describe(one, "+") for one in gains)]), "|")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
