"""Where a listed recording comes from: a file, an MNE Raw or MNE Epochs. A worker gets its own origin and no other."""

from __future__ import annotations

import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from mindload import Array, Dataset, MindloadError
from mindload.engine import lasting_identity, remembered
from mindload.hashing import digest
from mindload.lazy import mne, np

from .markers import Marker, markers_within
from .reading import in_volts, read_raw, source_files
from .stored import SHORTEST_BLOCK, Reading, Stored, annotated, level_changes, marker_text

PAD_SECONDS = 2.0  # on each side of an epoch: by then, a high-pass at 0.5 Hz has all but forgotten the one before
PAD_MARGIN = 0.05  # seconds of a pad that are not marked bad, since resampling rounds an epoch's edges
REMEMBERED_FILES = 100_000
BYTES_PER_SAMPLE = 2  # as in EDF, the format that guesses of memory are made for


class Origin(ABC):
    """What `files` needs to know of a recording, wherever it is."""

    @property
    @abstractmethod
    def name(self) -> str:
        """For messages."""

    @abstractmethod
    def read(self, reading: Reading) -> mne.io.BaseRaw:
        """The signal in volts, which the caller may change."""

    @abstractmethod
    def markers(self, reading: Reading) -> Sequence[Marker]:
        """Those within it, in time order."""

    def files(self) -> tuple[Path, ...]:
        return ()

    def stored_bytes(self) -> int | None:
        return None

    def stretches(self) -> list[tuple[float, float]]:
        """The start and end, in seconds, of each part that no window may leave."""
        return [(0.0, math.inf)]


