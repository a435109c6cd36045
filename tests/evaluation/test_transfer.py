from dataclasses import replace

import numpy as np
import pytest

import mindload
from mindload import Experiment, MindloadError
from mindload_evaluation.transfer import Transfer, transfer_arms
from mindload_transfer.class_conditional import ClassConditional
from two_datasets import simulated_source

TARGET = {"use": "simulated", "subjects": 5, "seconds": 20}


def mean_auc(results):
    return results.scores.groupby("arm")["auc"].mean()


def test_pooling_hurts_under_a_class_wise_shift_and_alignment_recovers(run):
    auc = mean_auc(run(sources=simulated_source(shift=3), models="psd-linear", aligners=["class-conditional", "coral"]))
    assert auc["psd-linear:pooling"] < auc["psd-linear:target-only"] - 0.2
    assert auc["psd-linear+class-conditional"] > auc["psd-linear:target-only"] - 0.03
    assert auc["psd-linear+coral"] > auc["psd-linear:target-only"] - 0.05


def test_alignment_does_no_harm_without_a_shift(run):
    auc = mean_auc(run(sources=simulated_source(), models="psd-linear", aligners="class-conditional"))
    assert auc["psd-linear+class-conditional"] > auc["psd-linear:target-only"] - 0.03


def test_every_method_meets_both_baselines_on_the_same_epochs(run):
    sources = simulated_source("a/b") | simulated_source("c/d", seed=2, headset=1)
    results = run(sources=sources, models="riemann", aligners=["tlcenter", "coral"], epochs_per_subject=20)
    arms = results.scores.drop_duplicates("arm").set_index("arm")
    assert arms[["source", "aligner"]].to_dict("split")["data"] == [
        ["none", "none"],
        ["a/b+c/d", "none"],
        ["a/b+c/d", "tlcenter"],
        ["a/b+c/d", "coral"],
    ]
    scored = [tuple(zip(own["recording"], own["onset"], strict=True)) for _, own in results.predictions.groupby("arm")]
    assert len(set(scored)) == 1
    assert set(results.predictions["dataset"]) == {"simulated"}
    baselines = ["riemann:target-only", "riemann:pooling"]
    assert set(zip(results.comparisons["arm"], results.comparisons["reference"], strict=True)) == {
        (baselines[1], baselines[0]),
        *((f"riemann+{aligner}", baseline) for aligner in ("tlcenter", "coral") for baseline in baselines),
    }


def test_target_only_is_leave_one_subject_out(run):
    transfer = run(sources=simulated_source(), models="psd-linear").predictions
    alone = run(models="psd-linear").predictions
    np.testing.assert_allclose(transfer.query("arm == 'psd-linear:target-only'")["p_high"], alone["p_high"], atol=1e-4)


def test_channels_and_rates_are_harmonised(run):
    results = run(sources=simulated_source(channels=8, rate=250, subjects=3), models="psd-linear")
    assert any("8 shared channels" in note for note in results.provenance["notes"])
    assert mean_auc(results).min() > 0.6


class Scrambled(Transfer):
    """The same folds, with the labels of each held-out subject in another order."""

    name = "scrambled"

    def jobs(self, experiment):
        def folds(original):
            def scrambled(index, seed):
                held_out = index["group"] == 0
                index = index.assign(label=np.where(held_out, index["label"].iloc[::-1], index["label"]))
                return list(original(index, seed))[:1]

            return scrambled

        return [replace(arm, folds=folds(arm.folds)) for arm in super().jobs(experiment)]


def test_the_held_out_subjects_labels_change_no_prediction(run):
    settings = {
        "sources": simulated_source(),
        "models": {"stack": {"members": ["psd-linear", "riemann"], "inner_folds": 2}},
        "aligners": ["class-conditional", "coral", "tlcenter"],
    }
    honest = run(**settings).predictions.query("subject == 'sim-01'")
    scrambled = run(**settings, evaluators=[Scrambled()]).predictions
    assert (honest["label"].to_numpy() != scrambled["label"].to_numpy()).any()
    np.testing.assert_array_equal(honest["p_high"], scrambled["p_high"])


class Watched(ClassConditional):
    name = "watched"

    def fit(self, x, cohort, reserved):
        SEEN.append((len(set(cohort.groups[cohort.datasets == 0])), len(set(cohort.groups[cohort.datasets > 0]))))
        return super().fit(x, cohort, reserved)


SEEN = []


def test_a_stack_fits_the_aligner_inside_its_inner_folds(run):
    stack = {"stack": {"members": ["psd-linear"], "inner_folds": 2}}
    run(sources=simulated_source(), models=stack, aligners=[Watched()], epochs_per_subject=10)
    assert sorted(SEEN) == [(2, 5)] * 10 + [(4, 5)] * 5


def test_a_network_made_for_transfer_is_tested_against_its_plain_form():
    experiment = Experiment(sources=simulated_source(), models=["dann", "multitask"], set={"dann.passes": 3})
    arms = {arm.name: (arm.model, tuple(map(str, arm.variant.references))) for arm in transfer_arms(experiment)}
    assert [model.name for model, _ in arms.values()] == ["eegnet", "eegnet", "dann", "mlp", "mlp", "multitask"]
    assert arms["dann:pooling"][0].passes == 3
    assert arms["dann"][1] == ("dann:target-only", "dann:pooling")


def test_an_aligner_that_needs_no_source_gets_its_own_target_only_arm():
    experiment = Experiment(sources=simulated_source(), models="psd-linear", aligners="subject")
    references = {arm.name: list(map(str, arm.variant.references)) for arm in transfer_arms(experiment)}
    assert "psd-linear+subject:target-only" in references["psd-linear+subject"]


def test_a_chosen_reference_adds_to_the_baselines(run):
    results = run(
        sources=simulated_source(),
        models="psd-linear",
        aligners=["class-conditional", "coral"],
        reference="psd-linear+class-conditional",
    )
    assert results.comparisons.query("arm == 'psd-linear+coral'")["reference"].nunique() == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"evaluators": "transfer"}, "needs another dataset"),
        ({"aligners": "coral"}, "needs another dataset"),
        ({"sources": simulated_source(), "aligners": "tlcenter"}, "takes covariance features"),
        ({"dataset": TARGET | {"classes": 3}, "sources": simulated_source()}, "no labels that match 'graded'"),
        (
            {"sources": simulated_source(channels=["C3", "C4", "Cz", "Pz"], subjects=1)},
            "shares fewer than two channels",
        ),
    ],
)
def test_what_cannot_be_mended_is_refused_with_its_cause(cache, settings, message):
    with pytest.raises(MindloadError, match=message):
        mindload.run(Experiment(**{"dataset": TARGET, "models": "psd-linear"} | settings), cache=cache, jobs=1)
