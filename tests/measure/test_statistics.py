"""The tests over people, against statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.formula.api as formula
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.anova import AnovaRM, anova_lm
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestIndPower, TTestPower

from mindload_measure import comparing, statistics
from mindload_measure.design import adjusted_means

SEEDS = st.integers(0, 10_000)


def table(seed, people=9, conditions=4):
    generator = np.random.default_rng(seed)
    values = generator.normal(0, 2, (people, 1)) + generator.normal(np.arange(conditions) / 3, 1, (people, conditions))
    return pd.DataFrame(values, columns=list("abcdef"[:conditions])).rename_axis(index="subject", columns="condition")


def long(values):
    return values.stack().dropna().rename("value").reset_index()


@given(SEEDS)
def test_pairs_use_those_who_did_both_and_groups_are_compared_by_welch(seed):
    values = table(seed)
    values.loc[[0, 1], "a"] = np.nan
    found, both = statistics.between_conditions(values["b"], values["a"]), values.dropna()
    expected = scipy.stats.ttest_rel(both["b"], both["a"])
    assert (found.n, found.p, found.ci_low) == pytest.approx((7, expected.pvalue, expected.confidence_interval().low))
    assert found.dz == pytest.approx(expected.statistic / np.sqrt(7))
    found = statistics.between_conditions(values["b"].where(values.index < 4), values["c"].where(values.index >= 4))
    assert found.p == pytest.approx(scipy.stats.ttest_ind(values["b"][:4], values["c"][4:], equal_var=False).pvalue)


@given(SEEDS)
def test_the_anova_is_statsmodels_with_greenhouse_and_geissers_correction(seed):
    values = table(seed)
    f = AnovaRM(long(values), "value", "subject", ["condition"]).fit().anova_table["F Value"].item()
    centring = np.eye(4) - 1 / 4
    covariance = centring @ values.cov().to_numpy() @ centring
    epsilon = np.trace(covariance) ** 2 / (3 * (covariance**2).sum())
    found = statistics.among_conditions(values)
    assert (found.statistic, found.p) == pytest.approx((f, scipy.stats.f.sf(f, 3 * epsilon, 24 * epsilon)))


@given(SEEDS)
def test_the_correlation_within_people_is_that_of_a_model_with_an_intercept_each(seed):
    rows = long(table(seed)).assign(rating=long(table(seed + 1))["value"])
    model = formula.ols("value ~ C(subject) + rating", rows).fit()
    t = model.tvalues["rating"]
    found = statistics.within_people(rows["value"], rows["rating"], rows["subject"])
    assert (found.r, found.p, found.df) == pytest.approx(
        (t / np.hypot(t, model.df_resid**0.5), model.pvalues["rating"], 26)
    )


@given(SEEDS)
def test_reliability_follows_from_the_mean_squares(seed):
    values = table(seed)
    squares = anova_lm(formula.ols("value ~ C(subject) + C(condition)", long(values)).fit())["mean_sq"]
    people, error = squares["C(subject)"], squares["Residual"]
    found = statistics.reliability(values.to_numpy())
    assert found.icc == pytest.approx((people - error) / (people + 3 * error))
    assert found.ci_low < found.icc < found.ci_high


@pytest.mark.parametrize("effect", [0.05, 0.3, 0.8, 1.5])
def test_the_people_needed_are_statsmodels(effect):
    for groups, peer in ((1, TTestPower()), (2, TTestIndPower())):
        assert statistics.people_needed(effect, groups) == np.ceil(peer.solve_power(effect, alpha=0.05, power=0.8))
    assert np.isnan(statistics.people_needed(1e-4))
    assert statistics.people_needed(40) == 2


def test_who_is_missing_does_not_decide_the_ranking():
    values = pd.DataFrame({"a": [0.0, 10, 20], "b": [1, 11, np.nan]})
    assert adjusted_means(values).tolist() == pytest.approx([10, 11])


def test_the_primary_measure_is_corrected_alone_and_the_others_among_all():
    rows = pd.concat([long(table(seed)).assign(measure=name, n_epochs=1) for seed, name in enumerate("xyz")])
    tests = comparing.comparisons(rows, list("xyz"), list("abcd"), "").query("reference != ''")
    primary = tests["measure"] == "x"
    np.testing.assert_allclose(tests["p_holm"][primary], multipletests(tests["p"][primary], method="holm")[1])
    np.testing.assert_allclose(tests["p_holm"][~primary], multipletests(tests["p"], method="holm")[1][~primary])
