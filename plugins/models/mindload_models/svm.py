"""The RBF support vector machine, with one kernel matrix for all splits of a fold."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, PositiveFloat

from mindload import Array, Transform
from mindload.lazy import np, sklearn

from .classifiers import Classifier, Trainer


def rbf(x: Array, centres: Array, gamma: float) -> Array:
    """The kernel matrix, of shape (len(x), len(centres))."""
    kernel = x @ (2 * gamma * centres.T)
    kernel -= gamma * np.einsum("ij,ij->i", x, x)[:, None]
    kernel -= gamma * np.einsum("ij,ij->i", centres, centres)
    return np.exp(kernel, out=kernel)


@dataclass(frozen=True, eq=False)
class KernelScores(Transform):
    """A score per pair of classes, which is positive for the higher class."""

    centres: Array
    gamma: float
    weights: Array  # (centres, pairs)
    bias: Array

    def __call__(self, x: Array) -> Array:
        blocks = np.array_split(x, len(x) // 2048 + 1)
        return np.concatenate([rbf(block, self.centres, self.gamma) @ self.weights for block in blocks]) + self.bias


class Svm(Classifier):
    """Support vector machine with an RBF kernel; probabilities by Platt scaling on held-out subjects."""

    name = "svm"
    gives_probabilities = False

    c: float = Field(1.0, gt=0, description="Cost of a margin violation.")
    gamma: Literal["scale"] | PositiveFloat = Field(
        "scale", description="Kernel width; scale is 1 / (features × variance)."
    )
    balanced: bool = Field(True, description="Weight the classes equally, whatever their sizes.")

    def trainer(self, x: Array) -> Trainer:
        return _Exact(x, self)


class _Exact(Trainer):
    def __init__(self, x: Array, settings: Svm) -> None:
        super().__init__(x)
        self.settings = settings
        self.gamma = 1 / (x.shape[1] * (x.var() or 1)) if settings.gamma == "scale" else settings.gamma
        self.kernel = rbf(x, x, self.gamma)

    def fit(self, rows: Array, labels: Array) -> Transform:
        weights, bias = self._solve(rows, labels)
        support = weights.any(axis=1)
        return KernelScores(self.x[support], float(self.gamma), weights[support], bias)

    def held_out(self, rows: Array, labels: Array, test: Array) -> Array:
        weights, bias = self._solve(rows, labels)
        return self.kernel[test] @ weights + bias

    def _solve(self, rows: Array, labels: Array) -> tuple[Array, Array]:
        counts = np.bincount(labels)
        costs = self.settings.c * (
            len(labels) / (len(counts) * counts) if self.settings.balanced else np.ones(len(counts))
        )
        weights, bias = [], []
        for low, high in itertools.combinations(range(len(counts)), 2):
            pair = (labels == low) | (labels == high)
            own = rows[pair]
            machine = sklearn.svm.SVC(kernel="precomputed", class_weight={0: costs[low], 1: costs[high]})
            with sklearn.config_context(assume_finite=True):
                machine.fit(self.kernel[np.ix_(own, own)], (labels[pair] == high).astype(int))
            weights.append(np.bincount(own[machine.support_], machine.dual_coef_[0], len(self.x)))
            bias.append(machine.intercept_[0])
        return np.stack(weights, axis=1), np.array(bias)
