from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from mindload import Epochs, MindloadError
from mindload_features.artefacts import eye_patterns
from mindload_features.filterbank import BandCovariance, LogCovariance, mirrored
from mindload_preprocessing.restrict import Restrict
from public_data import pattern

CHANNELS = ("F3", "F4", "Cz", "O1", "O2", "T7")


def noise(count=3):
    data = np.random.default_rng(0).normal(0, 1e-5, (count, len(CHANNELS), 256))
    marks = np.arange(count), np.zeros(count, int), np.full(count, "")
    return Epochs(data, 128.0, CHANNELS, *marks).average_referenced()


def test_a_rhythm_shows_in_its_band_with_its_spatial_pattern():
    pattern = np.array([1, 1, 0, -2, 0.5, 0])
    epochs = replace(
        noise(), data=noise().data + 1e-4 * pattern[:, None] * np.sin(2 * np.pi * 11.3 * np.arange(256) / 128)
    )
    covariances = BandCovariance().extract(epochs)[0]
    assert np.trace(covariances, axis1=1, axis2=2).argmax() == 3
    assert abs(np.linalg.eigh(covariances[3])[1][:, -1] @ pattern) / np.linalg.norm(pattern) > 0.99


@pytest.mark.parametrize(("exact", "error"), [(True, 1e-9), (False, 1e-5)])
def test_the_logarithm_is_scipys(exact, error):
    logarithms = [scipy.linalg.logm(matrix)[np.triu_indices(6)] for matrix in BandCovariance().extract(noise())[0]]
    found = LogCovariance(mirror=False, exact=exact).extract(noise())[0]
    np.testing.assert_allclose(found, np.concatenate(logarithms), atol=error)


def test_the_series_gives_an_epoch_the_very_same_features_in_any_batch():
    epochs, view = noise(200), LogCovariance()
    epochs.data[::2, 0] *= 30  # these take more terms
    np.testing.assert_array_equal(view.extract(epochs[151:152]), view.extract(epochs)[151:152])


@given(st.floats(1e-3, 1e3))
def test_features_depend_neither_on_the_gain_nor_on_the_hemisphere_nor_on_the_batch(gain):
    epochs = noise()
    swapped = replace(epochs, data=gain * epochs.data[:, [1, 0, 2, 4, 3, 5]])
    view = LogCovariance(base=BandCovariance(eyes=0), exact=True)  # the eyes' patterns are not symmetric on this cap
    np.testing.assert_allclose(view.extract(swapped[1:2]), view.extract(epochs)[1:2], atol=1e-9)


def test_slow_activity_in_the_eyes_patterns_changes_nothing():
    epochs, slow = noise(), 1e-4 * np.cos(np.pi * 12 * (np.arange(256) + 0.5) / 256)  # 3 Hz
    blinking = replace(epochs, data=epochs.data + eye_patterns(CHANNELS).sum(axis=1)[:, None] * slow)
    blind = LogCovariance(exact=True)
    np.testing.assert_allclose(blind.extract(blinking), blind.extract(epochs), atol=1e-9)
    seeing = LogCovariance(base=BandCovariance(eyes=0))
    assert np.abs(seeing.extract(blinking) - seeing.extract(epochs)).max() > 1


@pytest.mark.parametrize(
    ("cap", "count"), [("TP9 AF7 AF8 TP10", 1), ("Fp1 O1", 0), ("C3 C4 Pz O1 O2", 0), ("first second third", 0)]
)
def test_the_eyes_take_no_pattern_that_a_cap_cannot_spare_or_does_not_have(cap, count):
    assert eye_patterns(tuple(cap.split())).shape == (len(cap.split()), count)


def test_the_eyes_patterns_hold_a_blink_and_little_of_midline_theta():
    cap = tuple("Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split())
    blink = np.array([1 if name[:2] == "Fp" else 0.4 if name[0] == "F" else 0.08 for name in cap])
    sources = np.array([blink, pattern(cap, "Fz", 0.05)])
    sources -= sources.mean(axis=1, keepdims=True)
    shares = ((sources @ eye_patterns(cap)) ** 2).sum(axis=1) / (sources**2).sum(axis=1)
    assert shares[0] > 0.9
    assert shares[1] < 0.35


def test_a_band_without_signal_gives_constants_instead_of_scaled_up_rounding_noise():
    epochs = Restrict(high=20).apply(noise(), {})
    features = LogCovariance().extract(replace(epochs, data=epochs.data.astype(np.float32).astype(float)))
    assert list(features.reshape(3, 9, -1).any(axis=(0, 2))) == [True] * 5 + [False] * 2 + [True] * 2


def test_no_epochs_and_flat_epochs_give_finite_features():
    assert LogCovariance().extract(noise()[:0]).shape == (0, LogCovariance().extract(noise()).shape[1])
    assert np.isfinite(LogCovariance().extract(replace(noise(), data=0 * noise().data))).all()


def test_a_band_above_the_sampling_rate_is_refused():
    with pytest.raises(MindloadError, match="70-80 Hz"):
        BandCovariance(bands=((70, 80),)).extract(noise())


def test_mirrored_sites():
    assert [mirrored(site) for site in ("Fp1", "TP10", "FT9", "FCC3h", "Cz")] == ["Fp2", "TP9", "FT10", "FCC4h", "Cz"]
