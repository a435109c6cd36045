"""The work on one recording: preprocessing and stateless features, each cached."""

from __future__ import annotations

import tracemalloc
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

from ..datasets import Dataset, Recording
from ..errors import ExcludedError, MindloadError, NotPossibleError
from ..hashing import digest
from ..lazy import np
from ..preprocessors import Preprocessor
from ..signals import Array, Electrodes, Epochs, Notes, Repaired, Skipped, Unconverged
from ..state import State
from ..views import View
from .access import finite, in_batch
from .acquisition import Acquisition
from .cache import Cache
from .duplicates import Fingerprint, fingerprint
from .identity import cache_for, core_identity, identifiable, identity
from .loading import Loaded, load, load_ecg
from .workers import Workers

BYTES_PER_FILE_BYTE = 40  # at worst: 16-bit samples become doubles, epochs overlap, and a step holds several copies
MEMORY_MARGIN = 1.25  # over a measured peak

Extracting: TypeAlias = dict[str, tuple[View, Cache]]  # by a view's identity: the view, and where its features go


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
    started: float | None = None  # the clock at its first sample, in POSIX seconds
    has_ecg: bool = False
    reading_notes: tuple[str, ...] = ()  # what its reader warned of
    repaired: bool = False  # whether a channel was rebuilt
    skipped: int = 0  # steps that stood aside
    unconverged: tuple[str, ...] = ()  # the notes that say so

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.signal_hash, self.trace)


class Hashed(NamedTuple):
    """A recording, with what tells it from any other."""

    recording: Recording
    key: str  # of its signal, and of how that is read
    contents: tuple[str, ...]  # a hash per file

    @property
    def uncleaned_key(self) -> str:
        """Of its fingerprint and acquisition, which serve every preprocessing."""
        return digest("uncleaned", self.key, core_identity())


