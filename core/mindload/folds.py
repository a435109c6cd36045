"""Fitting and predicting one fold. This is where access is enforced: a model gets only what is handed over here."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .cache import Cache, digest
from .cohort import Access, Cohort
from .corpus import Corpus
from .errors import MindloadError, NotPossibleError
from .evaluators import Arm, Fold
from .fit_cache import Answer, CachingContext
from .lazy import np, pd
from .learners import Aligner, Context, Predictor, Specialist, View
from .signals import Array


class Rows(NamedTuple):
    """Rows of the index, with the labels that a fold gives them."""

    numbers: Array
    labels: Array

    @staticmethod
    def of(table: pd.DataFrame | None) -> Rows:
        if table is None:
            return Rows(np.empty(0, int), np.empty(0, int))
        return Rows(table.index.to_numpy(np.int32), table["label"].to_numpy(np.int16))  # a run holds many of these


@dataclass(frozen=True, eq=False)
class Pool:
    """The features of every row that some fold needs. Workers map it read-only instead of copying it."""

    numbers: Array
    cohort: Cohort

    @staticmethod
    def gather(corpus: Corpus, views: Iterable[View], rows: Iterable[Rows]) -> Pool:
        needed = np.zeros(len(corpus.index), bool)
        for part in rows:
            needed[part.numbers] = True
        numbers, index = np.flatnonzero(needed), corpus.index
        sessions, recordings = (
            index.groupby(["group", name], sort=False).ngroup() for name in ("session", "recording")
        )
        columns = (index["label"], index["source"], index["group"], sessions, recordings, index["onset"])
        labels, datasets, groups, sessions, recordings, onsets = (column.to_numpy()[numbers] for column in columns)
        features = corpus.features(views, numbers)
        cohort = Cohort(
            features,
            labels,
            datasets,
            groups,
            sessions,
            recordings,
            onsets,
            corpus.classes,
            corpus.channels,
            corpus.rate,
        )
        return Pool(numbers, cohort)

    def take(self, rows: Rows, reserved: Rows | None = None) -> Cohort:
        cohort = self.cohort[np.searchsorted(self.numbers, rows.numbers)]
        for values in cohort.features.values():
            values.flags.writeable = False  # the fold's models share them
        return replace(
            cohort,
            labels=rows.labels.astype(int),
            reserved=self.take(reserved) if reserved and len(reserved[0]) else None,
        )


def check_fold(arm: Arm, fold: Fold) -> None:
    """Refuse a fold that would show a model more of a scored person than the arm declares."""
    trained = np.concatenate([part["group"].to_numpy() for part in (fold.train, fold.reserved) if part is not None])
    for holdout in fold.holdouts:
        scored, known, leak = holdout.scored, holdout.known, ""
        if not arm.trains_on_subject and np.isin(scored["group"].to_numpy(), trained).any():
            leak = "trains on a subject whom it scores"
        elif arm.trains_on_subject and scored.index.isin(fold.train.index).any():
            leak = "trains on epochs that it scores"
        elif arm.model.access(arm.aligner) in ("baseline", "labelled") and known is not None:
            leak = "adapts on a block that it scores" if known["block"].isin(scored["block"]).any() else ""
        if leak:
            raise MindloadError(f"The arm '{arm.name}' {leak}, which its access ({arm.access}) does not allow.")


@dataclass(eq=False)
class FoldTask:
    """One fold, and every model that is to be scored on it."""

    seed: int
    train: Rows
    reserved: Rows
    holdouts: list[tuple[Array, Rows]]  # rows to score, whose labels stay behind, and rows that may be disclosed
    models: dict[str, tuple[Specialist, Aligner | None, Cache]] = field(default_factory=dict)  # by cache key
    required: set[str] = field(default_factory=set)  # keys whose failure ends the run

    @staticmethod
    def of(fold: Fold, seed: int) -> FoldTask:
        holdouts = [(holdout.scored.index.to_numpy(), Rows.of(holdout.known)) for holdout in fold.holdouts]
        return FoldTask(seed, Rows.of(fold.train), Rows.of(fold.reserved), holdouts)

    def key(self) -> str:
        holdouts = [array for scored, known in self.holdouts for array in (scored, *known)]
        return digest(self.seed, *self.train, *self.reserved, *holdouts)

    def rows(self) -> list[Rows]:
        return [
            self.train,
            self.reserved,
            *(rows for scored, known in self.holdouts for rows in (_unlabelled(scored), known)),
        ]

    def run(self, cache: Cache, pool: Pool) -> dict[str, Answer | NotPossibleError]:
        """Each model's answer for all holdouts, or why an optional one has none."""
        cohort, context = pool.take(self.train, self.reserved), CachingContext(self.seed, cache=cache)
        answers: dict[str, Answer | NotPossibleError] = {}
        for key, (model, aligner, store) in self.models.items():
            try:
                answers[key] = self._answer(model, replace(context, aligner=aligner), cohort, pool)
                store.put(key, answers[key])
            except NotPossibleError as error:
                if key in self.required:
                    raise
                answers[key] = NotPossibleError(str(error))  # without the traceback, which holds the features
        context.forget()
        return answers

    def _answer(self, model: Specialist, context: Context, cohort: Cohort, pool: Pool) -> Answer:
        predictor, access = context.fit(model, cohort), model.access(context.aligner)
        try:
            parts = [_predict(predictor, model, access, pool, *rows) for rows in self.holdouts]
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            raise MindloadError(f"'{model.label}' writes into shared features. It must copy them first.") from error
        return np.concatenate(parts), predictor.facts()


def _unlabelled(numbers: Array) -> Rows:
    return Rows(numbers, np.full(len(numbers), -1))


def _predict(predictor: Predictor, model: Specialist, access: Access, pool: Pool, scored: Array, known: Rows) -> Array:
    if access != "none":
        if not len(known.numbers):
            raise MindloadError(
                f"'{model.label}' needs {access} epochs of each new person, and this evaluator sets none aside."
            )
        predictor = predictor.adapt(*_only(model, pool.take(known)).disclosed(access))
    # Scored epochs come in an order that says nothing of their recording or time.
    features = _only(model, pool.take(_unlabelled(scored))).features
    order = np.argsort([digest(row) for row in features[min(features)]], kind="stable")
    probabilities = np.asarray(predictor.predict({view: values[order] for view, values in features.items()}), float)
    if probabilities.shape != (len(scored), len(pool.cohort.classes)) or not np.isfinite(probabilities).all():
        raise MindloadError(
            f"The specialist '{model.label}' did not give a finite probability for each epoch and class."
        )
    return probabilities[np.argsort(order)]


def _only(model: Specialist, cohort: Cohort) -> Cohort:
    return replace(cohort, features={view.source.id: view.of(cohort.features) for view in model.views()})
