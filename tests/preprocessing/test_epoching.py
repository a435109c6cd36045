from dataclasses import replace
from itertools import pairwise

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindload import MindloadError, Signal
from mindload.constants import EMOTIV
from mindload.errors import ExcludedError
from mindload_preprocessing.epoching import Cut, Gate, Harmonise, Reject
from public_data import DS003838_CHANNELS


def noise(channels=14, rate=128, seconds=10.5, **fields):
    data = 1e-5 * np.random.default_rng(0).normal(size=(channels, round(rate * seconds)))
    return Signal(data, rate, tuple(DS003838_CHANNELS[:channels]), **fields)


@pytest.mark.parametrize(("channels", "overlap", "limit"), [(14, 1, 200), (32, 0, 150), (4, 1, 800)])
def test_cutting_and_rejection_are_those_of_mne(channels, overlap, limit):
    signal = noise(channels)
    signal.data[1, 300], signal.data[2, 900] = 1.05e-6 * limit, 0.7e-6 * limit
    expected = mne.make_fixed_length_epochs(signal.to_raw(), 2, overlap=overlap, verbose="error")
    epochs = Reject().apply(Cut().apply(signal, {}), {})
    assert set(epochs.rejected) == {"", f"over {limit} µV"}
    expected.drop_bad({"eeg": limit * 1e-6}, verbose="error")
    np.testing.assert_array_equal(epochs[epochs.kept].data, expected.get_data(verbose="error"))


@given(st.lists(st.integers(1, 1343), max_size=8, unique=True))
def test_chunks_give_the_epochs_of_the_whole(cuts):
    signal, state = noise(2, spans=((0.3, 4.4), (5, 99)), bad_spans=((6.2, 6.3, "gap"),)), {}
    chunks = [replace(signal, data=signal.data[:, a:b], start=a / 128) for a, b in pairwise([0, *sorted(cuts), 1344])]
    parts, whole = [Cut().push(chunk, state, {}) for chunk in chunks], Cut().apply(signal, {})
    assert list(whole.onsets[whole.kept].round(1)) == [0.3, 1.3, 2.3, 7, 8]
    order = np.argsort(np.concatenate([part.onsets for part in parts]))
    for field in ("data", "spans", "rejected"):
        np.testing.assert_array_equal(np.concatenate([getattr(p, field) for p in parts])[order], getattr(whole, field))


def test_one_zero_epoch_among_forty_is_rejected():
    signal = noise(seconds=80)
    signal.data[:, 256:512] = 0
    assert list(Reject().apply(Cut(step=2).apply(signal, {}), {}).rejected) == ["", "flat", *[""] * 38]


def test_the_gate_excludes_under_thirty_percent():
    epochs = Cut(step=1).apply(noise(seconds=11), {})
    assert Gate().apply(epochs.reject(np.arange(10) >= 3, "x"), {}).kept.sum() == 3
    with pytest.raises(ExcludedError, match="keeps 20%"):
        Gate().apply(epochs.reject(np.arange(10) >= 2, "x"), {})


def test_long_windows_with_a_tiny_step_are_refused_before_they_are_cut():
    with pytest.raises(MindloadError, match=r"GB.*epochs\.step"):
        Cut(length=90, step=1 / 128).apply(noise(seconds=180), {})


def test_harmonising_gives_the_common_montage_and_rate():
    def wave(rate):
        return np.arange(1, 64)[:, None] * np.sin(2 * np.pi * 10.3 * np.arange(4 * rate) / rate)

    epochs = Harmonise().apply(Cut().apply(Signal(wave(250), 250, tuple(DS003838_CHANNELS)), {}), {})
    expected = Cut().apply(Signal(wave(128), 128, tuple(DS003838_CHANNELS)), {}).pick(EMOTIV)
    assert (epochs.channels, epochs.rate) == (EMOTIV, 128)
    np.testing.assert_allclose(epochs.data[..., 8:-8], expected.data[..., 8:-8], atol=0.005 * 63)


def test_a_montage_may_be_typed_in_any_case_but_not_misspelt():
    epochs = Cut().apply(noise(), {})
    assert Harmonise(channels=["t3", "FP1"]).apply(epochs, {}).channels == ("T7", "Fp1")
    with pytest.raises(MindloadError, match=r"harmonise\.channels names Fpp1"):
        Harmonise(channels=["T7", "Fpp1"]).apply(epochs, {})