@dataclass(frozen=True, eq=False)
class Entry:
    """A recording under one preprocessing. Its methods are tasks for a worker."""

    own: Hashed
    session: tuple[Hashed, ...]  # all that are preprocessed together: only itself, unless a step needs the session
    mains: float
    preprocess: Preprocessor
    session_key: str
    cache: Cache
    stands_for: float = 0.0  # how many sessions of its size need room in the cache, if it is the one to find out

    @staticmethod
    def list(
        dataset: Dataset,
        recordings: Sequence[Recording],
        preprocess: Preprocessor,
        cache: Cache,
        workers: Workers,
        companions: Sequence[Recording] = (),
    ) -> list[Entry]:
        """An entry per recording. If a step needs sessions, `companions` join them whatever their labels."""
        together = preprocess.needs_session
        wanted = {recording.name: recording for recording in (*(companions if together else ()), *recordings)}
        sessions = defaultdict(list)
        for hashed in _hashed(dataset, list(wanted.values()), cache, workers):
            recording = hashed.recording
            sessions[(recording.subject, recording.session) if together else recording.name].append(hashed)
        steps, store = identity(preprocess), cache_for(cache, preprocess)
        entries = {}
        for session in sessions.values():
            key = digest(steps, [hashed.key for hashed in session])
            for hashed in session:
                entries[hashed.recording.name] = Entry(hashed, tuple(session), dataset.mains, preprocess, key, store)
        return [entries[recording.name] for recording in recordings]

    @property
    def recording(self) -> Recording:
        return self.own.recording

    @property
    def key(self) -> str:
        return digest(self.session_key, self.own.key)

    @property
    def memory(self) -> float:
        """A generous guess of the bytes that preparing it takes."""
        return BYTES_PER_FILE_BYTE * sum(hashed.recording.size() for hashed in self.session)

    def under(self, preprocess: Preprocessor) -> Entry:
        """The same recording with other settings of its steps."""
        return replace(self, preprocess=preprocess, session_key=digest(self.session_key, preprocess.id))

    def prepare(self) -> dict[str, Prepared]:
        """Preprocess its session, and give what came of each recording, by its key."""
        return {key: prepared for key, (prepared, _) in self._preprocessed().items()}

    def features(
        self, views: Extracting, channels: tuple[str, ...] | None, rows: Array, needed_next: Extracting
    ) -> dict[str, Array]:
        """Some rows of the kept epochs' features, by the views' identities. `channels` is a montage to move onto."""
        found, epochs = {}, None
        for name, (view, cache) in views.items():
            key = self.features_key(name, channels)
            values = cache.get(key)
            if values is None:
                epochs = epochs or self._kept_epochs().for_views(channels)
                values = self._extracted(view, epochs)
                cache.put(key, values)
            found[name] = values[rows]
        for name, (view, cache) in needed_next.items():
            key = self.features_key(name, channels)
            if epochs and key not in cache:
                with suppress(NotPossibleError):  # the job that needs it will say so
                    cache.put(key, self._extracted(view, epochs))
        return found

    def features_key(self, view_identity: str, channels: tuple[str, ...] | None) -> str:
        return digest(self.key, view_identity, channels)

    def _extracted(self, view: View, epochs: Epochs) -> Array:
        if any(isinstance(part, View) and part.needs_ecg for part in view.walk()):
            epochs = replace(epochs, ecg=load_ecg(self.recording))
            if epochs.ecg is None:
                raise NotPossibleError(f"The view '{view.label}' needs an ECG, and {self.recording.name} has none.")
        values = in_batch(view, lambda rows: view.extract(epochs[rows]), len(epochs))
        if values.shape[:1] != (len(epochs),) or not finite(values):
            raise MindloadError(
                f"The view '{view.label}' gave no finite features for some epoch of {self.recording.name}. "
                "Check that the preprocessing rejects flat epochs and missing samples."
            )
        return values

    def _kept_epochs(self) -> Epochs:
        epochs = self.cache.get(digest(self.key, "epochs")) or self._preprocessed()[self.key][1]
        assert epochs is not None
        return epochs

    def _preprocessed(self) -> dict[str, tuple[Prepared, Epochs | None]]:
        loaded = [load(hashed.recording, self.mains) for hashed in self.session]
        try:
            before = list(map(self._before_cleaning, self.session, loaded))
            # The steps empty this list, so that the input of each can be freed.
            signals = [own.signal for own in loaded]
            del loaded
            cleaned = self.preprocess.apply_session(signals, [prepared.notes for prepared in before])
        except MindloadError as error:
            names = ", ".join(hashed.recording.name for hashed in self.session)
            raise type(error)(f"{names}: {error}") from None
        done = {}
        for hashed, uncleaned, epochs in zip(self.session, before, cleaned, strict=True):
            key = replace(self, own=hashed).key
            prepared, kept = done[key] = _after_cleaning(uncleaned, epochs)
            if kept is not None:
                self.cache.check_room(self.stands_for * kept.data.nbytes)
                self.cache.put(digest(key, "epochs"), kept)
            self.cache.put(key, prepared)
            if hashed.uncleaned_key not in self.cache:
                self.cache.put(hashed.uncleaned_key, uncleaned)
        return done

    def _before_cleaning(self, hashed: Hashed, loaded: Loaded) -> Prepared:
        signal = loaded.signal
        earlier = self.cache.get(hashed.uncleaned_key)  # another preprocessing has looked at the same signal
        signal_hash, trace = earlier.fingerprint if earlier else fingerprint(signal)
        return Prepared(
            {"seconds": round(signal.data.shape[1] / signal.rate, 3)},
            signal_hash,
            trace,
            earlier.acquisition if earlier else Acquisition.of(signal),
            electrodes=self.preprocess.electrodes(signal),
            started=loaded.started,
            has_ecg=loaded.has_ecg,
            reading_notes=loaded.notes,
        )


def lasting_identity(dataset: Dataset) -> str | None:
    """A hash of a dataset's settings and code, for keys that outlive a run. None where its code cannot be known."""
    return identity(dataset) if identifiable(dataset) else None


def _hashed(dataset: Dataset, recordings: Sequence[Recording], cache: Cache, workers: Workers) -> list[Hashed]:
    reading = identity(dataset.model_copy(update={"path": None, "subjects": "all", "people": "", "baseline": ()}))
    contents = {file: cache.content_of(file) for file in {file for found in recordings for file in found.files}}
    # Files vouch for a signal only if the code that reads them is known. Otherwise the signal must speak itself.
    known = identifiable(dataset)
    unvouched = [found for found in recordings if not (known and (found.files or dataset.generated))]
    tasks = [partial(_signal_digest, found, dataset.mains) for found in unvouched]
    memory = BYTES_PER_FILE_BYTE * max(map(Recording.size, unvouched), default=0)
    digests = workers.map(f"Reading {dataset.label}", tasks, memory)
    signals = {found.name: own for found, own in zip(unvouched, digests, strict=True)}
    hashed = []
    for recording in recordings:
        own_contents = tuple(contents[file] for file in recording.files)
        spans = [(span.start, span.end) for span in recording.spans]
        # A signal that has spoken needs no settings beside it, so an edit to one row of a table spares the others.
        read_as = [signals[recording.name], dataset.mains] if recording.name in signals else reading
        key = digest(read_as, recording.name, own_contents, spans)
        hashed.append(Hashed(recording, key, own_contents))
    return hashed


