import numpy as np
import pytest
from sklearn.linear_model import Ridge as Reference

from mindload import Specialist
from mindload_models.ridge import Disturbance, Repeats, Ridge


@pytest.mark.parametrize("features", [20, 200])
def test_ridge_is_scikit_learns_on_class_contrasts_with_the_boundary_midway(features):
    rng = np.random.default_rng(0)
    labels = (rng.random(90) < 0.25).astype(int)
    x, rows = rng.normal(size=(90, features)) + 0.3 * labels[:, None], np.arange(70)
    fitted = Ridge().trainer(x).fit(rows, labels[rows])
    centred = np.tanh(x / 2) - np.tanh(x / 2).mean(axis=0)
    targets = np.where(labels[rows], 0.5 / labels[rows].mean(), -0.5 / (1 - labels[rows].mean()))
    reference = Reference(0.005 * centred.var(axis=0).sum() * 70, fit_intercept=False).fit(centred[rows], targets)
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
    x = rng.normal(size=(60, features)) + 0.3 * labels[:, None]
    shifts = rng.normal(1, 1, (15, 3)) @ rng.normal(size=(3, features))
    fitted = Ridge(squash=False).trainer(x, Disturbance(np.arange(15), shifts, 2.0)).fit(np.arange(60), labels)
    centred = x - x.mean(axis=0)
    reference = Reference(0.005 * centred.var(axis=0).sum() * 60, fit_intercept=False)
    reference.fit(
        np.vstack([centred, shifts]), np.r_[2.0 * labels - 1, np.zeros(15)], np.r_[np.ones(60), np.full(15, 8)]
    )
    np.testing.assert_allclose(fitted.weights[:, 0], reference.coef_, atol=1e-4)


@pytest.mark.parametrize("features", [20, 200])
def test_within_people_it_is_the_discriminant_of_their_differences_whatever_their_levels(features):
    rng = np.random.default_rng(0)
    people, labels = np.repeat(np.arange(4), 20), np.tile(np.arange(20) < 5, 4).astype(int)
    x = rng.normal(size=(80, features)) + 0.3 * labels[:, None]
    means = x.reshape(4, 20, -1)[:, 5:].mean(axis=1), x.reshape(4, 20, -1)[:, :5].mean(axis=1)
    scatter = np.cov((x - np.array(means)[labels, people]).T, bias=True)
    expected = np.linalg.solve(
        scatter + 0.005 * np.trace(scatter) * np.eye(features), (means[1] - means[0]).mean(0) / 2
    )
    levels = 3 * rng.normal(size=(4, features))[people]
    fitted = Ridge(squash=False).trainer(x + levels, None, Repeats(people, labels, 1)).fit(np.arange(80), labels)
    np.testing.assert_allclose(fitted.weights[:, 0], expected, atol=1e-4)


def test_people_with_one_class_each_still_teach_it():
    people = np.repeat(np.arange(6), 10)
    labels = people % 2
    x = np.random.default_rng(0).normal(size=(60, 5)) + 2 * labels[:, None]
    fitted = Ridge().trainer(x, None, Repeats(people, labels, 0.75)).fit(np.arange(60), labels)
    assert np.mean((fitted(x)[:, 0] > 0) == labels) > 0.9


@pytest.mark.parametrize("features", [20, 200])
@pytest.mark.parametrize("held", [([0], [1], [2]), ([0, 1], [1, 2])])
def test_inner_folds_that_share_their_work_score_as_if_fitted_alone(features, held):
    people, labels = np.repeat(np.arange(4), 20), np.arange(80) % 2
    x = np.random.default_rng(0).normal(size=(80, features)) + 0.3 * labels[:, None]
    splits = [(np.flatnonzero(~np.isin(people, own)), np.flatnonzero(np.isin(people, own))) for own in held]
    shared, alone = (Ridge().trainer(x, None, Repeats(people, labels, 0.75)) for _ in range(2))
    for scores, (train, test) in zip(shared.held_out(splits, labels), splits, strict=True):
        np.testing.assert_allclose(scores, alone.fit(train, labels[train])(x[test]), atol=1e-4)


def test_the_default_run_on_raw_graded_load(run, real_data, tmp_path):
    levels = {"1-Back": "low", "Dual-2-Back": "high"}
    files = [file for file in real_data.glob("dual-nback/*/*/*.edf") if "17.32.39" not in file.name]  # an aborted one
    rows = [f"{file},{file.parts[-3]},{levels[file.parent.name]}" for file in files if file.parent.name in levels]
    (tmp_path / "recordings.csv").write_text("\n".join(["file,subject,label", *sorted(rows)]))
    results = run(dataset={"use": "files", "path": tmp_path})
    assert results.scores[["model", "preprocess"]].drop_duplicates().to_numpy().tolist() == [["multiband", "stream"]]
    assert results.scores["auc"].mean() > 0.65
