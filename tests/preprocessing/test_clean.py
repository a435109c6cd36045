"""The recipe that treats a person's recordings alike."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

from measured import SITES, simulated
from mindload import Preprocessor, Signal
from mindload.errors import ExcludedError
from mindload_features import artefacts
from planted_blinks import size_of, with_blinks


def cleaned(recipe, signals):
    notes = [{} for _ in signals]
    return Preprocessor.named(recipe).apply_session(list(signals), notes), notes


def test_one_recording_of_a_large_cap_is_cleaned_as_the_paper_does():
    signal, *_ = with_blinks(SITES, seconds=30)
    [ours], [papers] = (cleaned(recipe, [signal])[0] for recipe in ("clean", "paper"))
    np.testing.assert_array_equal(ours.data, papers.data)


def test_joined_recordings_get_what_the_whole_would_and_keep_their_marks():
    signal, blinks, _ = with_blinks(SITES, rate=128, seconds=60)
    whole = Preprocessor.named("ica").apply(replace(signal, bad_spans=((35, 37, "x"),)), {})
    halves = np.split(signal.data, 2, axis=1)
    parts, notes = cleaned(
        "together", [replace(signal, data=halves[0]), replace(signal, data=halves[1], bad_spans=((5, 7, "x"),))]
    )
    np.testing.assert_allclose(np.hstack([part.data for part in parts]), whole.data, atol=1e-12)
    assert [part.bad_spans for part in parts] == [(), ((5, 7, "x"),)]
    assert notes[0] == notes[1] != {}
    assert abs(size_of(blinks, whole, "Fp1")) < 0.2 * size_of(blinks, signal, "Fp1")


def test_a_channel_that_fails_once_is_rebuilt_throughout_and_a_ruined_recording_goes_alone():
    generator = np.random.default_rng(0)
    good, loose, ruined = (Signal.from_raw(simulated(generator)) for _ in range(3))
    loose.data[SITES.index("C3")] *= 30
    ruined.data[:12] = 0
    outcomes, notes = cleaned("clean", [good, loose, ruined])
    assert notes[0]["interpolated"] == notes[1]["interpolated"]
    assert "C3" in notes[0]["interpolated"]
    assert [isinstance(outcome, ExcludedError) for outcome in outcomes] == [False, False, True]
    assert "C3" not in cleaned("paper", [good])[1][0]["bad_channels"]


@pytest.mark.parametrize("per_minute", [10, 30])
def test_bridging_leaves_the_spectrum_as_it_is_without_blinks(per_minute):
    sites = ("AF7", "AF8", "TP9", "TP10")
    calm = Signal.from_raw(simulated(np.random.default_rng(0), sites=sites, seconds=240))
    blinking = replace(calm, data=calm.data + artefacts.blinks(sites, calm.rate, calm.data.shape[1], per_minute))
    bridged = Preprocessor.named("bridge-blinks").apply(blinking, notes := {})

    def theta(signal):
        return 10 * np.log10(scipy.signal.welch(signal.data[0, 256:], 128, nperseg=256)[1][8:16].sum())

    assert notes["blinks_bridged"] == pytest.approx(4 * per_minute, abs=1)
    assert theta(blinking) > theta(calm) + 3
    assert theta(bridged) == pytest.approx(theta(calm), abs=0.5)
    assert Preprocessor.named("bridge-blinks").apply(blinking, {"ica_removed": 0}) is blinking
