"""A view's fitted part and an aligner, fitted in order and applied as one map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from mindload import Aligner, Alignment, Array, Cohort, Features, Predictor, Transform, View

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


def takes(aligner: Aligner, view: View) -> bool:
    return any(stage in aligner.takes for stage in view.stages)


def steps_of(view: View, aligner: Aligner | None) -> list[Step]:
    """The view's fitted part, with the aligner at the last stage that it takes."""
    if aligner is None:
        return [view]
    return [view, aligner] if view.stages[-1] in aligner.takes else [aligner, view]
