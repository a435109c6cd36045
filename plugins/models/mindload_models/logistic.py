"""Logistic regression, from scikit-learn."""

from __future__ import annotations

import warnings

from pydantic import Field

from mindload import Array, Classifier, NotPossibleError, Transform
from mindload.lazy import np, sklearn

from .classifiers import Softmax

MOST_STEPS = 20_000  # a usual fit takes a few dozen
TOLERANCE = 1e-5  # at scikit-learn's own, a new person's probabilities can be 0.04 from the solution


class Logistic(Classifier):
    """Logistic regression with a ridge penalty."""

    name = "logistic"
    phrase = "logistic regression"

    c: float = Field(1.0, gt=0, description="Inverse strength of the penalty.")
    balanced: bool = Field(True, description="Weight the classes equally, whatever their sizes.")

    def fit(self, x: Array, labels: Array, groups: Array) -> Transform:
        regression = sklearn.linear_model.LogisticRegression(
            C=self.c, class_weight="balanced" if self.balanced else None, tol=TOLERANCE, max_iter=MOST_STEPS
        )
        # Centring changes only the intercept, and lets single precision, which is faster, reach the tolerance.
        mean = x.mean(axis=0)
        centred = (x - mean).astype(np.float32)
        with warnings.catch_warnings():
            # It also warns when rounding no longer lets the loss fall, which is no failure.
            warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)
            regression.fit(centred, labels)
        if regression.n_iter_.max() >= MOST_STEPS:
            raise NotPossibleError(f"A logistic regression did not converge in {MOST_STEPS:,} steps. Lower its `c`.")
        fitted = Softmax.of(regression)
        return Softmax(fitted.weights.astype(float), fitted.bias - mean @ fitted.weights)
