"""Drawing each subject's epochs, and holding subjects out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from mindload import Aligner, Arm, Array, Experiment, Fold, Holdout, NotPossibleError
from mindload.constants import UNLABELLED_EPOCHS
from mindload.engine import FEWEST_EPOCHS
from mindload.jobs import Folds
from mindload.lazy import np, pd

Budget: TypeAlias = int | Literal["all"]
FoldCount: TypeAlias = Annotated[
    Literal["all"] | Annotated[int, Field(ge=2)],
    Field(description="Hold the target's subjects out in this many groups; all is one at a time."),
]
MOST_ROWS = 100_000_000  # folds × epochs, which grows with the square of the cohort: 1,000 subjects of 100 epochs
USUAL_EPOCHS = 100  # what a subject is taken to have at least, until preprocessing has counted them


def fold_count(folds: FoldCount) -> int | None:
    """The setting as `SubjectFolds` takes it."""
    return None if folds == "all" else folds


def held_out_words(folds: FoldCount) -> str:
    """Who is held out, for the methods."""
    return "each subject in turn" if folds == "all" else f"each of {folds} groups of subjects"


def draw(index: pd.DataFrame, budget: Budget, seed: int) -> pd.DataFrame:
    """At most `budget` epochs of each subject, with the classes in their own proportions.

    A subject's draw depends on the seed and their class sizes alone: not on names, nor on who else takes part.

    Parameters
    ----------
    index : DataFrame
        A row per epoch, as an arm's `folds` get it, or any selection of those rows. It reads `group` and `label`.
    budget : int or "all"
        Usually `experiment.epochs_per_subject`. A rare class gets at least a tenth of it, if it has that many epochs.
    seed : int

    Returns
    -------
    drawn : DataFrame
        The chosen rows, with their columns, order and row labels.
    """
    if budget == "all" or index.empty:
        return index
    labels = index["label"].to_numpy()
    chosen = [rows[_stratified(labels[rows], budget, seed)] for rows in index.groupby("group").indices.values()]
    return index.iloc[np.sort(np.concatenate(chosen))]


def _stratified(labels: Array, budget: int, seed: int) -> Array:
    if len(labels) <= budget:
        return np.arange(len(labels))
    classes, counts = np.unique(labels, return_counts=True)
    exact = counts * budget / len(labels)
    # A rare class gets a tenth of the budget, or its score would rest on a handful of epochs.
    least = np.minimum(counts, max(1, budget // max(10, len(classes))))
    quotas = np.maximum(exact.astype(int), least)
    while quotas.sum() < budget:
        quotas[np.argmax(exact - quotas)] += 1
    while quotas.sum() > budget:
        quotas[np.argmax(quotas)] -= 1
    generator = np.random.default_rng([seed, *counts])
    parts = [
        generator.permutation(np.flatnonzero(labels == label))[:quota]
        for label, quota in zip(classes, quotas, strict=True)
    ]
    return np.concatenate(parts)


def holdout_of(scored: pd.DataFrame, index: pd.DataFrame, unlabelled: bool, seed: int) -> Holdout:
    """One person's epochs to score and, if `unlabelled`, a draw of theirs from `index` that disregards the labels."""
    if not unlabelled:
        return Holdout(scored)
    own = index[index["group"] == scored["group"].iloc[0]]
    chosen = np.random.default_rng(seed).permutation(len(own))[:UNLABELLED_EPOCHS]
    return Holdout(scored, own.iloc[np.sort(chosen)])


@dataclass(frozen=True)
class SubjectFolds:
    """Hold out each target subject, alone or in one of `count` groups, and train on everyone else."""

    budget: Budget
    sources: bool = True  # whether the sources' subjects train too
    count: int | None = None
    unlabelled: bool = False  # whether to set out unlabelled epochs of each held-out person

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        drawn = draw(index if self.sources else index[index["source"] == 0], self.budget, seed)
        targets = drawn.loc[drawn["source"] == 0, "group"].unique()
        if len(targets) < 2:
            raise NotPossibleError(
                "Holding out a subject needs at least two subjects with usable recordings, and there is one."
            )
        groups = drawn["group"].to_numpy()
        if self.count is None or self.count >= len(targets):
            parts = list(targets[:, None])
        else:
            shuffled = np.random.default_rng(seed).permutation(targets)
            parts = [np.sort(part) for part in np.array_split(shuffled, self.count)]
        _check_rows(len(parts), len(drawn))
        for held_out in parts:
            holdouts = tuple(holdout_of(drawn[groups == group], index, self.unlabelled, seed) for group in held_out)
            yield Fold(drawn[~np.isin(groups, held_out)], holdouts)


