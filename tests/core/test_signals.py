import mne
import numpy as np

from mindload import Signal, signals


def test_a_long_recording_is_read_in_blocks_into_single_precision(monkeypatch):
    data = np.random.default_rng(0).normal(size=(3, 1001))
    raw = mne.io.RawArray(data, mne.create_info(["Fz", "ECG", "Cz"], 100, ["eeg", "ecg", "eeg"]), verbose="error")
    np.testing.assert_array_equal(Signal.from_raw(raw).data, data[::2], strict=True)
    monkeypatch.setattr(signals, "LONG_VALUES", 2000)
    monkeypatch.setattr(signals, "BLOCK_VALUES", 300)
    np.testing.assert_array_equal(Signal.from_raw(raw).data, data[::2].astype(np.float32), strict=True)


def test_bad_annotations_count_from_the_first_sample_that_is_kept():
    raw = mne.io.RawArray(np.ones((2, 1000)), mne.create_info(["Fz", "Cz"], 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([3, 5], [1, 1], ["bad_motion", "boundary"])).crop(2)
    assert Signal.from_raw(raw).bad_spans == ((1, 2, "marked bad"),)
