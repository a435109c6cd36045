"""Classifiers that a view can be paired with."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import Field

from mindload import Array, Classifier, MindloadError, Transform
from mindload.lazy import np, scipy, sklearn
from mindload.specialists import Split

from .chains import as_transform

BLOCK_VALUES = 100_000  # fit the processor's cache


@dataclass(frozen=True, eq=False)
class Scaler(Transform):
    """Subtracts the training mean and divides by the training SD."""

    mean: Array
    scale: Array

    @staticmethod
    def of(x: Array) -> Scaler:
        """In the precision of `x`."""
        mean = x.mean(axis=0, dtype=float).astype(np.result_type(x, np.float32))
        blocks = (block - mean for block in np.array_split(x, x.size // BLOCK_VALUES + 1))
        spread = np.sqrt(sum(np.einsum("i...,i...", block, block) for block in blocks) / len(x))
        return Scaler(mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1.0))

    def __call__(self, x: Array) -> Array:
        centred = x - self.mean
        centred /= self.scale  # in place: a network's input can take gigabytes
        return centred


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


def class_weights(labels: Array, balanced: bool) -> Array:
    """A weight per class. Balanced weights give each class the same total, and leave the grand total as it is."""
    counts = np.bincount(labels)
    return len(labels) / (len(counts) * np.maximum(counts, 1)) if balanced else np.ones(len(counts))


class Trainer(ABC):
    """A classifier on fixed features. What it works out without labels serves every split of them."""

    def __init__(self, x: Array) -> None:
        self.x = x

    @abstractmethod
    def fit(self, rows: Array, labels: Array) -> Transform:
        """The map from features to scores, learnt from these rows and their labels."""

    def held_out(self, splits: Sequence[Split], labels: Array) -> list[Array]:
        """The scores of each split's held-out rows. `labels` covers all rows."""
        return [self.fit(train, labels[train])(self.x[test]) for train, test in splits]


class Solver(Classifier):
    """A classifier whose inner folds share their label-free work, such as a kernel matrix."""

    single_precision: ClassVar[bool] = False  # whether features that come in it may stay so

    @abstractmethod
    def trainer(self, x: Array) -> Trainer:
        """For features of shape (n_epochs, n_features)."""

    def fit(self, x: Array, labels: Array, groups: Array) -> Transform:
        return self.trainer(x).fit(np.arange(len(x)), labels)

    def calibrate(self, scores: Array, labels: Array) -> Transform:
        """The map from scores to probabilities, learnt from held-out subjects' scores, if it gives none itself."""
        return Transform()


class Refitting(Trainer):
    """For any other classifier: each split is fitted on its own."""

    def __init__(self, x: Array, classifier: Classifier, groups: Array) -> None:
        super().__init__(x)
        self.classifier, self.groups = classifier, groups

    def fit(self, rows: Array, labels: Array) -> Transform:
        return as_transform(self.classifier.fit(self.x[rows], labels, self.groups[rows]))


class Mdm(Classifier):
    """Minimum distance to each class's Riemannian mean, from pyRiemann. It takes one covariance matrix per epoch."""

    name = "mdm"
    phrase = "the distance to each class's mean covariance"
    takes = ("covariance",)
    citation = "Barachant et al. 2012, Multiclass brain-computer interface classification by Riemannian geometry"

    standardise: Literal[False] = Field(False, description="Covariances cannot be standardised.")
    metric: Literal["riemann", "logeuclid", "euclid"] = Field("riemann", description="Of the means and distances.")

    def fit(self, x: Array, labels: Array, groups: Array) -> Any:
        from pyriemann.classification import MDM

        if x.ndim != 3:
            raise MindloadError(
                f"'{self.label}' takes one matrix per epoch, not {x.shape[1]}. Use the view covariance."
            )
        return MDM(self.metric).fit(x, labels)


class Lda(Classifier):
    """Linear discriminant analysis."""

    name = "lda"
    phrase = "linear discriminant analysis"

    standardise: bool = Field(False, description="Scale each feature to mean 0 and SD 1 first.")
    shrinkage: float = Field(
        0.0, ge=0, le=1, description="Shrink the class covariance towards a multiple of the identity."
    )
    balanced: bool = Field(False, description="Use equal priors instead of the classes' shares.")

    def fit(self, x: Array, labels: Array, groups: Array) -> Transform:
        classes = labels.max() + 1
        estimator = sklearn.discriminant_analysis.LinearDiscriminantAnalysis(
            solver="lsqr" if self.shrinkage else "svd",
            shrinkage=self.shrinkage or None,
            priors=np.full(classes, 1 / classes) if self.balanced else None,
        )
        return Softmax.of(estimator.fit(x, labels))
