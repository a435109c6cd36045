"""Extended infomax, solved by the Picard method (Ablin, Cardoso and Gramfort 2018).

Kept for speed: it finds the same components as the python-picard package, which the tests check. That package works in
double precision and evaluates the density twice per step, and ICA is half of the time that preprocessing takes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from mindload import Array
from mindload.lazy import np

MOST_STEPS = 500
LEAST_CURVATURE = 0.01
TOLERANCE = 1e-3
LARGE_VALUES = 1_000_000  # components × samples
GROUP = 16  # samples that are summed or multiplied in single precision


class _Sources:
    """The sources under one unmixing matrix at a time. Passes over the samples are the cost, so they reuse memory."""

    def __init__(self, white: Array) -> None:
        self.size, self.samples = white.shape
        self._white = white.astype(np.float32)
        self._sources, self._tanh = np.empty((2, *white.shape), np.float32)
        self._groups = np.zeros((self.size, GROUP, -(-self.samples // GROUP)), np.float32)  # zeros add to no sum

    def move_to(self, unmixing: Array) -> None:
        self.unmixing = unmixing
        np.tanh(np.matmul(unmixing.astype(np.float32), self._white, out=self._sources), out=self._tanh)
        # log cosh y = |y| - log(1 + |tanh y|), which cannot overflow, and a group's logarithms are that of its product.
        scratch = self._groups.reshape(self.size, -1)
        scratch[:, self.samples :] = 0
        np.abs(self._sources, out=scratch[:, : self.samples])
        sizes = self._groups.sum(axis=1)
        np.abs(self._tanh, out=scratch[:, : self.samples])
        scratch += 1
        self._log_cosh = (sizes - np.log(self._groups.prod(axis=1))).sum(axis=1, dtype=float) / self.samples
        self._gaussian_loss = (unmixing**2).sum() / 2 - np.linalg.slogdet(unmixing)[1]

    def loss(self, signs: Array) -> float:
        return float(signs @ self._log_cosh + self._gaussian_loss)

    def derivatives(self) -> tuple[Array, Array, Array]:
        """The relative gradient, the Hessian's 2 × 2 blocks, and each source's sign: +1 for heavy tails, else -1.

        It squares the sources in place, so call it once after each move.
        """
        covariance = self.unmixing @ self.unmixing.T  # the data are white
        variances, off_diagonal = np.diag(covariance), 1 - np.eye(self.size)
        sources, tanh = self._sources, self._tanh
        moments = (tanh @ sources.T).astype(float) / self.samples
        squares, slopes = np.square(sources, out=sources), np.subtract(1, np.square(tanh, out=tanh), out=tanh)
        signs = np.where(slopes.mean(axis=1) * variances >= np.diag(moments), 1.0, -1.0)
        gradient = signs[:, None] * moments + covariance - np.eye(self.size)
        curvature = signs[:, None] * (slopes @ squares.T) / self.samples + variances
        lowest = (curvature + curvature.T - np.sqrt((curvature - curvature.T) ** 2 + 4)) / 2
        return gradient, curvature + np.maximum(LEAST_CURVATURE - lowest, 0) * off_diagonal, signs


def extended_infomax(data: Array, components: int, tolerance: float | None = None) -> tuple[Array, bool]:
    """From (n_channels, n_samples), the unmixing matrix (components, n_channels) and whether it converged."""
    centred = data - data.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    whitening = (axes[:, -components:] / np.sqrt(variances[-components:])).T[::-1]
    white, unmixing = whitening @ centred, np.eye(components)
    if white.size > LARGE_VALUES:
        tolerance = tolerance or white.shape[1] ** -0.5  # a smaller gradient is sampling noise, and slow to follow
        # The first steps are many and rough, and need only a part of the samples.
        part = white[:, ::5]
        spread = np.linalg.cholesky(part @ part.T / part.shape[1])
        unmixing = _minimise(np.linalg.solve(spread, part), spread, max(tolerance, 0.01))[0] @ np.linalg.inv(spread)
    unmixing, converged = _minimise(white, unmixing, tolerance or TOLERANCE)
    return unmixing @ whitening, converged


def _minimise(white: Array, unmixing: Array, tolerance: float) -> tuple[Array, bool]:
    """The unmixing matrix of white data, from a first guess, and whether its gradient came under the tolerance."""
    sources = _Sources(white)
    sources.move_to(unmixing)
    gradient, curvature, signs = sources.derivatives()
    loss = sources.loss(signs)
    history: deque[tuple[Array, Array]] = deque(maxlen=10)
    for _ in range(MOST_STEPS):
        if np.abs(gradient).max() < tolerance:
            break
        direction = _direction(gradient, curvature, history)
        for halvings in range(10):
            step = direction / 2**halvings
            sources.move_to(unmixing + step @ unmixing)
            if sources.loss(signs) < loss:
                break
        else:
            if not history:
                break
            history.clear()
            continue
        unmixing, old_gradient, old_signs = sources.unmixing, gradient, signs
        gradient, curvature, signs = sources.derivatives()
        loss = sources.loss(signs)
        if (signs != old_signs).any():
            history.clear()  # it describes another loss
        elif np.vdot(step, gradient - old_gradient) > 0:
            history.append((step, gradient - old_gradient))
    return unmixing, bool(np.abs(gradient).max() < tolerance)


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
