import pytest

from cohorts import cohort, on
from mindload import Results

# The planted effect is in theta and alpha, so gamma alone cannot win.
GRID = {"view.bands": [[[30, 45]], [[4, 8], [8, 13]]], "classifier.c": [0.5]}
TUNED = {"use": "psd-linear", "view": {"relative": False}, "tune": GRID}


def test_tuning_has_a_row_per_held_out_subject_and_is_counted_by_fold(run, tmp_path):
    models = {"tuned": TUNED, "plain": {"use": "psd-linear"}}
    run(tmp_path / "out", **on(cohort("a", 1, effect=2)), models=models, evaluators={"kfold": {"folds": 2}}, seeds=2)
    results = Results.load(tmp_path / "out")
    table = results.tables["kfold-tuning"]
    assert list(table) == ["arm", "seed", "subject", "setting", "value"]
    keys = table[["arm", "seed", "subject", "setting"]].itertuples(index=False, name=None)
    subjects = results.scores["subject"].unique()
    assert sorted(keys) == sorted(
        ("tuned", seed, who, setting) for seed in (0, 1) for who in subjects for setting in GRID
    )
    counts = results.tables[results.provenance["figures"]["kfold-tuning-counts"]["table"]]
    assert counts.to_numpy().tolist() == [
        ["tuned", "classifier.c", "0.5", 4],
        ["tuned", "view.bands", "[[4, 8], [8, 13]]", 4],
    ]


def test_an_analysis_in_a_study_has_its_own_tuning_table(run):
    study = {"use": "study", "analyses": [{"use": "device", "model": TUNED}]}
    results = run(**on(cohort("a", 1, subjects=4), cohort("b", 2, subjects=4)), evaluators=study)
    table = results.tables["device-tuning"]
    assert set(table["arm"]) == set(results.scores["arm"])
    assert len(table) == len(GRID) * len(results.scores)


@pytest.mark.parametrize("evaluator", ["loso", "quality"])
def test_without_tune_there_is_no_tuning_table(run, evaluator):
    assert not any("tuning" in name for name in run(models="psd-linear", evaluators=evaluator).tables)
