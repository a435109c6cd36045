from fractions import Fraction

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from mindload import MindloadError, Signal
from mindload_preprocessing.filters import Bandpass, Downsample, Notch, resampled


def noise(rate, seconds=20):
    data = np.random.default_rng(0).normal(size=(2, rate * seconds))
    return Signal(data - data.mean(axis=1, keepdims=True), rate, ("Fz", "Cz"))


@pytest.mark.parametrize("rate", [128, 500])
def test_filters_are_those_of_mne(rate):
    signal = noise(rate)
    band, notch = signal.to_raw().filter(0.5, 45, verbose="error"), signal.to_raw().notch_filter(50, verbose="error")
    np.testing.assert_allclose(Bandpass().apply(signal, {}).data, band.get_data(), atol=1e-9)
    np.testing.assert_allclose(Notch().apply(signal, {}).data, notch.get_data(), atol=1e-9)


@pytest.mark.parametrize("rate", [200, 256, 500, 1000])
def test_downsampling_keeps_the_band_and_folds_nothing_into_it(rate):
    def waves(rate, *frequencies):
        return np.sin(2 * np.pi * np.array(frequencies)[:, None] * np.arange(10 * rate) / rate)

    lowered = Downsample().apply(Signal(waves(rate, 44, 90) + 30_000, rate, ("Fz", "Cz")), {})
    assert lowered.rate == 128
    np.testing.assert_allclose(lowered.data[:, 64:-64], waves(128, 44, 0)[:, 64:-64], atol=2e-3)


def test_a_rate_too_low_for_a_filter():
    signal, notes = noise(80), {}
    assert Notch().apply(signal, notes) is signal
    assert "50 Hz" in notes["notch_skipped"]
    with pytest.raises(MindloadError, match=r"bandpass\.high under 40"):
        Bandpass().apply(signal, {})


@given(st.builds(Fraction, st.integers(1, 130), st.integers(1, 130)).filter(lambda r: r != 1), st.integers(2, 700))
def test_resampling_is_scipys(ratio, length):
    data, (up, down) = np.random.default_rng(0).normal(size=(2, length)), ratio.as_integer_ratio()
    taps = scipy.signal.firwin(24 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 7.0))
    expected = scipy.signal.resample_poly(data, up, down, axis=1, window=taps, padtype="edge")
    np.testing.assert_allclose(resampled(data, ratio, expected.shape[1]), expected, atol=1e-12)
