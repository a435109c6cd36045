"""Mahalanobis distances of windows and of their running means, as people outside the training data have them."""

from __future__ import annotations

from collections import deque

from mindload import Array
from mindload.lazy import np, pd

RUNS = (1, 3, 10)  # windows that are averaged; another device shows best in a mean
FOLDS = 12
SHRINKAGE = 0.02


def latest_mean(recent: deque[Array]) -> tuple[Array, int]:
    """The mean over the longest of RUNS that there are windows for, and its place in RUNS."""
    run = sum(len(recent) >= length for length in RUNS) - 1
    return np.mean(list(recent)[-RUNS[run] :], axis=0), run


def parts_of(index: pd.DataFrame) -> Array:
    """A fold for each epoch: by subject or, with a single one, by thirds of each block."""
    if index["group"].nunique() > 1:
        return pd.factorize(index["group"])[0] % FOLDS
    blocks = index.groupby("block")["onset"]
    return (3 * blocks.cumcount() // blocks.transform("size")).to_numpy()


def running_means(values: Array, blocks: Array, run: int) -> Array:
    """Of each window and up to `run` - 1 before it in its block."""
    rolling = pd.DataFrame(values).groupby(blocks).rolling(run, min_periods=1)
    return rolling.mean().droplevel(0).sort_index().to_numpy()


def whitener(values: Array) -> Array:
    scale = np.maximum(values.std(axis=0), 0.05)  # an empty band has no spread at all
    standard = (values - values.mean(axis=0)) / scale
    covariance = (1 - SHRINKAGE) * standard.T @ standard / len(standard) + SHRINKAGE * np.eye(len(scale))
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances) / scale[:, None]


def held_out_distances(values: Array, parts: Array) -> Array:
    distances = []
    for part in np.unique(parts):
        own, others = values[parts == part], values[parts != part]
        known = others if len(others) else own
        distances.append(np.linalg.norm((own - known.mean(axis=0)) @ whitener(known), axis=1))
    return np.concatenate(distances)