def _signal_digest(recording: Recording, mains: float) -> str:
    signal, started, has_ecg, _ = load(recording, mains)
    ecg = load_ecg(recording) if has_ecg else None
    marks = [signal.rate, signal.channels, signal.bad_spans, signal.bad_channels, signal.passband, started]
    return digest(signal.data, marks, ecg and ecg.data)


def _after_cleaning(prepared: Prepared, cleaned: Epochs | ExcludedError) -> tuple[Prepared, Epochs | None]:
    """The record of a recording, and the epochs that it keeps if it is not excluded."""
    if isinstance(cleaned, ExcludedError):
        epochs, excluded = cleaned.epochs, str(cleaned)
    else:
        epochs, excluded = cleaned, "" if cleaned.kept.any() else "no epoch was kept"
    notes = prepared.notes
    prepared = replace(
        prepared,
        excluded=excluded,
        repaired=any(isinstance(note, Repaired) and bool(note) for note in notes.values()),
        skipped=sum(isinstance(note, Skipped) for note in notes.values()),
        unconverged=tuple(name for name, note in notes.items() if isinstance(note, Unconverged)),
    )
    notes |= {name: str(note) for name, note in notes.items() if isinstance(note, str)}
    if epochs is None:
        return prepared, None
    reasons = Counter(epochs.rejected[~epochs.kept].tolist())
    notes |= {"epochs": len(epochs), "epochs_kept": int(epochs.kept.sum())}
    notes["rejected"] = "; ".join(f"{count} {reason}" for reason, count in reasons.items())
    notes |= {f"rejected_{reason}": count for reason, count in reasons.items()}
    outline = replace(epochs, data=np.empty((*epochs.data.shape[:2], 0)))
    prepared = replace(prepared, epochs=outline, seconds=epochs.data.shape[2] / epochs.rate)
    return prepared, None if excluded else replace(epochs, data=epochs.data.astype(np.float32))[epochs.kept]


def prepare_all(entries: Sequence[Entry], workers: Workers, title: str) -> list[Prepared]:
    """What preprocessing makes of each recording, from the cache where it is there."""
    prepared = {entry.key: entry.cache.get(entry.key) for entry in entries}
    one_per_session = {entry.session_key: entry for entry in entries if prepared[entry.key] is None}
    prepared |= _prepare_anew(list(one_per_session.values()), workers, title)
    return [prepared[entry.key] for entry in entries]


def _prepare_anew(entries: Sequence[Entry], workers: Workers, title: str) -> dict[str, Prepared]:
    """Prepare sessions on as many workers as the memory allows.

    What one takes depends on its format, its rate and the steps. So where the guess would leave cores idle, the
    largest of each format runs first and alone, and is measured.
    """
    if entries:
        sizes = [entry.memory or 1 for entry in entries]  # a generated recording has no file
        entries = [replace(entries[0], stands_for=sum(sizes) / sizes[0]), *entries[1:]]
    by_size = sorted(entries, key=lambda entry: entry.memory)
    largest = {tuple(file.suffix.lower() for file in entry.recording.files[:1]): entry for entry in by_size}
    done: dict[str, Prepared] = {}
    needs = [0.0]
    for entry in largest.values():
        need = entry.memory
        if not workers.cluster and workers.count(need) < min(workers.count(), len(entries) - 1):
            [(session, peak)] = workers.map(f"{title}, the largest alone", [partial(_measured, entry)])
            done |= session
            need = need if done[entry.key].epochs is None else MEMORY_MARGIN * peak  # it may have been excluded early
        needs.append(need)
    for session in workers.map(title, [entry.prepare for entry in entries if entry.key not in done], max(needs)):
        done |= session
    return done


def _measured(entry: Entry) -> tuple[dict[str, Prepared], int]:
    already = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        return entry.prepare(), tracemalloc.get_traced_memory()[1]
    finally:
        if not already:
            tracemalloc.stop()
