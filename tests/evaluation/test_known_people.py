import pytest

import block_design
from mindload import MindloadError
from mindload_evaluation.known_people import CrossSession, PersonalFolds, WithinSubject

COHORT = {"use": "simulated", "subjects": 3, "seconds": 12, "sessions": 3, "channels": 6, "effect": 2}


@pytest.mark.parametrize("evaluator", ["cross-session", "within-subject"])
@pytest.mark.parametrize("others", [False, True])
def test_a_planted_effect_is_found_and_the_access_is_declared(run, evaluator, others):
    results = run(
        dataset=COHORT,
        preprocess="stream",
        models="multiband",
        aligners=["subject", "calibration"],
        evaluators={evaluator: {"others": others}},
    )
    assert results.scores["auc"].mean() > 0.9
    assert set(results.scores["access"]) == {"labelled"}
    assert set(results.scores["n_epochs"]) == {3 * 2 * 11}
    assert [skip["name"] for skip in results.provenance["skipped"]] == ["multiband+calibration"]


@pytest.mark.parametrize("evaluator", ["cross-session", "within-subject"])
def test_one_recording_per_class_is_refused(run, evaluator):
    with pytest.raises(MindloadError, match="no subject has them"):
        run(dataset=COHORT | {"sessions": 1}, preprocess="stream", models="multiband", evaluators=evaluator)


def test_whole_blocks_are_held_out_each_once():
    index = block_design.index([(0, 6), (1, 4)] * 7 + [(0, 5)], subjects=2)
    folds = list(PersonalFolds(WithinSubject(), "all", False)(index, 0))
    assert len(folds) == 2 * 5
    for fold in folds:
        scored = fold.holdouts[0].scored
        assert set(fold.train["group"]) == set(scored["group"])
        assert not set(fold.train["block"]) & set(scored["block"])
    assert sorted(row for fold in folds for row in fold.holdouts[0].scored.index) == list(index.index)


def test_a_held_out_session_never_trains_while_other_people_may():
    index = block_design.index([(0, 6), (1, 4)] * 2, subjects=3)
    index["session"] = index["block"] % 4 // 2
    for fold in PersonalFolds(CrossSession(others=True), "all", False)(index, 0):
        scored = fold.holdouts[0].scored
        assert len(fold.train) == len(index) - len(scored)
        assert fold.train.merge(scored, on=["group", "session"]).empty
