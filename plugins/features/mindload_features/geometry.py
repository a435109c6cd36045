"""Riemannian geometry of covariance matrices, under the affine-invariant metric.

Matrices have shape (n_epochs, ..., n_channels, n_channels). Axes in between, such as frequency bands, stay apart.

Kept for speed: the tests check all of it against pyRiemann, whose import alone takes longer than `predict`, and whose
mean takes several times as many passes over the matrices.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from mindload import Array, NotPossibleError
from mindload.lazy import np

ROUGH_SAMPLE = 400  # epochs that place the mean roughly
CURVATURE_SAMPLE = 100  # epochs that give the curvature there
BLOCK_VALUES = 40_000
QUICK_ERROR = 1e-4  # the usual error of `quick_logarithms`
MOST_SQUARINGS = 17  # each doubles the condition number that is covered, and the rounding error
# -log(1 - y) = offset + log 2 × Σ weight[k] y^(2^k) to 5e-6 for y from ½ to 1, by least squares. Later weights are 1.
SERIES_OFFSET = 0.00473389
SERIES_WEIGHTS = (1.3871389, 0.9305354, 1.0088886, 0.9993536)


def matrix_function(matrices: Array, function: Callable[[Array], Array]) -> Array:
    """A function, such as `np.log`, of symmetric matrices."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def inverse_root(matrices: Array) -> Array:
    return matrix_function(matrices, lambda values: values**-0.5)


def congruence(matrices: Array, by: Array) -> Array:
    """`by @ matrices @ by.T`: the covariances of signals that are mixed by `by`."""
    return by @ matrices @ by.mT


def upper_vectors(matrices: Array) -> Array:
    """Symmetric matrices as vectors of the same norm, of shape (n_epochs, n_features)."""
    rows, columns = np.triu_indices(matrices.shape[-1])
    weights = np.where(rows == columns, 1, np.sqrt(2))
    return (matrices[..., rows, columns] * weights).reshape(len(matrices), -1)


def tangent_vectors(matrices: Array, whitener: Array) -> Array:
    """Tangent vectors at the matrix that `whitener` takes to the identity (Barachant et al. 2012)."""
    return upper_vectors(matrix_function(congruence(matrices, whitener), np.log))


def quick_logarithms(matrices: Array) -> Array:
    """Matrix logarithms from a dozen single-precision products, four times as fast as from eigenvectors.

    Each is the same alone as among the others.
    """
    identity = np.eye(matrices.shape[-1], dtype=np.float32)
    bound = 2 * np.sqrt(_dot(matrices, matrices))  # at least twice the largest eigenvalue
    power = identity - (matrices / bound).astype(np.float32)
    series = np.zeros_like(power)
    for step in range(MOST_SQUARINGS):
        series += power * SERIES_WEIGHTS[step] if step < len(SERIES_WEIGHTS) else power
        is_done = np.einsum("...ii", power) < 3e-3  # its square adds nothing
        if is_done.all():
            break
        power[is_done] = 0
        power = power @ power
    logarithms = (np.log(bound) - SERIES_OFFSET).astype(np.float32) * identity - np.float32(np.log(2)) * series
    logarithms[~is_done] = matrix_function(matrices[~is_done], np.log)
    return logarithms


def logarithm_function(exact: bool) -> Callable[[Array], Array]:
    return partial(matrix_function, function=np.log) if exact else quick_logarithms


def blocks_of(matrices: Array) -> list[slice]:
    """Parts of the first axis that fit the processor's cache."""
    size = max(1, BLOCK_VALUES // math.prod(matrices.shape[1:]))
    return [slice(first, first + size) for first in range(0, max(len(matrices), 1), size)]


def riemannian_mean(matrices: Array, tolerance: float = 1e-3) -> tuple[Array, Array]:
    """The mean over the first axis, and the logarithms of the matrices once whitened by it.

    Each pass costs a logarithm per matrix. Newton steps from the mean of a sample need two passes, where the usual
    gradient descent needs ten or more. `tolerance` bounds the gradient's RMS eigenvalue.
    """
    logarithm = logarithm_function(exact=tolerance < QUICK_ERROR)
    stride = len(matrices) // ROUGH_SAMPLE
    mean = riemannian_mean(matrices[::stride], 0.1)[0] if stride > 1 else matrices.mean(axis=0)
    logarithms = np.empty(matrices.shape)
    for _ in range(50):
        whitener = inverse_root(mean)
        for block in blocks_of(matrices):
            logarithms[block] = logarithm(congruence(matrices[block], whitener))
        gradient = logarithms.mean(axis=0)
        if np.sqrt(_dot(gradient, gradient).max() / gradient.shape[-1]) < tolerance:
            break
        step = _newton_step(gradient, logarithms[:: max(1, len(matrices) // CURVATURE_SAMPLE)])
        mean = congruence(matrix_function(step, np.exp), matrix_function(mean, np.sqrt))
    else:
        raise NotPossibleError(f"The Riemannian mean did not converge to within {tolerance:g}. Raise the tolerance.")
    return mean, logarithms


def _newton_step(gradient: Array, logarithms: Array) -> Array:
    """Solve Hessian(step) = gradient by conjugate gradients. In a matrix's own eigenbasis its Hessian is diagonal."""
    values, vectors = np.linalg.eigh(logarithms)
    half_gaps = np.maximum(np.abs(values[..., :, None] - values[..., None, :]) / 2, 1e-8)
    curvature = half_gaps / np.tanh(half_gaps)
    step, residual, direction = np.zeros_like(gradient), gradient, gradient
    for _ in range(3):
        curved = congruence(curvature * congruence(direction, vectors.mT), vectors).mean(axis=0)
        length = _dot(residual, residual) / _dot(direction, curved)
        step = step + length * direction
        previous = residual
        residual = residual - length * curved
        direction = residual + _dot(residual, residual) / _dot(previous, previous) * direction
    return step


def _dot(first: Array, second: Array) -> Array:
    """Frobenius inner products, of shape (..., 1, 1). None is zero, so that they can divide."""
    return np.einsum("...ij,...ij", first, second)[..., None, None] + 1e-300
