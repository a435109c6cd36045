"""What preprocessors pass along: a continuous signal, then epochs. Both are in volts and carry no label."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from .lazy import mne, np
from .state import State

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Notes: TypeAlias = dict[str, str | float]  # what a step changed; each key is a column of qc.csv
LONG_VALUES = 125_000_000  # 1 GB in double precision
BLOCK_VALUES = 2_000_000


class Skipped(str):
    """A note that says why a step stood aside. The engine checks that this does not follow the class."""


class Repaired(str):
    """A note that names the channels which are rebuilt. The engine checks that likewise."""


class Unconverged(str):
    """A note that says how a step's fit fell short. The engine tells the user."""


@dataclass(frozen=True, eq=False)
class Multichannel:
    """What a signal and its epochs have in common."""

    data: Array  # channels are the last axis but one
    rate: float
    channels: tuple[str, ...]

    def pick(self, channels: Sequence[str]) -> Self:
        """These channels, in this order."""
        if tuple(channels) == self.channels:
            return self
        rows = [self.channels.index(channel) for channel in channels]
        return replace(self, data=self.data.take(rows, axis=-2), channels=tuple(channels))

    def average_referenced(self) -> Self:
        """With the mean over the channels taken from each."""
        return replace(self, data=self.data - self.data.mean(axis=-2, keepdims=True))


@dataclass(frozen=True, eq=False)
class Signal(Multichannel):
    """A recording, or a chunk of one. Change it with `dataclasses.replace`.

    Attributes
    ----------
    data : ndarray, shape (n_channels, n_samples)
        In volts. It is in single precision if it is very long, or has been downsampled.
    rate, mains : float
        The sampling rate and the mains frequency, in Hz.
    channels : tuple of str
        Their names.
    start : float
        The time of this chunk's first sample. All times are in seconds from the recording's first.
    spans : tuple of (start, end)
        Where epochs may be cut.
    bad_spans : tuple of (start, end, reason)
        Where none may be kept.
    bad_channels, dead_channels : tuple of str
        Those that are marked for repair, and those that recorded no EEG, even if they have been rebuilt since.
    passband : (float, float)
        In Hz, as its file states.
    """

    start: float = 0.0
    mains: float = 50.0
    spans: tuple[tuple[float, float], ...] = ((0.0, math.inf),)
    bad_spans: tuple[tuple[float, float, str], ...] = ()
    bad_channels: tuple[str, ...] = ()
    dead_channels: tuple[str, ...] = ()
    passband: tuple[float, float] = (0.0, math.inf)

    @classmethod
    def from_raw(cls, raw: mne.io.BaseRaw, **fields: Any) -> Signal:
        """The EEG channels of an MNE Raw, with its bad channels and its annotations that start with BAD."""
        picks = mne.pick_types(raw.info, eeg=True, exclude=())
        channels = tuple(raw.ch_names[pick] for pick in picks)
        onsets = raw.annotations.onset - raw.first_time
        bad_spans = tuple(
            (float(onset), float(onset + duration), "marked bad")
            for onset, duration, text in zip(onsets, raw.annotations.duration, raw.annotations.description, strict=True)
            if text.lower().startswith("bad")
        )
        bad_channels = tuple(channel for channel in raw.info["bads"] if channel in channels)
        data = _samples(raw, picks) if channels else np.empty((0, raw.n_times))
        passband = (float(raw.info["highpass"] or 0), float(raw.info["lowpass"] or math.inf))
        marks: dict[str, Any] = {"bad_spans": bad_spans, "bad_channels": bad_channels, "passband": passband}
        return cls(data, float(raw.info["sfreq"]), channels, **marks | fields)

    def to_raw(self) -> mne.io.RawArray:
        """A copy for MNE's methods. Bring the outcome back with `replace(signal, data=raw.get_data())`."""
        raw = mne.io.RawArray(
            self.data, mne.create_info(list(self.channels), self.rate, "eeg"), copy="both", verbose="error"
        )
        raw.info["bads"] = [channel for channel in self.bad_channels if channel in self.channels]
        return raw

    def sample_at(self, time: float) -> int:
        """The index of the sample nearest to a time, kept within the data."""
        return round(min(max((time - self.start) * self.rate, 0), self.data.shape[-1]))

    def good_samples(self) -> Array:
        """A mask of the samples outside every bad span."""
        good = np.ones(self.data.shape[-1], bool)
        for start, end, _ in self.bad_spans:
            good[self.sample_at(start) : self.sample_at(end)] = False
        return good


