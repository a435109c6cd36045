import numpy as np
import pytest

import block_design
from mindload_evaluation.controls import EpochFolds, Permuted, TimeOrder
from mindload_evaluation.splits import SubjectFolds

COHORT = {"use": "simulated", "subjects": 5, "seconds": 30, "channels": 8, "effect": 2}


def test_controls_find_a_planted_effect_where_it_was_planted(run):
    results = run(dataset=COHORT, preprocess="stream", models="multiband", evaluators="controls")
    auc = results.tables["controls"].set_index("control")["auc"]
    assert auc[["real", "under 20 Hz only", "frontal only", "without frontal", "split by epoch"]].min() > 0.7
    nulls = ["sham", "permuted labels", "time order within low", "time order within high", "above 20 Hz only"]
    np.testing.assert_allclose(auc[nulls], 0.5, atol=0.2)  # five people, so chance is wide
    assert results.comparisons["p_bh"].isna().all()


def test_splitting_by_epoch_inflates_a_score_that_has_no_effect_behind_it(run):
    dataset = block_design.Blocks(subjects=6, seconds=45, channels=6, effect=0)
    controls = {"controls": {"only": ["epoch-split"]}}
    results = run(dataset=dataset, preprocess="stream", models="multiband", evaluators=controls)
    auc = results.tables["controls"].set_index("control")["auc"]
    assert auc["split by epoch"] > auc["real"] + 0.2


@pytest.mark.parametrize(("model", "aligner"), [("stack", "subject"), ("riemann", "calibration")])
def test_any_model_and_aligner_with_three_classes_and_a_cap_without_a_back(run, model, aligner):
    cohort = {"use": "simulated", "subjects": 4, "seconds": 10, "classes": 3, "sessions": 2}
    results = run(
        dataset=cohort | {"channels": ["Fp1", "Fp2", "F7", "F8"]},
        preprocess="stream",
        models=model,
        aligners=aligner,
        evaluators={"controls": {"folds": 2, "only": ["sham", "permuted", "frontal"]}},
    )
    assert results.tables["controls"]["auc"].notna().all()
    assert {skip["name"] for skip in results.provenance["skipped"]} >= {f"{model}: without frontal"}


def test_time_order_uses_one_condition_and_no_epoch_that_straddles_the_middle():
    index = block_design.index([(0, 19), (1, 9)])
    scored = next(iter(TimeOrder(SubjectFolds("all"), 0)(index, 0))).holdouts[0].scored
    assert set(index.loc[scored.index, "label"]) == {0}
    assert scored.groupby("label")["onset"].agg(list).tolist() == [list(range(9)), list(range(10, 19))]


def test_permuting_keeps_each_subjects_class_sizes():
    index = block_design.index([(0, 30), (1, 10)])
    train = next(iter(Permuted(SubjectFolds("all"))(index, 0))).train
    assert train.groupby("group")["label"].sum().eq(10).all()
    assert (train["label"] != index.loc[train.index, "label"]).mean() > 0.2


def test_the_epoch_split_scores_each_epoch_once():
    index = block_design.index([(0, 30), (1, 10)])
    folds = EpochFolds("all", unlabelled=False)(index, 0)
    assert sorted(row for fold in folds for held in fold.holdouts for row in held.scored.index) == list(index.index)
