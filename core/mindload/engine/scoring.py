"""Scores per subject, their intervals, and the one correction of a run's tests."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..constants import ALPHA, METRICS
from ..lazy import np, pd, scipy
from ..signals import Array


def score(labels: Array, probabilities: Array) -> dict[str, float]:
    """Macro one-against-rest AUC, macro-F1 and balanced accuracy over the classes present; NaN with a single class."""
    present = np.unique(labels)
    if len(present) < 2:
        return dict.fromkeys(METRICS, math.nan)
    truth = labels == present[:, None]
    chosen = probabilities.argmax(axis=1) == present[:, None]
    hits = (truth & chosen).sum(axis=1)
    return {
        "auc": float(
            np.mean([_auc(mask, probabilities[:, label]) for label, mask in zip(present, truth, strict=True)])
        ),
        "macro_f1": float(np.mean(2 * hits / (truth.sum(axis=1) + chosen.sum(axis=1)))),
        "balanced_accuracy": float(np.mean(hits / truth.sum(axis=1))),
    }


def _auc(positive: Array, values: Array) -> float:
    # scikit-learn's checks cost 50 times this sum, and a rerun scores thousands of subjects and arms.
    others = np.sort(values[~positive])
    below = np.searchsorted(others, values[positive], "left") + np.searchsorted(others, values[positive], "right")
    return float(below.mean() / (2 * len(others)))


def subject_scores(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """A row per seed and subject of one arm's predictions. A subject's repeats are scored apart and averaged."""
    labels = pd.Index(classes).get_indexer(predictions["label"])
    probabilities = predictions[[f"p_{name}" for name in classes]].to_numpy()
    groups = predictions.groupby(["seed", "subject", "repeat"], sort=False).indices
    rows = [
        {"seed": seed, "subject": subject, "n_epochs": len(own), **score(labels[own], probabilities[own])}
        for (seed, subject, _), own in sorted(groups.items(), key=lambda group: group[1][0])
    ]
    totals = {"n_epochs": "sum", **dict.fromkeys(METRICS, "mean")}
    return pd.DataFrame(rows).groupby(["seed", "subject"], sort=False, as_index=False).agg(totals)


def standard_error(spread: Any, count: Any, shared_training: Any) -> Any:
    """Of a mean over `count` subjects whose scores have the SD `spread`. It works on numbers and on columns.

    With `shared_training`, each subject also trains the models that score the others. Every pair then meets in two
    folds, which doubles the mean's variance when there is nothing to learn. Nadeau and Bengio (2003) add that term.
    """
    return spread * np.sqrt(1 / count + shared_training / np.maximum(count - 1, 1))


def mean_interval(
    values: Array, shared_training: bool, limits: tuple[float, float] = (-math.inf, math.inf)
) -> tuple[float, float, float]:
    """The mean of one value per subject, and the ends of its 95% t interval, kept within `limits`."""
    count = len(values)
    mean = float(values.mean()) if count else math.nan
    if count < 2:
        return mean, math.nan, math.nan
    error = standard_error(values.std(ddof=1), count, shared_training)
    margin = float(scipy.special.stdtrit(count - 1, 1 - ALPHA / 2) * error)
    return mean, float(max(mean - margin, limits[0])), float(min(mean + margin, limits[1]))


def shares_training(scores: pd.DataFrame) -> bool:
    """Whether these scores' subjects train one another's models. Scores that do not say are taken to."""
    return "shared_training" not in scores or bool(scores["shared_training"].any())


def in_family(tests: pd.DataFrame) -> pd.Series:
    """Which tests their evaluator has not set aside."""
    return tests["family"].ne(False) if "family" in tests else pd.Series(True, tests.index)


def corrected(tests: pd.DataFrame) -> pd.DataFrame:
    """Add Benjamini-Hochberg and Holm p-values per metric. A test without a p, or with `family` false, stays out."""
    tests = tests.assign(p_bh=np.nan, p_holm=np.nan)
    for _, family in tests[tests["p"].notna() & in_family(tests)].groupby("metric"):
        p = family["p"].to_numpy(float)
        tests.loc[family.index, "p_bh"] = scipy.stats.false_discovery_control(p)
        tests.loc[family.index, "p_holm"] = holm(p)
    return tests


def holm(p: Array) -> Array:
    # statsmodels collects all garbage on each call, which takes longer than the rest of a small run.
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
