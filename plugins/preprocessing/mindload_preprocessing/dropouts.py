"""Stretches without a signal: padding, saturation and missing samples."""

from __future__ import annotations

from dataclasses import replace

from pydantic import Field

from mindload import Array, ExcludedError, Notes, Preprocessor, Signal
from mindload.lazy import np

DEAD_SHARE = 0.2  # a channel that is out for longer is a bad channel, and costs the others no epochs


class Dropouts(Preprocessor):
    """Mark constant or missing raw signal, so that every epoch that touches it is rejected.

    Padding whose length differs by class would otherwise give the class away. The stretches are bridged by straight
    lines, so that filters do not ring into their neighbours.
    """

    name = "dropouts"

    seconds: float = Field(0.25, gt=0, description="The shortest constant stretch that counts.")

    def apply(self, data: Signal, notes: Notes) -> Signal:
        shortest = max(2, round(self.seconds * data.rate))
        out = np.array([_constant(channel, shortest) | ~np.isfinite(channel) for channel in data.data])
        if not out.any():
            return data
        everywhere = out.all(axis=0)
        if everywhere.all():
            raise ExcludedError("its signal is constant or missing throughout")
        dead = out[:, ~everywhere].mean(axis=1) > DEAD_SHARE
        lost = everywhere | out[~dead].any(axis=0)
        notes["dropout_seconds"] = round(float(lost.sum() / data.rate), 3)
        spans = [
            (data.start + first / data.rate, data.start + last / data.rate, "constant or missing signal")
            for first, last in runs(lost)
        ]
        bridged = data.data.copy()
        for channel, gaps in zip(bridged, out, strict=True):
            present = np.flatnonzero(~gaps)
            channel[gaps] = np.interp(np.flatnonzero(gaps), present, channel[present]) if len(present) else 0
        bad = tuple(
            name for name, is_dead in zip(data.channels, dead, strict=True) if is_dead or name in data.bad_channels
        )
        return replace(data, data=bridged, bad_spans=(*data.bad_spans, *spans), bad_channels=bad)


def runs(mask: Array) -> Array:
    """The (first, past-the-end) indices of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _constant(channel: Array, shortest: int) -> Array:
    mask = np.zeros(len(channel), bool)
    repeats = runs(channel[1:] == channel[:-1])
    for first, last in repeats[repeats[:, 1] - repeats[:, 0] + 1 >= shortest]:
        mask[first : last + 1] = True
    return mask
