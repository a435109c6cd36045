"""Paired tests between arms. A subject counts once: their scores are averaged over seeds first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from mindload import METRICS, Array
from mindload.lazy import np, pd, scipy

ALPHA = 0.05


def paired_test(differences: Array) -> dict[str, float]:
    """The mean difference with its 95% t interval, Cohen's dz, and the two-sided Wilcoxon p."""
    differences = np.round(differences, 12)  # scores are ratios, and rounding noise must not break their ties
    count = len(differences)
    mean = float(differences.mean()) if count else math.nan
    spread = float(differences.std(ddof=1)) if count > 1 else math.nan
    margin = scipy.stats.t.ppf(1 - ALPHA / 2, count - 1) * spread / math.sqrt(count) if count > 1 else math.nan
    return {
        "n": count,
        "difference": mean,
        "ci_low": mean - margin,
        "ci_high": mean + margin,
        "dz": mean / spread if spread > 1e-12 else math.nan,
        "p": wilcoxon_p(differences),
    }


def wilcoxon_p(differences: Array) -> float:
    if len(differences) < 2:
        return math.nan
    differences = np.round(differences, 12)
    return float(scipy.stats.wilcoxon(differences).pvalue) if np.count_nonzero(differences) > 1 else 1.0


def compare(scores: pd.DataFrame, reference: pd.DataFrame, metrics: Sequence[str] = METRICS) -> list[dict[str, Any]]:
    """Rows of comparisons.csv for one arm's scores minus another's, on the subjects that both have scored."""
    first, second = (table.set_index(["seed", "subject"])[list(metrics)] for table in (scores, reference))
    rows = []
    for metric, column in (first - second).items():
        differences = column.unstack("seed").dropna(how="all").to_numpy()
        test = paired_test(np.nanmean(differences, axis=1))
        by_seed = [seed[~np.isnan(seed)] for seed in differences.T]
        agreeing = [seed for seed in by_seed if len(seed) and np.sign(seed.mean()) == np.sign(test["difference"])]
        rows.append(
            {
                "arm": scores["arm"].iloc[0],
                "reference": reference["arm"].iloc[0],
                "metric": metric,
                **test,
                "seeds": len(by_seed),
                "seeds_same_direction": len(agreeing),
                "seeds_significant": sum(wilcoxon_p(seed) < ALPHA for seed in agreeing),
            }
        )
    return rows
