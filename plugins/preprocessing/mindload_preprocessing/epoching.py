"""Cutting a signal into epochs, and deciding which of them to keep."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal

from pydantic import Field, PositiveFloat

from mindload import Array, Epochs, MindloadError, Notes, Preprocessor, Signal
from mindload.constants import EMOTIV
from mindload.errors import ExcludedError
from mindload.lazy import np

from .filters import resampled
from .montage import DENSE, FEW, by_cap, cap_size, known_sites

AUTOMATIC_LIMITS = (800.0, 200.0, 150.0)  # µV, by `cap_size`
MOST_VALUES = 500_000_000  # in one recording's epochs: 4 GB, or four hours of 128 channels at 250 Hz


class Cut(Preprocessor):
    """Cut each labelled span into epochs. One that touches a bad stretch or a gap is rejected."""

    name = "epochs"
    phrase = "cutting into epochs of {length} s, one every {step}"
    gives = "epochs"

    length: float = Field(2.0, ge=0.1, description="In seconds.")
    step: Literal["auto"] | PositiveFloat = Field(
        "auto", description=f"Seconds between onsets; auto is half the length, or the whole from {DENSE} channels on."
    )

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        steps = (self.length / 2, self.length / 2, self.length) if self.step == "auto" else (self.step,) * 3
        return {"step": by_cap(caps, *(f"{step:g} s" for step in steps))}

    def step_on(self, cap: Collection[str]) -> float:
        """Seconds between onsets, on a cap of these channels."""
        automatic = self.length if len(cap) >= DENSE else self.length / 2
        return automatic if self.step == "auto" else self.step

    def push(self, chunk: Signal, state: dict[Any, Any], notes: Notes) -> Epochs:
        size = round(self.length * chunk.rate)
        data = np.hstack([state["tail"], chunk.data]) if "tail" in state else chunk.data
        seen = state.get("seen", round(chunk.start * chunk.rate))
        total = seen + chunk.data.shape[1]
        starts, spans = self._windows(chunk, size, seen, total)
        samples = (starts - (total - data.shape[1]))[:, None] + np.arange(size)
        windows = data.take(samples, axis=1).swapaxes(0, 1)  # unlike indexing, `take` keeps an epoch's samples adjacent
        lost = [name in chunk.bad_channels or name in chunk.dead_channels for name in chunk.channels]
        marks = np.full(len(starts), ""), chunk.channels, np.tile(lost, (len(starts), 1))
        epochs = Epochs(windows, chunk.rate, chunk.channels, starts / chunk.rate, spans, *marks)
        bad_spans = (*state.get("bad_spans", ()), *chunk.bad_spans)
        for start, end, reason in bad_spans:
            epochs = epochs.reject((epochs.onsets < end) & (epochs.onsets + size / chunk.rate > start), reason)
        recent = tuple(span for span in dict.fromkeys(bad_spans) if span[1] > (total - size) / chunk.rate)
        state.update(tail=data[:, -size:].copy(), seen=total, bad_spans=recent)
        return epochs

    def _windows(self, chunk: Signal, size: int, seen: int, total: int) -> tuple[Array, Array]:
        """First samples and spans of the windows that end after sample `seen`, and by sample `total`."""
        step = max(1, self.step_on(chunk.channels) * chunk.rate)
        starts = []
        for start, end in chunk.spans:
            origin = round(start * chunk.rate)
            limit = total if math.isinf(end) else min(total, origin + round((end - start) * chunk.rate))
            counts = np.arange(max(0, (seen - size - origin) // step), (limit - size - origin) // step + 2)
            own = origin + np.round(counts * step).astype(int)
            starts.append(own[(own >= 0) & (own + size > seen) & (own + size <= limit)])
        count = sum(map(len, starts))
        values = count * size * len(chunk.channels)
        if values > MOST_VALUES:
            raise MindloadError(
                f"Its {count:,} epochs of {self.length:g} s would take {values * 8e-9:.0f} GB, and the limit is "
                f"{MOST_VALUES * 8e-9:.0f} GB a recording. Raise epochs.step or lower epochs.length."
            )
        return np.concatenate(starts), np.repeat(np.arange(len(starts)), [len(own) for own in starts])


class Reject(Preprocessor):
    """Reject epochs that are flat, or in which a channel spans too much."""

    name = "reject"
    phrase = "rejection of epochs with a peak-to-peak amplitude above {limit}, or nowhere above {flat} µV"
    takes = "epochs"
    gives = "epochs"

    limit: Literal["auto"] | PositiveFloat = Field(
        "auto",
        description=f"Highest peak-to-peak amplitude in µV; auto is 200, or 150 from {DENSE} channels on, "
        f"or 800 under {FEW}, where no ICA takes the blinks out.",
    )
    flat: float = Field(0.1, ge=0, description="An epoch is flat if no channel spans more µV than this.")

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        limits = AUTOMATIC_LIMITS if self.limit == "auto" else (self.limit,) * 3
        return {"limit": by_cap(caps, *(f"{limit:g} µV" for limit in limits))}

    def push(self, chunk: Epochs, state: dict[Any, Any], notes: Notes) -> Epochs:
        # People blink more in some conditions than in others, so a limit that blinks exceed can cost a whole class.
        automatic = AUTOMATIC_LIMITS[cap_size(len(chunk.channels))]
        limit = automatic if self.limit == "auto" else self.limit
        spread = np.ptp(chunk.data, axis=2).max(axis=1) * 1e6
        chunk = chunk.reject(~np.isfinite(spread), "missing samples").reject(spread <= self.flat, "flat")
        return chunk.reject(spread > limit, f"over {limit:g} µV")


class Gate(Preprocessor):
    """Exclude a recording that keeps too few of its epochs."""

    name = "gate"
    phrase = "exclusion of recordings that kept under {retention} of their epochs"
    takes = "epochs"
    gives = "epochs"

    retention: float = Field(0.3, ge=0, le=1, description="The lowest share of epochs kept.")

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"retention": f"{100 * self.retention:g}%"}

    def apply(self, data: Epochs, notes: Notes) -> Epochs:
        if not len(data):
            raise ExcludedError("it is shorter than one epoch")
        share = float(data.kept.mean())
        if share < self.retention:
            raise ExcludedError(f"it keeps {share:.0%} of its epochs, under {self.retention:.0%}", data)
        return data


class Harmonise(Preprocessor):
    """Bring epochs to one rate, and to a common montage if the recording has all of it."""

    name = "harmonise"
    phrase = "resampling to {rate} Hz{channels}"
    takes = "epochs"
    gives = "epochs"

    rate: float = Field(128.0, ge=16, description="In Hz.")
    channels: Literal["all"] | tuple[str, ...] = Field(
        EMOTIV, min_length=2, description="The montage. A recording that lacks any of it keeps its own channels."
    )

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        clause = f", on the channels {' '.join(self.channels)} where a recording had them all"
        return {"channels": "" if self.channels == "all" else clause}

    def apply(self, data: Epochs, notes: Notes) -> Epochs:
        montage = data.channels if self.channels == "all" else known_sites(self.channels, "harmonise.channels")
        if set(montage) <= set(data.channels):
            data = data.pick(list(dict.fromkeys(montage)))
        notes["channels_used"] = len(data.channels)
        size = data.data.shape[2]
        wanted = round(size * self.rate / data.rate)
        if wanted == size:
            return replace(data, rate=self.rate)
        # Epochs of an awkward length would need a very long filter.
        ratio = Fraction(wanted, size).limit_denominator(1000)
        samples = np.empty((len(data), len(data.channels), wanted))
        for epoch, out in zip(data.data, samples, strict=True):
            out[:] = resampled(epoch, ratio, wanted)
        return replace(data, data=samples, rate=self.rate)
