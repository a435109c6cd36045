"""Taking blinks out of each epoch, from that epoch alone."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import Field

from mindload import Array, Epochs, Notes, Preprocessor
from mindload.lazy import np, scipy

# The rows of a cap that can show a blink, nearest to the eyes first, and how much of its size reaches them.
ROWS = ((r"Fp[12z]", 1.0), (r"AFp?(\d+h?|z)", 1.0), (r"A?FF?(\d+h?|z)", 0.6))
FIND_UP_TO = (4, 8)  # Hz, fading out: strong alpha must not pass for a blink
REMOVE_UP_TO = (8, 14)
BEFORE, AFTER = 0.3, 0.5  # seconds around a peak; a causal high-pass leaves a trough after it
FADE = 0.15  # seconds


class Blinks(Preprocessor):
    """Remove each blink: the slow signal of the forehead is regressed out of every channel for as long as it lasts.

    An epoch without a blink stays as it is. The step stands aside on a cap without frontal sites, or without others.
    """

    name = "blinks"
    takes = "epochs"
    gives = "epochs"

    height: float = Field(30.0, gt=0, description="The least that a blink moves the forehead against the rest, in µV.")

    def push(self, chunk: Epochs, state: dict[Any, Any], notes: Notes) -> Epochs:
        weights = _forehead(chunk.channels)
        if weights is None:
            notes["blinks_skipped"] = "no frontal channel, or no other"
            return chunk
        if not len(chunk):
            return chunk
        spectra = scipy.fft.dct(np.nan_to_num(weights @ chunk.data))
        peaks = np.abs(_slow(spectra, chunk.rate, FIND_UP_TO)) > self.height * 1e-6
        blinking = peaks.any(axis=1)
        state["count"] = notes["blink_epochs"] = state.get("count", 0) + int((blinking & chunk.kept).sum())
        if not blinking.any():
            return chunk
        forehead = _slow(spectra[blinking], chunk.rate, REMOVE_UP_TO)
        courses = forehead * _around(peaks[blinking], chunk.rate)
        # How strongly this person's blink reaches each channel, of shape (epochs, channels, 1).
        patterns = chunk.data[blinking] @ courses[..., None] / np.vecdot(forehead, courses)[:, None, None]
        data = chunk.data.copy()
        data[blinking] -= patterns * courses[:, None]
        return replace(chunk, data=data)


@lru_cache(maxsize=8)
def _forehead(channels: tuple[str, ...]) -> Array | None:
    """Weights that give the frontmost row against the channels behind the frontal ones, scaled to the forehead."""
    rows = [np.array([bool(re.fullmatch(pattern, name)) for name in channels]) for pattern, _ in ROWS]
    behind = ~np.any(rows, axis=0)
    for row, (_, reach) in zip(rows, ROWS, strict=True):
        if row.any() and behind.any():
            return (row / row.sum() - behind / behind.sum()) / reach
    return None


def _slow(spectra: Array, rate: float, fade: tuple[float, float]) -> Array:
    """Signals from their cosine transforms, without what lies above the fade."""
    frequencies = np.arange(spectra.shape[1]) * rate / (2 * spectra.shape[1])
    return scipy.fft.idct(spectra * np.interp(frequencies, fade, (1, 0)))


def _around(peaks: Array, rate: float) -> Array:
    """A smooth window over each peak, of shape (epochs, samples)."""
    size, lag = round((BEFORE + AFTER) * rate), round((AFTER - BEFORE) / 2 * rate)
    covered = scipy.ndimage.maximum_filter1d(peaks.astype(float), size, origin=lag)
    return scipy.ndimage.uniform_filter1d(covered, max(1, round(FADE * rate)), mode="nearest")
