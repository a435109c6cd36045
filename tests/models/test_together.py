"""Views, aligners and models in combination."""

import pytest

COHORT = {"use": "simulated", "subjects": 3, "seconds": 10, "sessions": 2, "channels": 9, "effect": 3}
FEWER = {"use": "common-montage", "channels": ["O2", "AF3", "F7", "O1", "AF4"]}
VIEWS = {
    "log": "log-covariance",
    "log on fewer": {"use": "log-covariance", "base": FEWER | {"view": "band-covariance"}},
    "fewer of log": FEWER | {"view": "log-covariance"},
    "tangent on bands": {"use": "tangent", "base": FEWER | {"view": "band-covariance"}},
    "csp on bands": {"use": "csp", "base": "band-covariance"},
    "psd": "psd",
}


@pytest.mark.parametrize(
    "aligner", ["subject", "rest-baseline", "calibration", "class-conditional", "coral", "tlcenter"]
)
def test_every_view_finds_a_planted_effect_with_every_aligner_that_it_takes(run, aligner):
    models = {name: {"use": "multiband", "view": view} for name, view in VIEWS.items()}
    models["both"] = {"use": "stack", "members": ["log on fewer", "riemann"]}
    results = run(
        dataset=COHORT, sources={"other": COHORT | {"seed": 1}}, models=models, aligners=aligner, evaluators="loso"
    )
    auc = results.scores.groupby(["aligner", "model"])["auc"].mean()
    assert len(auc[aligner]) >= 4
    assert auc.min() > 0.8


def test_a_montage_under_or_over_the_logarithm_gives_the_same(run):
    models = {name: {"use": "multiband", "view": VIEWS[name]} for name in ("log on fewer", "fewer of log")}
    first, second = (own["p_high"].tolist() for _, own in run(dataset=COHORT, models=models).predictions.groupby("arm"))
    assert first == pytest.approx(second)
