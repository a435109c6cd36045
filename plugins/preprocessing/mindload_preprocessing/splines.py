"""Spherical splines (Perrin et al. 1989) as matrices. MNE's need a Raw each, which is too slow for a live window."""

from __future__ import annotations

from functools import lru_cache

from mindload import Array, MindloadError
from mindload.constants import HEAD_CENTRE
from mindload.lazy import np

from .montage import standard_montage


def interpolator(channels: tuple[str, ...], bad: Array) -> Array:
    """Weights of shape (bad, good), for a mask of the bad channels."""
    kernel, good = _spline_kernel(channels), np.flatnonzero(~bad)
    system = _system(kernel[np.ix_(good, good)])
    targets = np.vstack([kernel[good][:, bad], np.ones(bad.sum())])
    return np.linalg.solve(system, targets)[:-1].T


@lru_cache(maxsize=8)
def residuals(channels: tuple[str, ...]) -> Array:
    """The square matrix that gives each channel less its interpolation from all the others."""
    inverse = np.linalg.inv(_system(_spline_kernel(channels)))[:-1, :-1]
    return inverse / np.diag(inverse)[:, None]


def _system(kernel: Array) -> Array:
    system = np.ones((len(kernel) + 1, len(kernel) + 1))
    system[:-1, :-1], system[-1, -1] = kernel + 1e-5 * np.eye(len(kernel)), 0
    return system


@lru_cache(maxsize=8)
def _spline_kernel(channels: tuple[str, ...]) -> Array:
    positions = standard_montage().get_positions()["ch_pos"]
    if unknown := set(channels) - positions.keys():
        raise MindloadError(f"The channel '{min(unknown)}' has no position. Put the step 'channels' first.")
    directions = np.array([positions[name] for name in channels]) - HEAD_CENTRE
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    degrees = np.arange(1.0, 51)
    terms = (2 * degrees + 1) / (degrees * (degrees + 1)) ** 4 / (4 * np.pi)
    return np.polynomial.legendre.legval(directions @ directions.T, [0, *terms])
