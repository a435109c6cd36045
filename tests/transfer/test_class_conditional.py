import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from mindload import Aligner, NotPossibleError
from two_datasets import cohort_of, design


def shifted(seed=0, epochs=600, features=5, datasets=2, classes=2):
    """Every class of every dataset has its own mean and covariance."""
    chance = np.random.default_rng(seed)
    labels, origins = design(epochs, datasets, classes)
    x = np.empty((epochs, features))
    for cell in range(datasets * classes):
        rows = origins * classes + labels == cell
        mixing = np.eye(features) + chance.normal(0, 0.2, (features, features))
        x[rows] = chance.normal(size=(rows.sum(), features)) @ mixing + chance.normal(0, 3, features)
    return x, cohort_of(x, labels, origins)


def cell(x, cohort, dataset, label):
    return x[(cohort.datasets == dataset) & (cohort.labels == label)]


@pytest.mark.parametrize("name", ["class-conditional", "coral"])
@given(seed=st.integers(0, 99), features=st.integers(1, 30), datasets=st.integers(2, 4), classes=st.integers(2, 3))
def test_source_means_land_on_the_targets_and_the_target_stays(name, seed, features, datasets, classes):
    x, cohort = shifted(seed, 72, features, datasets, classes)
    x.flags.writeable = False
    alignment, aligned = Aligner.named(name).fit(x, cohort, None)
    for dataset in range(1, datasets):
        for label in range(classes):
            np.testing.assert_allclose(
                cell(aligned, cohort, dataset, label).mean(axis=0), cell(x, cohort, 0, label).mean(axis=0), atol=1e-9
            )
    np.testing.assert_array_equal(aligned[cohort.datasets == 0], x[cohort.datasets == 0])
    np.testing.assert_array_equal(alignment(x), x)


def test_only_coral_changes_the_covariance():
    x, cohort = shifted()
    moved = Aligner.named("class-conditional").fit(x, cohort, None)[1]
    matched = Aligner.named({"use": "coral", "shrinkage": 1e-6}).fit(x, cohort, None)[1]
    for label in (0, 1):
        np.testing.assert_allclose(np.cov(cell(moved, cohort, 1, label).T), np.cov(cell(x, cohort, 1, label).T))
        np.testing.assert_allclose(
            np.cov(cell(matched, cohort, 1, label).T), np.cov(cell(x, cohort, 0, label).T), atol=1e-4
        )


@pytest.mark.parametrize("features", [5, 40])  # fewer and more than a class has epochs
def test_coral_equals_the_formula_with_full_matrices(features):
    x, cohort = shifted(epochs=80, features=features)
    source, target = cell(x, cohort, 1, 0), cell(x, cohort, 0, 0)
    scale = np.sqrt((source.var(axis=0) + target.var(axis=0)) / 2)

    def root(part):
        covariance = np.cov((part / scale).T, bias=True)
        return scipy.linalg.sqrtm(0.9 * covariance + 0.1 * np.trace(covariance) / features * np.eye(features))

    expected = (source - source.mean(axis=0)) / scale @ np.linalg.solve(root(source), root(target)) * scale
    aligned = Aligner.named({"use": "coral", "shrinkage": 0.1}).fit(x, cohort, None)[1]
    np.testing.assert_allclose(cell(aligned, cohort, 1, 0), expected + target.mean(axis=0), atol=1e-8)


def test_coral_does_not_depend_on_units_and_survives_a_constant_feature():
    x, cohort = shifted()
    x[:, 0] = 7
    units = np.array([1, 1e-3, 1, 1e4, 1])
    plain, rescaled = (Aligner.named("coral").fit(values, cohort, None)[1] for values in (x, x * units))
    np.testing.assert_allclose(rescaled / units, plain, atol=1e-8)


def test_coral_moves_a_class_of_one_epoch():
    x = np.random.default_rng(0).normal(size=(4, 3))
    aligned = Aligner.named("coral").fit(x, cohort_of(x, *design(4)), None)[1]
    np.testing.assert_allclose(aligned[2:], x[:2])


def test_a_class_that_the_target_lacks_follows_the_others():
    x, cohort = shifted()
    kept = (cohort.datasets == 1) | (cohort.labels == 0)
    x, cohort = x[kept], cohort[kept]
    shifts = (Aligner.named("class-conditional").fit(x, cohort, None)[1] - x)[cohort.datasets == 1]
    assert np.abs(shifts).max() > 1
    np.testing.assert_allclose(shifts, np.broadcast_to(shifts[0], shifts.shape))


def test_it_needs_the_target():
    x, cohort = shifted()
    with pytest.raises(NotPossibleError, match="training subjects of the target"):
        Aligner.named("class-conditional").fit(x[cohort.datasets == 1], cohort[cohort.datasets == 1], None)
