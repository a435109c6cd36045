"""Drawing each subject's epochs, and holding subjects out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from mindload import Array, Fold, Holdout, NotPossibleError
from mindload.lazy import np, pd

Budget: TypeAlias = int | Literal["all"]
UNLABELLED_EPOCHS = 400  # the most that an arm with unlabelled access sees of a person


def draw(index: pd.DataFrame, budget: Budget, seed: int) -> pd.DataFrame:
    """At most `budget` epochs of each subject, with the classes in their own proportions.

    A subject's draw depends on the seed and their class sizes alone: not on names, nor on who else takes part.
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
    quotas = np.maximum(exact.astype(int), 1)
    while (missing := budget - quotas.sum()) != 0:
        quotas[np.argmax(exact - quotas) if missing > 0 else np.argmax(quotas)] += np.sign(missing)
    generator = np.random.default_rng([seed, *counts])
    parts = [
        generator.permutation(np.flatnonzero(labels == label))[:quota]
        for label, quota in zip(classes, quotas, strict=True)
    ]
    return np.concatenate(parts)


def unlabelled_draw(person: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Epochs of one person, drawn without regard to their labels."""
    return person.iloc[np.sort(np.random.default_rng(seed).permutation(len(person))[:UNLABELLED_EPOCHS])]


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
            parts = [
                np.sort(part) for part in np.array_split(np.random.default_rng(seed).permutation(targets), self.count)
            ]
        for held_out in parts:
            holdouts = tuple(
                Holdout(
                    drawn[groups == group],
                    unlabelled_draw(index[index["group"] == group], seed) if self.unlabelled else None,
                )
                for group in held_out
            )
            yield Fold(drawn[~np.isin(groups, held_out)], holdouts)
