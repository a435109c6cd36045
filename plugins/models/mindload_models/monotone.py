"""Logistic regression whose weights have fixed signs, for calibrating and combining what is already a prediction.

On a few held-out subjects, a good model can happen to look worse than chance. A free regression would then invert it.
scikit-learn cannot bound the weights of a logistic regression, so SciPy minimises its loss here.
"""

from __future__ import annotations

from mindload import Array
from mindload.lazy import np, scipy

from .classifiers import Softmax, class_weights
from .logistic import minimised

LEAST_WEIGHT = 0.01  # a weight of zero would tie all epochs, and lose their ranking
PLATT_C = 100.0  # next to no penalty


def fit_monotone(x: Array, labels: Array, signs: Array, c: float) -> Softmax:
    """scikit-learn's `LogisticRegression(C=c, class_weight="balanced")`, but with weights of the given signs.

    `x` has shape (n_epochs, n_features). `signs` has shape (n_features, n_classes): +1 where a feature speaks for a
    class, -1 where it speaks against it, and 0 where it says nothing.
    """
    classes = signs.shape[1]
    if classes == 2:
        signs = signs * [0, 1]  # as in scikit-learn, one score serves two classes
    mean, spread = x.mean(axis=0), np.maximum(x.std(axis=0), 1e-3)
    design = np.vstack([((x - mean) / spread).T, np.ones(len(x))])
    penalty = np.append(1 / (c * spread**2), 0) / len(x)
    shares = class_weights(labels, balanced=True)[labels] / len(x)
    targets = np.eye(classes)[:, labels] * shares

    def loss(flat: Array) -> tuple[float, Array]:
        solution = flat.reshape(classes, -1)
        logarithms = scipy.special.log_softmax(solution @ design, axis=0)
        value = (penalty * solution**2).sum() / 2 - np.vdot(targets, logarithms)
        gradient = (np.exp(logarithms) * shares - targets) @ design.T + penalty * solution
        return value, gradient.ravel()

    lowest = np.select([signs.T > 0, signs.T < 0], [LEAST_WEIGHT * spread, -np.inf])
    highest = np.where(signs.T > 0, np.inf, 0)
    free_bias = np.full((classes, 1), np.inf)
    bounds = scipy.optimize.Bounds(np.hstack([lowest, -free_bias]).ravel(), np.hstack([highest, free_bias]).ravel())
    solution = minimised(loss, np.maximum(bounds.lb, 0), tolerance=1e-6, bounds=bounds).reshape(classes, -1)
    weights = (solution[:, :-1] / spread).T
    return Softmax(weights, solution[:, -1] - mean @ weights)


def platt(scores: Array, labels: Array, signs: Array) -> Softmax:
    """Platt scaling with balanced classes, which never reverses a score. `signs` are as for `fit_monotone`."""
    return fit_monotone(scores, labels, signs, PLATT_C)
