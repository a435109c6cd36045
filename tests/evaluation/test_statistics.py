import math

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from mindload.engine import mean_interval, score
from mindload.engine.scoring import corrected
from mindload_evaluation.intervals import mean_scores
from mindload_evaluation.statistics import compare, paired_test, wilcoxon_p


def scores(arm, values):
    """From an array of (seeds, subjects)."""
    rows = [
        {"arm": arm, "seed": seed, "subject": f"s{subject}", "auc": value}
        for (seed, subject), value in np.ndenumerate(np.asarray(values, float))
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("count", [5, 13, 14, 36, 80])
def test_a_paired_test_equals_scipys(count):
    differences = np.random.default_rng(count).normal(0.02, 0.05, count)
    test = paired_test(differences, shared_training=False)
    t = scipy.stats.ttest_1samp(differences, 0)
    assert test["p"] == pytest.approx(scipy.stats.wilcoxon(differences, alternative="two-sided").pvalue)
    assert (test["ci_low"], test["ci_high"]) == pytest.approx(tuple(t.confidence_interval(0.95)))
    assert test["dz"] == pytest.approx(t.statistic / math.sqrt(count))


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=7).filter(lambda values: np.count_nonzero(values) > 1))
def test_ties_and_zeros_give_scipys_p(values):
    assert wilcoxon_p(np.array(values) / 10) == pytest.approx(scipy.stats.wilcoxon(values).pvalue)


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=30))
def test_swapping_the_arms_mirrors_the_test(values):
    forward, backward = paired_test(np.array(values), True), paired_test(-np.array(values), True)
    assert 0 < forward["p"] == pytest.approx(backward["p"])
    assert forward["p"] <= 1
    assert forward["ci_low"] == pytest.approx(-backward["ci_high"])


def test_degenerate_differences_leave_the_corrections_unharmed():
    base = np.random.default_rng(0).uniform(0.5, 0.8, (1, 25))
    others = {"zero": base, "equal": base + 0.1, "noisy": base + np.random.default_rng(1).normal(0.01, 0.03, 25)}
    tests = [compare(scores(name, values), scores("base", base), ["auc"])[0] for name, values in others.items()]
    table = corrected(pd.DataFrame(tests)).set_index("arm")
    assert table.loc["zero", ["p", "difference", "seeds_same_direction"]].tolist() == [1, 0, 0]
    assert table.loc[["zero", "equal"], "dz"].isna().all()
    assert table.loc["equal", "p_wilcoxon"] == pytest.approx(scipy.stats.wilcoxon(np.ones(25)).pvalue)
    assert table["p_bh"].to_numpy() == pytest.approx(scipy.stats.false_discovery_control(table["p"]))


def test_rounding_noise_is_no_difference():
    assert wilcoxon_p(np.full(25, 0.1 + 0.2) - 0.3) == 1


def test_a_subject_counts_once_whatever_the_seeds():
    gains = np.random.default_rng(0).normal(0.03, 0.05, 20)
    once, thrice = (
        compare(scores("a", [0.6 + gains] * seeds), scores("b", np.full((seeds, 20), 0.6)), ["auc"])[0]
        for seeds in (1, 3)
    )
    assert thrice["n"] == 20
    assert [thrice[key] for key in ("p", "dz", "ci_low")] == pytest.approx([once[key] for key in ("p", "dz", "ci_low")])


def test_seeds_are_counted_by_direction_and_significance():
    steps = np.linspace(-1, 1, 10)
    gains = np.array([0.2 + 0.01 * steps, 0.001 + 0.1 * steps, -0.05 + 0.01 * steps])
    (test,) = compare(scores("a", 0.6 + gains), scores("b", np.full((3, 10), 0.6)), ["auc"])
    assert (test["seeds"], test["seeds_same_direction"], test["seeds_significant"]) == (3, 2, 1)


