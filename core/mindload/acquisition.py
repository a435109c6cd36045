"""How a recording was made, as far as its header and its raw signal show."""

from __future__ import annotations

from dataclasses import dataclass

from .lazy import np, scipy
from .signals import Array, Signal
from .state import State

MIDDLE = (13, 25)  # Hz: a band that every filter passes
EDGES = ((0.4, 1.1), (1, 2.5), (36, 45), (52, 58))  # Hz: where filters show; the last lies between the mains
WINDOW_SECONDS = 2
WINDOWS = 16  # per recording, and at least one per span
EMPTY = 1e-3  # of the median eigenvalue: a dimension with less holds rounding noise alone


@dataclass(frozen=True, eq=False)
class Acquisition(State):
    rate: float
    passband: tuple[float, float]
    levels: Array  # (spans, 1 + edges) in dB: the power in MIDDLE, then that in EDGES against it; NaN if unknown
    removed: float  # dimensions that interpolation or ICA took out before the file was saved; NaN if unknown

    @staticmethod
    def of(signal: Signal) -> Acquisition:
        count = max(1, WINDOWS // len(signal.spans))
        levels = np.array([_band_levels(signal, start, end, count) for start, end in signal.spans])
        levels[:, 1:] -= levels[:, :1]
        return Acquisition(signal.rate, signal.passband, levels, _removed_dimensions(signal))


def _windows(signal: Signal, start: float, end: float, count: int) -> Array:
    """Evenly spread between two times, of shape (windows, channels, samples). None fit into too short a stretch."""
    size = round(WINDOW_SECONDS * signal.rate)
    first, last = signal.sample_at(start), signal.sample_at(end) - size
    onsets = np.linspace(first, last, count + 2)[1:-1].astype(int) if last >= first else np.empty(0, int)
    return signal.data[:, onsets[:, None] + np.arange(size)].swapaxes(0, 1).astype(float)


def _removed_dimensions(signal: Signal) -> float:
    windows = _windows(signal, 0, np.inf, WINDOWS)
    windows = windows[np.isfinite(windows).all(axis=(1, 2))]
    windows = windows[:, np.ptp(windows, axis=2).any(axis=0)]  # a flat channel is counted as dead
    if windows.shape[1] < 4 or windows.shape[1] > len(windows) * windows.shape[2] / 10:
        return np.nan
    samples = np.hstack(list(windows - windows.mean(axis=2, keepdims=True)))
    samples -= samples.mean(axis=0)  # so that the reference does not count; it empties one dimension
    variances = np.linalg.eigvalsh(samples @ samples.T)[1:]
    return float((variances < EMPTY * np.median(variances)).sum())


def _band_levels(signal: Signal, start: float, end: float, count: int) -> Array:
    """Medians over channels and windows, so that a filter moves them and an artefact does not."""
    levels, windows = np.full(1 + len(EDGES), np.nan), _windows(signal, start, end, count)
    windows = windows[np.isfinite(windows).all(axis=2) & (np.ptp(windows, axis=2) > 0)]
    if not len(windows):
        return levels
    frequencies, density = scipy.signal.periodogram(windows, signal.rate, "hann")
    for place, (low, high) in enumerate((MIDDLE, *EDGES)):
        if high < signal.rate / 2:
            power = density[:, (frequencies >= low) & (frequencies < high)].mean(axis=1)
            levels[place] = 10 * np.log10(np.median(power) + 1e-40)
    return levels
