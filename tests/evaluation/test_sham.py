import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import block_design
import mindload
from mindload import Aligner, Arm, Evaluator, MindloadError, NotPossibleError, Summary, hookimpl
from mindload.cli import summary
from mindload.engine import Runner
from mindload.jobs import Control
from mindload_evaluation.controls import Permuted
from mindload_evaluation.sham import Sham, permute_conditions
from mindload_evaluation.splits import Reserving, SubjectFolds

BLOCKS = {"use": "test-blocks", "subjects": 8, "seconds": 60, "channels": 6, "effect": 0}
CHEATER = {"cheater": {"view": {"use": "tangent", "base": "band-covariance"}, "classifier": "svm"}}
TWO_FOLDS = {"kfold": {"folds": 2}}


@pytest.fixture(scope="module")
def run_with_plugin(cache):
    def run(**settings):
        registry = block_design.registry()
        settings = {"dataset": BLOCKS, "preprocess": "stream", "seeds": 1, "evaluators": TWO_FOLDS} | settings
        experiment = mindload.Experiment.model_validate(settings, context={"registry": registry})
        return mindload.run(experiment, cache=cache, jobs=1, registry=registry)

    return run


@given(st.lists(st.integers(12, 40), min_size=2, max_size=3), st.integers(0, 100))
def test_whole_conditions_change_classes_and_the_class_ratio_stays(sizes, seed):
    index = block_design.index(list(enumerate(sizes)), subjects=2)
    roles = []
    for shift in range(len(sizes)):
        permuted = permute_conditions(index, seed, shift)
        assert permuted.groupby("block")["label"].nunique().eq(1).all()
        assert permuted.groupby("block")["onset"].agg(lambda onsets: onsets.max() == len(onsets) - 1).all()
        np.testing.assert_allclose(
            np.bincount(permuted["label"]) / 2, np.array(sizes) * min(sizes) / max(sizes), atol=0.5
        )
        roles.append(permuted.groupby("block")["label"].first())
    assert (np.arange(len(sizes)) == np.sort(roles, axis=0).T).all()


def test_the_baseline_comes_from_the_condition_in_the_lowest_class():
    index = block_design.index([(0, 10), (0, 10), (1, 10), (1, 10)])
    for fold in Sham(Reserving(SubjectFolds("all"), Aligner.named("rest-baseline")))(index, 0):
        origins = []
        for held in fold.holdouts:
            conditions = index.loc[[*held.known.index, *held.scored.index[held.scored["label"] == 0]], "label"]
            assert conditions.nunique() == 1
            assert not held.known["block"].isin(held.scored["block"]).any()
            origins.append(conditions.iloc[0])
        assert sorted(origins) == [0, 1]


def test_no_sham_of_a_baseline_where_the_task_has_no_block_to_spare():
    index = block_design.index([(0, 10), (0, 10), (1, 10)], subjects=8)
    with pytest.raises(NotPossibleError, match="conditions can all be permuted"):
        list(Sham(Reserving(SubjectFolds("all"), Aligner.named("rest-baseline")))(index, 0))


def test_the_cheat_is_caught(run_with_plugin):
    results = run_with_plugin(models=CHEATER, aligners="test-cheat")
    scores = results.scores.groupby("arm")
    cheat = scores.get_group("cheater+test-cheat")
    assert cheat["auc"].mean() > 0.8  # although no workload effect is planted
    assert cheat["sham_auc"].mean() > 0.8
    assert set(cheat["sham"]) == {"failed"}
    assert scores.get_group("cheater")["sham_auc"].isna().all()
    assert set(results.comparisons["sham"]) == {"failed"}
    assert results.comparisons["p_bh"].isna().all()
    assert any("fails the sham" in note for note in results.provenance["notes"])
    assert set(results.predictions["arm"]) == set(results.scores["arm"]) == {"cheater", "cheater+test-cheat"}


def test_the_cheat_is_caught_on_eegmat(run_with_plugin, real_data):
    dataset = {"use": "eegmat", "path": real_data / "eegmat", "subjects": 6}
    results = run_with_plugin(dataset=dataset, models=CHEATER, aligners="test-cheat", epochs_per_subject=24)
    assert set(results.scores["sham"]) == {"", "failed"}


def test_subject_passes_where_the_cheat_fails_even_with_a_nonlinear_model(run_with_plugin):
    models = {"multiband": {}, "spectral": {}, **CHEATER}
    scores = run_with_plugin(models=models, aligners="subject").scores.query("aligner == 'subject'")
    assert set(scores["sham"]) == {"passed"}
    assert scores["model"].nunique() == 3


