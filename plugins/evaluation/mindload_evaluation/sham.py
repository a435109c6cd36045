"""The sham control: the same design, with the workload taken out.

Where each class is a recording, a method that looks at the held-out person can score well by telling recordings apart,
for instance by their lengths. The sham lets chance decide, per subject, which condition plays which class. All that
such a method can see is still there, and a score above 0.5 can no longer come from workload.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mindload import Arm, Array, Fold, Holdout, NotPossibleError, Summary
from mindload.jobs import Outcome, Skip
from mindload.lazy import np, pd

from .intervals import above_chance, mean_scores, worded
from .splits import Folds, person

FEWEST_EPOCHS = 3  # per class, once shrunk
FEWEST_SUBJECTS = 3  # for an interval that could fail an arm
VERDICTS = ("", "passed", "not testable", "failed")  # from best to worst


def sham_name(arm: str) -> str:
    return f"{arm} (sham)"


def sham_arm(arm: Arm) -> Arm:
    return replace(arm, name=sham_name(arm.name), folds=Sham(arm.folds), optional=True)


@dataclass(frozen=True)
class Sham:
    """An arm's own folds, on recast conditions. Each held-out person is scored under every cyclic casting."""

    folds: Folds

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        classes = index["label"].max() + 1
        castings = [list(self.folds(recast(index, seed, shift), seed)) for shift in range(classes)]
        holdouts: dict[tuple[int, int], list[Holdout]] = defaultdict(list)
        for shift, folds in enumerate(castings):
            for held in (held for fold in folds for held in fold.holdouts):
                holdouts[person(held), held.repeat].append(replace(held, repeat=held.repeat * classes + shift))
        complete = {key: own for key, own in holdouts.items() if len(own) == classes}
        if len({group for group, _ in complete}) < FEWEST_SUBJECTS:
            raise NotPossibleError(
                f"It needs {FEWEST_SUBJECTS} subjects in whom every condition could play every class."
            )
        for fold in castings[0]:
            if scored := [cast for held in fold.holdouts for cast in complete.get((person(held), held.repeat), [])]:
                yield replace(fold, holdouts=tuple(scored))


def recast(index: pd.DataFrame, seed: int, shift: int) -> pd.DataFrame:
    """The index with each subject's classes permuted, and all shrunk alike until any of them fits any role."""
    labels, blocks = index["label"].to_numpy(), index["block"].to_numpy()
    classes, cast = labels.max() + 1, np.full(len(index), -1)
    for group, rows in index.groupby("group").indices.items():
        counts = np.bincount(labels[rows], minlength=classes)
        sizes = np.round(counts * counts.min() / counts.max()).astype(int)
        if sizes.min() >= FEWEST_EPOCHS:
            players = np.roll(np.random.default_rng([seed, group]).permutation(classes), shift)
            for role, player in enumerate(players):
                own = rows[labels[rows] == player]
                cast[own[_beginnings(blocks[own], sizes[role])]] = role
    if (cast < 0).all():
        raise NotPossibleError(f"No subject keeps {FEWEST_EPOCHS} epochs of each class once conditions can swap roles.")
    # A condition that was no candidate for a baseline must be able to play that role.
    return index.assign(label=cast, baseline=index["baseline"] | (cast != labels))[cast >= 0]


def _beginnings(blocks: Array, count: int) -> Array:
    """Positions of `count` epochs, as if each block had been stopped early."""
    _, first, owner, sizes = np.unique(blocks, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort((np.arange(len(blocks)) - first[owner]) / sizes[owner], kind="stable")[:count]


def with_verdicts(summary: Summary, outcomes: Sequence[Outcome], shams: Mapping[str, Outcome | Skip]) -> Summary:
    """The summary with each arm's sham beside its scores and its tests. The shams are no arms of their own there."""
    if not outcomes:
        return summary
    ran = {outcome.job.name for outcome in outcomes}
    judged = {name: _judged(name, sham) for name, sham in shams.items() if name in ran}
    verdicts = {name: verdict for name, (verdict, _) in judged.items()}
    scores = _together(summary.scores, [outcome.scores for outcome in outcomes])
    sham_aucs = {
        (name, seed, subject): auc
        for name, sham in shams.items()
        if isinstance(sham, Outcome)
        for seed, subject, auc in sham.scores[["seed", "subject", "auc"]].itertuples(index=False)
    }
    keys = scores[["arm", "seed", "subject"]].itertuples(index=False, name=None)
    summary.scores = scores.assign(
        sham_auc=[sham_aucs.get(key, np.nan) for key in keys], sham=[verdicts.get(arm, "") for arm in scores["arm"]]
    )
    summary.predictions = _together(summary.predictions, [outcome.predictions for outcome in outcomes])
    for test in summary.tests:
        test["sham"] = max((verdicts.get(test[side], "") for side in ("arm", "reference")), key=VERDICTS.index)
        if test["sham"] == "failed":
            test["family"] = False
    summary.notes += [note for _, note in judged.values()]
    return summary


def _together(own: pd.DataFrame | None, tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)], ignore_index=True) if own is None else own


def _judged(name: str, sham: Outcome | Skip) -> tuple[str, str]:
    """The verdict, and a sentence on it."""
    if isinstance(sham, Skip):
        return "not testable", f"The sham of '{name}' is not testable, so its score is unchecked."
    # The narrower interval is the stricter one here: it fails an arm sooner.
    means = mean_scores(sham.scores.assign(shared_training=False))
    if above_chance(means):
        return "failed", f"'{name}' fails the sham ({worded(means)}): it tells recordings apart, which is no gain."
    return "passed", f"'{name}' passes the sham ({worded(means)})."
