"""Paired tests between arms. A subject counts once: their scores are averaged over seeds first."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mindload import Array
from mindload.constants import ALPHA, METRICS
from mindload.engine import mean_interval, shares_training, standard_error
from mindload.jobs import HypothesisTest
from mindload.lazy import np, pd, scipy

DECIMALS = 12  # scores are ratios, and rounding noise must not break their ties
ENUMERATED = 13  # up to this many differences, SciPy deals with ties by trying every choice of signs


class DifferenceTest(HypothesisTest, total=False):
    """A test with the columns that this plugin adds to comparisons.csv."""

    p_wilcoxon: float
    shared_training: bool
    seeds: int
    seeds_same_direction: int
    seeds_significant: int
    test: str
    question: str
    dataset: str
    labels: str
    source: str


def paired_test(differences: Array, shared_training: bool, largest: float = math.inf) -> DifferenceTest:
    """The mean difference with its 95% interval, Cohen's dz, and two two-sided p-values.

    `p_wilcoxon` is the paper's. It takes the subjects to be independent, so where they train one another's models, `p`
    comes from the corrected t-test instead. `largest` is the most that a difference can be.
    """
    differences = np.round(differences, DECIMALS)
    mean, low, high = mean_interval(differences, shared_training, (-largest, largest))
    spread = float(differences.std(ddof=1)) if len(differences) > 1 else math.nan
    by_ranks = wilcoxon_p(differences)
    return {
        "n": len(differences),
        "difference": mean,
        "ci_low": low,
        "ci_high": high,
        "dz": mean / spread if spread > 10.0**-DECIMALS else math.nan,
        "p": corrected_t_p(differences) if shared_training else by_ranks,
        "p_wilcoxon": by_ranks,
        "shared_training": shared_training,
    }


def corrected_t_p(differences: Array) -> float:
    """The two-sided p of Nadeau and Bengio's corrected t-test, with one value per held-out subject."""
    count = len(differences)
    if count < 2:
        return math.nan
    differences = np.round(differences, DECIMALS)
    error = max(standard_error(differences.std(ddof=1), count, True), 10.0**-DECIMALS)
    p = 2 * scipy.special.stdtr(count - 1, -abs(differences.mean()) / error)
    # A few scores can agree closely by chance, so no result is surer than that all signs agree.
    all_agree = 2.0 ** (1 - np.count_nonzero(differences))
    return float(min(max(p, all_agree), 1))


def wilcoxon_p(differences: Array) -> float:
    if len(differences) < 2:
        return math.nan
    differences = np.round(differences, DECIMALS)
    nonzero = differences[differences != 0]
    if len(nonzero) < 2:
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


def difference_tests(differences: pd.DataFrame, shared_training: bool = True) -> list[DifferenceTest]:
    """A test per column. The index has the level `seed`, and its other levels name the subject."""
    p_of = corrected_t_p if shared_training else wilcoxon_p
    tests: list[DifferenceTest] = []
    for metric, column in differences.items():
        table = column.unstack("seed").dropna(how="all").to_numpy(float)
        test = paired_test(np.nanmean(table, axis=1), shared_training, largest=1)
        by_seed = [seed[~np.isnan(seed)] for seed in table.T]
        direction = np.sign(round(test["difference"], DECIMALS))
        agreeing = [seed for seed in by_seed if len(seed) and direction * round(seed.mean(), DECIMALS) > 0]
        test.update({"metric": metric, "seeds": len(by_seed), "seeds_same_direction": len(agreeing)})
        test["seeds_significant"] = sum(p_of(seed) < ALPHA for seed in agreeing)
        tests.append(test)
    return tests


def arm_tests(first: pd.DataFrame, second: pd.DataFrame, shared_training: bool = True) -> list[DifferenceTest]:
    """A test per metric of one arm's scores minus another's, both by seed and subject.

    Models that decode nothing still differ in macro-F1, by how evenly they guess. So that test must also show the arm
    ahead to be above chance in AUC, and its p is the larger of the two.
    """
    tests = difference_tests(first - second, shared_training)
    for test in tests:
        if test["metric"] == "macro_f1" and "auc" in first and test["n"] > 1:
            ahead = first if test["difference"] > 0 else second
            aucs = ahead["auc"].groupby("subject").mean().dropna().to_numpy()
            against_chance = paired_test(aucs - 0.5, shared_training)
            test["p"] = max(test["p"], against_chance["p"] if against_chance["difference"] > 0 else 1.0)
    return tests


def compare(scores: pd.DataFrame, reference: pd.DataFrame, metrics: Sequence[str] = METRICS) -> list[DifferenceTest]:
    """Rows of comparisons.csv for one arm's scores minus another's, on the subjects that both have scored."""
    shared_training = shares_training(scores) or shares_training(reference)
    tests = arm_tests(by_subject(scores, metrics), by_subject(reference, metrics), shared_training)
    return [{"arm": scores["arm"].iloc[0], "reference": reference["arm"].iloc[0], **test} for test in tests]
