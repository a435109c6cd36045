"""Taking blinks and large eye movements out of each epoch, from that epoch alone."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import Field

from mindload import Array, Epochs, Notes, Preprocessor
from mindload.lazy import np, scipy
from mindload.signals import Skipped

from .filters import cosine_frequencies

# The rows of a cap that can show a blink, nearest to the eyes first, and how much of its size reaches them.
ROWS = ((r"Fp[12z]", 1.0), (r"AFp?(\d+h?|z)", 1.0), (r"A?FF?(\d+h?|z)", 0.6))
TEMPLES = (("F7", "F8"), ("AF7", "AF8"), ("FT9", "FT10"), ("F5", "F6"), ("Fp1", "Fp2"), ("AF3", "AF4"))  # best first
FIND_UP_TO = (4, 8)  # Hz, fading out: strong alpha must not pass for a blink
REMOVE_UP_TO = (6, 10)
BRAIN_BAND = (12, 35)  # Hz
LOADING = 0.05  # added to the covariance's diagonal, as a share of its mean
BEFORE, AFTER = 0.3, 0.5  # seconds around a peak; a causal high-pass leaves a trough after it
FADE = 0.15  # seconds


class Blinks(Preprocessor):
    """Remove each blink and large glance: the eyes' signal is regressed out of every channel while it lasts.

    Other epochs stay as they are. The step stands aside on a cap without frontal sites, or without others.
    """

    name = "blinks"
    phrase = (
        "within each epoch, regression of the eyes' signal out of every channel: around forehead peaks above {height}"
        " µV as a minimum-variance beamformer gives it, and around peaks above {glance} µV as the temples' difference"
    )
    takes = "epochs"
    gives = "epochs"

    height: float = Field(30.0, gt=0, description="The least that a blink moves the forehead against the rest, in µV.")
    glance: float = Field(60.0, gt=0, description="The least that a glance moves one temple against the other, in µV.")

    def push(self, chunk: Epochs, state: dict[Any, Any], notes: Notes) -> Epochs:
        forehead, temples = forehead_weights(chunk.channels), _temples(chunk.channels)
        if forehead is None:
            notes["blinks_skipped"] = Skipped("no frontal channel, or no other")
        blinked = np.zeros((len(chunk), chunk.data.shape[2]), bool)
        kinds = (("blink_epochs", forehead, self.height, _blinks), ("glance_epochs", temples, self.glance, _glances))
        for note, weights, height, estimate in kinds:
            if weights is not None and len(chunk):
                chunk, peaks = _without_peaks(chunk, weights, height * 1e-6, estimate)
                state[note] = notes[note] = state.get(note, 0) + int((peaks.any(axis=1) & chunk.kept).sum())
                blinked = peaks if weights is forehead else blinked
        return replace(chunk, blinked=blinked)


def _without_peaks(
    epochs: Epochs, weights: Array, height: float, estimate: Callable[[Array, Array, Array, float], Array]
) -> tuple[Epochs, Array]:
    """The epochs without the artefact around the peaks of a weighted sum of their channels, and a mask of those."""
    peaks = np.abs(_slow(np.nan_to_num(weights @ epochs.data), epochs.rate, FIND_UP_TO)) > height
    found = np.asarray(peaks.any(axis=1))
    if not found.any():
        return epochs, peaks
    spoilt, windows = epochs.data[found], _around(peaks[found], epochs.rate)
    eyes = estimate(spoilt, weights, windows, epochs.rate)
    data = epochs.data.copy()
    data[found] -= _patterns(spoilt, eyes, windows)[..., None] * (eyes * windows)[:, None]
    return replace(epochs, data=data), peaks


def _blinks(data: Array, forehead: Array, windows: Array, rate: float) -> Array:
    """The blinks' time courses, of shape (epochs, samples). The forehead's own gives only their rough patterns."""
    rough_patterns = _patterns(data, _slow(forehead @ data, rate, REMOVE_UP_TO), windows)
    return _slow(np.vecmat(_beamformers(data, rough_patterns, rate), data), rate, REMOVE_UP_TO)


def _glances(data: Array, temples: Array, windows: Array, rate: float) -> Array:
    """The glances' time courses. A glance is a step, which reaches every frequency and would blind a beamformer."""
    return temples @ data


def _patterns(data: Array, eyes: Array, windows: Array) -> Array:
    """How strongly the eyes' time courses reach each channel within the windows, of shape (epochs, channels)."""
    return np.matvec(data, eyes * windows) / np.vecdot(eyes, eyes * windows)[:, None]


def _beamformers(data: Array, patterns: Array, rate: float) -> Array:
    """Weights of shape (epochs, channels) that pass each epoch's pattern, and as little else as they can.

    The forehead's own signal holds much EEG, and regressing that out would leave a hole by which a model finds the
    blink. How the EEG spreads over the channels is taken from frequencies that blinks do not reach.
    """
    channels, samples = data.shape[1:]
    frequencies = cosine_frequencies(samples, rate)
    inside = (frequencies >= BRAIN_BAND[0]) & (frequencies < BRAIN_BAND[1])
    spectra = scipy.fft.dct(data)[..., inside] * np.sqrt(frequencies[inside])
    covariances = spectra @ spectra.mT
    power = np.trace(covariances, axis1=1, axis2=2) / channels
    covariances += np.where(power > 0, LOADING * power, 1)[:, None, None] * np.eye(channels)
    return np.linalg.solve(covariances, patterns[..., None])[..., 0]


@lru_cache(maxsize=8)
def forehead_weights(channels: tuple[str, ...]) -> Array | None:
    """Weights that give the frontmost row against the channels behind the frontal ones, scaled to the forehead."""
    rows = [np.array([bool(re.fullmatch(pattern, name)) for name in channels]) for pattern, _ in ROWS]
    behind = ~np.any(rows, axis=0)
    for row, (_, reach) in zip(rows, ROWS, strict=True):
        if row.any() and behind.any():
            return (row / row.sum() - behind / behind.sum()) / reach
    return None


@lru_cache(maxsize=8)
def _temples(channels: tuple[str, ...]) -> Array | None:
    """Weights that give the left side of the eyes against the right."""
    for left, right in TEMPLES:
        if left in channels and right in channels:
            return np.array([(name == left) - (name == right) for name in channels], float)
    return None


def _slow(signals: Array, rate: float, fade: tuple[float, float]) -> Array:
    """Signals of shape (epochs, samples), without what lies above the fade."""
    frequencies = cosine_frequencies(signals.shape[1], rate)
    return scipy.fft.idct(scipy.fft.dct(signals) * np.interp(frequencies, fade, (1, 0)))


def _around(peaks: Array, rate: float) -> Array:
    """A smooth window over each peak, of shape (epochs, samples)."""
    size, lag = round((BEFORE + AFTER) * rate), round((AFTER - BEFORE) / 2 * rate)
    covered = scipy.ndimage.maximum_filter1d(peaks.astype(float), size, origin=lag)
    return scipy.ndimage.uniform_filter1d(covered, max(1, round(FADE * rate)), mode="nearest")
