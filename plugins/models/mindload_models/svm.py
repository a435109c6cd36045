"""The RBF support vector machine, with one kernel matrix for all splits of a fold.

Kept for speed: scikit-learn's `SVC`, and its `Nystroem` with `LinearSVC`, start anew for each split.
"""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, PositiveFloat

from mindload import Array, NotPossibleError, Transform
from mindload.hashing import digest
from mindload.lazy import np, sklearn
from mindload.specialists import Split

from .admm import LowRankKernel, orthogonal_factor, solve_duals
from .classifiers import Solver, Trainer, class_weights
from .monotone import platt

SMALL = 600  # up to this many epochs, libsvm is quicker than factorising the kernel


def rbf(x: Array, centres: Array, gamma: float) -> Array:
    """The kernel matrix of shape (n_epochs, n_centres), for rows of features."""
    # One product gives -γ|x - c|² = 2γ x·c - γ|x|² - γ|c|², which spares two passes over the large matrix.
    left = np.column_stack([x, -gamma * np.vecdot(x, x), np.ones(len(x), x.dtype)])
    right = np.column_stack([2 * gamma * centres, np.ones(len(centres), x.dtype), -gamma * np.vecdot(centres, centres)])
    kernel = left @ right.T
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


class Svm(Solver):
    """Support vector machine with an RBF kernel; probabilities by Platt scaling on held-out subjects."""

    name = "svm"
    phrase = "a Platt-scaled RBF support vector machine"
    gives_probabilities = False

    c: float = Field(1.0, gt=0, description="Cost of a margin violation.")
    gamma: Literal["scale"] | PositiveFloat = Field(
        "scale", description="Kernel width; scale is 1 / (features × variance)."
    )
    balanced: bool = Field(True, description="Weight the classes equally, whatever their sizes.")

    exact_up_to: int = Field(
        12_000, ge=0, le=30_000, description="With more training epochs than this, the kernel is approximated."
    )
    landmarks: int = Field(1000, ge=10, description="Epochs that span the approximate (Nyström) kernel.")

    def trainer(self, x: Array) -> Trainer:
        if len(x) <= self.exact_up_to:
            return _ExactKernel(x, self)
        return _NystroemKernel(x, self)

    def calibrate(self, scores: Array, labels: Array) -> Transform:
        classes = np.eye(labels.max() + 1)
        signs = [high - low for low, high in itertools.combinations(classes, 2)]
        return platt(scores, labels, np.array(signs))


class _OneVsOne(Trainer):
    """One machine per pair of classes."""

    def __init__(self, x: Array, settings: Svm) -> None:
        super().__init__(x.astype(np.float32))
        self.settings, self.centres = settings, x
        self.solutions: dict[str, tuple[Array, Array]] = {}  # by the hash of their costs
        self.gamma = float(1 / (x.shape[1] * (x.var() or 1)) if settings.gamma == "scale" else settings.gamma)

    @abstractmethod
    def solve(self, costs: Array) -> tuple[Array, Array]:
        """For signed costs of shape (n_problems, n_epochs): weights (n_centres, n_problems), and biases."""

    @abstractmethod
    def against_centres(self, rows: Array) -> Array:
        """The kernel between these rows and the centres."""

    def fit(self, rows: Array, labels: Array) -> Transform:
        costs = self._costs(rows, labels)
        weights, bias = self.solutions.get(digest(costs)) or self.solve(costs)
        used = weights.any(axis=1)
        return KernelScores(self.centres[used], self.gamma, weights[used], bias)

    def held_out(self, splits: Sequence[Split], labels: Array) -> list[Array]:
        # The fit on all rows comes next, and takes next to no time as one more problem beside these.
        trained_on = [*(train for train, _ in splits), np.arange(len(labels))]
        costs = [self._costs(rows, labels[rows]) for rows in trained_on]
        weights, biases = self.solve(np.concatenate(costs))
        solutions = list(zip(np.split(weights, len(costs), axis=1), np.split(biases, len(costs)), strict=True))
        self.solutions[digest(costs[-1])] = solutions.pop()
        by_split = zip(splits, solutions, strict=True)
        return [self.against_centres(test) @ own.astype(np.float32) + bias for (_, test), (own, bias) in by_split]

    def _costs(self, rows: Array, labels: Array) -> Array:
        """Shape (n_pairs, n_epochs): positive in a pair's higher class, negative in its lower one, and else zero."""
        per_class = self.settings.c * class_weights(labels, self.settings.balanced)
        costs = []
        for low, high in itertools.combinations(range(len(per_class)), 2):
            signed = per_class[high] * (labels == high) - per_class[low] * (labels == low)
            costs.append(np.bincount(rows, signed, len(self.x)))
        return np.array(costs)


class _ExactKernel(_OneVsOne):
    def __init__(self, x: Array, settings: Svm) -> None:
        super().__init__(x, settings)
        self.kernel = rbf(self.x, self.x, self.gamma)
        self.low_rank = LowRankKernel.of(self.kernel) if len(x) > SMALL else None

    def against_centres(self, rows: Array) -> Array:
        return self.kernel[rows]

    def solve(self, costs: Array) -> tuple[Array, Array]:
        weights, bias, solved = np.zeros_like(costs), np.zeros(len(costs)), np.zeros(len(costs), bool)
        if self.low_rank:
            weights, bias, solved = solve_duals(self.low_rank, costs, self.settings.c)
        for problem in np.flatnonzero(~solved):  # small problems, and hard ones such as a very high `c`
            rows = np.flatnonzero(costs[problem])
            signed = costs[problem, rows]
            machine = sklearn.svm.SVC(kernel="precomputed")
            machine.fit(self.kernel[np.ix_(rows, rows)], signed > 0, sample_weight=np.abs(signed))
            weights[problem] = np.bincount(rows[machine.support_], machine.dual_coef_[0], len(self.x))
            bias[problem] = machine.intercept_[0]
        return weights.T, bias


class _NystroemKernel(_OneVsOne):
    """Time and memory grow with the number of epochs, not with its square."""

    def __init__(self, x: Array, settings: Svm) -> None:
        super().__init__(x, settings)
        chosen = np.random.default_rng(0).permutation(len(x))[: settings.landmarks]
        self.centres = x[chosen]
        columns = self.against_centres(np.arange(len(x)))
        factor, spectrum, self.mixing = orthogonal_factor(columns, columns[chosen])
        self.low_rank = LowRankKernel(factor, spectrum)

    def against_centres(self, rows: Array) -> Array:
        return rbf(self.x[rows], self.centres.astype(np.float32), self.gamma)

    def solve(self, costs: Array) -> tuple[Array, Array]:
        coefficients, bias, converged = solve_duals(self.low_rank, costs, self.settings.c)
        if not converged.all():
            raise NotPossibleError(f"The SVM did not converge with c = {self.settings.c:g}. Lower svm.c.")
        return self.mixing.astype(float) @ (coefficients.astype(np.float32) @ self.low_rank.factor).T, bias
