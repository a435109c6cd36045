"""Causal smoothing of a decoder's probabilities."""

from __future__ import annotations

from mindload import Array
from mindload.lazy import np


class Smoother:
    """The mean of each window's probabilities and those of the windows that began up to `seconds` before it.

    Feed it one recording in time order, in chunks of any size. A change of state shows in full `seconds` later.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._recent: tuple[Array, Array] | None = None

    def push(self, onsets: Array, probabilities: Array) -> Array:
        """Smoothed rows of shape (windows, classes). A row of NaN, an abstention, stays so and is not counted."""
        known = ~np.isnan(probabilities).any(axis=1)
        if not self.seconds or not known.any():
            return probabilities
        earlier_times, earlier = self._recent or (onsets[:0], probabilities[:0])
        times, rows = np.concatenate([earlier_times, onsets[known]]), np.concatenate([earlier, probabilities[known]])
        sums = np.cumulative_sum(rows, axis=0, dtype=float, include_initial=True)
        first = np.searchsorted(times, onsets[known] - self.seconds - 1e-6)
        last = np.arange(len(earlier), len(rows)) + 1
        self._recent = times[first[-1] :], rows[first[-1] :]
        smoothed = np.full(probabilities.shape, np.nan)
        smoothed[known] = (sums[last] - sums[first]) / (last - first)[:, None]
        return smoothed
