"""K-best MIRA (Cherry and Foster 2012), which tunes the weights of a list's features."""

from collections.abc import Sequence

import numpy as np

LARGEST_STEP = 0.01
PASSES = 60


def tune(features: Sequence[np.ndarray], gains: Sequence[np.ndarray], start: np.ndarray, seed: int = 0) -> np.ndarray:
    """Weights under which each list's item of highest gain should score highest.

    Each list is an (items, features) array. A step moves the weights from the item that is feared, which
    scores high and gains little, towards the one hoped for. The result is the mean of the weights over all
    steps, after the pass at which that mean gained most.
    """
    # A list whose items are all equally good teaches nothing.
    lists = [(items, gain) for items, gain in zip(features, gains, strict=True) if np.ptp(gain) > 0]

    def gained(weights: np.ndarray) -> float:
        return sum(gain[(items @ weights).argmax()] for items, gain in lists)

    weights, total = start.astype(np.float64), np.zeros(len(start))
    best, most, random = weights, gained(weights), np.random.default_rng(seed)
    for done in range(1, PASSES + 1 if lists else 0):
        for index in random.permutation(len(lists)):
            items, gain = lists[index]
            scores = items @ weights
            hope, fear = (scores + gain).argmax(), (scores - gain).argmax()
            difference = items[hope] - items[fear]
            loss = gain[hope] - gain[fear] - (scores[hope] - scores[fear])
            if loss > 0 and (norm := difference @ difference) > 0:
                weights = weights + min(LARGEST_STEP, loss / norm) * difference
            total += weights
        mean = total / (done * len(lists))
        if (now := gained(mean)) >= most:
            best, most = mean, now
    return best
