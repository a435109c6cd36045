"""Specialists made of other specialists."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from mindload import Array, Cohort, Context, Features, MindloadError, Predictor, Specialist, Transform, by_name
from mindload.constants import PAPER
from mindload.lazy import np
from mindload.specialists import Cost

from .classifiers import Softmax
from .monotone import fit_monotone
from .splits import inner_splits

MOST_FITS = 5000  # of members, for one fit of a combination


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

    @model_validator(mode="after")
    def _ends_in_time(self) -> Self:
        fits = self.fits()
        if fits > MOST_FITS:
            raise MindloadError(
                f"'{self.label}' would fit {fits:,} models in every fold, and the limit is {MOST_FITS:,}. "
                "Nest fewer stacks, or lower inner_folds."
            )
        return self

    def parts(self) -> tuple[Specialist, ...]:
        return self.members

    def cost(self, epochs: int) -> Cost:
        return Cost(0.0, 0.0)  # nothing beside that of its members

    def fits(self) -> int:
        """How many single models one fit of it takes."""
        return sum(member.fits() if isinstance(member, Combination) else 1 for member in self.members)

    def _fitted_members(self, cohort: Cohort, context: Context) -> tuple[Predictor, ...]:
        return tuple(context.fit(member, cohort) for member in self.members)


class Stack(Combination):
    """Logistic regression on the members' probabilities for subjects that they have not seen.

    No member counts against its own answer.
    """

    name = "stack"
    phrase = (
        "logistic regression on the out-of-fold probabilities of {members}, from {inner_folds} inner folds grouped by"
        " subject, with weights that could not invert a member and that were shrunk towards equal ones under "
        "{full_from} training subjects"
    )
    validates_members = True

    inner_folds: int = Field(10, ge=2, description="Folds, grouped by subject, that give those probabilities.")
    c: float = Field(1.0, gt=0, description="Inverse strength of the regression's penalty.")
    full_from: int = Field(
        20, ge=1, description="With fewer training subjects the weights are mostly noise, and move towards equal ones."
    )

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        splits = inner_splits(cohort, self.inner_folds)
        rows = np.concatenate([test for _, test in splits])
        held_out = np.hstack([context.out_of_fold(member, cohort, splits)[rows] for member in self.members])
        # Of two classes, one speaks against the other. Among more, such terms could favour a third.
        pattern = np.array([[1, -1], [-1, 1]]) if len(cohort.classes) == 2 else np.eye(len(cohort.classes))
        signs = np.tile(pattern, (len(self.members), 1))
        regression = fit_monotone(held_out, cohort.labels[rows], signs, self.c)
        own_share = min(1, len(np.unique(cohort.groups[rows])) / self.full_from)
        return Combined(
            self._fitted_members(cohort, context), self._shrunk(regression, own_share, held_out.mean(axis=0))
        )

    def fits(self) -> int:
        return (self.inner_folds + 1) * super().fits()

    def _shrunk(self, regression: Softmax, own_share: float, typical: Array) -> Softmax:
        """The regression, moved towards one that weights all members alike. The `typical` input keeps its answer."""
        by_member = regression.weights.reshape(len(self.members), -1, len(regression.bias))
        equal = np.tile(by_member.mean(axis=0), (len(self.members), 1))
        weights = own_share * regression.weights + (1 - own_share) * equal
        return Softmax(weights, regression.bias + typical @ (regression.weights - weights))


class Vote(Combination):
    """The mean of the members' probabilities."""

    name = "vote"
    phrase = "the mean of the probabilities of {members}"

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        return Combined(self._fitted_members(cohort, context), Mean(len(self.members)))
