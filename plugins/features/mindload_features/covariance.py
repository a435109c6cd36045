"""Spatial covariance, and its tangent space."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from mindload import Array, Epochs, Transform, View, by_name
from mindload.lazy import np

from .geometry import inverse_root, riemannian_mean, tangent_vectors, upper_vectors


def oas(signals: Array) -> Array:
    """Covariances of (..., channels, samples) with oracle approximating shrinkage (Chen et al. 2010)."""
    channels, samples = signals.shape[-2:]
    centred = signals - signals.mean(axis=-1, keepdims=True)
    sample = centred @ centred.mT / samples
    variance = np.trace(sample, axis1=-2, axis2=-1)[..., None, None] / channels
    square = (sample**2).mean(axis=(-2, -1), keepdims=True)
    spread = (samples + 1) * (square - variance**2 / channels)
    shrinkage = np.minimum(np.divide(square + variance**2, spread, out=np.ones_like(spread), where=spread > 0), 1)
    return (1 - shrinkage) * sample + shrinkage * variance * np.eye(channels)


class Covariance(View):
    """The channels' covariance in µV², shrunk (OAS) so that it has full rank."""

    name = "covariance"
    phrase = "OAS-shrunk channel covariances"
    stages = ("covariance",)
    citation = "Chen et al. 2010, Shrinkage algorithms for MMSE covariance estimation"

    def extract(self, epochs: Epochs) -> Array:
        return oas(epochs.data * 1e6)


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
        0.02, repr=False, gt=0, description="How far the reference may lie from the exact mean, in log units."
    )

    def fit(self, x: Array, labels: Array) -> tuple[Transform, Array]:
        mean, logarithms = riemannian_mean(x, self.tolerance)
        return TangentMap(inverse_root(mean)), upper_vectors(logarithms)
