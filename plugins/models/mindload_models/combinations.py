"""Specialists made of other specialists."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import Field

from mindload import Array, Cohort, Context, Features, Predictor, Specialist, Transform, by_name
from mindload.lazy import np

from .logistic import fit_logistic
from .paired import PAPER
from .splits import inner_splits


@dataclass(frozen=True, eq=False)
class Mean(Transform):
    """The mean of the members' probabilities, which stand side by side."""

    members: int

    def __call__(self, x: Array) -> Array:
        return x.reshape(len(x), self.members, -1).mean(axis=1)


@dataclass(frozen=True, eq=False)
class Combined(Predictor):
    """Fitted members, and the map from their probabilities to the combination's."""

    members: tuple[Predictor, ...]
    combine: Transform

    def predict(self, features: Features) -> Array:
        return self.combine(np.hstack([member.predict(features) for member in self.members]))

    def adapt(self, features: Features, labels: Array | None) -> Predictor:
        return Combined(tuple(member.adapt(features, labels) for member in self.members), self.combine)


class Combination(Specialist):
    citation = PAPER

    members: tuple[Specialist, ...] = by_name(
        ("spectral", "riemann", "csp"), min_length=1, description="Any specialists, other combinations included."
    )

    def parts(self) -> tuple[Specialist, ...]:
        return self.members

    def _fitted_members(self, cohort: Cohort, context: Context) -> tuple[Predictor, ...]:
        return tuple(context.fit(member, cohort) for member in self.members)


class Stack(Combination):
    """Logistic regression on the members' probabilities for subjects that they have not seen."""

    name = "stack"

    inner_folds: int = Field(10, ge=2, description="Folds, grouped by subject, that give those probabilities.")
    c: float = Field(1.0, gt=0, description="Inverse strength of the regression's penalty.")

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        splits = inner_splits(cohort, self.inner_folds)
        rows = np.concatenate([test for _, test in splits])
        opinions = np.hstack([context.out_of_fold(member, cohort, splits)[rows] for member in self.members])
        return Combined(self._fitted_members(cohort, context), fit_logistic(opinions, cohort.labels[rows], self.c))


class Vote(Combination):
    """The mean of the members' probabilities."""

    name = "vote"

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        return Combined(self._fitted_members(cohort, context), Mean(len(self.members)))
