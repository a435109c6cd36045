"""Putting two models' answers on one scale, so that they can be averaged."""

from __future__ import annotations

from mindload import Array
from mindload.lazy import np, pd

TINY = 1e-12  # keeps logarithms and ratios finite


def logits(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, TINY))


def spread_within(scores: Array, groups: Array) -> float:
    """The SD, within a person, of the differences between the classes' scores, of shape (epochs, classes)."""
    contrasts = pd.DataFrame(scores - scores.mean(axis=1, keepdims=True))
    deviations = contrasts - contrasts.groupby(groups).transform("mean")
    return max(float(deviations.to_numpy().std()), TINY)