@dataclass(frozen=True)
class OnDisk(Origin):
    file: Path

    def __str__(self) -> str:
        return str(self.file)

    @property
    def name(self) -> str:
        return self.file.name

    def read(self, reading: Reading) -> mne.io.BaseRaw:
        return read_raw(self.file, reading)

    def markers(self, reading: Reading) -> Sequence[Marker]:
        statuses = [file.stat() for file in self.files() if file.exists()]
        return _remembered_markers(self, reading, tuple((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses))

    def files(self) -> tuple[Path, ...]:
        return source_files(self.file)


@lru_cache(REMEMBERED_FILES)
def _remembered_markers(origin: OnDisk, reading: Reading, version: object) -> Sequence[Marker]:
    """From the run's cache if they are there, since for XDF and text finding them means parsing the whole file."""
    read = partial(markers_within, origin.file, reading)
    files, code = origin.files(), _code()
    if code is None or not all(file.exists() for file in files):
        return read()
    stored = remembered(digest("markers", code, origin.name, astuple(reading)), files, read)
    return [Marker(*marker) for marker in stored]


@cache
def _code() -> str | None:
    """What tells this version of the readers from others, if that can be told."""
    return lasting_identity(Dataset.named("files"))


@dataclass(frozen=True, eq=False)
class InMemory(Origin):
    """An object of the user's, which is never changed. It is looked at anew each time, since they may change it."""

    held: Any
    title: str

    def __str__(self) -> str:
        return self.title

    @property
    def name(self) -> str:
        return self.title

    def __reduce__(self) -> tuple[Any, ...]:
        # As bytes. joblib would send the samples as a mapped file, which MNE deletes with the first Raw that is freed.
        return _unpickled, (type(self), pickle.dumps(self.held), self.name)

    def read(self, reading: Reading) -> mne.io.BaseRaw:
        try:
            with mne.use_log_level("error"):
                return in_volts(Stored(self.as_raw(), 1.0), reading)
        except MindloadError as error:
            raise MindloadError(f"Cannot use {self.name}: {str(error).rstrip('.')}.") from None

    @abstractmethod
    def as_raw(self) -> mne.io.BaseRaw:
        """A continuous copy."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Tells it from other objects, without reading a file."""


def _unpickled(kind: type[InMemory], held: bytes, name: str) -> InMemory:
    return kind(pickle.loads(held), name)


class HeldRaw(InMemory):
    def as_raw(self) -> mne.io.BaseRaw:
        return self.held.copy()

    def markers(self, reading: Reading) -> Sequence[Marker]:
        raw, notes = self.held, self.held.annotations
        found = list(zip(notes.onset - raw.first_time, np.nan_to_num(notes.duration), notes.description, strict=True))
        for pick in mne.pick_types(raw.info, stim=True, exclude=()):
            codes = np.nan_to_num(raw.get_data([pick], verbose="error")[0]).round().astype(int) & 0xFFFF
            codes &= ~(np.bitwise_and.reduce(codes) & 0xFF00)  # BioSemi's unused inputs stay high
            found += level_changes(codes, np.arange(len(codes)), raw.info["sfreq"])
        return sorted(Marker(float(onset), float(length), _names(text)) for onset, length, text in found)

    def stored_bytes(self) -> int:
        return BYTES_PER_SAMPLE * len(self.held.ch_names) * int(self.held.n_times)

    def fingerprint(self) -> str:
        raw, notes = self.held, self.held.annotations
        samples = raw.get_data(verbose="error") if raw.preload else [str(file) for file in raw.filenames]
        extent = [int(raw.first_samp), int(raw.n_times), float(raw.info["sfreq"])]
        marks = [notes.onset.tolist(), notes.duration.tolist(), notes.description.tolist()]
        return digest(samples, extent, raw.ch_names, list(raw.info["bads"]), marks)


class HeldEpochs(InMemory):
    """Epochs laid end to end. Each is padded with its own mirror image, so that filters meet no step."""

    def as_raw(self) -> mne.io.BaseRaw:
        data = self._kept().get_data(picks="all", verbose="error")
        rate, pad = self.held.info["sfreq"], self._pad()
        raw = mne.io.RawArray(_end_to_end(data, pad), self.held.info.copy())
        seconds = pad / rate - PAD_MARGIN
        onsets = [at for start, end in self._edges(len(data)) for at in (start - pad / rate, end + PAD_MARGIN)]
        return annotated(raw, [(onset, seconds, "BAD_edge") for onset in onsets])

    def markers(self, reading: Reading) -> Sequence[Marker]:
        epochs = self._kept()
        names = {code: name for name, code in epochs.event_id.items()}
        return [
            Marker(start, end - start, (names[code], *names[code].split("/"), str(code)), names[code])
            for (start, end), code in zip(self._edges(len(epochs)), epochs.events[:, 2], strict=True)
        ]

    def stretches(self) -> list[tuple[float, float]]:
        return self._edges(len(self._kept()))

    def stored_bytes(self) -> int:
        samples = len(self.held.events) * (len(self.held.times) + 2 * self._pad())
        return BYTES_PER_SAMPLE * len(self.held.ch_names) * samples

    def fingerprint(self) -> str:
        epochs = self.held
        samples = epochs.copy().get_data(picks="all", verbose="error") if len(epochs.events) else None
        names = {name: int(code) for name, code in epochs.event_id.items()}
        return digest(samples, epochs.events, names, epochs.ch_names, list(epochs.info["bads"]))

    def _kept(self) -> mne.BaseEpochs:
        # Reading epochs that are not loaded drops the bad ones from the object.
        epochs = self.held if self.held.preload else self.held.copy().drop_bad(verbose="error")
        seconds = len(epochs.times) / epochs.info["sfreq"]
        if not len(epochs):
            raise MindloadError(f"All epochs of {self.name} were dropped. See its drop_log, or leave it out.")
        if seconds < SHORTEST_BLOCK:
            raise MindloadError(
                f"The epochs of {self.name} last {seconds:g} s, which is too short for a spectrum. Cut epochs of 2 s "
                "or more, or give the Raw."
            )
        return epochs

    def _pad(self) -> int:
        return round(PAD_SECONDS * self.held.info["sfreq"])

    def _edges(self, count: int) -> list[tuple[float, float]]:
        rate, size, pad = float(self.held.info["sfreq"]), len(self.held.times), self._pad()
        firsts = [pad + place * (size + 2 * pad) for place in range(count)]
        return [(first / rate, (first + size) / rate) for first in firsts]


def _end_to_end(epochs: Array, pad: int) -> Array:
    """(epochs, channels, samples) as (channels, samples), without their offsets and with `pad` samples on each side.

    Neighbouring pads blend at constant power. A dip would be in everyone's signal, and make them look like copies.
    """
    overlap = pad // 6
    stride = epochs.shape[2] + 2 * pad
    rise = np.sin(np.linspace(0, np.pi / 2, 2 * overlap))
    weights = np.concatenate([rise, np.ones(stride - 2 * overlap), rise[::-1]])
    joined = np.zeros((epochs.shape[1], len(epochs) * stride + 2 * overlap))
    for place, epoch in enumerate(epochs):
        centred = epoch - epoch.mean(axis=1, keepdims=True)
        padded = np.pad(centred, [(0, 0), (pad + overlap, pad + overlap)], "reflect")
        joined[:, place * stride : place * stride + len(weights)] += weights * padded
    return joined[:, overlap:-overlap]


def _names(text: str) -> tuple[str, ...]:
    """BrainVision's `Stimulus/S  1` also answers to `S 1`."""
    return tuple(dict.fromkeys((marker_text(text), text.rpartition("/")[2] or text)))
