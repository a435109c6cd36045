"""Logistic regression, with one change of basis that makes every split of a fold converge in a few steps."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from mindload import Array, Split
from mindload.lazy import np, scipy

from .classifiers import Classifier, Softmax, Trainer, class_weights

TYPICAL_CURVATURE = 0.15  # of an epoch's loss, p(1 - p)


class Logistic(Classifier):
    """Logistic regression with a ridge penalty."""

    name = "logistic"

    c: float = Field(1.0, gt=0, description="Inverse strength of the penalty.")
    balanced: bool = Field(True, description="Weight the classes equally, whatever their sizes.")

    def trainer(self, x: Array) -> Trainer:
        return _Whitened(x, self.c, self.balanced)


def fit_logistic(x: Array, labels: Array, c: float = 1.0, balanced: bool = True) -> Softmax:
    """The solution of scikit-learn's `LogisticRegression(C=c)`."""
    return _Whitened(x, c, balanced).fit(np.arange(len(x)), labels)


def platt(scores: Array, labels: Array) -> Softmax:
    """Platt scaling with balanced classes. With two classes it never reverses the ranking."""
    fitted = fit_logistic(scores, labels, c=100.0)
    if scores.shape[1] == 1 and fitted.weights[0, 1] <= 0:
        return Softmax(np.array([[0.0, 0.01]]), np.zeros(2))
    return fitted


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
        solution = self._solve(rows, labels)
        weights = self.basis @ solution[:, :-1].T
        weights = weights if self.mixed is None else self.mixed.T @ weights
        return Softmax(weights, solution[:, -1] * self.constant - self.mean @ weights)

    def held_out(self, splits: Sequence[Split], labels: Array) -> list[Array]:
        scores = [self.design[test] @ self._solve(train, labels[train]).T for train, test in splits]
        return [scipy.special.softmax(own, axis=1) for own in scores]

    def _solve(self, rows: Array, labels: Array) -> Array:
        """Coefficients of shape (classes, basis). With two classes, the first row stays zero."""
        classes = labels.max() + 1
        free = slice(1 if classes == 2 else 0, None)
        targets = np.zeros((classes, len(self.design)))
        np.add.at(targets, (labels, rows), class_weights(labels, self.balanced)[labels])
        weights = targets.sum(axis=0)  # zero outside `rows`
        solution, scores = np.zeros((classes, len(self.penalty))), np.zeros_like(targets)

        def loss(flat: Array) -> tuple[float, Array]:
            solution[free] = flat.reshape(-1, len(self.penalty))
            scores[free] = solution[free] @ self.design.T
            shifted = scores - scores.max(axis=0)
            odds = np.exp(shifted)
            totals = odds.sum(axis=0)
            value = weights @ np.log(totals) - np.vdot(targets, shifted) + (self.penalty * solution**2).sum() / 2
            gradient = (odds * (weights / totals) - targets)[free] @ self.design + self.penalty * solution[free]
            return value, gradient.ravel()

        options = {"gtol": 1e-4, "ftol": 1e-12, "maxiter": 1000}
        found = scipy.optimize.minimize(loss, solution[free].flatten(), jac=True, method="L-BFGS-B", options=options)
        solution[free] = found.x.reshape(-1, len(self.penalty))
        return solution
