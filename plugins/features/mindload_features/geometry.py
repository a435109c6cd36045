"""Riemannian geometry of covariance matrices, under the affine-invariant metric.

Matrices have shape (epochs, ..., channels, channels). Axes in between, such as frequency bands, are treated apart.
"""

from __future__ import annotations

from collections.abc import Callable

from mindload import Array
from mindload.lazy import np

ROUGH_SAMPLE = 400  # epochs that place the mean roughly and give the curvature there


def matrix_function(matrices: Array, function: Callable[[Array], Array]) -> Array:
    """A function, such as `np.log`, of symmetric matrices."""
    values, vectors = np.linalg.eigh(matrices)
    return _assembled(function(values), vectors)


def inverse_root(matrices: Array) -> Array:
    return matrix_function(matrices, lambda values: values**-0.5)


def congruence(matrices: Array, by: Array) -> Array:
    """`by @ matrices @ by.T`: the covariances of signals that are mixed by `by`."""
    return by @ matrices @ by.mT


def upper_vectors(matrices: Array) -> Array:
    """Symmetric matrices as vectors of the same norm, of shape (epochs, features)."""
    rows, columns = np.triu_indices(matrices.shape[-1])
    return (matrices[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2))).reshape(len(matrices), -1)


def tangent_vectors(matrices: Array, whitener: Array) -> Array:
    """Tangent vectors at the matrix that `whitener` takes to the identity (Barachant et al. 2012)."""
    return upper_vectors(matrix_function(congruence(matrices, whitener), np.log))


def riemannian_mean(matrices: Array, tolerance: float = 1e-3) -> tuple[Array, Array]:
    """The mean over the first axis, and the logarithms of the matrices once whitened by it.

    Each pass costs an eigendecomposition per matrix. Newton steps from the mean of a sample need two passes,
    where the usual gradient descent needs ten or more. `tolerance` bounds the gradient's RMS eigenvalue.
    """
    stride = max(1, len(matrices) // ROUGH_SAMPLE)
    mean = riemannian_mean(matrices[::stride], 0.1)[0] if stride > 1 else matrices.mean(axis=0)
    for _ in range(50):
        values, vectors = np.linalg.eigh(congruence(matrices, inverse_root(mean)))
        logarithms = _assembled(np.log(values), vectors)
        gradient = logarithms.mean(axis=0)
        if np.sqrt((gradient**2).sum(axis=(-2, -1)).max() / gradient.shape[-1]) < tolerance:
            break
        step = _newton_step(gradient, np.log(values[::stride]), vectors[::stride])
        mean = congruence(matrix_function(step, np.exp), matrix_function(mean, np.sqrt))
    return mean, logarithms


def _newton_step(gradient: Array, log_values: Array, vectors: Array) -> Array:
    """Solve Hessian(step) = gradient by conjugate gradients. In a matrix's own eigenbasis its Hessian is diagonal."""
    half_gaps = np.maximum(np.abs(log_values[..., :, None] - log_values[..., None, :]) / 2, 1e-8)
    curvature = half_gaps / np.tanh(half_gaps)
    step, residual, direction = np.zeros_like(gradient), gradient, gradient
    for _ in range(3):
        curved = congruence(curvature * congruence(direction, vectors.mT), vectors).mean(axis=0)
        length = _dot(residual, residual) / _dot(direction, curved)
        step, previous, residual = step + length * direction, residual, residual - length * curved
        direction = residual + _dot(residual, residual) / _dot(previous, previous) * direction
    return step


def _dot(first: Array, second: Array) -> Array:
    return (first * second).sum(axis=(-2, -1), keepdims=True) + 1e-300


def _assembled(values: Array, vectors: Array) -> Array:
    return (vectors * values[..., None, :]) @ vectors.mT