def test_a_sham_that_cannot_be_built_is_not_testable(run_with_plugin):
    results = run_with_plugin(dataset=BLOCKS | {"subjects": 2}, models="psd-linear", aligners="subject")
    aligned = results.scores.query("aligner == 'subject'")
    assert set(aligned["sham"]) == {"not testable"}
    assert aligned["sham_auc"].isna().all()


@pytest.mark.parametrize("evaluator", ["transfer", "zero-shot"])
def test_other_evaluators_get_the_sham_and_the_spare_blocks(run, evaluator):
    cohort = {"use": "simulated", "subjects": 3, "seconds": 10, "sessions": 2, "channels": 4}
    scores = run(
        dataset=cohort,
        sources={"other": cohort | {"seed": 1}},
        preprocess="stream",
        models="psd-linear",
        aligners=["subject", "rest-baseline", "calibration"],
        evaluators=evaluator,
    ).scores
    assert scores["sham_auc"].notna().equals(scores["access"].isin(["unlabelled", "baseline"]))


def test_the_summary_and_the_csv_show_the_sham(cli):
    options = "--preprocess stream --model multiband --align subject --seeds 1 --jobs 1 --out out"
    result = cli("run", *options.split(), "--set", "simulated.subjects=4", "--set", "simulated.seconds=10")
    assert "'multiband+subject' passes the sham" in result.output
    assert pd.read_csv("out/scores.csv")["sham_auc"].count() == 4


class Plain(Evaluator):
    """A third party's evaluator, which knows nothing of the sham."""

    name = "plain"
    controls: tuple[str, ...] | None = None

    def plan(self, experiment):
        data, model, folds = experiment.data()[0], experiment.models[0], SubjectFolds(100, count=2, unlabelled=True)
        yield Arm("blind", data, model, folds, controls=self.controls)
        yield Arm("peeking", data, model, folds, experiment.aligners[0])

    def summarise(self, outcomes, experiment):
        assert list(outcomes) == ["blind", "peeking"]
        return Summary(tests=[{"arm": "peeking", "reference": "blind", "metric": "auc", "p": 0.001}])


@pytest.mark.parametrize("evaluator", [Plain(), {"use": "study", "analyses": [Plain()]}], ids=["alone", "in a study"])
def test_a_plain_evaluator_gets_the_sham_once(run_with_plugin, evaluator):
    results = run_with_plugin(models=CHEATER, aligners="test-cheat", evaluators=evaluator)
    assert results.scores.groupby("arm")["sham"].agg(set).to_dict() == {"blind": {""}, "peeking": {"failed"}}
    assert set(results.scores["evaluator"]) == {"plain"}
    assert results.comparisons["p_bh"].isna().all()
    assert "fails the sham: no gain" in summary(results)
    assert sum("sham" in note for note in results.provenance["notes"]) == 1


def test_a_study_plans_one_sham_for_each_arm_that_needs_it():
    study = {"use": "study", "analyses": ["loso", "kfold"]}
    plan, _ = Runner().plan(mindload.Experiment(models="psd-linear", aligners="subject", evaluators=study))
    arms = [job for job in plan.values() if isinstance(job, Arm)]
    shams = [(arm.part, arm.name) for arm in arms if isinstance(arm.folds, Sham)]
    assert shams == [("loso", "psd-linear+subject (sham)"), ("kfold", "psd-linear+subject (sham)")]


def test_a_misspelt_control_is_refused(run):
    with pytest.raises(MindloadError, match="Did you mean 'sham'"):
        run(aligners="subject", evaluators=Plain(controls=("shame",)))


def test_a_plugin_adds_a_control_of_its_own(cache):
    class Plugin:
        @hookimpl
        def mindload_controls(self):
            return [Control("shuffle", ("none",), Permuted, lambda arm, outcome: ("passed", f"{arm} is sound."), {})]

    registry = block_design.registry()
    registry.register(Plugin())
    dataset = {"use": "simulated", "subjects": 5, "seconds": 30, "channels": 8, "effect": 2}
    experiment = mindload.Experiment(dataset=dataset, preprocess="stream", models="multiband", seeds=1)
    results = mindload.run(experiment, cache=cache, jobs=1, registry=registry)
    assert results.scores["shuffle_auc"].mean() < 0.7 < results.scores["auc"].mean()
    assert set(results.scores["shuffle"]) == {"passed"}
    assert "multiband is sound." in results.provenance["notes"]
    assert "sham" not in results.scores
