from dataclasses import replace
from importlib.util import find_spec

import pandas as pd
import pytest
import scipy.stats

import mindload.errors
from cohorts import Mislabelled, cohort, on
from mindload import Arm, Experiment, MindloadError
from mindload.engine import Runner
from mindload.jobs import Skip
from mindload_datasets.simulated import Simulated
from mindload_evaluation.analyses.study import job_is_deep

DATASETS = (cohort("a", 1, subjects=4), cohort("b", 2, subjects=4))
QUICK = {"stack.inner_folds": 2}


@pytest.fixture(scope="module")
def results(run):
    return run(**on(*DATASETS), evaluators={"use": "study", "skip": "deep"}, set=QUICK)


def planned(tmp_path, **study):
    settings = {"cbramod.weights": tmp_path}  # an empty folder, so that no download is tried
    experiment = Experiment(**on(*DATASETS), evaluators={"use": "study", **study}, set=settings)
    return list(Runner().plan(experiment)[0].values())


def analyses(items, kind=object):
    return {item.part for item in items if isinstance(item, kind)}


def test_the_main_tests_of_all_analyses_are_one_family_per_metric(results):
    tests = results.comparisons
    assert tests.loc[~tests["family"], ["p_bh", "p_holm"]].isna().all().all()
    family = tests[tests["family"]]
    tested = {"cleaning", "stacking", "ablation", "signature", "transfer-baselines", "alignment"}
    assert set(family["evaluator"]) == tested
    assert not family.duplicated(["arm", "reference", "metric"]).any()
    assert (family["n"] == 4).all()
    for _, own in family.groupby("metric"):
        assert own["p_bh"].to_numpy() == pytest.approx(scipy.stats.false_discovery_control(own["p"]))


def test_an_analysis_gives_the_same_alone_and_needs_no_fit_after_the_study(results, run, monkeypatch):
    monkeypatch.setattr(mindload.engine.folds.FoldTask, "run", None)
    alone = run(**on(*DATASETS), evaluators="ablation", set=QUICK)
    for name in ("scores", "predictions"):
        table = getattr(results, name).query("evaluator == 'ablation'").reset_index(drop=True)
        pd.testing.assert_frame_equal(table, getattr(alone, name))
    pd.testing.assert_frame_equal(results.tables["ablation-views"], alone.tables["ablation-views"])


def test_every_figure_has_its_table_and_columns(results):
    roles = {"label", "value", "low", "high", "series", "panel", "row", "column"}
    for figure in results.provenance["figures"].values():
        named = {column for role, column in figure["options"].items() if role in roles}
        assert named <= set(results.tables[figure["table"]])
    assert "published" not in results.tables


@pytest.mark.skipif(not find_spec("braindecode"), reason="needs the extra deep")
def test_deep_jobs_come_last_and_missing_weights_are_a_reason(tmp_path):
    items = planned(tmp_path)
    deep = [job_is_deep(item) for item in items if not isinstance(item, Skip)]
    assert any(deep)
    assert deep == sorted(deep)
    assert items[-1].part == "adversarial"
    assert "weights are not in" in next(item.reason for item in items if item.name == "foundation")
    assert not any("cbramod" in item.name for item in items if isinstance(item, Arm))


def test_without_the_extra_the_classical_analyses_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(mindload.errors, "find_spec", lambda module: None)
    items = planned(tmp_path)
    assert {"foundation", "deep-baselines", "adversarial"}.isdisjoint(analyses(items, Arm))
    assert {"stacking", "transfer-baselines", "alignment"} <= analyses(items, Arm)
    assert "mindload[deep]" in next(item.reason for item in items if item.name == "adversarial")


def test_analyses_can_be_picked_and_skipped(tmp_path):
    assert analyses(planned(tmp_path, only=["Stacking, device"], skip="device"), Arm) == {"stacking"}
    items = planned(tmp_path, only=["transfer_baselines", "adversarial"], skip=["deep"])
    assert analyses(items, Arm) == {"transfer-baselines"}
    assert not any(map(job_is_deep, items))


