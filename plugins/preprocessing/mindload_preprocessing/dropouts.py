"""Stretches without a signal: padding, saturation and missing samples."""

from __future__ import annotations

from dataclasses import replace

from pydantic import Field

from mindload import Array, Notes, Preprocessor, Signal
from mindload.errors import ExcludedError
from mindload.lazy import np

DEAD_SHARE = 0.2  # a channel that is out for longer is a bad channel, and costs the others no epochs


class Dropouts(Preprocessor):
    """Mark constant or missing raw signal, so that every epoch that touches it is rejected.

    Padding whose length differs by class would otherwise give the class away. The stretches are bridged by straight
    lines, so that filters do not ring into their neighbours.
    """

    name = "dropouts"
    phrase = "marking of signal that was missing, or constant for {seconds} s"

    seconds: float = Field(0.25, gt=0, description="The shortest constant stretch that counts.")

    def apply(self, data: Signal, notes: Notes) -> Signal:
        shortest = max(2, round(self.seconds * data.rate))
        length = data.data.shape[1]
        # Runs, because a mask per channel would not fit for long recordings.
        gaps = [runs(without_signal(channel, shortest)) for channel in data.data]
        if not any(map(len, gaps)):
            return data
        everywhere = _covering(gaps, length) == len(gaps)
        if everywhere.all():
            raise ExcludedError("its signal is constant or missing throughout")
        shared = int(everywhere.sum())
        dead = [np.diff(own).sum() - shared > DEAD_SHARE * (length - shared) for own in gaps]
        lost = everywhere | (_covering([own for own, out in zip(gaps, dead, strict=True) if not out], length) > 0)
        notes["dropout_seconds"] = round(float(lost.sum() / data.rate), 3)
        spans = [
            (data.start + first / data.rate, data.start + last / data.rate, "constant or missing signal")
            for first, last in runs(lost)
        ]
        bridged = data.data.copy()
        for channel, own in zip(bridged, gaps, strict=True):
            _bridge(channel, own)
        bad = tuple(
            name for name, is_dead in zip(data.channels, dead, strict=True) if is_dead or name in data.bad_channels
        )
        return replace(data, data=bridged, bad_spans=(*data.bad_spans, *spans), bad_channels=bad)


def runs(mask: Array) -> Array:
    """The (first, past-the-end) indices of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def without_signal(channel: Array, shortest: int) -> Array:
    """A mask of the missing samples, and of runs of at least `shortest` equal ones."""
    mask = ~np.isfinite(channel)
    repeats = runs(channel[1:] == channel[:-1])
    for first, last in repeats[repeats[:, 1] - repeats[:, 0] + 1 >= shortest]:
        mask[first : last + 1] = True
    return mask


def _covering(gaps: list[Array], length: int) -> Array:
    """In how many channels' gaps each sample lies."""
    changes = np.zeros(length + 1, np.int16)
    for own in gaps:
        changes[own[:, 0]] += 1
        changes[own[:, 1]] -= 1
    return np.cumsum(changes[:-1], dtype=np.int16)


def _bridge(channel: Array, gaps: Array) -> None:
    if len(gaps):
        inside = np.concatenate([np.arange(first, last) for first, last in gaps])
        ends = np.unique(gaps - [1, 0])
        ends = ends[(ends >= 0) & (ends < len(channel))]
        channel[inside] = np.interp(inside, ends, channel[ends]) if len(ends) else 0
