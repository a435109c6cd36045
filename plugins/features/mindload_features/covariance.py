"""Spatial covariance, and its tangent space."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from mindload import Array, Epochs, MindloadError, Transform, View, by_name
from mindload.lazy import np

from .geometry import inverse_root, riemannian_mean, tangent_vectors, upper_vectors

ESTIMATORS = {  # pyRiemann's names, and the words for a methods section
    "oas": "OAS-shrunk",
    "lwf": "Ledoit-Wolf-shrunk",
    "sch": "Schäfer-Strimmer-shrunk",
    "scm": "sample",
    "hub": "Huber's robust",
    "stu": "Student-t robust",
    "tyl": "Tyler's robust",
}
SHRUNK = ("oas", "lwf", "sch")


def oas(signals: Array) -> Array:
    """Oracle approximating shrinkage, from shape (..., n_channels, n_samples) to (..., n_channels, n_channels).

    Kept for speed: it equals scikit-learn's `oas`, which pyRiemann calls once for each epoch.
    """
    channels, samples = signals.shape[-2:]
    centred = signals - signals.mean(axis=-1, keepdims=True)
    sample = centred @ centred.mT / samples
    variance = np.trace(sample, axis1=-2, axis2=-1)[..., None, None] / channels
    square = (sample**2).mean(axis=(-2, -1), keepdims=True)
    spread = (samples + 1) * (square - variance**2 / channels)
    shrinkage = np.minimum(np.divide(square + variance**2, spread, out=np.ones_like(spread), where=spread > 0), 1)
    return (1 - shrinkage) * sample + shrinkage * variance * np.eye(channels)


class Covariance(View):
    """The channels' covariance in µV², by default shrunk (OAS) so that it has full rank."""

    name = "covariance"
    phrase = "{estimator} channel covariances"
    stages = ("covariance",)
    citation = "Chen et al. 2010, Shrinkage algorithms for MMSE covariance estimation"

    estimator: Literal["oas", "lwf", "sch", "scm", "hub", "stu", "tyl"] = Field(
        "oas",
        description="As in pyRiemann. oas, lwf and sch shrink. The others need epochs of full rank, which an average "
        "reference, interpolation and ICA do not leave.",
    )

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"estimator": ESTIMATORS[self.estimator]}

    def extract(self, epochs: Epochs) -> Array:
        """Shape (n_epochs, n_channels, n_channels)."""
        microvolts = epochs.data * 1e6
        if self.estimator == "oas" or not len(epochs):
            return oas(microvolts)
        from pyriemann.geometry.covariance import covariances

        if self.estimator not in SHRUNK:
            variances = np.linalg.eigvalsh(covariances(microvolts, "scm"))
            if (variances[:, 0] <= 1e-10 * variances[:, -1]).any():
                raise MindloadError(
                    f"{self.label}.estimator = {self.estimator} needs epochs of full rank, which an average reference, "
                    f"interpolation and ICA do not leave. Use one that shrinks: {', '.join(SHRUNK)}."
                )
        return covariances(microvolts, self.estimator)


def _giving_covariances(view: View) -> View:
    if view.stages != ("covariance",):
        raise ValueError(f"'{view.label}' gives no covariances")
    return view


CovarianceView = Annotated[View, AfterValidator(_giving_covariances)]


class OnCovariance(View):
    """A view that is fitted on the covariances that another view gives."""

    stages = ("covariance", "vector")

    base: CovarianceView = by_name("covariance", description="The view that gives the covariances.")

    @property
    def source(self) -> View:
        return self.base.source


@dataclass(frozen=True, eq=False)
class TangentMap(Transform):
    whitener: Array

    def __call__(self, x: Array) -> Array:
        return tangent_vectors(x, self.whitener)


class Tangent(OnCovariance):
    """Covariances as vectors in the tangent space at the training epochs' Riemannian mean."""

    name = "tangent"
    phrase = "the tangent-space vectors, at the training mean, of {base}"
    citation = "Barachant et al. 2012, Multiclass brain-computer interface classification by Riemannian geometry"

    tolerance: float = Field(
        0.05, repr=False, gt=0, description="How far the reference may lie from the exact mean, in log units."
    )

    def fit(self, x: Array, labels: Array) -> tuple[Transform, Array]:
        mean, logarithms = riemannian_mean(x, self.tolerance)
        return TangentMap(inverse_root(mean)), upper_vectors(logarithms)