@pytest.mark.parametrize(
    ("study", "message"),
    [({"only": "stackng"}, "Did you mean 'stacking'"), ({"only": "construct"}, "can run. In 'a' and 'b'")],
)
def test_a_pick_that_cannot_run_is_refused(tmp_path, study, message):
    with pytest.raises(MindloadError, match=message):
        planned(tmp_path, **study)


def test_a_file_from_before_cleaning_joined_keeps_its_analyses(tmp_path):
    earlier = Experiment(format=1, evaluators="study")
    (tmp_path / "study.toml").write_text(earlier.to_toml())
    for experiment in (earlier, Experiment.from_file(tmp_path / "study.toml")):
        names = [analysis.name for analysis in experiment.evaluators[0].analyses]
        assert len(names) == 12
        assert "cleaning" not in names


def test_any_evaluator_can_join(run):
    study = {"use": "study", "analyses": ["signature", "loso"]}
    results = run(**on(DATASETS[0]), evaluators=study, models=["csp", "psd-linear"])
    assert set(results.comparisons["evaluator"]) == {"signature", "loso"}
    assert set(results.scores["arm"]) == {"csp", "psd-linear"}


class Uneven(Simulated):
    """The first subject has one class only, and a name that needs care."""

    name = "uneven"

    def recordings(self):
        for recording in super().recordings():
            if recording.subject != "sim-01":
                yield recording
            elif recording.spans[0].condition == "low":
                yield replace(recording, subject="=1+1: {x}/y")


def test_a_subject_with_one_class_is_in_no_test(run):
    uneven = cohort("a: {b}/c", 1, Uneven, subjects=4, channels=4, continuous=False)
    results = run(**on(uneven), evaluators={"use": "study", "skip": "deep"}, set=QUICK)
    assert set(results.comparisons["n"]) == {3}
    assert results.tables["quality"][["subjects", "scorable_subjects"]].to_numpy().tolist() == [[4, 3]]
    assert results.scores.loc[results.scores["auc"].isna(), "subject"].unique().tolist() == ["=1+1: {x}/y"]


def test_a_study_within_a_study_is_refused(tmp_path):
    with pytest.raises(MindloadError, match="holds another study"):
        planned(tmp_path, analyses=["quality", "study"])


def test_tables_keep_their_order_although_the_study_runs_jobs_by_their_data(run):
    datasets = (DATASETS[0], cohort("b", 2, Mislabelled, subjects=4))
    study = run(
        **on(*datasets), evaluators={"use": "study", "only": ["transfer-baselines", "construct"], "skip": "deep"}
    )
    alone = run(**on(*datasets), evaluators="construct")
    for name in ("construct", "construct-parts"):
        pd.testing.assert_frame_equal(study.tables[name], alone.tables[name])


class Halved(Simulated):
    """Its high load is recorded at half the rate, which confounds the classes."""

    name = "halved"

    def recordings(self):
        for recording in super().recordings():
            halved = replace(recording, load=lambda load=recording.load: load().resample(self.rate / 2))
            yield halved if recording.spans[0].condition == "high" else recording


class Asserting(mindload.Evaluator):
    name = "asserting"

    def plan(self, experiment):
        return [mindload.jobs.Request("data", replace(experiment.data()[0], sources=()))]

    def summarise(self, outcomes, experiment):
        rests_on = [{"datasets": ("b", "a and b")}, {"datasets": ("a", "b")}, {"dataset": "a"}, {}]
        return mindload.Summary(tests=[{"metric": "auc", "p": 0.01, **about} for about in rests_on])


def test_a_test_is_void_if_a_dataset_that_it_rests_on_is_confounded(run):
    dataset = cohort("a and b", 1, Halved, subjects=4, continuous=False, rate=256)
    tests = run(**on(dataset), evaluators=Asserting()).comparisons
    assert tests["confounded"].tolist() == [True, False, False, True]
    assert "datasets" not in tests
