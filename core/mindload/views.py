"""The contracts of views, which give an epoch's features, and of aligners, which map them between people or datasets.

A component holds settings alone. Its `fit` returns a separate `State`, which can be saved without pickle.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from .cohort import Access, Cohort, Features
from .component import Component
from .lazy import pd
from .signals import Array, Epochs
from .state import State

# What a view gives per epoch: (channels, samples); (..., channels, channels); a record of several arrays; (features,).
Stage = Literal["signal", "covariance", "record", "vector"]


@dataclass(frozen=True, eq=False)
class Transform(State):
    """A fitted map, which treats each epoch on its own. This base changes nothing."""

    def __call__(self, x: Array) -> Array:
        """Map features of shape (n_epochs, ...) to an array with as many rows."""
        return x


class View(Component):
    """Features of an epoch: a stateless part that is cached, and optionally a part that is fitted in the fold.

    Attributes
    ----------
    stages : tuple of str
        What `extract` gives, then what the fitted part gives if there is one: "signal", "covariance" or "vector".
    supervised : bool
        Whether `fit` reads the labels.
    training_only : bool
        Whether a fitted model predicts without it.
    needs_ecg : bool
        Whether `extract` reads `epochs.ecg`.
    seconds_per_epoch : float
        CPU time of `extract`, for forecasts.
    """

    kind = "view"
    stages: ClassVar[tuple[Stage, ...]] = ("vector",)
    supervised: ClassVar[bool] = False
    training_only: ClassVar[bool] = False
    needs_ecg: ClassVar[bool] = False
    seconds_per_epoch: ClassVar[float] = 0.0

    @property
    def source(self) -> View:
        """The view whose `extract` feeds this one. Views with one source share its cached features."""
        return self

    def extract(self, epochs: Epochs) -> Array:
        """Compute the stateless features, each row from its own epoch alone.

        Parameters
        ----------
        epochs : Epochs
            Of one recording, with `data` of shape (n_epochs, n_channels, n_samples), in volts.

        Returns
        -------
        x : ndarray, shape (n_epochs, ...)
            Finite features of the first of `stages`.
        """
        return self.source.extract(epochs)

    def fit(self, x: Array, labels: Array) -> tuple[Transform, Array]:
        """Fit the part that learns, on the training epochs of a fold.

        Parameters
        ----------
        x : ndarray, shape (n_epochs, ...)
            What `extract` gave. It is read-only.
        labels : ndarray of int, shape (n_epochs,)
            Classes, counted from 0 for the lowest load.

        Returns
        -------
        transform : Transform
            The map for new epochs.
        mapped : ndarray, shape (n_epochs, ...)
            `transform(x)`.
        """
        return Transform(), x

    def channels_of(self, channels: tuple[str, ...]) -> tuple[str, ...]:
        """The channels along its features' axes, for epochs with these channels."""
        return channels

    def of(self, features: Features) -> Array:
        """This view's stateless features, of shape (n_epochs, ...), out of those of all views."""
        return features[self.source.id]


@dataclass(frozen=True, eq=False)
class Alignment(Transform):
    """A fitted aligner: the map for new epochs of the target dataset."""

    def adapt(self, x: Array, labels: Array | None) -> Alignment:
        """Give the map for one new person.

        Parameters
        ----------
        x : ndarray, shape (n_epochs, ...)
            Those of the person's features that the aligner's access shows, in no meaningful order.
        labels : ndarray of int, shape (n_epochs,), or None
            Their classes, with access "labelled" only.
        """
        return self


class Aligner(Component):
    """A map between datasets or subjects, applied at the last stage of a view that it takes.

    Attributes
    ----------
    takes : tuple of str
        The stages that it can map: "signal", "covariance" or "vector".
    access : {"none", "unlabelled", "baseline", "labelled"}
        What it must see of a new person. The engine hands `Alignment.adapt` no more.
    supervised : bool
        Whether `fit` reads the cohort's labels.
    """

    kind = "aligner"
    takes: ClassVar[tuple[Stage, ...]] = ("vector",)
    access: ClassVar[Access] = "none"
    supervised: ClassVar[bool] = True

    @abstractmethod
    def fit(self, x: Array, cohort: Cohort, reserved: Array | None) -> tuple[Alignment, Array]:
        """Learn the map on the training epochs of a fold.

        Parameters
        ----------
        x : ndarray, shape (n_epochs, ...)
            The features of `cohort`. They are read-only.
        cohort : Cohort
            Each epoch's class, subject and dataset.
        reserved : ndarray, shape (n_reserved, ...), or None
            The features of `cohort.reserved`.

        Returns
        -------
        alignment : Alignment
            The map for new epochs of the target dataset.
        aligned : ndarray, shape (n_epochs, ...)
            The training features, aligned.
        """

    def reserve(self, index: pd.DataFrame, seed: int) -> pd.DataFrame:
        """With access "baseline" or "labelled", choose the rows of the index to adapt on. Their blocks go unscored."""
        return index.iloc[:0]
