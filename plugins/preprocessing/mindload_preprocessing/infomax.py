"""Extended infomax, solved by the Picard method (Ablin, Cardoso and Gramfort 2018).

It finds the same components as the python-picard package, which the tests check. That package works in double
precision and evaluates the density twice per step; ICA is most of the time that preprocessing takes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from mindload import Array
from mindload.lazy import np

MOST_STEPS = 200
LEAST_CURVATURE = 0.01


class _Point(NamedTuple):
    """An unmixing matrix, with what the loss and its derivatives need."""

    unmixing: Array
    sources: Array
    tanh: Array
    log_cosh: Array  # mean per source

    @staticmethod
    def at(unmixing: Array, white: Array) -> _Point:
        sources = unmixing.astype(np.float32) @ white
        tanh = np.tanh(sources)
        log_cosh = np.abs(tanh)  # log cosh y = |y| - log(1 + |tanh y|), which cannot overflow
        log_cosh += 1
        np.subtract(np.abs(sources), np.log(log_cosh, out=log_cosh), out=log_cosh)
        return _Point(unmixing, sources, tanh, log_cosh.mean(axis=1, dtype=float))

    def loss(self, signs: Array) -> float:
        return float(signs @ self.log_cosh + (self.unmixing**2).sum() / 2 - np.linalg.slogdet(self.unmixing)[1])

    def derivatives(self) -> tuple[Array, Array, Array]:
        """The relative gradient, the Hessian's 2 × 2 blocks, and each source's sign: +1 for heavy tails, else -1."""
        size, samples = self.sources.shape
        covariance = self.unmixing @ self.unmixing.T  # the data are white
        moments = (self.tanh @ self.sources.T).astype(float) / samples
        slopes = 1 - self.tanh**2
        signs = np.where(slopes.mean(axis=1) * np.diag(covariance) >= np.diag(moments), 1.0, -1.0)
        gradient = signs[:, None] * moments + covariance - np.eye(size)
        curvature = signs[:, None] * (slopes @ (self.sources**2).T) / samples + np.diag(covariance)
        lowest = (curvature + curvature.T - np.sqrt((curvature - curvature.T) ** 2 + 4)) / 2
        return gradient, curvature + np.maximum(LEAST_CURVATURE - lowest, 0) * (1 - np.eye(size)), signs


def extended_infomax(data: Array, components: int, tolerance: float) -> Array:
    """The unmixing matrix, of shape (components, channels), for data of shape (channels, samples)."""
    centred = data - data.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    whitening = (axes[:, -components:] / np.sqrt(variances[-components:])).T[::-1]
    white = (whitening @ centred).astype(np.float32)
    point = _Point.at(np.eye(components), white)
    gradient, curvature, signs = point.derivatives()
    history: deque[tuple[Array, Array]] = deque(maxlen=10)
    for _ in range(MOST_STEPS):
        if np.abs(gradient).max() < tolerance:
            break
        direction, loss = _direction(gradient, curvature, history), point.loss(signs)
        for halvings in range(10):
            step = direction / 2**halvings
            if (candidate := _Point.at(point.unmixing + step @ point.unmixing, white)).loss(signs) < loss:
                break
        else:
            if not history:
                break
            history.clear()
            continue
        point, old_gradient, old_signs = candidate, gradient, signs
        gradient, curvature, signs = point.derivatives()
        if (signs != old_signs).any():
            history.clear()  # it describes another loss
        elif np.vdot(step, gradient - old_gradient) > 0:
            history.append((step, gradient - old_gradient))
    return point.unmixing @ whitening


def _direction(gradient: Array, curvature: Array, history: Sequence[tuple[Array, Array]]) -> Array:
    """The L-BFGS direction, with the block Hessian as its first guess."""
    weights = []
    for step, change in reversed(history):
        weights.append(np.vdot(step, gradient) / np.vdot(step, change))
        gradient = gradient - weights[-1] * change
    determinants = curvature * curvature.T - 1
    np.fill_diagonal(determinants, 1)
    solved = (curvature.T * gradient - gradient.T) / determinants
    np.fill_diagonal(solved, np.diag(gradient) / (np.diag(curvature) + 1))
    for (step, change), weight in zip(history, reversed(weights), strict=True):
        solved += (weight - np.vdot(change, solved) / np.vdot(step, change)) * step
    return -solved
