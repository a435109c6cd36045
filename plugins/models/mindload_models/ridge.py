"""A strongly regularised linear discriminant for many features, with one Gram matrix for all splits of a fold.

Kept for speed: scikit-learn's `Ridge` computes that matrix anew for each split.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import Field

from mindload import Array, Transform
from mindload.lazy import np, scipy, sklearn

from .classifiers import Softmax, Solver, Trainer
from .monotone import LEAST_WEIGHT, PLATT_C, platt


@dataclass(frozen=True, eq=False)
class RidgeScores(Transform):
    """A score per class, or one for two classes, which is positive for the higher."""

    weights: Array  # (features, scores)
    bias: Array
    squash: bool

    def __call__(self, x: Array) -> Array:
        return (np.tanh(x) if self.squash else x) @ self.weights + self.bias


class Disturbance(NamedTuple):
    """What an artefact does to the features of some epochs. It should do nothing to their scores."""

    rows: Array
    shifts: Array  # (rows, features)
    weight: float  # of the scores' mean squared change, against their variance


class Ridge(Solver):
    """Linear discriminant with a ridge and equal priors; probabilities by Platt scaling on held-out subjects."""

    name = "ridge"
    phrase = "a Platt-scaled ridge discriminant with equal priors"
    gives_probabilities = False

    penalty: float = Field(0.01, ge=1e-5, description="The ridge, as a share of the features' summed variance.")
    squash: bool = Field(
        True, description="Pass the features through tanh, so that no artefact or odd channel can outvote the rest."
    )

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"penalty": 0.005} | settings

    def trainer(self, x: Array, disturbance: Disturbance | None = None) -> Trainer:
        return _SharedGram(x, self, disturbance)

    def calibrate(self, scores: Array, labels: Array) -> Transform:
        if scores.shape[1] > 1:
            return platt(scores, labels, np.eye(scores.shape[1]))
        # Zero already lies midway between two classes. An intercept would only add the inner folds' noise.
        regression = sklearn.linear_model.LogisticRegression(C=PLATT_C, class_weight="balanced", fit_intercept=False)
        slope = max(regression.fit(scores, labels).coef_[0, 0], LEAST_WEIGHT)
        return Softmax(np.array([[0.0, slope]]), np.zeros(2))


class _SharedGram(Trainer):
    """Solves in whichever space is smaller: that of the features or that of the epochs."""

    def __init__(self, x: Array, settings: Ridge, disturbance: Disturbance | None) -> None:
        super().__init__(x)
        self.squash = settings.squash
        # The ridge keeps the system well conditioned, so single precision loses nothing and takes half the time.
        self.centred = x.astype(np.float32)
        if self.squash:
            np.tanh(self.centred, out=self.centred)
        self.mean = self.centred.mean(axis=0)
        self.centred -= self.mean
        self.ridge = settings.penalty * (np.vdot(self.centred, self.centred) / len(x) or 1)
        if disturbance:  # each change joins every fit, as a row whose score should be zero
            disturbed = x[disturbance.rows] + disturbance.shifts
            changes = (np.tanh(disturbed) if self.squash else disturbed) - self.mean - self.centred[disturbance.rows]
            changes *= np.sqrt(disturbance.weight * len(x) / len(changes))
            self.centred = np.vstack([self.centred, changes], dtype=np.float32)
        self.dual = x.shape[1] > len(self.centred)
        self.gram = self.centred @ self.centred.T if self.dual else self.centred.T @ self.centred

    def fit(self, rows: Array, labels: Array) -> Transform:
        shares = np.zeros((len(self.centred), labels.max() + 1), np.float32)  # a column averages over one class
        shares[rows, labels] = 1 / np.bincount(labels)[labels]
        midpoint = shares.mean(axis=1, keepdims=True)
        contrasts = len(rows) * (shares - midpoint)
        if contrasts.shape[1] == 2:  # one score serves two classes
            contrasts = contrasts[:, 1:]
        used = np.concatenate([rows, np.arange(len(self.x), len(self.centred))])
        if self.dual:
            coefficients = np.zeros_like(contrasts)
            coefficients[used] = self._solve(self.gram[used].take(used, axis=1), contrasts[used], len(rows))
            weights = self.centred.T @ coefficients
        else:
            others = np.delete(self.centred, used, axis=0)
            weights = self._solve(self.gram - others.T @ others, self.centred.T @ contrasts, len(rows))
        weights = weights.astype(float)
        return RidgeScores(weights, -(self.mean + midpoint[:, 0] @ self.centred) @ weights, self.squash)

    def _solve(self, gram: Array, targets: Array, count: int) -> Array:
        gram[np.diag_indices_from(gram)] += self.ridge * count
        factor = scipy.linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        return scipy.linalg.cho_solve(factor, targets, check_finite=False)
