"""The sham control: the same design, with the workload taken out.

Where each class is a recording, a method that looks at the held-out person can score well by telling recordings apart,
for instance by their lengths. In the sham, the conditions are randomly permuted within each subject before they are
assigned to classes. All that such a method can see is still there, and a score above 0.5 cannot come from workload.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from mindload import Array, Fold, Holdout, NotPossibleError
from mindload.jobs import Control, Folds, Outcome, Skip
from mindload.lazy import np, pd

from .intervals import above_chance, mean_scores, worded
from .splits import TaskFolds, person, wrapped

FEWEST_EPOCHS = 3  # per class, once the blocks are shortened
FEWEST_SUBJECTS = 3  # for an interval that could fail an arm


@dataclass(frozen=True)
class Sham:
    """A control that repeats the analysis with each person's conditions swapped at random. It should score at chance.

    These are an arm's own folds on permuted conditions. Each held-out person is scored under every cyclic shift.
    """

    folds: Folds

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        if isinstance(self.folds, TaskFolds):
            yield from wrapped(self.folds, Sham)(index, seed)
            return
        classes = index["label"].max() + 1
        by_shift = [list(self.folds(permute_conditions(index, seed, shift), seed)) for shift in range(classes)]
        holdouts: dict[tuple[int, int], list[Holdout]] = defaultdict(list)
        for shift, folds in enumerate(by_shift):
            for held in (held for fold in folds for held in fold.holdouts):
                holdouts[person(held), held.repeat].append(replace(held, repeat=held.repeat * classes + shift))
        complete = {key: own for key, own in holdouts.items() if len(own) == classes}
        if len({group for group, _ in complete}) < FEWEST_SUBJECTS:
            raise NotPossibleError(f"It needs {FEWEST_SUBJECTS} subjects whose conditions can all be permuted.")
        for fold in by_shift[0]:
            scored = [shifted for held in fold.holdouts for shifted in complete.get((person(held), held.repeat), [])]
            if scored:
                yield replace(fold, holdouts=tuple(scored))


def permute_conditions(index: pd.DataFrame, seed: int, shift: int) -> pd.DataFrame:
    """The index with each subject's conditions permuted among the classes, and that permutation rotated by `shift`.

    The blocks are shortened so that any condition can fill any class, and the ratio of the class sizes stays.
    """
    labels, blocks = index["label"].to_numpy(), index["block"].to_numpy()
    classes = labels.max() + 1
    permuted = np.full(len(index), -1)
    for group, rows in index.groupby("group").indices.items():
        counts = np.bincount(labels[rows], minlength=classes)
        sizes = np.round(counts * counts.min() / counts.max()).astype(int)
        if sizes.min() >= FEWEST_EPOCHS:
            permutation = np.roll(np.random.default_rng([seed, group]).permutation(classes), shift)
            for new, old in enumerate(permutation):
                own = rows[labels[rows] == old]
                permuted[own[_beginnings(blocks[own], sizes[new])]] = new
    if (permuted < 0).all():
        raise NotPossibleError(f"No subject keeps {FEWEST_EPOCHS} epochs of each class once conditions are permuted.")
    # Whichever condition lands in the lowest class must be able to serve as the baseline.
    return index.assign(label=permuted, baseline=index["baseline"] | (permuted != labels))[permuted >= 0]


def _beginnings(blocks: Array, count: int) -> Array:
    """Positions of `count` epochs, as if each block had been stopped early."""
    _, first, owner, sizes = np.unique(blocks, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort((np.arange(len(blocks)) - first[owner]) / sizes[owner], kind="stable")[:count]


def _judge(name: str, sham: Outcome | Skip) -> tuple[Literal["passed", "not testable", "failed"], str]:
    """The verdict, and a sentence on it."""
    if isinstance(sham, Skip):
        return "not testable", f"The sham of '{name}' is not testable, so its score is unchecked."
    # The narrower interval is the stricter one here: it fails an arm sooner.
    means = mean_scores(sham.scores.assign(shared_training=False))
    if above_chance(means):
        return "failed", f"'{name}' fails the sham ({worded(means)}): it tells recordings apart, which is no gain."
    return "passed", f"'{name}' passes the sham ({worded(means)})."


_WARNINGS = {"failed": "fails the sham: no gain", "not testable": "sham not testable"}
SHAM = Control("sham", accesses=("unlabelled", "baseline"), folds=Sham, judge=_judge, warnings=_WARNINGS)
