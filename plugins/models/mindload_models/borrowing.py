"""Models for small studies: a discriminant on band power beside another model, and one that borrows from sources.

What load does to band power within a person is much alike between labs, although their levels are not. So each dataset
is reduced to those effects, in its own units, before any is mixed with another.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from mindload import (
    Aligner,
    Array,
    Cohort,
    Context,
    Features,
    NotPossibleError,
    Predictor,
    Specialist,
    View,
    by_name,
)
from mindload.lazy import np, pd, scipy
from mindload.specialists import Cost
from mindload_features.artefacts import WithMuscle
from mindload_transfer.personal import Population, person_centred, population_of

from .logits import TINY, logits, spread_within


class Evidence(NamedTuple):
    """What some subjects show of workload, in units of their dataset's SD within a person."""

    effects: Array  # (classes, features): each class against a person's midpoint
    scatter: Array  # (features, features): around that midpoint, with simulated muscle noise and the shrinkage
    deviations: Array  # (subjects × classes, features): each subject's own effects, less the common ones
    subjects: int


@dataclass(frozen=True, eq=False)
class Blended(Predictor):
    """The mean of a model's log probabilities and a linear score per class."""

    model: Predictor
    view: View
    weights: Array  # (features, classes)
    bias: Array

    def predict(self, features: Features) -> Array:
        scores = self.view.of(features) @ self.weights + self.bias
        return scipy.special.softmax((logits(self.model.predict(features)) + scores) / 2, axis=1)

    def adapt(self, features: Features, labels: Array | None) -> Blended:
        return Blended(self.model.adapt(features, labels), self.view, self.weights, self.bias)


class Blend(Specialist):
    """A model averaged with a discriminant on the changes of band power within a person: `borrow` without sources."""

    name = "blend"
    phrase = "the mean of {model} and a shrunk linear discriminant on the changes within a person of {view}"

    model: Specialist = by_name("multiband", description="What the discriminant is averaged with.")
    view: View = by_name("band-power", description="The discriminant's features, as a vector that needs no fitting.")
    shrinkage: float = Field(2.0, gt=0, description="Added to each feature's variance within a person, which is 1.")
    muscle: float = Field(
        0.3, ge=0, description="How much it is penalised for responding to simulated muscle noise; 0 is not at all."
    )

    def parts(self) -> tuple[Specialist, ...]:
        return (self.model,)

    def views(self) -> tuple[View, ...]:
        return (*self.model.views(), self.view, self._with_muscle())

    def accepts(self, aligner: Aligner) -> bool:
        return False

    def check_ready(self) -> None:
        super().check_ready()
        if self.view.stages != ("vector",):
            raise NotPossibleError(f"'{self.label}' needs a view that gives vectors without a fit, such as psd.")

    def cost(self, epochs: int) -> Cost:
        return Cost(1e-5 * epochs, 1e-4 * epochs)

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        own, *sources = self._datasets(cohort)
        x = self.view.of(own.features)
        population = self._population(own)
        evidence = [self._evidence(own, population)]
        evidence += [self._evidence(source, self._population(source)) for source in sources]
        counts = self._counts(evidence)
        effects = np.average([part.effects for part in evidence], axis=0, weights=counts)
        scatter = np.average([part.scatter for part in evidence], axis=0, weights=counts)

        directions = np.linalg.solve(scatter, effects.T)
        # Where the classes lie along those directions is the target's own matter.
        bias = -np.sum(population.effects.T * directions, axis=0) / 2
        weights = directions / population.scale[:, None]
        bias -= population.midpoint @ weights

        # In the model's units, so that both count alike and the probabilities keep its calibration.
        model = context.fit(self.model, own)
        gain = spread_within(logits(model.predict(own.features)), own.groups) / spread_within(x @ weights, own.groups)
        return Blended(model, self.view, gain * weights, gain * bias)

    def _datasets(self, cohort: Cohort) -> list[Cohort]:
        """The epochs to fit on, then those of each dataset to borrow from."""
        return [cohort]

    def _counts(self, evidence: list[Evidence]) -> list[float]:
        """How many subjects each of them counts as."""
        return [part.subjects for part in evidence]

    def _population(self, cohort: Cohort) -> Population:
        try:
            return population_of(self.view.of(cohort.features), cohort)
        except NotPossibleError:
            raise NotPossibleError(
                f"'{self.label}' learns from changes within a person, so each dataset needs training subjects who "
                f"were recorded in more than one class. Use {self.model.label}."
            ) from None

    def _evidence(self, cohort: Cohort, population: Population) -> Evidence:
        clean, noisy = self.view.of(cohort.features), self._with_muscle().of(cohort.features)
        centred = person_centred(clean, cohort, population)
        shifts = ((noisy - clean) / population.scale)[noisy.any(axis=1)]
        scatter = centred.T @ centred / len(centred) + self.muscle * shifts.T @ shifts / max(len(shifts), 1)
        scatter += self.shrinkage * np.eye(len(scatter))
        deviations = pd.DataFrame(centred - population.effects[cohort.labels]).groupby([cohort.groups, cohort.labels])
        return Evidence(population.effects, scatter, deviations.mean().to_numpy(), len(np.unique(cohort.groups)))

    def _with_muscle(self) -> View:
        return WithMuscle.model_construct(view=self.view.source)


class Borrow(Blend):
    """`blend`, with the sources counting as a few more subjects: they help a small study, and fade in a large one."""

    name = "borrow"
    phrase = Blend.phrase + ", drawn towards the sources' as if they were {subjects} more subjects"
    needs_source = True

    subjects: float = Field(8.0, gt=0, description="How many of the target's subjects the sources count as, at most.")

    def baseline(self) -> Specialist:
        shared = {name: getattr(self, name) for name in Blend.model_fields}
        return Blend.model_construct(**shared)

    def _datasets(self, cohort: Cohort) -> list[Cohort]:
        # Where only sources train, the first stands in for the target.
        return [cohort[np.flatnonzero(cohort.datasets == number)] for number in np.unique(cohort.datasets)]

    def _counts(self, evidence: list[Evidence]) -> list[float]:
        own, *sources = evidence
        worths = [_worth(source, own) for source in sources]
        share = self.subjects / max(sum(worths), self.subjects)
        return [own.subjects, *(share * worth for worth in worths)]


def _worth(source: Evidence, target: Evidence) -> float:
    """How many of the target's subjects a source is worth, as in a random-effects meta-analysis.

    It is all of its own, unless its effects lie further from the target's than chance would put them.
    """
    metric = np.linalg.inv((source.scatter + target.scatter) / 2)

    def mean_square(rows: Array) -> float:
        return float(np.vecdot(rows @ metric, rows).mean())

    # How people differ in their effects. The source's people stand in for one of the target's, who may be alone.
    among_source = mean_square(source.deviations)
    among_target = mean_square(target.deviations) + among_source / target.subjects
    source_error = among_source / source.subjects
    by_chance = source_error + among_target / target.subjects
    between_datasets = max(mean_square(source.effects - target.effects) - by_chance, 0)
    return min(among_target / max(between_datasets + source_error, TINY), source.subjects)
