"""An arm's mean scores with their intervals, as columns of a table."""

from __future__ import annotations

from collections.abc import Mapping

from mindload.engine import mean_interval, shares_training
from mindload.lazy import pd

CHANCE = 0.5
CHANCE_LIMIT = 0.55
METRIC_NAMES = {"auc": "AUC", "macro_f1": "macro-F1"}
CAPTION = "Means over people, with 95% intervals."


def interval(name: str, values: pd.Series, lowest: float = -1, shared_training: bool = True) -> dict[str, float]:
    """The columns NAME, NAME_low and NAME_high, from values whose index has the level `subject`."""
    means = values.groupby("subject").mean().dropna()
    ends = mean_interval(means.to_numpy(), shared_training, (lowest, 1))
    return dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))


def mean_scores(scores: pd.DataFrame) -> dict[str, float]:
    """`subjects`, then `auc` and `macro_f1`, each with `_low` and `_high`. A subject counts once."""
    row = {"subjects": scores.dropna(subset="auc")["subject"].nunique()}
    for metric in METRIC_NAMES:
        row |= interval(metric, scores.set_index("subject")[metric], 0, shares_training(scores))
    return row


def mean_gains(gains: pd.DataFrame) -> dict[str, float]:
    """`auc_gain` and `macro_f1_gain`, each with `_low` and `_high`, from differences by seed and subject."""
    return interval("auc_gain", gains["auc"]) | interval("macro_f1_gain", gains["macro_f1"])


def interval_roles(column: str) -> dict[str, str]:
    """The options of a figure that draws a column with its interval."""
    return {"value": column, "low": f"{column}_low", "high": f"{column}_high"}


def above_chance(means: Mapping[str, float]) -> bool:
    return means["auc"] > CHANCE_LIMIT and means["auc_low"] > CHANCE


def in_words(row: Mapping[str, float], column: str) -> str:
    """A value with its interval, for a sentence."""
    return f"{row[column]:z.2f} (95% interval {row[f'{column}_low']:z.2f} to {row[f'{column}_high']:z.2f})"


def worded(means: Mapping[str, float]) -> str:
    return f"AUC {means['auc']:.3f}, 95% interval {means['auc_low']:.3f} to {means['auc_high']:.3f}"
