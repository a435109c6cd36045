"""The work on one recording: loading, preprocessing and stateless features, each cached."""

from __future__ import annotations

import tracemalloc
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .access import in_batch
from .acquisition import Acquisition, Electrodes
from .cache import Cache, digest
from .datasets import Dataset, Recording
from .duplicates import Fingerprint, fingerprint
from .errors import ExcludedError, MindloadError
from .identity import cache_for, identifiable, identity
from .lazy import mne, np
from .learners import View
from .preprocessors import Preprocessor
from .signals import Array, Epochs, Notes, Signal
from .state import State
from .workers import Workers

BYTES_PER_FILE_BYTE = 40  # at worst: 16-bit samples become doubles, epochs overlap, and a step holds several copies
MEMORY_MARGIN = 1.25  # over a measured peak


@dataclass(frozen=True, eq=False)
class Prepared(State):
    """What preprocessing made of a recording, without the samples."""

    notes: Notes
    signal_hash: str
    trace: Array
    acquisition: Acquisition
    excluded: str = ""
    epochs: Epochs | None = None  # with `data` cut down to no samples
    seconds: float = 0.0  # length of an epoch
    electrodes: Electrodes | None = None

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.signal_hash, self.trace)


def load_signal(recording: Recording, mains: float) -> Signal:
    """A recording's raw EEG, with its spans but not their conditions."""
    where = recording.files[0] if recording.files else recording.name
    try:
        with mne.use_log_level("warning"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # MNE only warns of an EDF file that was cut short.
            warnings.filterwarnings("error", "Number of records from the header does not match")
            signal = Signal.from_raw(recording.load(), mains=mains, spans=tuple(span[1:] for span in recording.spans))
    except (MindloadError, MemoryError):
        raise
    except Exception as error:  # readers fail in many ways, and users need to know on which file
        cause = "it is shorter or longer than its header says" if isinstance(error, Warning) else str(error).rstrip(".")
        raise MindloadError(
            f"Cannot read {where}: {cause}. Replace it with an intact copy, or leave it out."
        ) from error
    if not signal.channels:
        raise MindloadError(f"{where} holds no EEG channel. Check its channel names and types, or leave it out.")
    return signal


def _signal_digest(recording: Recording, mains: float) -> str:
    signal = load_signal(recording, mains)
    marks = [signal.rate, signal.channels, signal.bad_spans, signal.bad_channels, signal.passband]
    return digest(signal.data, marks)


@dataclass(frozen=True, eq=False)
class Entry:
    """A recording under one preprocessing. Its methods are tasks for a worker."""

    recording: Recording
    mains: float
    preprocess: Preprocessor
    cache: Cache
    key: str
    contents: tuple[str, ...]  # a hash per file
    stands_for: float = 0.0  # how many recordings of its size need room in the cache, if it is the one to find out

    @staticmethod
    def list(
        dataset: Dataset, recordings: Sequence[Recording], preprocess: Preprocessor, cache: Cache, workers: Workers
    ) -> list[Entry]:
        reading = dataset.model_copy(update={"path": None, "subjects": "all", "people": "", "baseline": ()})
        shared = [identity(reading), identity(preprocess)]
        hashes = {file: cache.content_of(file) for file in {file for found in recordings for file in found.files}}
        # Files vouch for a signal only if the code that reads them is known. Otherwise the signal must speak itself.
        known = identifiable(dataset)
        unvouched = [found for found in recordings if not (known and (found.files or dataset.generated))]
        tasks = [partial(_signal_digest, found, dataset.mains) for found in unvouched]
        memory = BYTES_PER_FILE_BYTE * max(map(Recording.size, unvouched), default=0)
        digests = workers.map(f"Reading {dataset.label}", tasks, memory)
        signals = {found.name: own for found, own in zip(unvouched, digests, strict=True)}
        store, entries = cache_for(cache, preprocess), []
        for recording in recordings:
            contents = tuple(hashes[file] for file in recording.files)
            spans = [span[1:] for span in recording.spans]
            key = digest(shared, recording.name, contents, signals.get(recording.name), spans)
            entries.append(Entry(recording, dataset.mains, preprocess, store, key, contents))
        return entries

    def under(self, preprocess: Preprocessor) -> Entry:
        """The same recording with other settings of its steps."""
        return replace(self, preprocess=preprocess, key=digest(self.key, preprocess.id))

    @property
    def memory(self) -> float:
        """A generous guess of the bytes that preparing it takes."""
        return BYTES_PER_FILE_BYTE * self.recording.size()

    def prepare(self) -> Prepared:
        return self._computed()[0]

    def features(
        self, views: dict[str, tuple[View, Cache]], channels: tuple[str, ...] | None, rows: Array
    ) -> dict[str, Array]:
        """Some rows of the kept epochs' features, by the views' identities. `channels` is a montage to move onto."""
        found, epochs = {}, None
        for name, (view, cache) in views.items():
            key = self.features_key(name, channels)
            values = cache.get(key)
            if values is None:
                epochs = epochs or self._epochs(channels)
                values = self._extracted(view, epochs)
                cache.put(key, values)
            found[name] = values[rows]
        return found

    def _extracted(self, view: View, epochs: Epochs) -> Array:
        values = in_batch(view, lambda rows: view.extract(epochs[rows]), len(epochs))
        if values.shape[:1] != (len(epochs),) or not np.isfinite(values).all():
            raise MindloadError(
                f"The view '{view.label}' gave no finite features for some epoch of {self.recording.name}. "
                "Check that the preprocessing rejects flat epochs and missing samples."
            )
        return values

    def features_key(self, view_identity: str, channels: tuple[str, ...] | None) -> str:
        return digest(self.key, view_identity, channels)

    def _epochs(self, channels: tuple[str, ...] | None) -> Epochs:
        stored: Any = self.cache.get(digest(self.key, "epochs")) or self._computed()[1]
        return stored.for_views(channels)

    def _computed(self) -> tuple[Prepared, Epochs | None]:
        # The signal is passed on without a name here, so that each step's input can be freed.
        loaded = [load_signal(self.recording, self.mains)]
        notes: Notes = {"seconds": round(loaded[0].data.shape[1] / loaded[0].rate, 3)}
        prepared, kept = Prepared(notes, *fingerprint(loaded[0]), Acquisition.of(loaded[0])), None
        try:
            prepared = replace(prepared, electrodes=self.preprocess.electrodes(loaded[0]))
            epochs = self.preprocess.apply(loaded.pop(), notes)
            if not epochs.kept.any():
                raise ExcludedError("no epoch was kept", epochs)
            kept = replace(epochs, data=epochs.data.astype(np.float32))[epochs.kept]
        except ExcludedError as error:
            prepared, epochs = replace(prepared, excluded=str(error)), error.epochs
        except MindloadError as error:
            raise type(error)(f"{self.recording.name}: {error}") from None
        if kept is not None:
            self.cache.check_room(self.stands_for * kept.data.nbytes)
            self.cache.put(digest(self.key, "epochs"), kept)
        if epochs is not None:
            notes |= {"epochs": len(epochs), "epochs_kept": int(epochs.kept.sum())}
            notes["rejected"] = "; ".join(f"{n} {why}" for why, n in Counter(epochs.rejected[~epochs.kept]).items())
            outline = replace(epochs, data=np.empty((*epochs.data.shape[:2], 0)))
            prepared = replace(prepared, epochs=outline, seconds=epochs.data.shape[2] / epochs.rate)
        self.cache.put(self.key, prepared)
        return prepared, kept


def prepare_all(entries: Sequence[Entry], workers: Workers, title: str) -> list[Prepared]:
    """What preprocessing makes of each recording, from the cache where it is there."""
    prepared = {entry: entry.cache.get(entry.key) for entry in entries}
    missing = [entry for entry in entries if prepared[entry] is None]
    prepared.update(zip(missing, _prepare_anew(missing, workers, title), strict=True))
    return list(prepared.values())


def _prepare_anew(entries: Sequence[Entry], workers: Workers, title: str) -> list[Prepared]:
    """Prepare recordings on as many workers as the memory allows.

    What one takes depends on its format, its rate and the steps. So where the guess would leave cores idle, the
    largest of each format runs first and alone, and is measured.
    """
    if entries:
        sizes = [entry.memory or 1 for entry in entries]  # a generated recording has no file
        entries = [replace(entries[0], stands_for=sum(sizes) / sizes[0]), *entries[1:]]
    by_size = sorted(entries, key=lambda entry: entry.memory)
    largest = {tuple(file.suffix.lower() for file in entry.recording.files[:1]): entry for entry in by_size}
    done, needs = {}, [0.0]
    for entry in largest.values():
        need = entry.memory
        if not workers.cluster and workers.count(need) < min(workers.count(), len(entries) - 1):
            [(done[entry], peak)] = workers.map(f"{title}, the largest alone", [partial(_measured, entry)])
            need = need if done[entry].epochs is None else MEMORY_MARGIN * peak  # it may have been excluded early
        needs.append(need)
    rest = [entry for entry in entries if entry not in done]
    done.update(zip(rest, workers.map(title, [entry.prepare for entry in rest], max(needs)), strict=True))
    return [done[entry] for entry in entries]


def _measured(entry: Entry) -> tuple[Prepared, int]:
    already = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        return entry.prepare(), tracemalloc.get_traced_memory()[1]
    finally:
        if not already:
            tracemalloc.stop()
