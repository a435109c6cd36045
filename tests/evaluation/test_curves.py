import pytest

from mindload import MindloadError

COHORT = {"use": "simulated", "subjects": 4, "seconds": 30, "channels": 6, "effect": 0.5}


def test_smoothing_starts_from_the_plain_score_and_averages_noise_away(run):
    results = run(
        dataset=COHORT, preprocess="stream", models="multiband", evaluators="smoothing", epochs_per_subject=30
    )
    auc = results.tables["smoothing"].set_index("seconds")["auc"]
    assert auc[0] == pytest.approx(results.scores["auc"].mean())
    assert auc[0] < auc[2] < auc[8]
    assert set(results.scores["n_epochs"]) == {58}


def test_every_length_of_calibration_scores_the_same_epochs_of_other_recordings(run):
    results = run(
        dataset=COHORT | {"sessions": 2}, preprocess="stream", models="multiband", evaluators="calibration-curve"
    )
    assert list(results.tables["calibration-curve"]["seconds"]) == [0, 2, 5, 10, 20]
    assert set(results.predictions["session"]) == {"2"}
    assert results.predictions.groupby(["recording", "onset"]).size().eq(5).all()
    assert set(results.comparisons["reference"]) == {"multiband+calibration: 0 s"}


def test_the_calibration_curve_refuses_an_aligner_without_a_length(run):
    with pytest.raises(MindloadError, match="--align calibration"):
        run(models="multiband", aligners="subject", evaluators="calibration-curve")
