"""The contract of a specialist: a model that learns from a cohort, and gives class probabilities for a new person."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

from .cohort import Access, Cohort, Features, widest
from .component import Component
from .hashing import digest
from .lazy import np
from .signals import Array
from .state import State
from .views import Aligner, View

Split: TypeAlias = tuple[Array, Array]  # rows to train on, rows to predict
T = TypeVar("T")


class Cost(NamedTuple):
    """CPU seconds of a specialist without its members, for forecasts."""

    fit: float
    out_of_fold: float  # what ten inner folds add to that


class Predictor(State, ABC):
    """A fitted specialist."""

    @abstractmethod
    def predict(self, features: Features) -> Array:
        """Give class probabilities. An epoch's row must be the same alone or in a batch.

        Parameters
        ----------
        features : mapping
            The stateless features of new epochs. `view.of(features)` has shape (n_epochs, ...).

        Returns
        -------
        probabilities : ndarray, shape (n_epochs, n_classes)
            From the lowest load to the highest.
        """

    def adapt(self, features: Features, labels: Array | None) -> Predictor:
        """Give a predictor for one new person, from the epochs and labels that the access shows of them."""
        return self

    def facts(self) -> dict[str, Any]:
        """What the fit chose, such as a penalty, as plain values for evaluators to report."""
        return {}


class Specialist(Component):
    """A model that learns from a cohort.

    For a model on one view, subclass `mindload_models.ViewSpecialist`, which applies the view and the aligner.

    Attributes
    ----------
    own_access : {"none", "unlabelled", "baseline", "labelled"}
        What it must see of a new person, without an aligner.
    validates_members : bool
        Whether `fit` asks for its members' `out_of_fold`, for forecasts.
    """

    kind = "specialist"
    own_access: ClassVar[Access] = "none"
    validates_members: ClassVar[bool] = False

    @abstractmethod
    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        """Learn from the training epochs of a fold.

        Parameters
        ----------
        cohort : Cohort
            The features of each of `views()`, with each epoch's class, subject and dataset.
        context : Context
            The seed and the aligner. Fit members through `context.fit`, which shares their work between models.

        Returns
        -------
        predictor : Predictor
        """

    def views(self) -> tuple[View, ...]:
        """The views that it reads: by default those in its settings, without the ones that they are built on."""
        return tuple(_outermost_views(self))

    def parts(self) -> tuple[Specialist, ...]:
        """The members of a combination."""
        return ()

    def accepts(self, aligner: Aligner) -> bool:
        """Whether `fit` applies this aligner, which it then finds in `context.aligner`."""
        return any(member.accepts(aligner) for member in self.parts())

    def access(self, aligner: Aligner | None = None) -> Access:
        """The most that it, a member or the aligner must see of a new person."""
        accesses = [self.own_access, *(member.access(aligner) for member in self.parts())]
        if aligner and self.accepts(aligner):
            accesses.append(aligner.access)
        return widest(accesses)

    def baseline(self) -> Specialist:
        """For one that `needs_source`: the model that its method adds to, which it is tested against."""
        return self

    def cost(self, epochs: int) -> Cost:
        """A rough forecast for this many training epochs of about 20 channels."""
        return Cost(2e-4 * epochs, 1e-3 * epochs)

    def out_of_fold(self, cohort: Cohort, splits: Sequence[Split], context: Context) -> Array:
        """Predict each split's held-out rows from a model that is fitted without them.

        An override may share label-free work between the splits, but nothing that has seen labels.

        Returns
        -------
        probabilities : ndarray, shape (n_epochs, n_classes)
            NaN in rows that no split predicts.
        """
        probabilities = np.full((len(cohort), len(cohort.classes)), np.nan)
        for train, test in splits:
            predictor = self.fit(cohort[train], context.fresh())
            probabilities[test] = predict_as_new(predictor, cohort[test], self.access(context.aligner))
        return probabilities


def predict_as_new(predictor: Predictor, cohort: Cohort, access: Access) -> Array:
    """Predict labelled epochs as if each person were new. The result has shape (n_epochs, n_classes)."""
    if access == "none":
        return predictor.predict(cohort.features)
    people = [np.flatnonzero(cohort.groups == group) for group in np.unique(cohort.groups)]
    answers = []
    for rows in people:
        person = cohort[rows]
        known = person if access == "unlabelled" else person.reserved
        adapted = predictor.adapt(*known.visible(access)) if known else predictor
        answers.append(adapted.predict(person.features))
    return np.concatenate(answers)[np.argsort(np.concatenate(people))]


def _outermost_views(component: Component) -> Iterator[View]:
    for parts in component.nested().values():
        for part in parts:
            if isinstance(part, View):
                yield part
            else:
                yield from part.views() if isinstance(part, Specialist) else _outermost_views(part)


@dataclass(frozen=True)
class Context:
    """What a fit needs beside its cohort, and the one way in which the models of a fold share work.

    Attributes
    ----------
    seed : int
        For all that is random in the fit.
    aligner : Aligner or None
        To be applied by the specialists that accept it.
    shared : dict or None
        What `share` has computed. With None, nothing is shared: the results are the same, and take longer.
    """

    seed: int = 0
    aligner: Aligner | None = None
    shared: dict[Hashable, Any] | None = field(default_factory=dict, repr=False)

    def share(self, cohort: Cohort, key: Hashable, compute: Callable[[], T]) -> T:
        """Call `compute` once per cohort, aligner and key, for as long as the fold lasts."""
        if self.shared is None:
            return compute()
        key = (cohort, self.aligner and self.aligner.id, key)
        if key not in self.shared:
            self.shared[key] = compute()
        return self.shared[key]

    def fit(self, model: Specialist, cohort: Cohort) -> Predictor:
        """`model.fit`, shared, and with the aligner only if the model accepts it."""
        context = self._for(model)
        return context.share(cohort, ("fit", model.id), lambda: model.fit(cohort, context))

    def out_of_fold(self, model: Specialist, cohort: Cohort, splits: Sequence[Split]) -> Array:
        """`model.out_of_fold`, likewise. The result has shape (n_epochs, n_classes), and must not be changed."""
        context = self._for(model)
        key = ("out of fold", model.id, digest(*(rows for split in splits for rows in split)))
        return context.share(cohort, key, lambda: model.out_of_fold(cohort, splits, context))

    def fresh(self) -> Context:
        """This context for an inner fit, whose work is freed as soon as that ends."""
        return replace(self, shared=None if self.shared is None else {})

    def _for(self, model: Specialist) -> Context:
        return self if self.aligner and model.accepts(self.aligner) else replace(self, aligner=None)
