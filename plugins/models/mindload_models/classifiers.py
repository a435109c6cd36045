"""Classifiers that a view can be paired with."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from mindload import Array, Component, Transform
from mindload.lazy import np, scipy, sklearn

NEWTON_FEATURES = 600  # above this, a Hessian costs more than the iterations that it saves


@dataclass(frozen=True, eq=False)
class Scaler(Transform):
    """Subtracts the training mean and divides by the training SD."""

    mean: Array
    scale: Array

    @staticmethod
    def of(x: Array) -> Scaler:
        mean, spread = x.mean(axis=0), x.std(axis=0)
        return Scaler(mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1.0))

    def __call__(self, x: Array) -> Array:
        return (x - self.mean) / self.scale


@dataclass(frozen=True, eq=False)
class Softmax(Transform):
    """Class probabilities from a linear score per class."""

    weights: Array  # (features, classes)
    bias: Array

    @staticmethod
    def of(estimator: Any) -> Softmax:
        """From a fitted linear model of scikit-learn, which keeps one score for two classes."""
        weights, bias = estimator.coef_.T, estimator.intercept_
        if len(bias) == 1:
            weights, bias = np.hstack([np.zeros_like(weights), weights]), np.array([0.0, bias[0]])
        return Softmax(weights, bias)

    def __call__(self, x: Array) -> Array:
        return scipy.special.softmax(x @ self.weights + self.bias, axis=1)


def fit_logistic(x: Array, labels: Array, c: float = 1.0, balanced: bool = True) -> Softmax:
    estimator = sklearn.linear_model.LogisticRegression(
        C=c,
        class_weight="balanced" if balanced else None,
        solver="newton-cholesky" if x.shape[1] * labels.max() <= NEWTON_FEATURES else "lbfgs",
        max_iter=1000,
    )
    return Softmax.of(estimator.fit(x, labels))


class Trainer(ABC):
    """A classifier on fixed features. What it works out without labels serves every split of them."""

    def __init__(self, x: Array) -> None:
        self.x = x

    @abstractmethod
    def fit(self, rows: Array, labels: Array) -> Transform:
        """The map from features to scores, learnt from these rows and their labels."""

    def held_out(self, rows: Array, labels: Array, test: Array) -> Array:
        """The scores of the rows `test`, after learning from `rows`."""
        return self.fit(rows, labels)(self.x[test])


class Classifier(Component):
    """Turns feature vectors into class probabilities."""

    kind = "classifier"
    gives_probabilities: ClassVar[bool] = True  # if not, its scores are calibrated on held-out subjects

    standardise: bool = Field(True, description="Scale each feature to mean 0 and SD 1 first.")

    def fit(self, x: Array, labels: Array) -> Transform:
        """The map from features to scores. Override this, or `trainer` where splits can share work."""
        raise NotImplementedError

    def trainer(self, x: Array) -> Trainer:
        return _Refitting(x, self)


class _Refitting(Trainer):
    def __init__(self, x: Array, classifier: Classifier) -> None:
        super().__init__(x)
        self.classifier = classifier

    def fit(self, rows: Array, labels: Array) -> Transform:
        return self.classifier.fit(self.x[rows], labels)


class Logistic(Classifier):
    """Logistic regression with a ridge penalty."""

    name = "logistic"

    c: float = Field(1.0, gt=0, description="Inverse strength of the penalty.")
    balanced: bool = Field(True, description="Weight the classes equally, whatever their sizes.")

    def fit(self, x: Array, labels: Array) -> Transform:
        return fit_logistic(x, labels, self.c, self.balanced)


class Lda(Classifier):
    """Linear discriminant analysis."""

    name = "lda"

    standardise: bool = Field(False, description="Scale each feature to mean 0 and SD 1 first.")
    shrinkage: float = Field(
        0.0, ge=0, le=1, description="Shrink the class covariance towards a multiple of the identity."
    )
    balanced: bool = Field(False, description="Use equal priors instead of the classes' shares.")

    def fit(self, x: Array, labels: Array) -> Transform:
        classes = labels.max() + 1
        estimator = sklearn.discriminant_analysis.LinearDiscriminantAnalysis(
            solver="lsqr" if self.shrinkage else "svd",
            shrinkage=self.shrinkage or None,
            priors=np.full(classes, 1 / classes) if self.balanced else None,
        )
        return Softmax.of(estimator.fit(x, labels))
