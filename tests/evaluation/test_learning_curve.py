import numpy as np
import pandas as pd
import pytest

from mindload_evaluation.learning_curve import FewerSubjects
from mindload_evaluation.splits import SubjectFolds
from two_datasets import simulated_source

COHORT = {"use": "simulated", "subjects": 5, "seconds": 20, "channels": 6, "effect": 0.5}


def test_draws_are_nested_keep_the_sources_and_pass_over_a_subject_with_one_class():
    groups = np.repeat(np.arange(9), 4)
    index = pd.DataFrame({"group": groups, "source": (groups > 6).astype(int), "label": np.arange(36) % 2})
    index = index[(index["group"] != 3) | (index["label"] == 0)]
    two, four = ([set(f.train["group"]) for f in FewerSubjects(SubjectFolds("all"), n)(index, 0)] for n in (2, 4))
    for held_out, (few, more) in enumerate(zip(two, four, strict=True)):
        assert {7, 8} < few < more
        assert (len(few), len(more)) == (4, 6)
        assert not more & {held_out, 3}
    assert len(set(map(frozenset, two))) > 2


def test_the_curve_ends_at_the_score_of_loso_and_scores_the_same_epochs_throughout(run):
    results = run(dataset=COHORT, models="psd-linear", evaluators=["learning-curve", "loso"])
    curve = results.tables["learning-curve"].set_index("training_subjects")["auc"]
    assert list(curve.index) == [1, 2, 4]
    assert curve[4] == pytest.approx(results.scores.query("evaluator == 'loso'")["auc"].mean())
    assert curve[1] < curve[4]
    assert results.predictions.groupby(["recording", "onset"]).size().eq(4).all()


@pytest.mark.parametrize(("shift", "sign"), [(0, 1), (3, -1)])
def test_a_like_source_helps_one_training_subject_and_a_reversed_one_harms(run, shift, sign):
    sources = simulated_source(channels=6, shift=shift)
    results = run(dataset=COHORT, sources=sources, models="psd-linear", evaluators="learning-curve")
    table = results.tables["learning-curve"].set_index(["arm", "training_subjects"])
    pooled, alone = table.loc["psd-linear:pooling", 1], table.loc["psd-linear:target-only", 1]
    assert pooled["auc_gain"] == pytest.approx(pooled["auc"] - alone["auc"])
    assert sign * pooled["auc_gain"] > 0.02
    assert len(results.comparisons.query("metric == 'auc'")) == 3
