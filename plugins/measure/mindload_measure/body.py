"""Measures of the eyes and of the heart."""

from __future__ import annotations

from functools import lru_cache

from pydantic import Field

from mindload import Array, Epochs, Signal
from mindload.lazy import np, scipy
from mindload_preprocessing.bridging import HEIGHT, blinks_in, slow_forehead

from .measures import Measure

EDGE_SECONDS = 0.25  # a blink nearer to a window's edge lacks a flank
PLAUSIBLE_BEATS = (30, 220)  # a minute
QRS_BAND = (8, 25)  # Hz: above the T wave
QRS_SECONDS = 0.08
LEAST_BEAT = 0.25  # of the energy of its neighbours
RHYTHM_BEATS = 61
MOST_JITTER = 0.14  # usual change from one interval to the next: a heart has under 0.1, and noise about 0.3
BEAT_REACH = 2.0  # seconds before and after a window whose beats count too


class BlinkRate(Measure):
    """Blinks a minute, counted before they are removed. It is no workload: blinks can pass for frontal theta."""

    name = "blink-rate"
    title = "the blink rate"
    phrase = "slow peaks of {height} µV or more at the frontmost sites, counted before any was removed"
    unit = "a minute"
    under_load = 0
    unknown = -1.0  # on a cap without frontal sites, or without others

    height: float = Field(50.0, gt=0, description=HEIGHT)

    def extract(self, epochs: Epochs) -> Array:
        traces = slow_forehead(epochs.data, epochs.channels, epochs.rate)
        if traces is None:
            return np.full((len(epochs), 1), self.unknown)
        size = traces.shape[1]
        edge = min(round(EDGE_SECONDS * epochs.rate), size // 4)
        counts = np.zeros(len(epochs))
        for place, trace in enumerate(traces):
            peaks, _ = blinks_in(trace, epochs.rate, self.height)
            counts[place] = np.sum((peaks >= edge) & (peaks < size - edge))
        return 60 * counts[:, None] * epochs.rate / (size - 2 * edge)


class HeartRate(Measure):
    """Beats a minute, from a recording's ECG channel. It gives 0 where that shows no heartbeat."""

    name = "heart-rate"
    title = "the heart rate"
    phrase = "the median rate of the ECG's beats within 2 s of each window"
    unit = "beats a minute"
    needs_ecg = True
    unknown = 0.0

    def extract(self, epochs: Epochs) -> Array:
        assert epochs.ecg is not None
        times, rates = _beats(epochs.ecg)
        seconds = epochs.data.shape[2] / epochs.rate
        firsts = np.searchsorted(times, epochs.onsets - BEAT_REACH)
        lasts = np.searchsorted(times, epochs.onsets + seconds + BEAT_REACH)
        # The median of three or more outvotes a beat that was missed or found twice.
        medians = [np.median(rates[a:b]) if b - a > 2 else self.unknown for a, b in zip(firsts, lasts, strict=True)]
        return np.array(medians, float)[:, None]


@lru_cache(maxsize=1)
def _beats(ecg: Signal) -> tuple[Array, Array]:
    """The middle of each plausible interval between two beats, in seconds, and its rate in beats a minute.

    MNE's `find_ecg_events` takes 13 times as long, a third of the whole command, and gives a rate for noise too.
    """
    trace = np.nan_to_num(ecg.data[0])
    if not np.ptp(trace) or len(trace) < 2 * BEAT_REACH * ecg.rate:
        return np.empty(0), np.empty(0)
    band_pass = scipy.signal.butter(2, np.minimum(QRS_BAND, 0.45 * ecg.rate), "bandpass", fs=ecg.rate, output="sos")
    energy = scipy.ndimage.uniform_filter1d(
        scipy.signal.sosfiltfilt(band_pass, trace) ** 2, round(QRS_SECONDS * ecg.rate)
    )
    # Every 2 s hold a beat. The median of a few such maxima follows its size, and no artefact moves it.
    size = round(2 * ecg.rate)
    usual = scipy.ndimage.median_filter(np.maximum.reduceat(energy, np.arange(0, len(energy), size)), 5, mode="mirror")
    least = LEAST_BEAT * np.repeat(usual, size)[: len(energy)]
    times = scipy.signal.find_peaks(energy, height=least, distance=60 * ecg.rate / PLAUSIBLE_BEATS[1])[0] / ecg.rate
    rates = 60 / np.diff(times)
    # Noise has peaks too, but they keep no rhythm.
    jitter = scipy.ndimage.median_filter(
        np.abs(np.diff(np.log(rates), prepend=np.log(rates[:1]))), RHYTHM_BEATS, mode="mirror"
    )
    plausible = (jitter < MOST_JITTER) & (rates >= PLAUSIBLE_BEATS[0]) & (rates <= PLAUSIBLE_BEATS[1])
    return ((times[1:] + times[:-1]) / 2)[plausible], rates[plausible]
