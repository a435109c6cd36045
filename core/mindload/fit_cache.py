"""Caching what each model answers within a fold, so that models which share a member fit it once."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from .access import in_batch
from .cache import Cache, digest
from .cohort import Cohort, Disclosed, Features
from .identity import cache_for, identity
from .learners import Context, Predictor, Specialist, Split
from .signals import Array

Answer: TypeAlias = "tuple[Array, dict[str, float]]"  # probabilities, and facts about the fit


@dataclass(frozen=True)
class CachingContext(Context):
    """Keeps what members answer, so that a combination added later needs no member to be fitted again."""

    cache: Cache = field(kw_only=True)

    def fit(self, model: Specialist, cohort: Cohort) -> Predictor:
        views = sorted({view.source.id for view in model.views()})
        return _Deferred(self, model, cohort, self._key(model, cohort), views)

    def out_of_fold(self, model: Specialist, cohort: Cohort, splits: Sequence[Split]) -> Array:
        key = digest(self._key(model, cohort), *(rows for split in splits for rows in split))
        return self.cache_of(model, cohort).remember(key, lambda: Context.out_of_fold(self, model, cohort, splits))

    def cache_of(self, model: Specialist, cohort: Cohort) -> Cache:
        return self.remember(cohort, ("cache", model.id), lambda: cache_for(self.cache, model, self.aligner))

    def _key(self, model: Specialist, cohort: Cohort) -> str:
        content = cohort.key(view.source.id for view in model.views())
        return digest(identity(model), identity(self.for_model(model).aligner), self.seed, content)


@dataclass(frozen=True, eq=False)
class _Deferred(Predictor):
    """Stands in for a fitted model, and fits it only when an answer is not in the cache."""

    context: CachingContext
    model: Specialist
    cohort: Cohort
    key: str
    views: list[str]
    person: Disclosed | None = None
    reported: dict[str, float] = field(default_factory=dict)

    def adapt(self, features: Features, labels: Array | None) -> Predictor:
        access = self.model.access(self.context.aligner)
        if access == "none":
            return self
        person = ({view: features[view] for view in self.views}, labels if access == "labelled" else None)
        return replace(self, key=digest(self.key, *person[0].values(), person[1]), person=person)

    def predict(self, features: Features) -> Array:
        def compute() -> Answer:
            predictor = Context.fit(self.context, self.model, self.cohort)
            adapted = predictor.adapt(*self.person) if self.person else predictor
            count, times = len(features[self.views[0]]), []

            def answer(rows: slice) -> Array:
                started = time.perf_counter()
                probabilities = adapted.predict({view: values[rows] for view, values in features.items()})
                times.append(time.perf_counter() - started)
                return probabilities

            probabilities = answer(slice(None)) if predictor.only_combines else in_batch(self.model, answer, count)
            seconds = times[-1] / count
            # A combination's members are fitted when they first predict, which is no part of predicting.
            return probabilities, predictor.facts() | ({} if self.model.parts() else {"seconds_per_epoch": seconds})

        key = digest(self.key, *(features[view] for view in self.views))
        probabilities, facts = self.context.cache_of(self.model, self.cohort).remember(key, compute)
        self.reported.update(facts)
        return probabilities

    def facts(self) -> dict[str, float]:
        return self.reported
