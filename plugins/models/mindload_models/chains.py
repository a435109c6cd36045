"""A view's fitted part and an aligner, fitted in order and applied as one map."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from mindload import Aligner, Alignment, Array, Cohort, Context, Features, MindloadError, Predictor, Transform, View

Step: TypeAlias = View | Aligner


@dataclass(frozen=True, eq=False)
class Chain(Alignment):
    """Maps, one after another."""

    maps: tuple[Transform, ...]

    def __call__(self, x: Array) -> Array:
        for step in self.maps:
            x = step(x)
        return x

    def adapt(self, x: Array, labels: Array | None) -> Chain:
        maps = []
        for step in self.maps:
            maps.append(step.adapt(x, labels) if isinstance(step, Alignment) else step)
            x = maps[-1](x)
        return Chain(tuple(maps))


@dataclass(frozen=True, eq=False)
class Flatten(Transform):
    """Makes a vector of each epoch's features."""

    def __call__(self, x: Array) -> Array:
        return x.reshape(len(x), -1)


@dataclass(frozen=True, eq=False)
class FittedEstimator(Transform):
    """A scikit-learn estimator's probabilities or, if it gives none, its scores."""

    estimator: Any

    def __call__(self, x: Array) -> Array:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(x)
        return self.estimator.decision_function(x).reshape(len(x), -1)


def as_transform(fitted: Any) -> Transform:
    """What a classifier or `fit_features` gave, as a map."""
    if hasattr(fitted, "get_params"):
        return FittedEstimator(fitted)
    if not callable(fitted):
        raise MindloadError(f"A fit gave {fitted!r:.80}. It must give a mindload.Transform or a fitted estimator.")
    return fitted


@dataclass(frozen=True, eq=False)
class ViewPredictor(Predictor):
    """Probabilities from one view, through a chain of maps."""

    view: View
    chain: Chain

    def predict(self, features: Features) -> Array:
        return self.chain(self.view.of(features))

    def adapt(self, features: Features, labels: Array | None) -> Predictor:
        return ViewPredictor(self.view, self.chain.adapt(self.view.of(features), labels))


class Mapped(NamedTuple):
    """A fitted chain, with the training and reserved epochs as it leaves them."""

    chain: Chain
    x: Array
    reserved: Array | None

    @staticmethod
    def start(view: View, cohort: Cohort) -> Mapped:
        return Mapped(
            Chain(()), view.of(cohort.features), view.of(cohort.reserved.features) if cohort.reserved else None
        )

    def then(self, steps: Sequence[Step], cohort: Cohort) -> Mapped:
        """Fit further steps on the cohort whose epochs these are."""
        maps, x, reserved = list(self.chain.maps), self.x, self.reserved
        for step in steps:
            fitted, x = step.fit(x, cohort.labels) if isinstance(step, View) else step.fit(x, cohort, reserved)
            reserved = fitted(reserved) if reserved is not None and isinstance(step, View) else None
            maps.append(fitted)
        return Mapped(Chain(tuple(maps)), x, reserved)


def label_free_part(view: View, cohort: Cohort, context: Context) -> tuple[Mapped, list[Step]]:
    """The leading steps that see no label, fitted once for the fold, and the steps that remain."""
    steps: list[Step] = [view]
    if context.aligner:  # at the last stage that it takes
        steps.insert(1 if view.stages[-1] in context.aligner.takes else 0, context.aligner)
    free = list(itertools.takewhile(_is_label_free, steps))
    # Keyed by these steps alone, so that aligned and unaligned models share a tangent map.
    key = ("label-free", view.source.id, *(step.id for step in free))
    mapped = replace(context, aligner=None).share(cohort, key, lambda: Mapped.start(view, cohort).then(free, cohort))
    return mapped, steps[len(free) :]


def _is_label_free(step: Step) -> bool:
    return not step.supervised and (isinstance(step, View) or step.access == "none")
