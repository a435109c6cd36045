import numpy as np
import pytest
from sklearn.linear_model import Ridge as Reference

from mindload import Specialist
from mindload_models.ridge import Disturbance, Ridge


@pytest.mark.parametrize("features", [20, 200])
def test_ridge_is_scikit_learns_on_class_contrasts_with_the_boundary_midway(features):
    rng = np.random.default_rng(0)
    labels = (rng.random(90) < 0.25).astype(int)
    x, rows = rng.normal(size=(90, features)) + 0.3 * labels[:, None], np.arange(70)
    fitted = Ridge().trainer(x).fit(rows, labels[rows])
    centred = np.tanh(x) - np.tanh(x).mean(axis=0)
    targets = np.where(labels[rows], 0.5 / labels[rows].mean(), -0.5 / (1 - labels[rows].mean()))
    reference = Reference(0.01 * centred.var(axis=0).sum() * 70, fit_intercept=False).fit(centred[rows], targets)
    np.testing.assert_allclose(fitted.weights[:, 0], reference.coef_, atol=1e-5)
    scores = fitted(x[rows])
    assert scores[labels[rows] == 1].mean() == pytest.approx(-scores[labels[rows] == 0].mean(), abs=1e-5)


@pytest.mark.parametrize(("channels", "classes"), [(2, 2), (4, 2), (14, 3), (64, 2)])
def test_one_set_of_defaults_finds_a_planted_effect_on_any_cap(run, channels, classes):
    cap = {"channels": ["Fz", "Oz"] if channels == 2 else channels, "classes": classes}
    dataset = {"use": "simulated", "subjects": 5, "seconds": 12, "effect": 2.5, **cap}
    assert run(dataset=dataset, preprocess="stream", models="multiband").scores["auc"].mean() > 0.85


def test_without_an_effect_it_stays_at_chance_and_says_so(run):
    dataset = {"use": "simulated", "subjects": 8, "seconds": 30, "effect": 0, "channels": 6}
    results = run(dataset=dataset, preprocess="stream", models="multiband")
    assert results.scores["auc"].mean() == pytest.approx(0.5, abs=0.1)
    assert (results.predictions["p_high"] - 0.5).abs().mean() < 0.1


def test_it_joins_a_stack_on_the_papers_preprocessing(run):
    results = run(models={"stack": {"members": ["multiband", "csp"]}})
    assert results.scores.groupby("arm")["auc"].mean()[["stack", "multiband"]].min() > 0.75


def test_the_covariances_behind_its_view_are_not_kept():
    assert [view.name for view in Specialist.named("multiband").views()] == ["log-covariance", "with-muscle"]


@pytest.mark.parametrize("features", [20, 200])
def test_a_disturbance_is_further_rows_whose_score_should_be_zero(features):
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 2
    x, shifts = rng.normal(size=(60, features)) + 0.3 * labels[:, None], rng.normal(1, 1, (15, features))
    fitted = Ridge(squash=False).trainer(x, Disturbance(np.arange(15), shifts, 2.0)).fit(np.arange(60), labels)
    centred = x - x.mean(axis=0)
    reference = Reference(0.01 * centred.var(axis=0).sum() * 60, fit_intercept=False)
    reference.fit(
        np.vstack([centred, shifts]), np.r_[2.0 * labels - 1, np.zeros(15)], np.r_[np.ones(60), np.full(15, 8)]
    )
    np.testing.assert_allclose(fitted.weights[:, 0], reference.coef_, atol=1e-4)


def test_the_default_run_on_raw_graded_load(run, real_data, tmp_path):
    levels = {"1-Back": "low", "Dual-2-Back": "high"}
    files = [file for file in real_data.glob("dual-nback/*/*/*.edf") if "17.32.39" not in file.name]  # an aborted one
    rows = [f"{file},{file.parts[-3]},{levels[file.parent.name]}" for file in files if file.parent.name in levels]
    (tmp_path / "recordings.csv").write_text("\n".join(["file,subject,label", *sorted(rows)]))
    results = run(dataset={"use": "files", "path": tmp_path})
    assert results.scores[["model", "preprocess"]].drop_duplicates().to_numpy().tolist() == [["multiband", "stream"]]
    assert results.scores["auc"].mean() > 0.65
