"""The contract of a classifier: from features to classes. With any view, it makes a specialist."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import Field

from .component import Component
from .signals import Array
from .views import Stage


class Classifier(Component):
    """Turns features into class probabilities.

    Attributes
    ----------
    takes : tuple of str
        The stages that `fit` gets in their own shape. Covariances are otherwise flattened to vectors.
    gives_probabilities : bool
        If false, it gives a score per class, or one for two classes, which is calibrated on held-out subjects.
    """

    kind = "classifier"
    takes: ClassVar[tuple[Stage, ...]] = ("vector",)
    gives_probabilities: ClassVar[bool] = True

    standardise: bool = Field(True, description="Scale each feature to mean 0 and SD 1 first.")

    @abstractmethod
    def fit(self, x: Array, labels: Array, groups: Array) -> Any:
        """Learn from the training epochs of a fold.

        Parameters
        ----------
        x : ndarray, shape (n_epochs, n_features)
            The view's features, already aligned. They are read-only.
        labels : ndarray of int, shape (n_epochs,)
            Classes, counted from 0 for the lowest load. Each is present.
        groups : ndarray of int, shape (n_epochs,)
            A number per subject, for splits that keep each on one side.

        Returns
        -------
        fitted : Transform or scikit-learn estimator
            What maps new features to probabilities of shape (n_epochs, n_classes).
        """
