"""Paired tests between arms. A subject counts once: their scores are averaged over seeds first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from mindload import METRICS, Array
from mindload.lazy import np, pd, scipy

ALPHA = 0.05
DECIMALS = 12  # scores are ratios, and rounding noise must not break their ties
ENUMERATED = 13  # up to this many differences, SciPy deals with ties by trying every choice of signs


def mean_interval(values: Array) -> tuple[float, float, float]:
    """The mean, and the ends of its 95% t interval."""
    count = len(values)
    mean = float(values.mean()) if count else math.nan
    if count < 2:
        return mean, math.nan, math.nan
    margin = float(scipy.special.stdtrit(count - 1, 1 - ALPHA / 2) * values.std(ddof=1) / math.sqrt(count))
    return mean, mean - margin, mean + margin


def paired_test(differences: Array) -> dict[str, float]:
    """The mean difference with its 95% t interval, Cohen's dz, and the two-sided Wilcoxon p."""
    differences = np.round(differences, DECIMALS)
    mean, low, high = mean_interval(differences)
    spread = float(differences.std(ddof=1)) if len(differences) > 1 else math.nan
    return {
        "n": len(differences),
        "difference": mean,
        "ci_low": low,
        "ci_high": high,
        "dz": mean / spread if spread > 10.0**-DECIMALS else math.nan,
        "p": wilcoxon_p(differences),
    }


def wilcoxon_p(differences: Array) -> float:
    if len(differences) < 2:
        return math.nan
    differences = np.round(differences, DECIMALS)
    if len(nonzero := differences[differences != 0]) < 2:
        return 1.0
    if len(differences) > ENUMERATED:
        return float(scipy.stats.wilcoxon(differences).pvalue)
    # The same p as `wilcoxon` gives, which ranks anew for each choice of signs and takes a second over it.
    ranks = scipy.stats.rankdata(np.abs(nonzero))
    signs = 1 - 2 * ((np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks))) & 1)
    return float(np.mean(np.abs(signs @ ranks) >= abs(np.sign(nonzero) @ ranks)))


def by_subject(scores: pd.DataFrame, metrics: Sequence[str] = METRICS) -> pd.DataFrame:
    """An arm's scores, indexed so that subtracting another's pairs them by seed and subject."""
    return scores.set_index(["seed", "subject"])[list(metrics)]


def difference_tests(differences: pd.DataFrame) -> list[dict[str, Any]]:
    """A test per column. The index has the level `seed`, and its other levels name the subject."""
    rows = []
    for metric, column in differences.items():
        table = column.unstack("seed").dropna(how="all").to_numpy(float)
        test = paired_test(np.nanmean(table, axis=1))
        by_seed = [seed[~np.isnan(seed)] for seed in table.T]
        direction = np.sign(round(test["difference"], DECIMALS))
        agreeing = [seed for seed in by_seed if len(seed) and direction * round(seed.mean(), DECIMALS) > 0]
        rows.append(
            {
                "metric": metric,
                **test,
                "seeds": len(by_seed),
                "seeds_same_direction": len(agreeing),
                "seeds_significant": sum(wilcoxon_p(seed) < ALPHA for seed in agreeing),
            }
        )
    return rows


def compare(scores: pd.DataFrame, reference: pd.DataFrame, metrics: Sequence[str] = METRICS) -> list[dict[str, Any]]:
    """Rows of comparisons.csv for one arm's scores minus another's, on the subjects that both have scored."""
    names = {"arm": scores["arm"].iloc[0], "reference": reference["arm"].iloc[0]}
    return [names | test for test in difference_tests(by_subject(scores, metrics) - by_subject(reference, metrics))]
