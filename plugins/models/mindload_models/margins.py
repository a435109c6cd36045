"""Solving many support vector machines on one kernel matrix at once.

Each problem is the dual  min ½ bᵀKb − yᵀb  with  sum(b) = 0  and  b between 0 and y × cost.  Rows left out have
cost 0. The splits of a fold differ only in their costs, so ADMM serves them all with one factorisation, which sees no
label: K = FFᵀ + R, where the low-rank part is inverted exactly and the small remainder R is taken by gradient steps.
"""

from __future__ import annotations

from typing import NamedTuple

from mindload import Array
from mindload.lazy import np, scipy

RANK = 200
STEPS_PER_PRODUCT = 4  # a product with the whole kernel costs as much as ten steps on the low-rank part
MOST_PRODUCTS = 60  # with the whole kernel, where libsvm then takes over
MOST_CHEAP_PRODUCTS = 5000  # without it; a cost of 1000 takes about 100
TOLERANCE = 2e-3  # RMS change of the scores, on the scale on which the margin is 1


class Factored(NamedTuple):
    """A kernel matrix as FFᵀ + R."""

    factor: Array  # F, with orthogonal columns
    spectrum: Array  # their squared norms
    kernel: Array | None = None  # None if R is left out
    remainder: float = 0.0  # R's largest eigenvalue

    @staticmethod
    def of(kernel: Array) -> Factored:
        span = scipy.linalg.qr(kernel[:: len(kernel) // RANK].T, mode="economic", check_finite=False)[0]
        image = kernel @ span
        factor, spectrum, _ = orthogonal_factor(image, span.T @ image)
        vector: Array = np.random.default_rng(0).standard_normal(len(kernel), np.float32)
        for _ in range(8):
            vector /= np.linalg.norm(vector) + 1e-30
            vector = kernel @ vector - factor @ (vector @ factor)
        return Factored(factor, spectrum, kernel, float(np.linalg.norm(vector)))


def orthogonal_factor(columns: Array, core: Array) -> tuple[Array, Array, Array]:
    """F with orthogonal columns and FFᵀ = columns core⁻¹ columnsᵀ; their squared norms; and M with F = columns M."""
    values, vectors = np.linalg.eigh(core.astype(float))
    used = values > 1e-6 * values[-1]
    mixing = (vectors[:, used] / np.sqrt(values[used])).astype(np.float32)
    factor = columns @ mixing
    spectrum, rotation = np.linalg.eigh(factor.T @ factor)
    for block in np.array_split(factor, len(factor) // 8192 + 1):
        block[:] = block @ rotation
    return factor, spectrum, mixing @ rotation


def solve_duals(factored: Factored, costs: Array, typical_cost: float) -> tuple[Array, Array, Array]:
    """For signed costs of shape (problems, rows): the coefficients, the biases, and which problems converged."""
    factor, spectrum, kernel, remainder = factored
    costs = costs.astype(np.float32)
    signs, low, high = np.sign(costs), np.minimum(costs, 0), np.maximum(costs, 0)
    damping = np.float32(0.6 * remainder)  # the gradient steps are stable above a half
    pull = np.float32(1.5 / typical_cost)

    def inverted(rows: Array) -> Array:
        return (rows - (rows @ factor / (spectrum + pull + damping)) @ factor.T) / (pull + damping)

    unit = inverted(np.ones((1, len(factor)), np.float32))
    free, boxed, gap, scores, smooth = (np.zeros_like(costs) for _ in range(5))
    bias = np.zeros((len(costs), 1), np.float32)
    coefficients, biases, converged = free.copy(), bias[:, 0].copy(), np.zeros(len(costs), bool)
    for product in range(MOST_CHEAP_PRODUCTS if kernel is None else MOST_PRODUCTS):
        whole = smooth if kernel is None or not product else free @ kernel
        previous, scores = scores, whole + bias
        # A problem's answer is taken when it settles, so that it owes nothing to the other problems' labels.
        coefficients[~converged], biases[~converged] = free[~converged], bias[~converged, 0]
        if product > 1:
            converged |= np.maximum(_rms(scores - previous), pull * _rms(free - boxed)) < TOLERANCE
        if converged.all():
            break
        fixed = signs - (whole - smooth) + damping * free
        for _ in range(STEPS_PER_PRODUCT):
            free = inverted(target := fixed + pull * (boxed - gap))
            bias = free.sum(axis=1, keepdims=True) / unit.sum()
            free -= bias * unit
            relaxed = 1.6 * free - 0.6 * boxed
            boxed = np.clip(relaxed + gap, low, high)
            gap += relaxed - boxed
        smooth = target - bias - (pull + damping) * free  # FFᵀ free, from the system that was just solved
    return coefficients.astype(float), biases.astype(float), converged


def _rms(rows: Array) -> Array:
    return np.sqrt((rows**2).mean(axis=1))
