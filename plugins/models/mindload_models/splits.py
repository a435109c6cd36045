"""Inner folds: splits of a training cohort that keep each subject on one side."""

from __future__ import annotations

from mindload import Cohort, NotPossibleError
from mindload.lazy import np, sklearn
from mindload.specialists import Split


def inner_splits(cohort: Cohort, count: int) -> list[Split]:
    """Up to `count` splits that validate on the target's subjects only. Sources always train.

    Without target subjects they validate on the sources. A single subject is split into stretches of time.
    """
    everyone = np.arange(len(cohort))
    rows = everyone[cohort.datasets == 0] if (cohort.datasets == 0).any() else everyone
    groups, labels = cohort.groups[rows], cohort.labels[rows]
    subjects = len(np.unique(groups))
    smallest_class = np.unique(labels, return_counts=True)[1].min()
    if subjects > 1:
        folds = sklearn.model_selection.GroupKFold(min(count, subjects)).split(rows, groups=groups)
    elif smallest_class > 1:
        folds = sklearn.model_selection.StratifiedKFold(min(count, smallest_class)).split(rows, labels)
    else:
        folds = ()
    splits = [(np.setdiff1d(everyone, rows[test], assume_unique=True), rows[test]) for _, test in folds]
    classes = len(cohort.classes)
    usable = [(train, test) for train, test in splits if len(np.unique(cohort.labels[train])) == classes]
    if len({label for _, test in usable for label in np.unique(cohort.labels[test])}) < classes:
        raise NotPossibleError(
            "Inner folds need each class in at least two training subjects. Add subjects, or choose a model without "
            "inner folds, such as riemann or csp."
        )
    return usable
