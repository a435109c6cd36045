"""Fitting and predicting one fold. This is where access is enforced: a model gets only what is handed over here."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..cohort import Access, Cohort, content_order
from ..errors import MindloadError, NotPossibleError
from ..hashing import digest
from ..jobs import Arm, Fold
from ..lazy import np, pd
from ..signals import Array
from ..specialists import Context, Predictor, Specialist
from ..views import Aligner, View
from .access import in_batch
from .cache import Cache
from .corpus import Corpus


class Answer(NamedTuple):
    """What a model gave in one fold."""

    probabilities: Array  # (scored epochs, classes), holdout after holdout
    facts: dict[str, Any]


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
    def gather(corpus: Corpus, views: Iterable[View], rows: Iterable[Rows], needed_next: Iterable[View] = ()) -> Pool:
        needed = np.zeros(len(corpus.index), bool)
        for part in rows:
            needed[part.numbers] = True
        numbers, index = np.flatnonzero(needed), corpus.index
        sessions, recordings = (
            index.groupby(["group", name], sort=False).ngroup() for name in ("session", "recording")
        )
        columns = (index["label"], index["source"], index["group"], sessions, recordings, index["onset"])
        labels, datasets, groups, sessions, recordings, onsets = (column.to_numpy()[numbers] for column in columns)
        features = corpus.features(views, numbers, needed_next)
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

    def run(self, pool: Pool) -> dict[str, Answer | NotPossibleError]:
        """Each model's answer for all holdouts, or why an optional one has none."""
        cohort = pool.take(self.train, self.reserved)
        shared: dict[Any, Any] = {}
        answers: dict[str, Answer | NotPossibleError] = {}
        # Members first, so that a fault is put down to the member and not to its combination.
        for key, (model, aligner, cache) in sorted(self.models.items(), key=lambda item: bool(item[1][0].parts())):
            try:
                predictor = Context(self.seed, aligner, shared).fit(model, cohort)
                answers[key] = self._answer(predictor, model, model.access(aligner), pool)
                cache.put(key, answers[key])
            except NotPossibleError as error:
                if key in self.required:
                    raise
                answers[key] = NotPossibleError(str(error))  # without the traceback, which holds the features
            except ValueError as error:
                if "read-only" not in str(error):
                    raise
                raise MindloadError(f"'{model.label}' writes into shared features. It must copy them first.") from error
        return answers

    def _answer(self, predictor: Predictor, model: Specialist, access: Access, pool: Pool) -> Answer:
        parts, seconds = [], 0.0
        for scored, known in self.holdouts:
            adapted = predictor if access == "none" else _adapted(predictor, model, access, pool, known)
            probabilities, own_seconds = _predicted(adapted, model, _only(model, pool.take(_unlabelled(scored))))
            parts.append(probabilities)
            seconds += own_seconds
        probabilities = np.concatenate(parts)
        return Answer(probabilities, predictor.facts() | {"seconds_per_epoch": seconds / len(probabilities)})


def _unlabelled(numbers: Array) -> Rows:
    return Rows(numbers, np.full(len(numbers), -1))


def _adapted(predictor: Predictor, model: Specialist, access: Access, pool: Pool, known: Rows) -> Predictor:
    if not len(known.numbers):
        raise MindloadError(
            f"'{model.label}' needs {access} epochs of each new person, and this evaluator sets none aside."
        )
    return predictor.adapt(*_only(model, pool.take(known)).visible(access))


def _predicted(predictor: Predictor, model: Specialist, scored: Cohort) -> tuple[Array, float]:
    """Probabilities of shape (epochs, classes), and the seconds that they took."""
    order = content_order(scored.features)  # which says nothing of an epoch's recording or time
    seconds = 0.0

    def predict(rows: slice) -> Array:
        nonlocal seconds
        features = {view: values[order[rows]] for view, values in scored.features.items()}
        started = time.perf_counter()
        probabilities = predictor.predict(features)
        seconds = time.perf_counter() - started  # the last call is the one for the whole batch
        return probabilities

    probabilities = in_batch(model, predict, len(scored)).astype(float)
    if probabilities.shape != (len(scored), len(scored.classes)) or not np.isfinite(probabilities).all():
        raise MindloadError(
            f"The specialist '{model.label}' did not give a finite probability for each epoch and class."
        )
    return probabilities[np.argsort(order)], seconds


def _only(model: Specialist, cohort: Cohort) -> Cohort:
    return replace(cohort, features={view.source.id: view.of(cohort.features) for view in model.views()})
