"""Riemannian re-centring of datasets."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import Field

from mindload import Aligner, Alignment, Array, Cohort
from mindload.lazy import np
from mindload_features.geometry import congruence, inverse_root, riemannian_mean

from .class_conditional import target_rows


@dataclass(frozen=True, eq=False)
class DatasetWhitening(Alignment):
    """Takes the mean covariance of the target's training subjects to the identity."""

    whitener: Array

    def __call__(self, x: Array) -> Array:
        return congruence(x, self.whitener)


class TlCenter(Aligner):
    """Move the Riemannian mean of each dataset's covariances to the identity."""

    name = "tlcenter"
    takes = ("covariance",)
    needs_source = True
    supervised = False
    citation = (
        "Zanini et al. 2018, Transfer learning: a Riemannian geometry framework with applications to "
        "brain-computer interfaces"
    )

    tolerance: float = Field(
        1e-4, repr=False, gt=0, description="How far a centre may lie from the exact mean, in log units."
    )

    def fit(self, x: Array, cohort: Cohort, reserved: Array | None) -> tuple[Alignment, Array]:
        target_rows(self, cohort)
        aligned, maps = np.empty(x.shape), {}
        for dataset in np.unique(cohort.datasets):
            rows = cohort.datasets == dataset
            mean, _ = riemannian_mean(x[rows], self.tolerance)
            maps[dataset] = DatasetWhitening(inverse_root(mean))
            aligned[rows] = maps[dataset](x[rows])
        return maps[0], aligned