def median_channel(data: Array) -> Array:
    """From shape (..., n_channels, n_samples) to (..., 1, n_samples). `np.median` takes five times as long."""
    ordered, count = np.sort(data, axis=-2), data.shape[-2]
    return (ordered[..., [count // 2], :] + ordered[..., [(count - 1) // 2], :]) / 2


def _samples(raw: mne.io.BaseRaw, picks: Array) -> Array:
    """A long recording is read block by block into single precision, which is as fine as files store it."""
    if len(picks) * raw.n_times <= LONG_VALUES:
        return raw.get_data(picks, verbose="error")
    data = np.empty((len(picks), raw.n_times), np.float32)
    step = max(1, BLOCK_VALUES // len(raw.ch_names))
    for start in range(0, raw.n_times, step):
        data[:, start : start + step] = raw.get_data(picks, start, min(start + step, raw.n_times), verbose="error")
    return data


@dataclass(frozen=True, eq=False)
class Epochs(Multichannel, State):
    """Windows of one recording. `epochs[rows]` selects some.

    Steps mark an epoch as rejected and leave it in place, so that it can be counted by class and reason.

    Attributes
    ----------
    data : ndarray, shape (n_epochs, n_channels, n_samples)
        In volts.
    rate : float
        In Hz.
    channels, cap : tuple of str
        The names of the channels now, and when the epochs were cut.
    onsets : ndarray, shape (n_epochs,)
        In seconds from the recording's first sample.
    spans : ndarray of int, shape (n_epochs,)
        The place of the signal's span that each lies in.
    rejected : ndarray of str, shape (n_epochs,)
        The reason, or "" for one that is kept.
    dead : ndarray of bool, shape (n_epochs, len(cap)), or None
        Where an electrode recorded no EEG, even if it has been rebuilt since.
    blinked : ndarray of bool, shape (n_epochs, n_moments), or None
        Where a step has removed a blink, which may have left a trace. The moments are spread evenly over an epoch.
    ecg : Signal or None
        The whole recording's raw ECG, for a view that declares `needs_ecg`.
    """

    onsets: Array
    spans: Array
    rejected: Array
    cap: tuple[str, ...] = ()
    dead: Array | None = None
    ecg: Signal | None = None
    blinked: Array | None = None

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: Array | slice) -> Epochs:
        return replace(self, **{name: values[rows] for name, values in self.per_epoch().items()})

    def per_epoch(self) -> dict[str, Any]:
        """The fields whose first axis counts epochs."""
        names = ("data", "onsets", "spans", "rejected", "dead", "blinked")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def kept(self) -> Array:
        """A mask, of shape (n_epochs,), of those that no step has rejected."""
        return np.asarray(self.rejected == "")

    def for_views(self, montage: tuple[str, ...] | None) -> Epochs:
        """As views get them: rounded as the cache stores them, and moved onto a montage if one is given."""
        epochs = replace(self, data=self.data.astype(np.float32, copy=False).astype(float))
        return epochs.pick(montage).average_referenced() if montage else epochs

    def reject(self, mask: Array, reason: str) -> Epochs:
        """Mark these epochs. One that is already rejected keeps its first reason."""
        return replace(self, rejected=np.where(mask & self.kept, reason, self.rejected))


@dataclass(frozen=True, eq=False)
class Electrodes(State):
    """Each electrode against the others, per measured span. NaN is for a flat one."""

    sites: tuple[str, ...]
    spans: Array  # the places of the measured spans among the recording's
    levels: Array  # (spans, sites, bands): power in dB against the median site's
    own: Array  # (spans, sites): dB of the signal that neither its interpolation nor any one other site explains
    likeness: Array  # (spans, sites): its highest correlation with another site
    roughness: Array  # (spans,): dB of what interpolation leaves of the median site
