import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doubles import Spy, write_recording, write_study
from mindload import Experiment, MindloadError, NotPossibleError
from mindload.engine import Runner
from mindload_evaluation.splits import SubjectFolds, draw


def index_of(*subjects):
    rows = [(group, label) for group, counts in enumerate(subjects) for label, n in enumerate(counts) for _ in range(n)]
    return pd.DataFrame(rows, columns=["group", "label"])


@given(st.lists(st.integers(1, 300), min_size=2, max_size=4), st.integers(4, 120), st.integers(0, 5))
def test_the_budget_keeps_every_class_in_proportion_or_at_a_tenth(counts, budget, seed):
    drawn = draw(index_of(counts), budget, seed)
    assert len(drawn) == drawn.index.nunique() == min(budget, sum(counts))
    quotas = np.bincount(drawn["label"])
    assert quotas.all()
    assert (quotas >= np.minimum(counts, budget // 10)).all()
    proportional = np.array(counts) * len(drawn) / sum(counts)
    assert proportional.min() < budget // 10 or np.abs(quotas - proportional).max() < len(counts)


def test_a_subjects_draw_depends_on_the_seed_and_not_on_the_others():
    alone, among = draw(index_of([150, 50]), 20, 0), draw(index_of([30, 30], [150, 50]), 20, 0)
    assert list(among.query("group == 1").index - 60) == list(alone.index)
    assert list(draw(index_of([150, 50]), 20, 1).index) != list(alone.index)


def test_a_planted_effect_is_found_with_three_classes(run):
    scores = run(dataset={"use": "simulated", "subjects": 6, "seconds": 20, "classes": 3, "effect": 2}).scores
    assert (scores.groupby("arm")["auc"].mean() > 0.65).all()


def test_without_an_effect_every_model_scores_at_chance(run):
    scores = run(dataset={"use": "simulated", "effect": 0}).scores
    assert scores.groupby("arm")["auc"].mean().to_numpy() == pytest.approx(0.5, abs=0.06)


def test_k_folds_score_each_subject_once_and_equal_loso_when_there_are_enough(run):
    loso = run(models="csp").scores
    few, many = (run(models="csp", evaluators={"use": "kfold", "folds": folds}).scores for folds in (2, 5))
    assert sorted(few["subject"]) == list(loso["subject"])
    assert list(many["auc"]) == list(loso["auc"]) != list(few.sort_values("subject")["auc"])


def test_eegmat_is_decoded_above_chance(run, real_data):
    results = run(dataset={"use": "eegmat", "path": real_data / "eegmat"}, models="csp", jobs=2)
    assert results.scores["auc"].count() == 36
    assert results.scores["auc"].mean() > 0.68
    # Every file ends in up to 2 s of padding, and no scored epoch may touch it.
    scored = results.predictions.merge(results.qc, on="recording")
    assert (scored["onset"] + 2 <= scored["seconds"] - 1.4).all()


def test_leave_one_out_past_its_limit_is_refused_before_any_fold_and_k_folds_are_not():
    groups = np.repeat(np.arange(1001), 100)
    index = pd.DataFrame({"group": groups, "label": np.arange(len(groups)) % 2, "source": 0})
    with pytest.raises(NotPossibleError, match="--evaluator kfold"):
        next(SubjectFolds("all")(index, 0))
    assert len(next(SubjectFolds("all", count=10)(index, 0)).holdouts) == 101


def test_too_large_a_cohort_is_refused_by_the_plan_and_a_generous_budget_is_not():
    def plan(subjects, **settings):
        return Runner().plan(Experiment(dataset={"use": "simulated", "subjects": subjects}, **settings))[0]

    with pytest.raises(NotPossibleError, match=r"2,000 folds.*--evaluator kfold"):
        plan(2000)
    assert plan(2000, evaluators="kfold")
    assert plan(360, epochs_per_subject=10**6)


def test_a_design_in_which_nobody_has_two_classes_is_refused_before_any_fit(run, tmp_path):
    study = write_study(tmp_path, "abcd")
    for name in ("a_rest", "b_task", "c_rest", "d_task"):
        (tmp_path / f"{name}.fif").unlink()
    Spy.seen.clear()
    with pytest.raises(MindloadError, match="nothing to score"):
        run(dataset=study, models=Spy())
    assert not Spy.seen


def test_a_class_with_a_handful_of_epochs_is_not_scored(run, tmp_path):
    study = write_study(tmp_path, "abcd")
    write_recording(tmp_path / "b_task.fif", 99, seconds=5)
    results = run(dataset=study, models="csp")
    assert list(results.scores.dropna(subset="auc")["subject"]) == ["a", "c", "d"]
    assert "b (4 of 'high')" in results.provenance["notes"][0]