def test_tests_pair_on_the_subjects_that_both_arms_scored():
    one_class = score(np.zeros(4, int), np.full((4, 2), 0.5))["auc"]
    first = scores("a", [[0.9, one_class, 0.8, 0.7, 0.1]])
    second = scores("b", [[0.8, 0.2, 0.6, 0.4]]).iloc[::-1]
    (test,) = compare(first, second, ["auc"])
    assert (test["n"], test["difference"]) == (3, pytest.approx(0.2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[math.nan, math.nan], [0.7, math.nan]])
def test_fewer_than_two_subjects_give_no_test(values):
    (test,) = compare(scores("a", [values]), scores("b", [[0.5, 0.5]]), ["auc"])
    assert test["n"] < 2
    assert np.isnan([test["p"], test["ci_low"], test["dz"]]).all()
    assert np.isnan(mean_interval(np.empty(0), True)).all()


def test_shared_training_widens_the_test_by_nadeau_and_bengios_factor():
    differences = np.random.default_rng(0).normal(0.03, 0.05, 20)
    test, error = paired_test(differences, shared_training=True), differences.std(ddof=1) * math.sqrt(1 / 20 + 1 / 19)
    assert (test["ci_low"], test["ci_high"]) == pytest.approx(
        scipy.stats.t.interval(0.95, 19, differences.mean(), error)
    )
    assert test["p"] == pytest.approx(2 * scipy.stats.t.sf(differences.mean() / error, 19))
    assert test["p_wilcoxon"] == pytest.approx(scipy.stats.wilcoxon(differences).pvalue)


def test_leave_one_out_on_nothing_keeps_its_error_rate():
    """Each subject's classes differ in a direction of their own, and the model is the others' mean direction."""
    directions = np.random.default_rng(0).standard_normal((1500, 12, 30))
    gains = np.vecdot(directions, directions.sum(axis=1, keepdims=True) - directions)

    def false_alarms(shared_training):
        ends = np.array([mean_interval(own, shared_training)[1:] for own in gains])
        return ((ends[:, 0] > 0) | (ends[:, 1] < 0)).mean()

    assert false_alarms(True) < 0.07
    assert false_alarms(False) > 0.12


def test_a_few_subjects_who_agree_closely_prove_nothing():
    assert paired_test(np.array([0.3, 0.3, 0.301, 0.3]), shared_training=True)["p"] == 1 / 8


@given(st.lists(st.floats(0, 1), min_size=2, max_size=6))
def test_no_bound_leaves_the_range_of_a_score(values):
    row = mean_scores(scores("a", [values]).assign(macro_f1=0.5))
    (test,) = compare(scores("a", [values]), scores("b", 1 - np.array([values])), ["auc"])
    assert 0 <= row["auc_low"] <= row["auc_high"] <= 1
    assert -1 <= test["ci_low"] <= test["ci_high"] <= 1


@pytest.mark.parametrize(
    ("evaluator", "shared"), [("loso", True), ("kfold", True), ("cross-session", False), ("zero-shot", False)]
)
def test_the_runner_finds_out_whether_subjects_train_for_one_another(run, evaluator, shared):
    cohort = {"use": "simulated", "subjects": 3, "seconds": 12, "sessions": 2, "channels": 4}
    source = {"other": cohort | {"seed": 1}}
    results = run(dataset=cohort, sources=source, evaluators=evaluator, models=["psd-linear", "csp"])
    assert set(results.scores["shared_training"]) == set(results.comparisons["shared_training"]) == {shared}


@pytest.mark.parametrize(("auc", "found"), [(0.5, False), (0.2, False), (0.8, True)])
def test_a_higher_macro_f1_counts_only_for_an_arm_that_decodes(auc, found):
    noise = np.linspace(-0.05, 0.05, 12)
    even, lopsided = (
        scores(name, [auc + noise]).assign(macro_f1=f1) for name, f1 in (("a", 0.5 + noise), ("b", 1 / 3))
    )
    _, test = compare(even, lopsided, ["auc", "macro_f1"])
    assert test["p_wilcoxon"] < 0.001
    assert (test["p"] < 0.05) == found
