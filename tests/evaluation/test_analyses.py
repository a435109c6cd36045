"""Each analysis alone, against a planted effect or an independent computation."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import mindload
from cohorts import NO_ICA, Mislabelled, cohort, main_tests, on, subject_means
from mindload import Experiment, MindloadError
from mindload.engine import Runner
from mindload_evaluation.analyses.published import beside_published
from mindload_evaluation.analyses.signature import class_differences
from mindload_features.psd import Psd

A, B = cohort("a", 1), cohort("b", 2)
QUICK = {"stack.inner_folds": 2}


def test_quality_counts_what_qc_lists(run):
    results = run(**on(cohort("a", 1, subjects=3), cohort("b", 2, subjects=4)), evaluators="quality")
    table = results.tables["quality"].set_index("dataset")
    assert table["recordings"].tolist() == [3, 4]
    for name, qc in results.qc.groupby("dataset"):
        assert table.loc[name, "epochs_kept"] == qc[["kept_low", "kept_high"]].sum().sum()
        assert table.loc[name, "median_retention"] == np.median(qc["epochs_kept"] / qc["epochs"])


def test_the_shared_montage_scores_as_the_harmonised_preprocessing_does(run):
    dense = cohort("a", 1, channels=20, subjects=4, effect=0.3)
    results, plain = run(**on(dense), evaluators="montage"), run(**on(dense), models="psd-linear")
    shared = subject_means(results, "a/extreme/shared montage")
    assert shared.tolist() == pytest.approx(subject_means(plain, "psd-linear").tolist())
    assert shared.tolist() != pytest.approx(subject_means(results, "a/extreme/full montage").tolist())
    (row,) = results.tables["montage-channels"].itertuples()
    assert (row.full, row.shared) == (20, 14)
    assert row.share_of_variance == pytest.approx(0.7, abs=0.1)
    assert len(main_tests(results)) == 1


@pytest.mark.parametrize("channels", [4, ("TP9", "AF7", "AF8", "TP10")])
def test_montage_tests_nothing_where_both_arms_are_the_same(run, channels):
    small = cohort("a", 1, channels=channels, subjects=3)
    results = run(**on(small), evaluators={"use": "montage", "model": "riemann"})
    assert results.comparisons.empty
    assert any("is not tested" in note for note in results.provenance["notes"])


def test_stacking_tests_the_best_specialist_once_per_distinct_scheme(run):
    results = run(**on(cohort("a", 1, classes=3, effect=0.4, subjects=4)), evaluators="stacking", set=QUICK)
    tests = main_tests(results)
    assert len(tests) == 2 * 3  # the correction counts every specialist that the best was picked from
    tests = tests[tests["question"].str.contains("best")].set_index("labels")
    assert list(tests.index) == ["graded", "binary"]  # `extreme` is `binary` again
    for labels, test in tests.iterrows():
        members = {name: subject_means(results, f"a/{labels}/{name}") for name in ("spectral", "riemann", "csp")}
        best = max(members, key=lambda name: members[name].mean())
        assert test["reference"] == f"a/{labels}/{best}"
        assert test["difference"] == pytest.approx((subject_means(results, test["arm"]) - members[best]).mean())


def test_ablation_finds_the_only_view_that_sees_the_effect(run):
    blind = {"use": "psd-linear", "alias": "gamma", "view": {"bands": [[30, 45]], "relative": False}}
    stack = {"use": "stack", "members": [blind, "psd-linear", "chance"], "inner_folds": 2}
    results = run(**on(A), evaluators={"use": "ablation", "model": stack})
    views = results.tables["ablation-views"].set_index("view")
    assert views["dominant"].to_dict() == {"gamma": "no", "psd-linear": "yes", "chance": "no"}
    assert views.loc["psd-linear", "drop"] > 0.1
    assert views.loc["chance", "auc_alone"] == pytest.approx(0.5, abs=0.12)
    assert main_tests(results)["arm"].tolist() == ["a/binary/vote"]


def test_signature_finds_the_planted_rhythms_where_they_were_planted(run):
    local = {"use": "paper", "skip": ["ica", "reference"]}  # an average reference spreads a rhythm over the scalp
    results = run(dataset=cohort("a", 1, subjects=8), preprocess=local, evaluators="signature")
    theta, alpha = main_tests(results, "log_power").itertuples()
    assert "frontal theta" in theta.question
    assert theta.difference > 0
    assert theta.p_holm < 0.05
    assert "occipital alpha" in alpha.question
    assert alpha.difference < 0
    assert alpha.p_holm < 0.05
    maps = results.tables["signature-channels"].query("power == 'absolute'").set_index(["band", "channel"])
    assert maps.loc["alpha", "d"].idxmin() in ("O1", "O2", "P7", "P8")
    assert maps.loc["theta", "d"].idxmax() in ("AF3", "AF4", "F3", "F4")
    assert maps.loc[("alpha", "O1"), "y"] < 0 < maps.loc[("alpha", "AF4"), "x"]


def test_with_equal_classes_d_is_the_textbook_one(run, cache):
    results = run(**on(A), evaluators="signature", set={"reject.limit": 1e5})
    (data,) = Experiment(**on(A), evaluators="loso", set={"reject.limit": 1e5}).data()
    corpus = Runner(cache, jobs=1).corpus(data)
    features = Psd().of(corpus.features([Psd()], np.arange(len(corpus.index))))
    alpha = features.reshape(len(features), -1, 5)[:, :, 2].mean(axis=1)
    low, high = (alpha[corpus.index["label"] == label] for label in (0, 1))
    ours = results.tables["signature"].query("power == 'relative' and region == 'all' and band == 'alpha'")["d"].item()
    assert ours == pytest.approx((high.mean() - low.mean()) / np.sqrt((high.var() + low.var()) / 2))


def test_uneven_rejection_is_no_effect():
    # Nobody changes under load, but the subjects with high values keep mostly, or only, loaded epochs.
    index = pd.DataFrame({"group": [0] * 5 + [1] * 5 + [2] * 3, "label": [0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 1, 1, 1]})
    outcome = mindload.jobs.Outcome(None, index, ("low", "high"), (), None, None, None)
    differences, _ = class_differences(index[["group"]].to_numpy(float), outcome)
    assert differences.tolist() == [[0], [0]]


def test_occipital_alpha_falls_under_load_in_eegmat(run, real_data):
    dataset = {"use": "eegmat", "path": real_data / "eegmat", "subjects": 10}
    results = run(dataset=dataset, preprocess=NO_ICA, evaluators="signature")
    relative, absolute = results.tables["signature"].query("region == 'occipital'")["d"]
    assert relative < -0.3
    assert absolute < 0


def test_alignment_recovers_from_a_planted_shift(run):
    analysis = {"use": "alignment", "models": ["psd-linear"]}
    results = run(**on(A, cohort("b", 2, shift=2.5)), evaluators=analysis)
    gains = results.tables["alignment"].query("dataset == 'a'").set_index("model")["auc_gain"]
    assert gains["psd-linear:pooling"] < -0.2
    assert abs(gains["psd-linear+class-conditional"]) < 0.08
    assert [question.partition(",")[0] for question in main_tests(results).query("dataset == 'a'")["question"]] == [
        "psd-linear+class-conditional against psd-linear:target-only",
        "psd-linear+class-conditional against psd-linear:pooling",
        "psd-linear+coral against psd-linear+class-conditional",
    ]


@pytest.mark.parametrize(("shift", "cause"), [(0, "label construct"), (2.5, "domain shift")])
def test_construct_puts_the_loss_down_to_its_planted_cause(run, shift, cause):
    results = run(**on(A, cohort("b", 2, Mislabelled, shift=shift)), evaluators="construct")
    parts = results.tables["construct-parts"].query("dataset == 'a'").set_index("part")["auc_gain"]
    assert parts["whole"] == pytest.approx(parts["label construct"] + parts["domain shift"])
    assert parts.drop("whole").idxmin() == cause
    assert parts[cause] < -0.2
    assert len(main_tests(results).query("dataset == 'a'")) == 2


def test_the_device_test_counts_each_person_once(run):
    # Every dataset has a sim-01, and each of a and b is scored from two sources of the other class.
    others = [cohort("c", 3, shift=2.5, subjects=3), cohort("d", 4, shift=2.5, subjects=3)]
    classes = {"a": "research", "b": "Research", "c": "consumer", "d": "headband"}
    results = run(**on(A, B, *others), evaluators={"use": "device", "classes": classes})

    def carried(target, source):
        return subject_means(results, f"{target}/extreme/psd-linear:zero-shot [{source}]")

    differences = pd.concat([carried(x, y) - (carried(x, "c") + carried(x, "d")) / 2 for x, y in ("ab", "ba")])
    (paired,) = main_tests(results).itertuples()
    assert (paired.n, paired.difference) == (12, pytest.approx(differences.mean()))
    assert paired.difference > 0.4
    assert paired.p_holm < 0.05
    (unpaired,) = results.comparisons.query("test == 'Mann-Whitney' and metric == 'auc'").itertuples()
    pairs = {x + y: carried(x, y) for x in "abcd" for y in "abcd" if x != y}
    same = pd.concat([pairs.pop("ab"), pairs.pop("ba")])
    assert unpaired.p == pytest.approx(scipy.stats.mannwhitneyu(same, pd.concat(pairs.values())).pvalue)
    assert np.isnan(unpaired.p_bh)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"evaluators": "device"}, "there is only one"),
        ({"evaluators": "construct", "sources": [B]}, "are the same labels"),
        ({"evaluators": {"use": "stacking", "labels": "nback"}}, "no label scheme 'nback'"),
        ({"evaluators": {"use": "stacking", "model": "csp"}}, "not a complete Combination"),
        ({"evaluators": {"use": "ablation", "model": {"members": ["csp"]}}}, "two members or more"),
        ({"evaluators": {"use": "quality", "datasets": ["simulate"]}}, "Did you mean 'simulated'"),
        ({"evaluators": {"use": "device", "classes": {"x": "consumer"}}, "sources": [B]}, "names 'x'"),
        ({"evaluators": "quality", "set": {"reject.limit": 0.5}}, "Every recording"),
    ],
)
def test_an_analysis_that_cannot_run_says_why(run, settings, message):
    with pytest.raises(MindloadError, match=message):
        run(**{"dataset": cohort("", 1, subjects=2), "preprocess": NO_ICA} | settings)


def test_options_that_an_analysis_does_not_use_are_pointed_out(run):
    results = run(**on(A), evaluators="quality", models="csp")
    assert any("does not use --model" in note for note in results.provenance["notes"])


def test_published_figures_follow_a_dataset_under_another_name():
    datasets = [mindload.Dataset.named({"use": "stew", "alias": "mine"}), cohort("stew", 1)]
    table = pd.DataFrame({"dataset": ["stew", "mine"], "median_retention": [0.1, 0.8], "excluded": [0, 9]})
    rows = beside_published("quality", "quality", {"quality": table}, datasets)
    assert [(row["dataset"], row["published"], row["ours"]) for row in rows] == [("mine", 0.77, 0.8), ("mine", 10, 9)]
