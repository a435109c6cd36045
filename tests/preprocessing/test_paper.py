from dataclasses import replace

import mne
import numpy as np
import pytest

from mindload import Dataset, MindloadError, Preprocessor, Recording, Span
from mindload.engine import load_signal
from mindload.errors import ExcludedError
from planted_blinks import with_blinks
from public_data import EMOTIV

MUSE = ["TP9", "AF7", "AF8", "TP10"]


def paper(**settings):
    return Preprocessor.named({"use": "paper", **settings})


@pytest.mark.parametrize(("padding", "last"), [(0.2, 18), (0.3, 17), (1.4, 16)])
def test_an_epoch_that_touches_constant_padding_is_rejected(padding, last):
    signal = with_blinks(EMOTIV, rate=500, seconds=20, blink=0)[0]
    signal.data[:, -round(500 * padding) :] = 0
    epochs = paper().apply(signal, {})
    assert list(epochs.onsets[epochs.kept]) == list(range(last + 1))


def test_nothing_missing_travels_on_and_no_step_changes_its_input():
    signal = with_blinks([*EMOTIV, "AUX"], seconds=20)[0]
    signal.data[-1], signal.data[3], signal.data[6, 2000:2003] = np.nan, np.nan, np.nan
    notes = {}
    for step in paper().parts():
        signal.data.flags.writeable = False
        signal = step.apply(signal, notes)
    assert np.isfinite(signal.data).all()
    assert signal.channels == tuple(EMOTIV)
    assert list(signal.onsets[~signal.kept]) == [7, 8]
    assert (notes["channels_left_out"], "FC5" in notes["interpolated"]) == ("AUX (no scalp position)", True)


def test_single_precision_with_offsets_gives_the_same_epochs():
    signal = with_blinks(EMOTIV, rate=1000, seconds=10)[0]
    stored = replace(signal, data=(signal.data + 0.03).astype(np.float32))
    steps = paper(skip=["ica"])
    np.testing.assert_allclose(steps.apply(stored, {}).data, steps.apply(signal, {}).data, atol=1e-8)


class Forehead(Dataset):
    """Four channels, with large blinks in the task only."""

    name = "forehead"

    def schemes(self):
        return {"binary": {"low": ("rest",), "high": ("task",)}}

    def recordings(self):
        for subject in range(3):
            for condition, blink in (("rest", 0), ("task", 1000)):
                raw = with_blinks(MUSE, 256, 30, sources=4, blink=blink, seed=[subject, blink])[0].to_raw()
                yield Recording(f"{subject}-{condition}", str(subject), (Span(condition),), lambda raw=raw: raw)


def test_blinks_cost_a_forehead_headset_no_class(run):
    qc = run(dataset=Forehead(), preprocess="paper", models=["psd-linear"]).qc
    assert qc["kept_high"].sum() == qc["epochs_high"].sum() == qc["kept_low"].sum() == 3 * 29
    assert qc["ica_skipped"].str.startswith("under 8 channels").all()
    strict = paper(reject={"limit": 200}, skip=["gate"]).apply(load_signal(Forehead().selected()[1], 50), {})
    assert strict.kept.mean() < 0.4


def test_the_rate_is_never_lowered_under_what_the_band_needs():
    times = np.arange(5000) / 500
    signal = with_blinks(MUSE, 500, 10)[0]
    signal = replace(signal, data=1e-5 * np.outer([1, -1, 1, -1], np.sin(2 * np.pi * 70 * times)))
    epochs = paper(bandpass={"high": 80}, harmonise={"rate": 200}).apply(signal, {})
    assert epochs.data[4].std() == pytest.approx(1e-5 / np.sqrt(2), rel=0.02)


@pytest.mark.parametrize("samples", [1, 2, 300, 990])
def test_a_recording_shorter_than_an_epoch_is_excluded(samples):
    signal = with_blinks([*EMOTIV], rate=500, seconds=5)[0]
    with pytest.raises(ExcludedError):
        paper().apply(replace(signal, data=signal.data[:, :samples]), {})


def test_a_misspelt_step_is_suggested():
    with pytest.raises(MindloadError, match="Did you mean 'notch'"):
        paper(skip=["noch"])


def test_a_real_recording_comes_out_as_from_mne(real_data):
    recording = Dataset.named({"use": "eegmat", "path": real_data / "eegmat"}).selected()[1]
    steps = paper(skip=["bad-channels", "ica"])
    ours = steps.apply(signal := load_signal(recording, 50), {})
    with mne.use_log_level("error"):
        raw = steps.channels.apply(signal, {}).to_raw().notch_filter(50).filter(0.5, 45).set_eeg_reference()
        theirs = mne.make_fixed_length_epochs(raw.resample(128, method="polyphase"), 2, overlap=1).get_data()
    assert set(ours.rejected[-2:]) == {"constant or missing signal"}
    assert np.std(ours.data[4:-6] - theirs[4:-6]) < 0.01 * theirs.std()
