"""How a recording was made, as far as its header and its raw signal show."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..lazy import np, pd, scipy
from ..signals import Array, Electrodes, Signal
from ..state import State

K = TypeVar("K")
MIDDLE = (13, 25)  # Hz: a band that every filter passes
EDGES = ((0.4, 1.1), (1, 2.5), (36, 45), (52, 58))  # Hz: where filters show; the last lies between the mains
WINDOW_SECONDS = 2
WINDOWS = 16  # per recording, and at least one per span that is measured
MOST_SPANS = 120  # of a recording with more trials, these many are measured
EMPTY = 1e-3  # of the median eigenvalue: a dimension with less holds rounding noise alone
GAIN_CHANGE, OWN_CHANGE = 5, 15  # dB
LIKENESS_CHANGE = 0.45
MOST_UNEQUAL = 0.25  # of the sites


@dataclass(frozen=True, eq=False)
class Acquisition(State):
    rate: float
    passband: tuple[float, float]
    levels: Array  # (spans, 1 + edges) in dB: the power in MIDDLE, then that in EDGES against it; NaN if unknown
    removed: float  # dimensions that interpolation or ICA took out before the file was saved; NaN if unknown

    @staticmethod
    def of(signal: Signal) -> Acquisition:
        levels = np.full((len(signal.spans), 1 + len(EDGES)), np.nan)
        for span, windows in sampled_spans(signal):
            levels[span] = _band_levels(windows, signal.rate)
        levels[:, 1:] -= levels[:, :1]
        return Acquisition(signal.rate, signal.passband, levels, _removed_dimensions(signal))


def faulty_sites(subjects: Mapping[K, Sequence[tuple[Electrodes, Array]]]) -> dict[K, tuple[str, ...]]:
    """By subject, the sites that are faulty in one class. One person's alone would teach a model nothing."""
    found = {subject: _unequal_sites(recordings) for subject, recordings in subjects.items()}
    counts, needed = Counter(site for sites in found.values() for site in sites), min(2, len(found))
    repeated = {subject: tuple(site for site in sites if counts[site] >= needed) for subject, sites in found.items()}
    return {subject: sites for subject, sites in repeated.items() if sites}


def _unequal_sites(recordings: Sequence[tuple[Electrodes, Array]]) -> tuple[str, ...]:
    """The sites that are loose, bridged, interpolated or at another gain in one of a person's classes.

    Each recording comes with the class of each span, or -1. If many sites differ, the cause is not theirs.
    """
    sites = [site for site in recordings[0][0].sites if all(site in own.sites for own, _ in recordings)]
    labels = np.concatenate([labels[own.spans] for own, labels in recordings])
    if not sites or len(np.unique(labels[labels >= 0])) < 2:
        return ()
    parts = [
        np.dstack([e.levels, e.own, e.likeness])[:, [e.sites.index(site) for site in sites]] for e, _ in recordings
    ]
    by_span = pd.DataFrame(np.concatenate(parts).reshape(len(labels), -1))
    means = by_span.groupby(labels).mean().drop(-1, errors="ignore").to_numpy()
    unequal = np.zeros(len(sites), bool)
    for first, second in itertools.combinations(means, 2):
        change = (second - first).reshape(len(sites), -1)
        levels, own, likeness = change[:, :-2], change[:, -2], change[:, -1]
        unequal |= (levels > GAIN_CHANGE).all(axis=1) | (levels < -GAIN_CHANGE).all(axis=1)
        unequal |= (np.abs(own) > OWN_CHANGE) | (np.abs(likeness) > LIKENESS_CHANGE)
    return tuple(itertools.compress(sites, unequal)) if unequal.mean() <= MOST_UNEQUAL else ()


def sampled_spans(signal: Signal) -> Iterator[tuple[int, Array]]:
    """The places of some spans, each with a few of its centred windows, of shape (windows, channels, samples)."""
    count = max(1, WINDOWS // len(signal.spans))
    # At random, since every so many trials of a regular design could all be of one class.
    for span in sorted(np.random.default_rng(0).permutation(len(signal.spans))[:MOST_SPANS].tolist()):
        start, end = signal.spans[span]
        yield span, _windows(signal, start, end, count)


def _windows(signal: Signal, start: float, end: float, count: int) -> Array:
    """Evenly spread between two times, of shape (windows, channels, samples). None fit into too short a stretch.

    Each is without its mean, so that single precision is enough.
    """
    size = round(WINDOW_SECONDS * signal.rate)
    first, last = signal.sample_at(start), signal.sample_at(end) - size
    onsets = np.linspace(first, last, count + 2)[1:-1].astype(int) if last >= first else np.empty(0, int)
    windows = np.empty((len(onsets), len(signal.data), size), np.float32)
    with np.errstate(invalid="ignore"):  # an infinite sample makes its window NaN
        for onset, window in zip(onsets, windows, strict=True):
            samples = signal.data[:, onset : onset + size]
            np.subtract(samples, samples.mean(axis=1, keepdims=True, dtype=float), out=window)
    return windows


def _removed_dimensions(signal: Signal) -> float:
    windows = _windows(signal, 0, np.inf, WINDOWS)
    windows = windows[np.isfinite(windows[..., 0]).all(axis=1)]
    windows = windows[:, np.ptp(windows, axis=2).any(axis=0)]  # a flat channel is counted as dead
    if windows.shape[1] < 4 or windows.shape[1] > len(windows) * windows.shape[2] / 10:
        return np.nan
    samples = np.hstack(list(windows))
    samples -= samples.mean(axis=0)  # so that the reference does not count; it empties one dimension
    variances = np.linalg.eigvalsh(samples @ samples.T)[1:]
    return float((variances < EMPTY * np.median(variances)).sum())


def _band_levels(windows: Array, rate: float) -> Array:
    """Medians over channels and windows, so that a filter moves them and an artefact does not."""
    levels = np.full(1 + len(EDGES), np.nan)
    windows = windows[np.ptp(windows, axis=2) > 0]  # neither flat nor NaN
    if not len(windows):
        return levels
    # Periodograms, which this function gives faster than `periodogram` does.
    frequencies, _, density = scipy.signal.spectrogram(windows, rate, "hann", windows.shape[1], detrend=False)
    for place, (low, high) in enumerate((MIDDLE, *EDGES)):
        if high < rate / 2:
            power = density[:, (frequencies >= low) & (frequencies < high)].mean(axis=1, dtype=float)
            levels[place] = 10 * np.log10(np.median(power) + 1e-40)
    return levels
