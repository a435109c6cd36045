"""An arm's mean scores with their intervals, for the tables of controls and curves."""

from __future__ import annotations

from collections.abc import Mapping

from mindload.engine import mean_interval, shares_training
from mindload.lazy import pd

CHANCE_LIMIT = 0.55
CAPTION = "Means over subjects, with 95% intervals."


def mean_scores(scores: pd.DataFrame) -> dict[str, float]:
    """`subjects`, then `auc` and `macro_f1`, each with `_low` and `_high`. A subject counts once."""
    means = scores.groupby("subject")[["auc", "macro_f1"]].mean().dropna()
    row: dict[str, float] = {"subjects": len(means)}
    for metric, column in means.items():
        interval = mean_interval(column.to_numpy(), shares_training(scores), (0, 1))
        row |= zip((metric, f"{metric}_low", f"{metric}_high"), interval, strict=True)
    return row


def above_chance(means: Mapping[str, float]) -> bool:
    return means["auc"] > CHANCE_LIMIT and means["auc_low"] > 0.5


def worded(means: Mapping[str, float]) -> str:
    return f"AUC {means['auc']:.3f}, 95% interval {means['auc_low']:.3f} to {means['auc_high']:.3f}"
