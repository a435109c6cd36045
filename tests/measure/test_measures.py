"""Each measure against MNE on the same windows, or against what was planted."""

from dataclasses import replace

import mne
import numpy as np
import pytest

from measured import RATE, SITES, simulated
from mindload import MindloadError, Preprocessor, Signal, View
from mindload_features import artefacts
from mindload_measure.regions import FRONTAL, PARIETAL, sites_for
from mindload_measure.spectral import Spectra


def windows_of(raw):
    return Preprocessor.named("epochs").apply(Signal.from_raw(raw), {})


def test_band_measures_equal_mnes_spectra():
    epochs = windows_of(simulated(np.random.default_rng(0)))
    peer = mne.EpochsArray(epochs.data, mne.create_info(SITES, RATE, "eeg"), verbose="error")
    spectrum = peer.compute_psd("welch", n_fft=2 * RATE, verbose="error")

    def power(sites, low, high):
        return 0.5e12 * spectrum.get_data(sites, fmin=low, fmax=high - 0.1).sum(axis=2).mean(axis=1)

    frontal, parietal, central = ["F3", "Fz", "F4"], ["P3", "Pz", "P4"], ["Cz", "P3", "Pz", "P4"]
    expected = [
        ("theta-alpha", 10 * np.log10(power(frontal, 4, 8) / power(parietal, 8, 13))),
        ("frontal-theta", 10 * np.log10(power(frontal, 4, 8))),
        ("parietal-alpha", 10 * np.log10(power(parietal, 8, 13))),
        ({"use": "parietal-alpha", "alpha_peak": 9}, 10 * np.log10(power(parietal, 7, 12))),
        ({"use": "frontal-theta", "relative": True}, 10 * np.log10(power(frontal, 4, 8) / power(frontal, 1, 45))),
        ("engagement", power(central, 13, 30) / power(central, 4, 13)),
        ("muscle", 10 * np.log10(power(SITES, 30, 45))),
    ]
    for spec, values in expected:
        np.testing.assert_allclose(View.named(spec).extract(epochs)[:, 0], values, atol=1e-9, err_msg=str(spec))


@pytest.mark.parametrize(
    ("cap", "frontal", "parietal"),
    [
        ("TP9 AF7 AF8 TP10", "AF7 AF8", "TP9 TP10"),
        ("AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4", "F3 F4", "P7 O1 O2 P8"),
        ("Fp1 Fp2 C3 C4 P7 P8 O1 O2", "Fp1 Fp2", "P7 P8 O1 O2"),
    ],
)
def test_the_nearest_sites_stand_in(cap, frontal, parietal):
    found = [set(sites_for(region, tuple(cap.split()))) for region in (FRONTAL, PARIETAL)]
    assert found[0] <= set(frontal.split())
    assert found[1] <= set(parietal.split())
    assert not found[0] & found[1]
    assert all(len(sites) % 2 == 0 for sites in found)  # both hemispheres


@pytest.mark.parametrize("peak", [8.5, 10, 12])
def test_the_alpha_peak_is_found_where_it_was_planted(peak):
    epochs = windows_of(simulated(np.random.default_rng(1), peak=peak, seconds=60))
    assert Spectra.of(epochs).alpha_peak() == pytest.approx(peak, abs=0.5)
    assert Spectra.of(windows_of(simulated(np.random.default_rng(1), load=60, seconds=60))).alpha_peak() is None
    with pytest.raises(MindloadError, match="must be a number"):
        View.named({"use": "theta-alpha", "alpha_peak": "own"}).extract(epochs)


@pytest.mark.parametrize("sites", [SITES, ["TP9", "AF7", "AF8", "TP10"]])
@pytest.mark.parametrize("per_minute", [0, 7, 23])
def test_planted_blinks_are_counted(sites, per_minute):
    raw = simulated(np.random.default_rng(2), sites=sites, seconds=120)
    added = artefacts.blinks(tuple(sites), RATE, raw.n_times, per_minute) if per_minute else 0
    epochs = windows_of(mne.io.RawArray(raw.get_data() + added, raw.info, verbose="error"))
    assert View.named("blink-rate").extract(epochs).mean() == pytest.approx(per_minute, rel=0.1, abs=0.6)


@pytest.mark.parametrize(("beats", "sign"), [(45, 1), (72, -1), (160, 1)])
def test_the_heart_rate_is_the_planted_one_and_noise_has_none(beats, sign):
    raw = simulated(np.random.default_rng(3), seconds=60, beats=beats)
    epochs, view = windows_of(raw), View.named("heart-rate")
    rates = view.extract(replace(epochs, ecg=Signal(sign * raw.get_data("ecg"), RATE, ("ECG",))))
    assert np.median(rates) == pytest.approx(beats, rel=0.02)
    for trace in (raw.get_data("Cz"), np.zeros((1, raw.n_times))):
        assert not view.extract(replace(epochs, ecg=Signal(trace, RATE, ("ECG",)))).any()
