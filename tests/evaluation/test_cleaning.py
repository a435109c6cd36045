import pytest

from cohorts import cohort, main_tests, subject_means
from mindload import Arm, Experiment
from mindload.engine import Runner


def test_each_model_is_tested_under_clean_against_itself_under_paper(run):
    dataset = cohort("a", 1, subjects=4, channels=16, continuous=False)
    results = run(dataset=dataset, evaluators={"use": "cleaning", "models": ["riemann"]})
    assert set(results.qc["channels_used"]) == {14}
    [test] = main_tests(results).to_dict("records")
    together, apart = (subject_means(results, f"a/binary/riemann@{recipe}") for recipe in ("clean", "paper"))
    assert not together.equals(apart)
    assert test["difference"] == pytest.approx((together - apart).mean())
    [finding] = results.tables["cleaning-findings"]["text"]
    assert f"AUC {together.mean():.3f} when a person's recordings are cleaned together" in finding
    alone = run(dataset=dataset, preprocess="paper", models="riemann")
    assert subject_means(alone, "riemann").equals(apart)


@pytest.mark.parametrize("recipe", ["paper", "clean"])
def test_both_recipes_take_the_experiments_settings(recipe):
    preprocess = {"use": recipe, "skip": ["notch"], "bandpass": {"use": "bandpass", "high": 30}}
    plan, _ = Runner().plan(Experiment(preprocess=preprocess, evaluators="cleaning"))
    recipes = {job.data.preprocess for job in plan.values() if isinstance(job, Arm)}
    assert {own.name for own in recipes} == {"paper", "clean"}
    assert {(own.skip, own.bandpass.high) for own in recipes} == {(("notch",), 30)}
    assert len({own.harmonise for own in recipes}) == 1
