"""Common spatial patterns."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import Field

from mindload import Array, Transform
from mindload.lazy import np, scipy

from .covariance import OnCovariance
from .geometry import congruence


@dataclass(frozen=True, eq=False)
class LogVariance(Transform):
    filters: Array  # (bands, filters, channels)

    def __call__(self, x: Array) -> Array:
        # The variance behind a filter is linear in the covariance, so one product serves all epochs.
        outer = (self.filters[..., :, None] * self.filters[..., None, :]).reshape(*self.filters.shape[:2], -1)
        variances = x.reshape(len(x), len(self.filters), -1).transpose(1, 0, 2) @ outer.mT
        return np.log(variances).transpose(1, 0, 2).reshape(len(x), -1)


class Csp(OnCovariance):
    """Log-variance behind the spatial filters that best tell the classes apart."""

    name = "csp"
    phrase = "the log-variance behind {filters} common spatial patterns of {base}"
    supervised = True
    citation = (
        "Grosse-Wentrup and Buss 2008, Multiclass common spatial patterns and information theoretic feature extraction"
    )

    filters: int = Field(6, ge=1, description="Filters to keep; on a smaller cap, one per channel.")

    def fit(self, x: Array, labels: Array) -> tuple[Transform, Array]:
        membership = (labels == np.unique(labels)[:, None]).astype(float)
        counts = membership.sum(axis=1)
        flat_means = (membership / counts[:, None]) @ x.reshape(len(x), -1)
        means = flat_means.reshape(len(counts), -1, *x.shape[-2:])  # (n_classes, n_bands, n_channels, n_channels)
        filters = [ranked_filters(band, counts / len(x))[: self.filters] for band in means.swapaxes(0, 1)]
        transform = LogVariance(np.stack(filters))
        return transform, transform(x)


def ranked_filters(means: Array, shares: Array) -> Array:
    """Spatial filters as rows, best first, as from pyRiemann's `CSP`.

    `means` are the classes' mean covariances, of shape (n_classes, n_channels, n_channels), and `shares` their shares
    of the epochs.
    """
    values, vectors = scipy.linalg.eigh(means[-1], means.sum(axis=0))
    if len(means) == 2:
        return vectors.T[np.argsort(-np.abs(values - 0.5))]
    filters = joint_diagonaliser(means, vectors.T)
    variances = np.diagonal(congruence(means, filters), axis1=1, axis2=2)
    scale = variances.mean(axis=0)
    variances = variances / scale
    information = -(shares @ np.log(variances) / 2 + 3 / 16 * (shares @ (variances**2 - 1)) ** 2)
    return (filters / np.sqrt(scale)[:, None])[np.argsort(-information)]


def joint_diagonaliser(matrices: Array, start: Array) -> Array:
    """Minimise Pham's criterion by quasi-Newton steps, which move all filters at once (Ablin et al. 2019).

    Kept for speed: pyRiemann's `ajd_pham` moves one pair at a time. `start` and the result hold the filters as rows.
    """

    def loss(filters: Array) -> float:
        variances = np.diagonal(congruence(matrices, filters), axis1=1, axis2=2)
        return float(np.log(variances).sum(axis=1).mean() / 2 - np.linalg.slogdet(filters)[1])

    filters, current, identity = start, loss(start), np.eye(len(start))
    for _ in range(200):
        mixed = congruence(matrices, filters)
        variances = np.diagonal(mixed, axis1=1, axis2=2)
        gradient = (mixed / variances[:, :, None]).mean(axis=0) - identity
        ratios = (variances[:, None, :] / variances[:, :, None]).mean(axis=0)
        step = (gradient.T - gradient * ratios.T) / np.maximum(ratios * ratios.T - 1, 1e-4)
        for halvings in range(20):
            candidate = (identity + step / 2**halvings) @ filters
            gain = current - loss(candidate)
            if gain > 0:
                filters, current = candidate, current - gain
                break
        if gain < 1e-8:
            break
    return filters
