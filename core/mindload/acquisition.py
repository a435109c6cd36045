"""How a recording was made, as far as its header and its raw signal show."""

from __future__ import annotations

from dataclasses import dataclass

from .lazy import np, scipy
from .signals import Array, Signal
from .state import State

MIDDLE = (13, 25)  # Hz: a band that every filter passes
EDGES = ((1, 2.5), (36, 45), (52, 58))  # Hz: where high-pass and low-pass filters show; the last lies between the mains
WINDOW_SECONDS = 2
WINDOWS = 16  # per recording, and at least one per span


@dataclass(frozen=True, eq=False)
class Acquisition(State):
    rate: float
    passband: tuple[float, float]
    levels: Array  # (spans, 1 + edges) in dB: the power in MIDDLE, then that in EDGES against it; NaN if unknown

    @staticmethod
    def of(signal: Signal) -> Acquisition:
        count = max(1, WINDOWS // len(signal.spans))
        levels = np.array([_band_levels(signal, start, end, count) for start, end in signal.spans])
        levels[:, 1:] -= levels[:, :1]
        return Acquisition(signal.rate, signal.passband, levels)


def _band_levels(signal: Signal, start: float, end: float, count: int) -> Array:
    """Medians over channels and windows, so that a filter moves them and an artefact does not."""
    size, levels = round(WINDOW_SECONDS * signal.rate), np.full(1 + len(EDGES), np.nan)
    first, last = signal.sample_at(start), signal.sample_at(end) - size
    if last < first:
        return levels
    onsets = np.linspace(first, last, count + 2)[1:-1].astype(int)
    windows = np.concatenate([signal.data[:, onset : onset + size] for onset in onsets])
    windows = windows[np.isfinite(windows).all(axis=1) & (np.ptp(windows, axis=1) > 0)]
    if not len(windows):
        return levels
    frequencies, density = scipy.signal.periodogram(windows, signal.rate, "hann")
    for place, (low, high) in enumerate((MIDDLE, *EDGES)):
        if high < signal.rate / 2:
            power = density[:, (frequencies >= low) & (frequencies < high)].mean(axis=1)
            levels[place] = 10 * np.log10(np.median(power) + 1e-40)
    return levels