def _check_rows(folds: int, epochs: int) -> None:
    rows = folds * epochs
    if rows > MOST_ROWS:
        raise NotPossibleError(
            f"{folds:,} folds of {epochs:,} epochs train on {rows:,} epochs a seed, and the limit is "
            f"{MOST_ROWS:,}. Use --evaluator kfold, or lower --epochs-per-subject."
        )


def check_sizes(arms: Iterable[Arm]) -> None:
    """Refuse too many folds from the list of recordings alone, before any is read."""
    subjects = cache(lambda dataset: len({recording.subject for recording in dataset.selected()}))
    for arm in arms:
        folds = arm.folds
        if isinstance(folds, SubjectFolds):
            targets, others = subjects(arm.data.dataset), sum(map(subjects, arm.data.sources if folds.sources else ()))
            epochs = USUAL_EPOCHS if folds.budget == "all" else min(folds.budget, USUAL_EPOCHS)
            _check_rows(min(folds.count or targets, targets), (targets + others) * epochs)


@dataclass(frozen=True)
class SourceFold:
    """One fit on the sources alone, which scores the target's subjects. One who is in a source too gets their own."""

    budget: Budget
    unlabelled: bool = False  # whether to set out unlabelled epochs of each scored person

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        drawn = draw(index, self.budget, seed)
        sources, strangers = drawn[drawn["source"] != 0], []
        for _, scored in drawn[drawn["source"] == 0].groupby("group"):
            holdout = holdout_of(scored, index, self.unlabelled, seed)
            if scored["person"].isin(sources["person"]).any():
                yield Fold(sources, (holdout,))  # the runner takes this person out of the sources
            else:
                strangers.append(holdout)
        if strangers:
            yield Fold(sources, tuple(strangers))


@dataclass(frozen=True)
class TaskFolds:
    """Folds that train on one task, a condition of the target's highest class, and score each of several.

    All keep the lowest class. A holdout's `repeat`, modulo the number of scored tasks, is the place of its task.
    """

    folds: Folds
    trained_on: str
    scored_on: tuple[str, ...]

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        sizes = index.groupby(["group", "condition"])["label"].transform("size")
        scorable = index[(sizes >= FEWEST_EPOCHS) | (index["label"] == 0)]
        holdouts = defaultdict(list)
        for place, task in enumerate(self.scored_on):
            for fold in self.folds(_one_task(scorable, task), seed):
                for held in fold.holdouts:
                    holdouts[person(held)].append(replace(held, repeat=held.repeat * len(self.scored_on) + place))
        for fold in self.folds(_one_task(index, self.trained_on), seed):
            people = dict.fromkeys(map(person, fold.holdouts))
            yield replace(fold, holdouts=tuple(held for group in people for held in holdouts[group]))


def _one_task(index: pd.DataFrame, task: str) -> pd.DataFrame:
    return index[(index["condition"] == task) | (index["label"] == 0) | (index["source"] != 0)]


def wrapped(folds: Folds, wrapper: Callable[[Folds], Folds]) -> Folds:
    """The folds in a wrapper that alters the index. It must see one task at a time, so it goes inside `TaskFolds`."""
    return replace(folds, folds=wrapper(folds.folds)) if isinstance(folds, TaskFolds) else wrapper(folds)


def reserves(aligner: Aligner | None) -> bool:
    """Whether it adapts on blocks that must then be neither scored nor trained on."""
    return aligner is not None and aligner.access in ("baseline", "labelled")


@dataclass(frozen=True)
class Reserving:
    """Folds without the blocks that an aligner adapts on. A person who has none to give is not scored."""

    folds: Folds
    aligner: Aligner
    widest: Aligner | None = None  # one that reserves more, if arms are to score the same epochs

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        reserved, rest = _set_aside(index, self.aligner, seed)
        if self.widest:
            rest = _set_aside(index, self.widest, seed)[1]
        own = dict(list(reserved.groupby("group")))
        for fold in self.folds(rest, seed):
            holdouts = tuple(replace(held, known=own[person(held)]) for held in fold.holdouts if person(held) in own)
            if holdouts:
                yield Fold(fold.train, holdouts, reserved[reserved["group"].isin(fold.train["group"])])


def everyone(experiment: Experiment, aligner: Aligner | None, index: pd.DataFrame, seed: int) -> Fold:
    """A fold that holds nobody out. Each subject gives the epochs that they give to a fold of `loso`."""
    reserved, rest = None, index
    if aligner and reserves(aligner):
        with suppress(NotPossibleError):  # spare blocks are needed to score such an aligner, and not to fit it
            reserved, rest = _set_aside(index, aligner, seed)
    return Fold(draw(rest, experiment.epochs_per_subject, seed), (), reserved)


def person(holdout: Holdout) -> int:
    return int(holdout.scored["group"].iloc[0])


def _set_aside(index: pd.DataFrame, aligner: Aligner, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    reserved = aligner.reserve(index, seed)
    return reserved, index[~index["block"].isin(reserved["block"])]
