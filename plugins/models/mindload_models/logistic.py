"""Logistic regression, with one change of basis that makes every split of a fold converge in a few steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import Field

from mindload import Array, NotPossibleError
from mindload.lazy import np, scipy
from mindload.specialists import Split

from .classifiers import Softmax, Solver, Trainer, class_weights

TYPICAL_CURVATURE = 0.15  # of an epoch's loss, p(1 - p)
TOLERANCE = 1e-4  # of the gradient, in a basis in which a coefficient's standard error is about 1
INNER_TOLERANCE = 1e-2  # for inner folds, whose scores only weight the members of a stack
MOST_STEPS = 20_000  # a usual fit takes a few dozen
OUT_OF_STEPS = 1  # SciPy's status; its other failure is a loss that rounding no longer lets fall


class Logistic(Solver):
    """Logistic regression with a ridge penalty."""

    name = "logistic"
    phrase = "logistic regression"

    c: float = Field(1.0, gt=0, description="Inverse strength of the penalty.")
    balanced: bool = Field(True, description="Weight the classes equally, whatever their sizes.")

    def trainer(self, x: Array) -> Trainer:
        return _Whitened(x, self.c, self.balanced)


def minimised(
    loss: Callable[[Array], tuple[float, Array]], start: Array, tolerance: float, bounds: Any = None
) -> Array:
    """Where a convex loss, given with its gradient, is lowest. `tolerance` is the largest gradient left."""
    options = {"gtol": tolerance, "ftol": 1e-12, "maxiter": MOST_STEPS, "maxfun": 10 * MOST_STEPS}
    found = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    if found.status == OUT_OF_STEPS:
        raise NotPossibleError(f"A logistic regression did not converge in {MOST_STEPS:,} steps. Lower its `c`.")
    return found.x


class _Whitened(Trainer):
    """Works in a basis in which the Hessian is near the identity. The basis sees no label and changes no solution."""

    def __init__(self, x: Array, c: float, balanced: bool) -> None:
        super().__init__(x)
        self.balanced, self.mean = balanced, x.mean(axis=0)
        centred = x - self.mean
        wide = x.shape[1] > len(x)
        variances, axes = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
        used = variances > 1e-12 * variances[-1]
        variances, axes = variances[used], axes[:, used]
        curvature = TYPICAL_CURVATURE * variances + 1 / c
        # With more features than epochs, the axes are mixtures of epochs, and only a solution is ever spelt out.
        self.basis, self.mixed = axes / np.sqrt(curvature * (variances if wide else 1)), centred if wide else None
        coordinates = self.basis * variances if wide else centred @ self.basis
        self.constant = (TYPICAL_CURVATURE * len(x)) ** -0.5
        self.design = np.column_stack([coordinates, np.full(len(x), self.constant)])
        self.penalty = np.append(1 / (c * curvature), 0)

    def fit(self, rows: Array, labels: Array) -> Softmax:
        solution = self._solve(self.design, rows, labels, TOLERANCE)
        weights = self.basis @ solution[:, :-1].T
        weights = weights if self.mixed is None else self.mixed.T @ weights
        return Softmax(weights, solution[:, -1] * self.constant - self.mean @ weights)

    def held_out(self, splits: Sequence[Split], labels: Array) -> list[Array]:
        design = self.design.astype(np.float32)  # fine enough for that tolerance, and half as much to read
        scores = [design[test] @ self._solve(design, train, labels[train], INNER_TOLERANCE).T for train, test in splits]
        return [scipy.special.softmax(own, axis=1) for own in scores]

    def _solve(self, design: Array, rows: Array, labels: Array, tolerance: float) -> Array:
        """Coefficients of shape (classes, basis). With two classes, the first row stays zero."""
        classes = labels.max() + 1
        free = slice(1 if classes == 2 else 0, None)
        targets = np.zeros((classes, len(design)))
        np.add.at(targets, (labels, rows), class_weights(labels, self.balanced)[labels])
        weights = targets.sum(axis=0)  # zero outside `rows`
        solution, scores = np.zeros((classes, len(self.penalty))), np.zeros_like(targets)

        def loss(flat: Array) -> tuple[float, Array]:
            solution[free] = flat.reshape(-1, len(self.penalty))
            scores[free] = solution[free].astype(design.dtype) @ design.T
            shifted = scores - scores.max(axis=0)
            odds = np.exp(shifted)
            totals = odds.sum(axis=0)
            value = weights @ np.log(totals) - np.vdot(targets, shifted) + (self.penalty * solution**2).sum() / 2
            errors = (odds * (weights / totals) - targets)[free].astype(design.dtype)
            gradient = errors @ design + self.penalty * solution[free]
            return value, gradient.ravel()

        solution[free] = minimised(loss, solution[free].flatten(), tolerance).reshape(-1, len(self.penalty))
        return solution
