import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.estimation import Covariances
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.spatialfilters import CSP
from pyriemann.tangentspace import TangentSpace
from sklearn.covariance import OAS

from mindload import Epochs, MindloadError, View
from mindload_features.geometry import quick_logarithms, riemannian_mean


def epochs_of(data, rate=128.0):
    names = tuple(f"E{number}" for number in range(data.shape[1]))
    return Epochs(data, rate, names, np.zeros(len(data)), np.zeros(len(data), int), np.full(len(data), ""))


def mixed_sources(count, channels, classes=2, seed=0):
    """Epochs whose first sources grow or shrink with the class, and their labels."""
    generator = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    gains = generator.lognormal(0, 0.4, (count, channels)) * generator.lognormal(0, 0.5, (classes, channels))[labels]
    sources = generator.standard_normal((count, channels, 256)) * gains[..., None]
    return epochs_of(generator.standard_normal((channels, channels)) @ sources * 1e-6), labels


@pytest.mark.parametrize("samples", [256, 512])
def test_band_power_equals_mnes(samples):
    data = np.random.default_rng(0).standard_normal((5, 3, samples)) * 1e-5
    power, frequencies = mne.time_frequency.psd_array_welch(data, 128, 1, 44.9, n_fft=256, n_overlap=128, verbose=False)
    bands = np.add.reduceat(power, np.searchsorted(frequencies, [1, 4, 8, 13, 30]), axis=2)
    expected = np.log(bands / bands.sum(axis=2, keepdims=True)).reshape(5, 15)
    np.testing.assert_allclose(View.named("psd").extract(epochs_of(data)), expected)


def test_absolute_power_of_a_sine_is_half_its_squared_amplitude():
    sine = 20e-6 * np.sin(2 * np.pi * 10 * np.arange(256) / 128)
    features = View.named({"use": "psd", "relative": False}).extract(epochs_of(sine[None, None]))
    assert np.exp(features[0, 2]) == pytest.approx(200, rel=1e-3)


def test_a_band_above_the_nyquist_frequency_is_refused():
    with pytest.raises(MindloadError, match="70-90 Hz"):
        View.named({"use": "psd", "bands": [[1, 4], [70, 90]]}).extract(mixed_sources(2, 2)[0])


@given(st.integers(2, 12), st.integers(0, 100))
def test_covariance_equals_scikit_learns(channels, seed):
    epochs, _ = mixed_sources(2, channels, seed=seed)
    expected = [OAS().fit(epoch.T * 1e6).covariance_ for epoch in epochs.data]
    np.testing.assert_allclose(View.named("covariance").extract(epochs), expected, rtol=1e-9)


@pytest.mark.parametrize("estimator", ["oas", "lwf", "sch", "scm", "hub", "stu", "tyl"])
def test_each_covariance_estimator_is_pyriemanns_on_that_epoch_alone(estimator):
    epochs, _ = mixed_sources(3, 4)
    view = View.named({"use": "covariance", "estimator": estimator})
    expected = [Covariances(estimator).transform(epoch[None] * 1e6)[0] for epoch in epochs.data]
    np.testing.assert_allclose(view.extract(epochs), expected, rtol=1e-9)
    assert view.extract(epochs[:0]).shape == (0, 4, 4)


def test_an_average_reference_needs_an_estimator_that_shrinks():
    data = mixed_sources(3, 4)[0].data
    referenced = epochs_of((data - data.mean(axis=1, keepdims=True)).astype(np.float32).astype(float))
    assert np.linalg.eigvalsh(View.named({"use": "covariance", "estimator": "lwf"}).extract(referenced)).min() > 1e-3
    with pytest.raises(MindloadError, match="full rank"):
        View.named({"use": "covariance", "estimator": "scm"}).extract(referenced)


@pytest.mark.parametrize("count", [30, 900])
def test_tangent_vectors_equal_pyriemanns(count):
    epochs, labels = mixed_sources(count, 6)
    covariances = View.named("covariance").extract(epochs)
    expected = TangentSpace().fit_transform(covariances)
    exact = View.named({"use": "tangent", "tolerance": 1e-8}).fit(covariances, labels)[1]
    np.testing.assert_allclose(exact, expected, atol=1e-6)
    np.testing.assert_allclose(View.named("tangent").fit(covariances, labels)[1], expected, atol=0.06)


def test_each_band_has_its_own_mean():
    bands = [View.named("covariance").extract(mixed_sources(40, 4, seed=seed)[0]) for seed in range(3)]
    means, _ = riemannian_mean(np.stack(bands, axis=1), 1e-8)
    assert all(distance_riemann(mean, mean_riemann(band)) < 1e-6 for mean, band in zip(means, bands, strict=True))


@pytest.mark.parametrize(("classes", "tolerance"), [(2, 1e-8), (3, 0.02)])
def test_csp_equals_pyriemanns(classes, tolerance):
    epochs, labels = mixed_sources(120, 8, classes)
    covariances = View.named("covariance").extract(epochs)
    expected = CSP(nfilter=6).fit_transform(covariances, labels)
    np.testing.assert_allclose(View.named("csp").fit(covariances, labels)[1], expected, atol=tolerance)


@pytest.mark.parametrize("name", ["covariance", "tangent", "csp"])
@pytest.mark.parametrize("classes", [2, 3])
def test_features_stay_finite_when_cleaning_has_lowered_the_rank(name, classes):
    epochs, labels = mixed_sources(60, 14, classes)
    # The average reference, one interpolated channel and two removed components leave rank 10.
    kept = np.linalg.svd(np.random.default_rng(1).standard_normal((14, 14)))[0][:, :10]
    view = View.named(name)
    _, features = view.fit(view.extract(epochs_of(kept @ kept.T @ epochs.data)), labels)
    assert np.isfinite(features).all()


@given(st.integers(2, 64), st.floats(0, 9), st.integers(0, 100))
def test_quick_logarithms_are_accurate_at_any_condition_number(channels, decades, seed):
    generator = np.random.default_rng(seed)
    axes = np.linalg.qr(generator.standard_normal((3, channels, channels)))[0]
    logarithms = np.log(10) * (decades * generator.random((3, 1, channels)) + generator.normal(0, 5, (3, 1, 1)))
    found = quick_logarithms(axes * np.exp(logarithms) @ axes.mT)
    np.testing.assert_allclose(found, axes * logarithms @ axes.mT, atol=2e-3 if decades > 2 else 1e-4)
