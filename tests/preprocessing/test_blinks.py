from dataclasses import replace

import numpy as np
import pytest

from mindload import Preprocessor, Signal
from planted_blinks import with_blinks

CAPS = {
    "10-20": ("Fp1", "Fp2", "F7", "F8", "C3", "C4", "P3", "P4", "O1", "O2"),
    "muse": ("TP9", "AF7", "AF8", "TP10"),
    "no forehead": ("F3", "F4", "C3", "C4", "O1", "O2"),
}


def rest(channels, alpha=10e-6):
    times = np.arange(256 * 30) / 256
    data = 5e-6 * np.random.default_rng(0).standard_normal((len(channels), len(times)))
    data[-2:] += alpha * np.sin(2 * np.pi * 9 * times)
    return Signal(data, 256, channels), times


def cleaned(signal, *skip):
    return Preprocessor.named({"use": "stream", "skip": skip}).apply(signal, notes := {}).data, notes


@pytest.mark.parametrize("cap", CAPS)
def test_planted_blinks_are_taken_out(cap):
    signal, times = rest(CAPS[cap])
    spread = np.array([[1 if name[:2] in ("Fp", "AF") else 0.4 if name[0] == "F" else 0.05] for name in CAPS[cap]])
    blinking = replace(signal, data=signal.data + 200e-6 * spread * np.exp(-(((times % 4.3 - 1) / 0.09) ** 2)))
    truth, left_in = cleaned(signal)[0], cleaned(blinking, "blinks")[0]
    removed, notes = cleaned(blinking)
    assert np.var(removed - truth) < 0.05 * np.var(left_in - truth)
    assert 12 <= notes["blink_epochs"] <= 21


def test_the_eeg_under_a_blink_stays():
    sites = tuple("Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split())
    calm, blinking = (with_blinks(sites, blink=size)[0] for size in (0, 150))
    truth = cleaned(calm, "blinks")[0]
    assert np.var(cleaned(blinking)[0] - truth) < 0.08 * np.var(truth)


def test_planted_glances_are_taken_out():
    signal, times = rest(CAPS["10-20"])
    sides = np.array([0.5, -0.5, 1, -1, 0.1, -0.1, 0, 0, 0, 0])[:, None]
    glancing = replace(signal, data=signal.data + 60e-6 * sides * np.sign(np.sin(2 * np.pi * 0.3 * times)))
    truth, left_in = cleaned(signal)[0], cleaned(glancing, "blinks")[0]
    assert np.var(cleaned(glancing)[0] - truth) < 0.2 * np.var(left_in - truth)


def test_strong_alpha_is_no_blink():
    signal, _ = rest(CAPS["10-20"], alpha=80e-6)
    np.testing.assert_array_equal(cleaned(signal)[0], cleaned(signal, "blinks")[0])


def test_it_stands_aside_without_a_frontal_site():
    assert "frontal" in cleaned(rest(("C3", "C4", "O1", "O2"))[0])[1]["blinks_skipped"]
