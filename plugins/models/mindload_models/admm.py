"""The alternating direction method of multipliers (ADMM), for many support vector machines on one kernel matrix.

Each problem is the dual  min ½ bᵀKb − yᵀb  with  sum(b) = 0  and  b between 0 and y × cost.  Rows left out have
cost 0. The splits of a fold differ only in their costs, so ADMM serves them all with one factorisation, which sees no
label: K = FFᵀ + R, where the low-rank part is inverted exactly and the small remainder R is taken by gradient steps.
"""

from __future__ import annotations

from typing import NamedTuple

from mindload import Array
from mindload.lazy import np

RANK = 140
SAMPLE = 1100  # epochs that find the low-rank part about as well as all would
STEPS_PER_PRODUCT = 2  # on the low-rank part, for each product with the whole kernel
MOST_PRODUCTS = 80  # with the whole kernel, where libsvm then takes over
MOST_CHEAP_PRODUCTS = 5000  # without it; a cost of 1000 takes about 100
RELAXATION = 1.6
TOLERANCE = 3e-3  # RMS change of the scores, on the scale on which the margin is 1


class LowRankKernel(NamedTuple):
    """A kernel matrix as FFᵀ + R."""

    factor: Array  # F, of shape (n_epochs, rank), with orthogonal columns
    spectrum: Array  # their squared norms
    kernel: Array | None = None  # None if R is left out
    remainder: float = 0.0  # R's largest eigenvalue

    @staticmethod
    def of(kernel: Array) -> LowRankKernel:
        """By a randomised Nyström approximation, for a kernel of shape (n_epochs, n_epochs)."""
        sample = slice(None, None, max(1, len(kernel) // SAMPLE))
        columns = kernel[:: len(kernel) // RANK, sample].T.copy()
        span, squared_norms, _ = orthogonal_factor(columns, columns.T @ columns)
        span /= np.sqrt(squared_norms)
        image = kernel[sample].T @ span
        factor, spectrum, _ = orthogonal_factor(image, span.T @ image[sample])
        vector: Array = np.random.default_rng(0).standard_normal(len(kernel), np.float32)
        for _ in range(6):  # power iteration on R
            vector /= np.linalg.norm(vector) + 1e-30
            vector = kernel @ vector - factor @ (vector @ factor)
        return LowRankKernel(factor, spectrum, kernel, float(np.linalg.norm(vector)))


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


def solve_duals(low_rank: LowRankKernel, costs: Array, typical_cost: float) -> tuple[Array, Array, Array]:
    """For signed costs of shape (n_problems, n_epochs): coefficients of that shape, biases, and which converged."""
    factor, spectrum, kernel, remainder = low_rank
    count = len(costs)
    # BLAS works on four rows at a time, and is slower on a remainder than on rows of zeros.
    costs = np.pad(costs.astype(np.float32), ((0, -count % 4 if count > 1 else 0), (0, 0)))
    signs, lowest, highest = np.sign(costs), np.minimum(costs, 0), np.maximum(costs, 0)
    rho = np.float32(1.5 / typical_cost)  # ADMM's penalty parameter
    damping = np.float32(max(remainder - float(rho), remainder / 2) / 2)  # keeps the gradient steps on R stable
    ridge = rho + damping

    def solved(rows: Array) -> Array:
        """The rows times the inverse of FFᵀ + ridge I, by the Woodbury identity."""
        return (rows - (rows @ factor / (spectrum + ridge)) @ factor.T) / ridge

    solved_ones = solved(np.ones((1, len(factor)), np.float32))
    # `free` sums to zero, `boxed` keeps to the bounds, and the scaled multipliers draw the two together.
    free, boxed, multipliers, scores, low_rank_scores = (np.zeros_like(costs) for _ in range(5))
    bias = np.zeros((len(costs), 1), np.float32)
    coefficients, biases, converged = free.copy(), bias[:, 0].copy(), np.zeros(len(costs), bool)
    for product in range(MOST_CHEAP_PRODUCTS if kernel is None else MOST_PRODUCTS):
        kernel_scores = low_rank_scores if kernel is None or product == 0 else free @ kernel
        previous_scores = scores
        scores = kernel_scores + bias
        # A problem's answer is taken when it settles, so that it owes nothing to the other problems' labels.
        coefficients[~converged] = free[~converged]
        biases[~converged] = bias[~converged, 0]
        if product > 1:
            converged |= np.maximum(_rms(scores - previous_scores), rho * _rms(free - boxed)) < TOLERANCE
        if converged.all():
            break
        linear_term = signs - (kernel_scores - low_rank_scores) + damping * free
        for _ in range(STEPS_PER_PRODUCT):
            target = linear_term + rho * (boxed - multipliers)
            free = solved(target)
            bias = free.sum(axis=1, keepdims=True) / solved_ones.sum()
            free -= bias * solved_ones
            relaxed = RELAXATION * free + (1 - RELAXATION) * boxed
            boxed = np.clip(relaxed + multipliers, lowest, highest)
            multipliers += relaxed - boxed
        low_rank_scores = target - bias - ridge * free  # free FFᵀ, from the system that was just solved
    return coefficients[:count].astype(float), biases[:count].astype(float), converged[:count]


def _rms(rows: Array) -> Array:
    return np.sqrt((rows**2).mean(axis=1))
