"""A strongly regularised linear discriminant for many features, with one Gram matrix for all splits of a fold.

Kept for speed: scikit-learn's `Ridge` computes that matrix anew for each split.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import Field

from mindload import Array, Transform
from mindload.lazy import np, scipy, sklearn
from mindload.specialists import Split

from .classifiers import Softmax, Solver, Trainer
from .monotone import LEAST_WEIGHT, PLATT_C, platt

DIRECTIONS = 6  # of a disturbance. The others are mostly chance, and guarding against them would cost accuracy


@dataclass(frozen=True, eq=False)
class RidgeScores(Transform):
    """A score per class, or one for two classes, which is positive for the higher."""

    weights: Array  # (features, scores)
    bias: Array
    squash: bool
    knee: float = 1.0

    def __call__(self, x: Array) -> Array:
        return (np.tanh(x / self.knee) if self.squash else x) @ self.weights + self.bias


class Disturbance(NamedTuple):
    """What an artefact does to the features of some epochs. It should do nothing to their scores."""

    rows: Array
    shifts: Array  # (rows, features)
    weight: float  # of the scores' mean squared change, against their variance


class Repeats(NamedTuple):
    """Whose each epoch is, and of which class, so that the discriminant can be fitted within people."""

    people: Array
    labels: Array
    share: float  # of the mean of each person's class, which is taken out of their epochs


class Ridge(Solver):
    """Linear discriminant with a ridge and equal priors; probabilities by Platt scaling on held-out subjects."""

    name = "ridge"
    phrase = "a Platt-scaled ridge discriminant with equal priors"
    gives_probabilities = False
    single_precision = True

    penalty: float = Field(0.005, ge=1e-5, description="The ridge, as a share of the features' summed variance.")
    squash: bool = Field(
        True, description="Pass the features through tanh, so that no artefact or odd channel can outvote the rest."
    )
    knee: float = Field(2.0, gt=0, description="Where that tanh bends, in SDs of a feature.")

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"knee": 1.0} | settings

    def trainer(self, x: Array, disturbance: Disturbance | None = None, repeats: Repeats | None = None) -> Trainer:
        return _SharedGram(x, self, disturbance, repeats)

    def calibrate(self, scores: Array, labels: Array) -> Transform:
        if scores.shape[1] > 1:
            return platt(scores, labels, np.eye(scores.shape[1]))
        # Zero already lies midway between two classes. An intercept would only add the inner folds' noise.
        regression = sklearn.linear_model.LogisticRegression(class_weight="balanced", fit_intercept=False)
        # These weights equal `C=PLATT_C`, which scikit-learn 1.10 deprecates for a name that earlier versions lack.
        regression.fit(scores, labels, sample_weight=np.full(len(labels), PLATT_C))
        slope = max(regression.coef_[0, 0], LEAST_WEIGHT)
        return Softmax(np.array([[0.0, slope]]), np.zeros(2))


class _SharedGram(Trainer):
    """Solves (noise' noise + ridge) weights = effects, in the smaller space: that of the features or of the epochs."""

    def __init__(self, x: Array, settings: Ridge, disturbance: Disturbance | None, repeats: Repeats | None) -> None:
        super().__init__(x)
        self.settings = settings
        self.features = self._squashed(x)
        self.people = _paired_people(repeats) if repeats else np.zeros(len(x), int)
        guards = self._guards(disturbance) if disturbance else self.features[:0]
        self.noise = np.empty((len(x) + len(guards), x.shape[1]), np.float32)  # what the scores should vary little with
        self.noise[len(x) :] = guards
        centres, cells = _centres(self.features, self.people, repeats)
        scatter = centres.take(cells, axis=0, out=self.noise[: len(x)], mode="clip")  # "raise" would make a copy
        np.subtract(self.features, scatter, out=scatter)
        self.ridge = settings.penalty * (np.vdot(scatter, scatter) / len(x) or 1)
        self.dual = x.shape[1] > len(self.noise)

    @cached_property
    def gram(self) -> Array:
        return _gram(self.noise.T if self.dual else self.noise)

    def fit(self, rows: Array, labels: Array) -> Transform:
        sums = self._contrasts(rows, labels).T @ self.features
        return self._fitted(rows, sums, self._part(self._others(rows)))

    def held_out(self, splits: Sequence[Split], labels: Array) -> list[Array]:
        others = [self._others(train) for train, _ in splits]
        parts = [self._part(rows) for rows in others]
        covered = np.concatenate(others)
        if not self.dual and len(np.unique(covered)) == len(covered):  # the parts add up, which saves a pass
            self.gram = sum(parts, _gram(np.delete(self.noise, covered, axis=0)))
        contrasts = np.hstack([self._contrasts(train, labels[train]) for train, _ in splits])
        sums = np.split(contrasts.T @ self.features, len(splits))  # in one pass
        scores = []
        for (train, test), own_sums, part in zip(splits, sums, parts, strict=True):
            fitted = self._fitted(train, own_sums, part)
            scores.append(self.features[test] @ fitted.weights.astype(np.float32) + fitted.bias)
        return scores

    def _contrasts(self, rows: Array, labels: Array) -> Array:
        """Weights of shape (epochs, scores + 1) that sum the features to each score's effect, then to the midpoint."""
        shares = np.zeros((len(self.x), labels.max() + 1), np.float32)  # a column averages over one class
        shares[rows, labels] = 1 / np.bincount(labels)[labels]
        midpoint = shares.mean(axis=1, keepdims=True)
        contrasts = len(rows) * (shares - midpoint)
        if contrasts.shape[1] == 2:  # one score serves two classes
            contrasts = contrasts[:, 1:]
        # Each person's contrasts add up to zero, so that their level counts for no class.
        _, people = np.unique(self.people[rows], return_inverse=True)
        contrasts[rows] -= (_averaging(people) @ contrasts[rows])[people]
        return np.hstack([contrasts, midpoint])

    def _fitted(self, rows: Array, sums: Array, gram_of_others: Array) -> RidgeScores:
        """`sums` are those of the features under `_contrasts`, of shape (scores + 1, features)."""
        effects, midpoint, ridge = sums[:-1].T, sums[-1], self.ridge * len(rows)
        if self.dual:  # by Woodbury's identity
            used = np.delete(np.arange(len(self.noise)), self._others(rows))
            coefficients = np.zeros((len(self.noise), effects.shape[1]), np.float32)
            coefficients[used] = _solve(self.gram[used].take(used, axis=1), ridge, (self.noise @ effects)[used])
            weights = (effects - self.noise.T @ coefficients) / ridge
        else:
            weights = _solve(self.gram - gram_of_others, ridge, effects)
        weights = weights.astype(float)
        return RidgeScores(weights, -midpoint @ weights, self.settings.squash, self.settings.knee)

    def _part(self, rows: Array) -> Array:
        """What these rows add to the Gram matrix of the features. That of the epochs is indexed instead."""
        return np.zeros(0) if self.dual else _gram(self.noise[rows])

    def _others(self, rows: Array) -> Array:
        return np.delete(np.arange(len(self.x)), rows)

    def _squashed(self, x: Array) -> Array:
        # The ridge keeps the system well conditioned, so single precision loses nothing and takes half the time.
        if not self.settings.squash:
            return x.astype(np.float32)
        features = np.divide(x, self.settings.knee, dtype=np.float32)
        return np.tanh(features, out=features)

    def _guards(self, disturbance: Disturbance) -> Array:
        """The disturbance's main directions. They join every fit, as rows whose score should be zero."""
        changes = self._squashed(self.x[disturbance.rows] + disturbance.shifts) - self.features[disturbance.rows]
        _, sizes, directions = sklearn.utils.extmath.randomized_svd(changes, DIRECTIONS, n_iter=2, random_state=0)
        sizes *= np.sqrt(disturbance.weight * len(self.x) / len(changes))
        return sizes[:, None] * directions


def _paired_people(repeats: Repeats) -> Array:
    """A number for each epoch's person. Those with one class count as one person, or they would teach nothing."""
    width = repeats.labels.max() + 1
    people, classes = np.unique(np.unique(repeats.people * width + repeats.labels) // width, return_counts=True)
    return np.where(np.isin(repeats.people, people[classes > 1]), repeats.people, -1)


def _centres(features: Array, people: Array, repeats: Repeats | None) -> tuple[Array, Array]:
    """What the epochs scatter about, of shape (cells, features), and each epoch's cell: its person and class."""
    if not repeats:
        return features.mean(axis=0, keepdims=True), np.zeros(len(features), int)
    keys = people * (repeats.labels.max() + 1) + repeats.labels
    _, cells, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    means = _averaging(cells) @ features
    overall = np.average(means, axis=0, weights=sizes).astype(np.float32)
    return overall + repeats.share * (means - overall), cells


def _averaging(sets: Array) -> Any:
    """The sparse matrix, of shape (sets, rows), that averages the rows of each set. Sets are numbered from 0."""
    weights = (1 / np.bincount(sets)[sets]).astype(np.float32)
    return scipy.sparse.csr_array((weights, (sets, np.arange(len(sets)))))


def _gram(rows: Array) -> Array:
    return rows.T @ rows


def _solve(gram: Array, ridge: float, targets: Array) -> Array:
    gram[np.diag_indices_from(gram)] += ridge
    factor = scipy.linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, targets, check_finite=False)
