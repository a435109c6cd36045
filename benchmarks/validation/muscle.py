"""Real recordings with simulated muscle noise in some of their conditions."""

import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from mindload import Dataset
from mindload_datasets.sites import sites_of
from mindload_features import artefacts
from mindload_preprocessing.montage import positions

BURST_SECONDS = 4


def band_noise(band, volts, channels, rate, samples, generator):
    """Each electrode's own noise, flat within a band."""
    frequencies = np.fft.rfftfreq(samples, 1 / rate)
    white = np.fft.rfft(generator.standard_normal((len(channels), samples)))
    noise = np.fft.irfft(white * (frequencies >= band[0]) * (frequencies < band[1]), samples)
    return volts * noise / noise.std()


def bursts(channels, rate, samples, generator):
    """The noise that mindload's artefact check plants: a pair of muscles at a time, of 3 to 30 µV."""
    size = round(BURST_SECONDS * rate)
    return np.hstack([artefacts.muscle(channels, rate, size, generator) for _ in range(0, samples, size)])[:, :samples]


def shared_sources(channels, rate, samples, generator):
    """The worst case: eight muscles of 10 µV, each of which is one signal at all the sites that it reaches."""
    muscles = tuple(dict.fromkeys(site for pair in artefacts.MUSCLES for site in pair))
    distances = np.linalg.norm(positions(channels)[:, None] - positions(muscles), axis=2)
    return np.nan_to_num(np.exp(-distances / 0.03)) @ band_noise((10, 45), 10e-6, muscles, rate, samples, generator)


NOISES = {
    "bursts of 3–30 µV over a pair of muscles": bursts,
    "10 µV at 20–45 Hz on every electrode": partial(band_noise, (20, 45), 10e-6),
    "5 µV at 1–45 Hz on every electrode": partial(band_noise, (1, 45), 5e-6),
    "eight sources of 10 µV at 10–45 Hz that neighbouring sites share": shared_sources,
}


class Noisy(Dataset):
    """Another dataset, with simulated muscle noise added to the raw signal of some conditions."""

    name = "noisy"

    base: Dataset
    noise: str
    conditions: tuple[str, ...]

    def schemes(self):
        return self.base.schemes()

    def recordings(self):
        return [replace(recording, load=partial(self._load, recording)) for recording in self.base.selected()]

    def _load(self, recording):
        raw = recording.load().load_data(verbose="error")
        raw.pick([name for name, site in zip(raw.ch_names, sites_of(raw.ch_names), strict=True) if site])
        during = np.zeros(raw.n_times)
        for span in recording.spans:
            during[(raw.times >= span.start) & (raw.times < span.end)] = span.condition in self.conditions
        generator = np.random.default_rng(zlib.crc32(recording.name.encode()))
        noise = NOISES[self.noise](tuple(raw.ch_names), raw.info["sfreq"], raw.n_times, generator)
        # Padding and dropouts are constant, and must stay so to be found.
        is_live = np.diff(raw.get_data(), prepend=0).any(axis=0)
        return raw.apply_function(lambda data: data + noise * during * is_live, channel_wise=False, verbose="error")
