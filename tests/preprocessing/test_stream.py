from dataclasses import replace
from itertools import pairwise

import mne
import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from mindload import MindloadError, NotPossibleError, Preprocessor, Signal
from mindload_datasets.simulated import SITES
from mindload_preprocessing.causal import DELAY, CausalFilter, CausalResample
from mindload_preprocessing.restrict import Restrict
from mindload_preprocessing.stream import StreamRecipe

STREAM = StreamRecipe()


def waves(rate, seconds=10, channels=14, offset=0.0):
    """The same smooth scalp signal under 40 Hz, sampled at any rate."""
    rng = np.random.default_rng(0)
    positions = mne.channels.make_standard_montage("colin27_1005").get_positions()["ch_pos"]
    places = np.array([[1, *positions[name] * 10] for name in SITES[:channels]])
    mixing = places @ rng.normal(size=(4, 60)) + 0.1 * rng.normal(size=(channels, 60))
    phases = 2 * np.pi * (rng.uniform(2, 40, (60, 1)) * np.arange(round(seconds * rate)) / rate + rng.random((60, 1)))
    microvolts = mixing @ np.sin(phases) + offset * rng.uniform(-1, 1, (channels, 1))
    return Signal(microvolts * 1e-6, rate, SITES[:channels])


def added(signal, rows, start, end, microvolts):
    data = signal.data.copy()
    data[rows, signal.sample_at(start) : signal.sample_at(end)] += microvolts * 1e-6
    return replace(signal, data=data)


def held(signal, rows, start, end, value=None):
    data, first = signal.data.copy(), signal.sample_at(start)
    data[rows, first : signal.sample_at(end)] = data[rows, first : first + 1] if value is None else value
    return replace(signal, data=data)


def cleaned(signal):
    return STREAM.apply(signal, {})


def error(epochs, reference):
    return np.std(epochs.data - reference.data) / np.std(reference.data)


@given(st.sampled_from([100, 127.9, 128, 250, 500, 2048]), st.integers(0, 1000))
def test_chunks_of_any_size_give_the_epochs_of_the_whole_recording(rate, seed):
    signal = waves(rate, 9, offset=4000)
    signal = held(held(held(signal, slice(None), 3.1, 3.5), slice(5, 6), 5, 5.7), slice(None), 8.2, 8.3, np.nan)
    cuts = np.random.default_rng(seed).integers(signal.data.shape[1], size=12)
    cuts = np.sort([0, 0, 1, *cuts, *cuts + 1, signal.data.shape[1]])
    state, whole = {}, cleaned(signal)
    parts = [
        STREAM.push(replace(signal, data=signal.data[:, first:last], start=first / rate), state, {})
        for first, last in pairwise(cuts)
    ]
    assert 0 < whole.kept.sum() < len(whole)
    for name in ("onsets", "rejected"):
        assert [value for part in parts for value in getattr(part, name)] == list(getattr(whole, name))
    np.testing.assert_allclose(np.concatenate([part.data for part in parts]), whole.data, atol=1e-14)


def test_a_long_recording_is_processed_in_pieces_without_a_seam():
    signal = waves(256, 140)
    late = replace(signal, data=signal.data[:, 50 * 256 :])
    np.testing.assert_allclose(cleaned(signal).data[60:], cleaned(late).data[10:], atol=1e-12)


def test_the_future_changes_no_earlier_epoch_and_the_input_is_untouched():
    signal = waves(500)
    before = signal.data.copy()
    plain, disturbed = cleaned(signal), cleaned(added(signal, 3, 6, 10, 100))
    assert STREAM.causal
    np.testing.assert_array_equal(plain.data[:5], disturbed.data[:5])
    assert not np.allclose(plain.data[5], disturbed.data[5])
    np.testing.assert_array_equal(signal.data, before)


@pytest.mark.parametrize("rate", [125, 127.9, 250, 256, 500, 512, 1000, 2048])
def test_every_rate_and_offset_gives_the_same_epochs(rate):
    epochs = cleaned(waves(rate, 10.1, offset=30_000))
    assert (epochs.rate, epochs.data.shape) == (128, (9, 14, 256))
    assert epochs.kept.all()
    assert error(epochs[1:], cleaned(waves(128))[1:]) < 0.01


@pytest.mark.parametrize("frequency", [50, 60, 100, 120, 150])
def test_mains_and_its_harmonics_are_removed(frequency):
    signal = waves(500)
    hum = 100 * np.linspace(0, 1, 14)[:, None] * np.sin(2 * np.pi * frequency * np.arange(5000) / 500)
    assert error(cleaned(added(signal, slice(None), 0, 10, hum))[2:], cleaned(signal)[2:]) < 0.01


def test_resampling_at_the_same_rate_is_a_pure_delay():
    signal = waves(128)
    np.testing.assert_allclose(CausalResample().apply(signal, {}).data[:, DELAY:], signal.data[:, :-DELAY], atol=1e-15)


