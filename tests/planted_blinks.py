"""A simulated recording whose blinks and alpha are known, for testing and timing the cleaning."""

import numpy as np

from mindload import Signal
from public_data import pattern, positions


def with_blinks(channels, rate=250, seconds=60, sources=20, blink=150, sensor_noise=0.8, seed=0):
    """A `Signal`, and the time courses of its blinks and its occipital alpha."""
    chance, samples = np.random.default_rng(seed), round(rate * seconds)
    frequencies = np.fft.rfftfreq(samples, 1 / rate)

    def noise(rows, spectrum):
        shaped = np.fft.irfft(np.fft.rfft(chance.standard_normal((rows, samples))) * spectrum, samples)
        shaped *= np.exp(0.5 * np.sin(chance.uniform(0.5, 2, (rows, 1)) * np.arange(samples) / rate))  # waxes, wanes
        return shaped / shaped.std(axis=1, keepdims=True)

    blinks = np.zeros(samples)
    blinks[
        (rate * (np.arange(1, seconds - 2, 3) + chance.uniform(0, 1.5, len(range(1, seconds - 2, 3))))).astype(int)
    ] = 1
    blinks = np.convolve(blinks, np.hanning(round(0.35 * rate)), "same")
    alpha = noise(1, np.exp(-((frequencies - 10) ** 2) / 2))[0]
    pink = np.maximum(frequencies, 1) ** -0.6
    sites = chance.choice([name for name in channels if name in positions()], sources)
    mixing = np.array([pattern(channels, site, chance.uniform(0.03, 0.06)) for site in sites]).T
    microvolts = 30 / np.sqrt(sources) * mixing @ noise(sources, pink) + sensor_noise * noise(len(channels), pink)
    microvolts += np.outer(12 * pattern(channels, "POz", 0.05), alpha)
    microvolts += np.outer(blink * pattern(channels, "Nz" if "Nz" in positions() else "Fpz", 0.06), blinks)
    return Signal(microvolts * 1e-6, float(rate), tuple(channels)), blinks, alpha


def size_of(course, signal, channel):
    """How many µV of a time course a channel holds."""
    centred = course - course.mean()
    return 1e6 * signal.data[signal.channels.index(channel)] @ centred / (centred @ centred)
