from fractions import Fraction

import numpy as np
import pytest
import scipy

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


@pytest.mark.parametrize(("ratio", "count"), [("32/125", 256), ("5/4", 1250), ("1/2", 502), ("1", 1001)])
def test_resampling_follows_a_slow_wave_and_holds_its_last_value(ratio, count):
    def wave(samples):
        return np.cos(2 * np.pi * np.minimum(samples, 999) / 333)

    expected = wave(np.arange(count) / float(Fraction(ratio)))
    np.testing.assert_allclose(resampled(wave(np.arange(1000)), Fraction(ratio), count), expected, atol=1e-3)


@pytest.mark.parametrize("ratio", ["32/125", "64/125", "1/2", "1/16", "191/746"])
@pytest.mark.parametrize("size", [500, 20_011])
def test_lowering_the_rate_is_scipys_polyphase_filter_also_on_an_offset_and_a_drift(ratio, size):
    up, down = Fraction(ratio).as_integer_ratio()
    noise = np.random.default_rng(0).normal(size=(2, size))
    drifting = noise + np.linspace(0, 10, size)
    taps = scipy.signal.firwin(24 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 7.0))
    expected = scipy.signal.resample_poly(drifting, up, down, axis=1, window=taps, padtype="edge")
    found = resampled(drifting + 30_000, Fraction(ratio), expected.shape[1])
    np.testing.assert_allclose(found - 30_000, expected, atol=2e-3)
