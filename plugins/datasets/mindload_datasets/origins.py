"""Where a listed recording comes from: a file, an MNE Raw or MNE Epochs. A worker gets its own origin and no other."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from mindload import Dataset, MindloadError
from mindload.engine import heard, lasting_identity, remembered
from mindload.hashing import digest
from mindload.lazy import mne

from .epoched import PAD_SECONDS, continuous, epoch_edges
from .markers import Marker, epoch_marker, markers_of, markers_within
from .reading import in_volts, open_stored, read_raw, source_files
from .stored import SHORTEST_BLOCK, Reading, Stored

EPOCHED_SUFFIXES = (".fif", ".gz", ".set", ".cdt", ".dat")  # of the formats that can hold epochs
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

    def epochs(self, reading: Reading) -> Sequence[tuple[float, float]]:
        """If it consists of epochs, the start and end of each in seconds. No window may leave one."""
        return ()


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
        return [Marker(*marker) for marker in _found(markers_within, self, reading, self._version())]

    def epochs(self, reading: Reading) -> Sequence[tuple[float, float]]:
        if self.file.suffix.lower() in EPOCHED_SUFFIXES:
            with suppress(MindloadError):  # it is reported when the recording is read
                return _found(_epochs_within, self, reading, self._version())
        return ()

    def files(self) -> tuple[Path, ...]:
        return source_files(self.file)

    def _version(self) -> object:
        """Changes when a file does. A run lists its recordings several times, and should look into each once."""
        statuses = [file.stat() for file in self.files() if file.exists()]
        return tuple((status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in statuses)


def _epochs_within(file: Path, reading: Reading) -> Sequence[tuple[float, float]]:
    with heard():  # what there is to say of the file is said when it is read
        return open_stored(file, reading).epochs


@lru_cache(REMEMBERED_FILES)
def _found(find: Callable[[Path, Reading], Any], origin: OnDisk, reading: Reading, version: object) -> Any:
    """From the run's cache if it is there, since finding it can mean parsing the whole file."""
    files, code = origin.files(), _code()
    if code is None or not all(file.exists() for file in files):
        return find(origin.file, reading)
    key = digest(find.__name__, code, origin.name, astuple(reading))
    return remembered(key, files, partial(find, origin.file, reading))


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


class HeldRaw(InMemory):
    def as_raw(self) -> mne.io.BaseRaw:
        return self.held.copy()

    def markers(self, reading: Reading) -> Sequence[Marker]:
        with mne.use_log_level("error"):
            return markers_of(self.held)

    def stored_bytes(self) -> int:
        return BYTES_PER_SAMPLE * len(self.held.ch_names) * int(self.held.n_times)

    def fingerprint(self) -> str:
        raw, notes = self.held, self.held.annotations
        samples = raw.get_data(verbose="error") if raw.preload else [str(file) for file in raw.filenames]
        extent = [int(raw.first_samp), int(raw.n_times), float(raw.info["sfreq"])]
        marks = [notes.onset.tolist(), notes.duration.tolist(), notes.description.tolist()]
        return digest(samples, extent, raw.ch_names, list(raw.info["bads"]), marks)


class HeldEpochs(InMemory):
    def as_raw(self) -> mne.io.BaseRaw:
        return continuous(self._kept())

    def markers(self, reading: Reading) -> Sequence[Marker]:
        epochs = self._kept()
        names = {code: name for name, code in epochs.event_id.items()}
        return [
            epoch_marker(start, end - start, names[code], str(code))
            for (start, end), code in zip(epoch_edges(epochs), epochs.events[:, 2], strict=True)
        ]

    def epochs(self, reading: Reading) -> Sequence[tuple[float, float]]:
        return epoch_edges(self._kept())

    def stored_bytes(self) -> int:
        samples = len(self.held.events) * (len(self.held.times) + 2 * PAD_SECONDS * self.held.info["sfreq"])
        return round(BYTES_PER_SAMPLE * len(self.held.ch_names) * samples)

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
