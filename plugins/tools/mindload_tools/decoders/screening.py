"""Reasons to abstain that hold whatever a decoder's preprocessing looks for."""

from __future__ import annotations

from mindload import Epochs, Signal
from mindload.lazy import np

CLIPPED_SAMPLES = 0.05  # a channel is clipped if this share of a window lies exactly on its highest or lowest value
CLIPPED_CHANNELS = 0.25  # the share of channels from which a window is saturated
SMALLEST_RANGE = 20e-6  # volts; under this, coarse steps alone make the extremes repeat


def screened(epochs: Epochs, raw: Signal) -> Epochs:
    """Reject windows with missing samples, and those clipped in the raw signal: filters round the corners off."""
    missing = ~np.isfinite(epochs.data).all(axis=(1, 2))
    saturated = np.zeros(len(epochs), bool)
    for place in np.flatnonzero(epochs.kept):
        onset = epochs.onsets[place]
        window = raw.data[:, raw.sample_at(onset) : raw.sample_at(onset + epochs.data.shape[2] / epochs.rate)]
        if window.size:
            lowest, highest = window.min(axis=1, keepdims=True), window.max(axis=1, keepdims=True)
            counts = ((window == lowest) | (window == highest)).sum(axis=1)
            clipped = (counts > max(4, CLIPPED_SAMPLES * window.shape[1])) & ((highest - lowest)[:, 0] > SMALLEST_RANGE)
            saturated[place] = clipped.sum() >= CLIPPED_CHANNELS * len(clipped)
    if missing.any() or saturated.any():
        return epochs.reject(np.asarray(missing), "missing samples").reject(saturated, "saturated")
    return epochs
