"""Tests, effect sizes and intervals. Each takes one value per person, and never a window."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from mindload import Array
from mindload.constants import ALPHA
from mindload.lazy import mne, np, pd, scipy

POWER = 0.8
MOST_PEOPLE = 100_000


class Difference(NamedTuple):
    """A two-sided test of one mean against another, with its 95% interval."""

    test: str = ""
    n: int = 0
    difference: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    dz: float = math.nan  # Cohen's dz within people; Cohen's d between them
    statistic: float = math.nan
    df: float = math.nan
    p: float = math.nan
    n_higher: float = math.nan  # people in whom the first is the higher


def paired(differences: Array) -> Difference:
    """Student's t-test on each person's difference."""
    found = Difference(
        "paired t-test", len(differences), float(differences.mean()), n_higher=int((differences > 0).sum())
    )
    if len(differences) < 2 or not np.ptp(differences):
        return found
    return _with_test(found, scipy.stats.ttest_1samp(differences, 0), differences.std(ddof=1))


def unpaired(first: Array, second: Array) -> Difference:
    """Welch's t-test on two groups of people."""
    found = Difference("Welch's t-test", len(first) + len(second), float(first.mean() - second.mean()))
    if min(len(first), len(second)) < 2 or not (np.ptp(first) or np.ptp(second)):
        return found
    pooled = np.concatenate([first - first.mean(), second - second.mean()]).std(ddof=2)
    return _with_test(found, scipy.stats.ttest_ind(first, second, equal_var=False), pooled)


def _with_test(found: Difference, result: Any, spread: float) -> Difference:
    low, high = map(float, result.confidence_interval(1 - ALPHA))
    outcome: dict[str, Any] = {"statistic": float(result.statistic), "df": float(result.df), "p": float(result.pvalue)}
    return found._replace(ci_low=low, ci_high=high, dz=float(found.difference / spread), **outcome)


def between_conditions(first: pd.Series, second: pd.Series) -> Difference:
    """Compare two conditions, each by subject with NaN for those who lack it: within people where most did both."""
    both = first.notna() & second.notna()
    if not first.count() or not second.count():
        return Difference()
    if 2 * both.sum() >= min(first.count(), second.count()):
        return paired((first - second)[both].to_numpy())
    return unpaired(first[~both].dropna().to_numpy(), second[~both].dropna().to_numpy())


def among_conditions(values: pd.DataFrame) -> Difference:
    """Whether three or more conditions differ at all. `values` has a row per subject and a column per condition."""
    complete = values.dropna().to_numpy()
    if len(complete) > 2 and np.ptp(np.diff(complete), axis=0).any():
        people, count = complete.shape
        f = float(mne.stats.f_mway_rm(complete, [count], "A")[0])
        # MNE's own correction leaves the conditions' means in the covariance, and so differs from the usual one.
        covariance = np.cov(complete - complete.mean(axis=1, keepdims=True), rowvar=False)
        df = float(np.trace(covariance) ** 2 / (covariance**2).sum())
        p = float(scipy.stats.f.sf(f, df, df * (people - 1)))
        return Difference("repeated-measures ANOVA (Greenhouse–Geisser)", people, statistic=f, df=df, p=p)
    groups = [column.dropna().to_numpy() for _, column in values.items()]
    if (values.count(axis=1) <= 1).all() and all(len(group) > 1 and np.ptp(group) for group in groups):
        f, p = scipy.stats.f_oneway(*groups, equal_var=False)
        return Difference("Welch's ANOVA", sum(map(len, groups)), statistic=float(f), df=len(groups) - 1, p=float(p))
    return Difference()


class Correlation(NamedTuple):
    people: int
    observations: int
    r: float
    ci_low: float
    ci_high: float
    df: int
    p: float


def within_people(x: pd.Series, y: pd.Series, subjects: pd.Series) -> Correlation | None:
    """The repeated-measures correlation (Bakdash and Marusich 2017): Pearson's, with each person's means taken out."""
    x, y = (values - values.groupby(subjects).transform("mean") for values in (x, y))
    df = len(x) - subjects.nunique() - 1
    if df < 2 or np.allclose(x, 0) or np.allclose(y, 0):
        return None
    r = float(np.clip(np.corrcoef(x, y)[0, 1], -1 + 1e-12, 1 - 1e-12))
    p = 2 * scipy.stats.t.sf(abs(r) * math.sqrt(df / (1 - r**2)), df)
    margin = scipy.stats.norm.ppf(1 - ALPHA / 2) / math.sqrt(df - 1)
    low, high = np.tanh(np.arctanh(r) + np.array([-margin, margin]))
    return Correlation(subjects.nunique(), len(x), r, float(low), float(high), df, float(p))


class Reliability(NamedTuple):
    people: int
    repeats: int
    icc: float
    ci_low: float
    ci_high: float


def reliability(values: Array) -> Reliability | None:
    """The consistency of one repeat, ICC(3,1) of Shrout and Fleiss (1979), from values of shape (people, repeats)."""
    people, repeats = values.shape
    if people < 3 or repeats < 2 or not np.ptp(np.diff(values), axis=0).any():
        return None
    f = float(mne.stats.f_mway_rm(values.T, [people], "A")[0])
    bounds = f / scipy.stats.f.ppf([1 - ALPHA / 2, ALPHA / 2], people - 1, (people - 1) * (repeats - 1))
    return Reliability(people, repeats, *(float((ratio - 1) / (ratio + repeats - 1)) for ratio in (f, *bounds)))


def people_needed(effect: float, groups: int = 1) -> float:
    """The fewest people with whom a two-sided t-test finds this effect four times in five; NaN past MOST_PEOPLE.

    With one group the effect is Cohen's dz. With two it is Cohen's d, and the people are those of each group.
    """

    def shortfall(people: float) -> float:
        df, shift = groups * (people - 1), abs(effect) * math.sqrt(people / groups)
        critical = scipy.stats.t.ppf(1 - ALPHA / 2, df)
        return POWER - scipy.stats.nct.sf(critical, df, shift) - scipy.stats.nct.sf(critical, df, -shift)

    if not shortfall(MOST_PEOPLE) <= 0:
        return math.nan
    return 2 if shortfall(2) <= 0 else math.ceil(scipy.optimize.brentq(shortfall, 2, MOST_PEOPLE))
