import numpy as np
import pytest

from mindload import MindloadError, Signal
from mindload.errors import ExcludedError
from mindload_preprocessing.channels import BadChannels, Channels, Interpolate, Reference
from public_data import EMOTIV


def noise(names, **fields):
    return Signal(1e-5 * np.random.default_rng(0).normal(size=(len(names), 500)), 128, tuple(names), **fields)


def test_names_become_sites_and_keep_their_samples():
    signal = noise(["EEG T3", "FP1", "EEG F3-CPz", "Fc5.", "EEG A2-A1", "CQ_AF3"])
    signal.data[-1] = np.nan
    chosen = Channels().apply(signal, notes := {})
    assert chosen.channels == ("Fp1", "F3", "FC5", "T7")
    np.testing.assert_array_equal(chosen.data, signal.data[[1, 2, 3, 0]])
    assert notes["channels_left_out"] == "EEG A2-A1 (no scalp position); CQ_AF3 (no scalp position)"
    assert "EEG T3 > T7" in notes["channels_renamed"]


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        (["T3", "T7", "Cz"], {}, "'T3' and 'T7' are both T7"),
        (["Fp1-F7", "F7-T7"], {}, "bipolar"),
        (["Ch1", "Ch2"], {}, "channels.rename"),
        (["Fz", "Cz"], {"keep": ["Fz", "Pz"]}, "lacks the channels Pz"),
        (["Fz", "Cz"], {"drop": ["Zz"]}, "channels.drop names Zz"),
    ],
)
def test_what_cannot_be_placed_is_refused(names, settings, message):
    with pytest.raises(MindloadError, match=message):
        Channels(**settings).apply(noise(names), {})


def test_rename_gives_sites_and_carries_the_bad_mark():
    chosen = Channels(rename={"ch1": "O1", "Ch2": "Fz"}).apply(noise(["Ch1", "Ch2", "Ch3"], bad_channels=("Ch1",)), {})
    assert (chosen.channels, chosen.bad_channels) == (("Fz", "O1"), ("O1",))


def test_loud_and_flat_channels_are_bad_but_not_for_what_lies_in_a_bad_span():
    signal = noise(EMOTIV, bad_spans=((0, 1, "marked bad"),))
    signal.data[2] *= 10
    signal.data[5] *= 0.001
    signal.data[7, 10] = 1
    assert BadChannels().apply(signal, {}).bad_channels == ("F3", "P7")


def test_repair_and_reference_are_those_of_mne():
    signal = noise(EMOTIV, bad_channels=("F3", "O2"))
    raw = signal.to_raw().set_montage("colin27_1005")
    raw.interpolate_bads(origin=(0, 0, 0.04), verbose="error").set_eeg_reference(verbose="error")
    np.testing.assert_allclose(Reference().apply(Interpolate().apply(signal, {}), {}).data, raw.get_data(), atol=1e-15)


def test_a_recording_of_mostly_bad_channels_is_excluded():
    with pytest.raises(ExcludedError, match="8 of 14"):
        Interpolate().apply(noise(EMOTIV, bad_channels=tuple(EMOTIV[:8])), {})
