"""Moving each class of a source onto the same class of the target. The target's own epochs stay as they are."""

from __future__ import annotations

from typing import NamedTuple

from pydantic import Field

from mindload import Aligner, Alignment, Array, Cohort, NotPossibleError
from mindload.lazy import np


def target_rows(aligner: Aligner, cohort: Cohort) -> Array:
    """A mask of the target's epochs, which an aligner between datasets cannot do without."""
    rows = cohort.datasets == 0
    if not rows.any():
        raise NotPossibleError(
            f"The aligner '{aligner.label}' needs training subjects of the target dataset. Use the evaluator transfer."
        )
    return rows


class ClassConditional(Aligner):
    """Move each source class's mean onto that class's mean among the target's training subjects."""

    name = "class-conditional"
    needs_source = True

    def fit(self, x: Array, cohort: Cohort, reserved: Array | None) -> tuple[Alignment, Array]:
        in_target, aligned = target_rows(self, cohort), x.astype(float)
        targets = {label: x[in_target & (cohort.labels == label)] for label in np.unique(cohort.labels[in_target])}
        for dataset in np.unique(cohort.datasets[~in_target]):
            in_source = cohort.datasets == dataset
            shifts = []
            for label, target in targets.items():
                rows = in_source & (cohort.labels == label)
                if rows.any():
                    source = aligned[rows]
                    mean, target_mean = source.mean(axis=0), target.mean(axis=0, dtype=float)
                    aligned[rows] = target_mean + self.reshaped(source - mean, target - target_mean)
                    shifts.append(target_mean - mean)
            if shifts:  # a class that the target lacks, as in a small inner fold, follows the others
                aligned[in_source & ~np.isin(cohort.labels, list(targets))] += np.mean(shifts, axis=0)
        return Alignment(), aligned

    def reshaped(self, source: Array, target: Array) -> Array:
        """What becomes of a source class's deviations from its mean, given those of the target class."""
        return source


class Coral(ClassConditional):
    """Match each source class's mean and covariance to that class's among the target's training subjects."""

    name = "coral"
    citation = "Sun, Feng and Saenko 2016, Return of frustratingly easy domain adaptation"

    shrinkage: float = Field(
        0.01, ge=1e-6, le=1, description="Shrink both covariances of the standardised features towards the identity."
    )

    def reshaped(self, source: Array, target: Array) -> Array:
        # On a common scale, so that the shrinkage does not depend on the features' units.
        scale = np.sqrt((source.var(axis=0) + target.var(axis=0)) / 2)
        scale[scale <= 1e-12 * scale.max()] = 1.0
        if not source.any() or not target.any():  # a single epoch has no covariance
            return source
        white = _ShrunkCovariance.of(source / scale, self.shrinkage).power(-0.5, source / scale)
        return _ShrunkCovariance.of(target / scale, self.shrinkage).power(0.5, white) * scale


class _ShrunkCovariance(NamedTuple):
    """A shrunk covariance, by the axes that the epochs span: with many features, the matrix would be too large."""

    axes: Array  # (features, axes)
    variances: Array
    floor: float  # the variance along every other axis

    @staticmethod
    def of(centred: Array, shrinkage: float) -> _ShrunkCovariance:
        epochs, features = centred.shape
        if epochs >= features:
            squares, axes = np.linalg.eigh(centred.T @ centred)
        else:
            axes, singular, _ = np.linalg.svd(centred.T, full_matrices=False)
            squares = singular**2
        floor = shrinkage * squares.sum() / (epochs * features)
        return _ShrunkCovariance(axes, (1 - shrinkage) * squares / epochs + floor, floor)

    def power(self, exponent: float, x: Array) -> Array:
        """`x` times this power of the matrix."""
        rest = self.floor**exponent
        return rest * x + (x @ self.axes * (self.variances**exponent - rest)) @ self.axes.T
