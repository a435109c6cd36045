"""Simulated studies with a planted effect, as tables of MNE Raw, for the tests of `measure`."""

import mne
import numpy as np
import pandas as pd

SITES = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P3 Pz P4 O1 O2".split()
RATE = 128


def simulated(generator, load=0.0, sites=SITES, seconds=20, peak=10.0, beats=None):
    """Noise with posterior alpha that falls by `load` dB, and frontal theta that rises by as much."""
    times = np.arange(RATE * seconds) / RATE
    frequencies = np.fft.rfftfreq(len(times), 1 / RATE)

    def noise(count, spectrum):
        shaped = np.fft.irfft(np.fft.rfft(generator.standard_normal((count, len(times)))) * spectrum, len(times))
        return shaped / shaped.std(axis=1, keepdims=True)

    data = 4 * noise(len(sites), np.maximum(frequencies, 1) ** -0.5)
    for rows, centre, size in (
        (("P", "O"), peak, 8 / 10 ** (load / 20)),
        (("F3", "Fz", "F4"), 6, 3 * 10 ** (load / 20)),
    ):
        own = np.array([site.startswith(rows) for site in sites])
        data[own] += size * noise(own.sum(), np.exp(-((frequencies - centre) ** 2)))
    kinds = ["eeg"] * len(sites)
    if beats:
        ecg = 800 * np.exp(-(((times % (60 / beats) - 0.2) / 0.015) ** 2)) + 10 * generator.standard_normal(len(times))
        data, sites, kinds = np.vstack([data, ecg]), [*sites, "ECG"], [*kinds, "ecg"]
    return mne.io.RawArray(data * 1e-6, mne.create_info(list(sites), RATE, kinds), verbose="error")


def study(loads, people=8, seed=0, sessions=1, **options):
    """A recording per person, session and condition. `loads` gives each condition's effect in dB."""
    generator, rows = np.random.default_rng(seed), []
    for person in range(people):
        trait = generator.normal(0, 2)
        for session in range(sessions):
            for condition, load in loads.items():
                raw = simulated(generator, trait + load, **options)
                rows.append({"file": raw, "subject": f"p{person}", "session": session + 1, "label": condition})
    return pd.DataFrame(rows)


def changed(table, condition, change):
    """The table, with `change(raw)` added to the samples of one condition."""
    files = [
        mne.io.RawArray(raw.get_data() + change(raw), raw.info, verbose="error") if label == condition else raw
        for raw, label in zip(table["file"], table["label"], strict=True)
    ]
    return table.assign(file=pd.Series(files, table.index, object))
