"""A predictor that learns nothing but the class sizes."""

from __future__ import annotations

from dataclasses import dataclass

from mindload import Array, Cohort, Context, Features, Predictor, Specialist, View, by_name
from mindload.hashing import digest
from mindload.lazy import np
from mindload.specialists import Cost


@dataclass(frozen=True, eq=False)
class Guesser(Predictor):
    view: View
    shares: Array  # of each class
    seed: int

    def predict(self, features: Features) -> Array:
        # Each draw comes from a hash of its epoch, so it is the same alone or in a batch.
        draws = [int(digest(self.seed, epoch)[-12:], 16) / 16**12 for epoch in self.view.of(features)]
        return np.eye(len(self.shares))[np.searchsorted(np.cumsum(self.shares)[:-1], draws, "right")]


class Chance(Specialist):
    """Guess each class as often as it occurs in training: the chance level of macro-F1."""

    name = "chance"
    phrase = "random guesses at the training classes' frequencies"

    view: View = by_name("psd", description="Only seeds each epoch's guess.")

    def cost(self, epochs: int) -> Cost:
        return Cost(0.0, 0.0)

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        return Guesser(self.view, np.bincount(cohort.labels, minlength=len(cohort.classes)) / len(cohort), context.seed)
