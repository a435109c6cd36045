"""Finding and rebuilding bad channels within each epoch, from that epoch alone."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import Field

from mindload import Array, Epochs, MindloadError, Notes, Preprocessor
from mindload.lazy import np

from .channels import faint
from .montage import FEW, standard_montage

BATCH = 128  # epochs at once, which bounds the scratch memory
FLAT = 0.1e-6  # volts, peak to peak
HEAD_CENTRE = (0.0, -0.017, 0.0)  # metres, in the montage's own frame


class Repair(Preprocessor):
    """Rebuild each epoch's dead or noisy channels, then take the average reference. Too many reject the epoch."""

    name = "repair"
    takes = "epochs"
    gives = "epochs"
    citation = "Perrin et al. 1989, Spherical splines for scalp potential and current density mapping"

    noise: float = Field(
        4.0, gt=1, description="A channel is noisy if its steps between samples are this many times the median's."
    )
    limit: float = Field(400.0, gt=0, description="Or if it spans more µV than this against the channels' median.")
    common: float = Field(
        800.0, gt=0, description="Reject if the channels' median spans more µV than this, as with a loose reference."
    )
    share: float = Field(
        0.25, ge=0, le=0.5, description=f"The largest share of channels to rebuild. Under {FEW} channels, none is."
    )

    def push(self, chunk: Epochs, state: dict[Any, Any], notes: Notes) -> Epochs:
        if not len(chunk):
            return chunk
        counts, data, reasons = state.setdefault("rebuilt", Counter()), np.empty(chunk.data.shape), []
        dead = np.empty(chunk.data.shape[:2], bool)
        for start in range(0, len(chunk), BATCH):
            batch, dead[start : start + BATCH] = self._repaired(chunk[start : start + BATCH], counts)
            data[start : start + BATCH] = batch.data
            reasons.append(batch.rejected)
        if len(chunk.channels) < FEW:
            notes["interpolation_skipped"] = f"under {FEW} channels"
        notes["interpolated"] = "; ".join(f"{name} in {count} epochs" for name, count in sorted(counts.items()))
        return replace(chunk, data=data, rejected=np.concatenate(reasons), cap=chunk.channels, dead=dead)

    def _repaired(self, chunk: Epochs, counts: Counter[str]) -> tuple[Epochs, Array]:
        """The epochs, and a mask of shape (epochs, channels) of where an electrode recorded no EEG."""
        spreads = np.nan_to_num(np.ptp(chunk.data, axis=2))
        dead = spreads <= FLAT
        data = np.where(dead[..., None], 0.0, chunk.data)
        common = np.median(data, axis=1, keepdims=True)
        bad, allowed = dead, 0
        if len(chunk.channels) >= FEW:
            own = data - common
            roughness = np.diff(own).std(axis=2)
            noisy = roughness > self.noise * np.median(np.diff(data).std(axis=2), axis=1, keepdims=True)
            bad = dead | noisy | (np.ptp(own, axis=2) > self.limit * 1e-6)
            allowed = int(self.share * len(chunk.channels))
        chunk = chunk.reject(dead.all(axis=1), "flat, saturated or missing signal")
        chunk = chunk.reject(dead.sum(axis=1) > allowed, "flat, saturated or missing channels")
        chunk = chunk.reject(bad.sum(axis=1) > allowed, "artefacts on too many channels")
        chunk = chunk.reject(np.ptp(common[:, 0], axis=1) > self.common * 1e-6, "artefact on every channel")
        for epoch in np.flatnonzero(chunk.kept & bad.any(axis=1)):
            data[epoch, bad[epoch]] = _interpolator(chunk.channels, bad[epoch]) @ data[epoch, ~bad[epoch]]
            counts.update(chunk.channels[row] for row in np.flatnonzero(bad[epoch]))
        return replace(chunk, data=data).average_referenced(), bad | faint(spreads)


def _interpolator(channels: tuple[str, ...], bad: Array) -> Array:
    """Weights of shape (bad, good). MNE's need a Raw each, which is too slow for a live window."""
    kernel, good = _spline_kernel(channels), np.flatnonzero(~bad)
    system = np.ones((len(good) + 1, len(good) + 1))
    system[:-1, :-1], system[-1, -1] = kernel[np.ix_(good, good)] + 1e-5 * np.eye(len(good)), 0
    return np.linalg.solve(system, np.vstack([kernel[good][:, bad], np.ones(bad.sum())]))[:-1].T


@lru_cache(maxsize=8)
def _spline_kernel(channels: tuple[str, ...]) -> Array:
    positions = standard_montage().get_positions()["ch_pos"]
    if unknown := set(channels) - positions.keys():
        raise MindloadError(f"The channel '{min(unknown)}' has no position. Put the step 'channels' first.")
    directions = np.array([positions[name] for name in channels]) - HEAD_CENTRE
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    degrees = np.arange(1.0, 51)
    terms = (2 * degrees + 1) / (degrees * (degrees + 1)) ** 4 / (4 * np.pi)
    return np.polynomial.legendre.legval(directions @ directions.T, [0, *terms])
