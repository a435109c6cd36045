"""Finding and rebuilding bad channels within each epoch, from that epoch alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from pydantic import Field

from mindload import Array, Epochs, Notes, Preprocessor
from mindload.lazy import np
from mindload.signals import Skipped, median_channel

from .channels import faint
from .montage import FEW
from .splines import interpolator

BATCH = 128  # epochs at once, which bounds the scratch memory
FLAT = 0.1e-6  # volts, peak to peak


class Repair(Preprocessor):
    """Rebuild each epoch's dead or noisy channels, then take the average reference. Too many reject the epoch."""

    name = "repair"
    phrase = (
        "within each epoch, interpolation of up to {share} of the channels (those that were dead, {noise} times as "
        "noisy as the median, or over {limit} µV from it), rejection if the median spanned over {common} µV, and the "
        "average reference"
    )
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

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"share": f"{100 * self.share:g}%"}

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
            notes["interpolation_skipped"] = Skipped(f"under {FEW} channels")
        notes["interpolated"] = "; ".join(f"{name} in {count} epochs" for name, count in sorted(counts.items()))
        return replace(chunk, data=data, rejected=np.concatenate(reasons), cap=chunk.channels, dead=dead)

    def _repaired(self, chunk: Epochs, counts: Counter[str]) -> tuple[Epochs, Array]:
        """The epochs, and a mask of shape (epochs, channels) of where an electrode recorded no EEG."""
        spreads = np.nan_to_num(np.ptp(chunk.data, axis=2))
        dead = spreads <= FLAT
        data = np.where(dead[..., None], 0.0, chunk.data)
        common = median_channel(data)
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
            names = tuple(chunk.channels[row] for row in np.flatnonzero(bad[epoch]))
            data[epoch, bad[epoch]] = interpolator(chunk.channels, names) @ data[epoch]
            counts.update(names)
        return replace(chunk, data=data).average_referenced(), bad | faint(spreads)