def test_the_filter_is_scipys_butterworth():
    signal = waves(128)
    sections = np.vstack(
        [scipy.signal.butter(2, 1, "highpass", fs=128, output="sos"), scipy.signal.butter(8, 45, fs=128, output="sos")]
    )
    expected = scipy.signal.sosfilt(sections, signal.data - signal.data[:, :1])
    np.testing.assert_allclose(CausalFilter(notches=()).apply(signal, {}).data, expected, atol=1e-14)


@pytest.mark.parametrize("value", [None, np.nan, np.inf])
@pytest.mark.parametrize("start", [4.0, 4.95, 5.5])
def test_every_epoch_that_touches_constant_or_missing_signal_is_rejected(start, value):
    epochs = cleaned(held(waves(500, offset=4000), slice(None), start, start + 0.25, value))
    touching = (epochs.onsets < start + 0.25) & (epochs.onsets + 2 > start)
    np.testing.assert_array_equal(~epochs.kept, touching)
    assert np.isfinite(epochs.data).all()


@pytest.mark.parametrize("channels", [14, 64])
@pytest.mark.parametrize("fault", ["flat", "missing", "noisy", "marked"])
def test_a_bad_channel_is_rebuilt_and_counted(fault, channels):
    signal = waves(128, channels=channels, offset=4000)
    broken = {
        "flat": held(signal, slice(8, 9), 0, 10),
        "missing": held(signal, slice(8, 9), 0, 10, np.nan),
        "noisy": added(signal, 8, 0, 10, np.random.default_rng(0).normal(0, 60, 1280)),
        "marked": replace(signal, bad_channels=("F3",)),
    }[fault]
    notes = {}
    epochs = STREAM.apply(broken, notes)
    assert epochs.kept.all()
    assert notes["interpolated"] == "F3 in 9 epochs"
    assert error(epochs.pick(["F3"]), cleaned(signal).pick(["F3"])) < 0.3


def test_a_small_cap_keeps_blinks_but_cannot_spare_a_channel():
    signal = waves(256, channels=4, offset=800)
    assert cleaned(added(signal, slice(0, 2), 4, 4.25, 400 * np.hanning(64))).kept.all()
    assert set(cleaned(held(signal, slice(0, 1), 0, 10)).rejected) == {"flat, saturated or missing channels"}


@pytest.mark.parametrize("gains", [np.ones((14, 1)), np.linspace(-1, 1, 14)[:, None]])
def test_a_large_artefact_rejects_its_epochs(gains):
    epochs = cleaned(added(waves(128), slice(None), 4.25, 4.5, 1000 * gains * np.sin(np.arange(32))))
    assert list(epochs.onsets[~epochs.kept]) == [3, 4]


def test_a_recording_that_is_too_slow_is_refused():
    with pytest.raises(MindloadError, match="64 Hz it is too slow"):
        cleaned(waves(64))


def test_a_recording_shorter_than_an_epoch_gives_none():
    assert len(cleaned(waves(250, 1))) == 0


def test_restrict_leaves_no_trace_of_what_it_hides():
    epochs = cleaned(waves(128))
    frontal = np.isin(epochs.channels, ["AF3", "AF4", "F7", "F8", "F3", "F4"])[:, None]
    fast = np.cos(np.pi * (np.arange(256) + 0.5) * 120 / 256)  # 30 Hz
    for step, hidden in (
        (Restrict(region="not-frontal"), frontal * epochs.data),
        (Restrict(high=20), frontal * 1e-5 * fast),
    ):
        changed = replace(epochs, data=epochs.data + hidden).average_referenced()
        np.testing.assert_allclose(step.apply(changed, {}).data, step.apply(epochs, {}).data, atol=1e-15)
    parts = [Restrict(**band).apply(epochs, {}).data for band in ({"high": 20}, {"low": 20})]
    np.testing.assert_allclose(sum(parts), epochs.data, atol=1e-15)
    with pytest.raises(NotPossibleError, match="Fewer than two"):
        Preprocessor.named({"use": "restrict", "region": "frontal"}).apply(epochs.pick(["O1", "O2", "F3"]), {})


def test_a_recording_too_long_to_copy_gives_the_same_epochs_and_notes(monkeypatch):
    signal = held(waves(256, seconds=20), [3], 4, 9)
    whole = StreamRecipe().apply(signal, expected := {})
    monkeypatch.setattr("mindload_preprocessing.stream.PIECE_VALUES", 14 * 700)
    pieces = StreamRecipe().apply(signal, notes := {})
    np.testing.assert_allclose(pieces.data, whole.data, atol=1e-12)
    assert (list(pieces.onsets), list(pieces.rejected), notes) == (list(whole.onsets), list(whole.rejected), expected)
