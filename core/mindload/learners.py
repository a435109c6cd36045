"""The contracts of all that is fitted inside a fold: views, aligners and specialists.

A component holds settings alone. Its `fit` returns a separate `State`, which can be saved without pickle.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

from .cohort import Access, Cohort, Disclosed, Features, widest
from .component import Component
from .lazy import np, pd
from .signals import Array, Epochs
from .state import State

Stage = Literal["signal", "covariance", "vector"]  # per epoch: (channels, samples), (..., channels, channels), (n,)
Split: TypeAlias = tuple[Array, Array]  # rows to train on, rows to predict
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Transform(State):
    """The fitted part of a view. It maps each epoch on its own. This base changes nothing."""

    def __call__(self, x: Array) -> Array:
        return x


class View(Component):
    """Features of an epoch: a stateless part that is cached, and optionally a part that is fitted in the fold."""

    kind = "view"
    stages: ClassVar[tuple[Stage, ...]] = ("vector",)  # what `extract` gives, then what the fitted part gives
    supervised: ClassVar[bool] = False  # whether `fit` reads the labels
    training_only: ClassVar[bool] = False  # if so, predicting does not need it

    @property
    def source(self) -> View:
        """The view whose `extract` feeds this one. Views with one source share its cached features."""
        return self

    def extract(self, epochs: Epochs) -> Array:
        """Features of shape (epochs, ...), each from its own epoch alone."""
        return self.source.extract(epochs)

    def channels_of(self, channels: tuple[str, ...]) -> tuple[str, ...]:
        """The channels along its features' axes, for epochs with these."""
        return channels

    def fit(self, x: Array, labels: Array) -> tuple[Transform, Array]:
        """The fitted part, and `x` mapped by it."""
        return Transform(), x

    def of(self, features: Features) -> Array:
        return features[self.source.id]


@dataclass(frozen=True, eq=False)
class Alignment(Transform):
    """A fitted aligner: the map for new epochs of the target dataset."""

    def adapt(self, x: Array, labels: Array | None) -> Alignment:
        """The map for one new person, given what the access shows of them."""
        return self


class Aligner(Component):
    """A map between datasets or subjects, applied at the last stage of a view that it takes."""

    kind = "aligner"
    takes: ClassVar[tuple[Stage, ...]] = ("vector",)
    access: ClassVar[Access] = "none"
    needs_source: ClassVar[bool] = False
    supervised: ClassVar[bool] = True  # whether `fit` reads the cohort's labels

    @abstractmethod
    def fit(self, x: Array, cohort: Cohort, reserved: Array | None) -> tuple[Alignment, Array]:
        """The fitted map, and the aligned `x`. `x` and `reserved` hold the epochs of `cohort` and `cohort.reserved`."""

    def reserve(self, index: pd.DataFrame, seed: int) -> pd.DataFrame:
        """With access `baseline` or `labelled`: the epochs to adapt on. Their whole blocks are never scored."""
        return index.iloc[:0]


class Predictor(State, ABC):
    """A fitted specialist."""

    only_combines: ClassVar[bool] = False  # its members' answers, epoch by epoch; checking them then checks it too

    @abstractmethod
    def predict(self, features: Features) -> Array:
        """Probabilities of shape (epochs, classes). An epoch's row is the same alone or in a batch."""

    def adapt(self, features: Features, labels: Array | None) -> Predictor:
        """A predictor for one new person, given what the access shows of them."""
        return self

    def facts(self) -> dict[str, float]:
        """What the fit chose, such as a penalty, for evaluators to report."""
        return {}


class Specialist(Component):
    """A model that learns from a cohort."""

    kind = "specialist"
    own_access: ClassVar[Access] = "none"  # what it asks to see of a new person, without an aligner
    needs_source: ClassVar[bool] = False

    @abstractmethod
    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        """Learn from the cohort. Fit members through `context.fit`, which shares the work between models."""

    def views(self) -> tuple[View, ...]:
        """The views that it reads: by default, those in its settings, without the ones that they are built on."""
        return tuple(_outermost_views(self))

    def parts(self) -> tuple[Specialist, ...]:
        """The members of a combination."""
        return ()

    def accepts(self, aligner: Aligner) -> bool:
        """Whether `fit` applies this aligner, which it then finds in `context.aligner`."""
        return any(member.accepts(aligner) for member in self.parts())

    def access(self, aligner: Aligner | None = None) -> Access:
        own = [self.own_access, aligner.access] if aligner and self.accepts(aligner) else [self.own_access]
        return widest([*own, *(member.access(aligner) for member in self.parts())])

    def out_of_fold(self, cohort: Cohort, splits: Sequence[Split], context: Context) -> Array:
        """Each split's probabilities from a model refitted without it; NaN in rows that no split predicts.

        An override may share label-free work between the splits, but nothing that has seen labels.
        """
        probabilities = np.full((len(cohort), len(cohort.classes)), np.nan)
        for train, test in splits:
            predictor = self.fit(cohort[train], Context(context.seed, context.aligner))
            probabilities[test] = cohort[test].per_person(self.access(context.aligner), partial(_answer, predictor))
        return probabilities


def _outermost_views(component: Component) -> Iterator[View]:
    for parts in component.nested().values():
        for part in parts:
            if isinstance(part, View):
                yield part
            else:
                yield from part.views() if isinstance(part, Specialist) else _outermost_views(part)


def _answer(predictor: Predictor, features: Features, known: Disclosed | None) -> Array:
    return (predictor.adapt(*known) if known else predictor).predict(features)


@dataclass(frozen=True)
class Context:
    """What a fit needs beside its cohort, and the way for models in one fold to share work."""

    seed: int = 0
    aligner: Aligner | None = None
    _memory: dict[tuple[Any, ...], Any] = field(default_factory=dict, repr=False)

    def fit(self, model: Specialist, cohort: Cohort) -> Predictor:
        context = self.for_model(model)
        return context.remember(cohort, ("fit", model.id), lambda: model.fit(cohort, context))

    def out_of_fold(self, model: Specialist, cohort: Cohort, splits: Sequence[Split]) -> Array:
        return model.out_of_fold(cohort, splits, self.for_model(model))

    def for_model(self, model: Specialist) -> Context:
        """This context, without the aligner if the model cannot take it."""
        return self if self.aligner and model.accepts(self.aligner) else self.unaligned()

    def unaligned(self) -> Context:
        return replace(self, aligner=None)

    def forget(self) -> None:
        """Free what was remembered, at once: fitted members point back here, so nothing else would."""
        self._memory.clear()

    def remember(self, cohort: Cohort, key: tuple[Any, ...], compute: Callable[[], T]) -> T:
        """Compute something once per cohort, aligner and key, for as long as the fold lasts."""
        key = (cohort, self.aligner and self.aligner.id, *key)
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]
