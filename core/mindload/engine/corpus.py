"""All epochs of a job's data: which recordings take part, the index of their epochs, and their features."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

from ..datasets import Dataset, Recording, Scheme, labels_of
from ..errors import MindloadError, NotPossibleError, log, some, suggestion
from ..hashing import digest
from ..jobs import Data
from ..lazy import np, pd
from ..signals import Array
from ..views import View
from .cache import Cache
from .confounds import find_confounds
from .identity import cache_for, identity
from .items import Item, blocks_of, join_caps, reading_notes, settle
from .loading import heard
from .preparing import Entry, Extracting, prepare_all
from .workers import Workers

CHECKED_EPOCHS = 20_000  # from here on, one recording's features tell whether all will fit
COPIES_OF_FEATURES = 4  # the pool, a fold's cohort and a fit's scratch
SHORT_SPAN = 10  # seconds; where no epoch comes of a longer one, its length is an unlikely cause
FEWEST_EPOCHS = 8  # of a class, for a subject's score


class Corpus:
    """Preprocesses the recordings of some `Data`, and describes what came out."""

    def __init__(self, data: Data, cache: Cache, workers: Workers) -> None:
        self.data, self.cache, self.workers, self.notes = data, cache, workers, list[str]()
        schemes = data.schemes()
        self.classes = tuple(schemes[0])
        items = [
            item
            for source, (dataset, scheme) in enumerate(zip(data.datasets, schemes, strict=True))
            for item in self._prepare(dataset, source, scheme)
        ]
        for note in itertools.chain(reading_notes(items), *settle(items, cache, workers)):
            self._say(note)
        self.preprocess = join_caps([item for item in items if not item.excluded], data.preprocess, workers)
        self.qc = pd.DataFrame([_quality(item, self.classes, data) for item in items])
        for note, count in Counter(note for item in items for note in item.prepared.unconverged).items():
            self._say(f"A step did not converge in {count} of {len(items)} recordings. See {note} in qc.csv.")
        self.inputs = {
            str(f): h
            for item in items
            for f, h in zip(item.entry.recording.files, item.entry.own.contents, strict=True)
        }
        self.items = [item for item in items if not item.excluded]
        for source, dataset in enumerate(data.datasets):
            if not any(item.source == source for item in self.items):
                raise NotPossibleError(_all_excluded(dataset, [item for item in items if item.source == source]))
        self._agree_on_montage(bool(data.sources))
        self.confounds = self._find_confounds(data.datasets)
        self.index = self._index(schemes)
        self.key = digest([item.identity for item in self.items], self.montage)

    def features(self, views: Iterable[View], rows: Array, needed_next: Iterable[View] = ()) -> dict[str, Array]:
        """The stateless features of some rows of the index, given in rising order.

        Those of `needed_next` go into the cache, which saves reading the epochs again.
        """
        sources, later = self._sources(views), self._sources(needed_next)
        places, epochs = self._places[rows], self._epochs[rows]
        used, starts = np.unique(places, return_index=True)
        entries = [self.items[place].entry for place in used]
        tasks = [
            partial(entry.features, sources, self.montage, own, later)
            for entry, own in zip(entries, np.split(epochs, starts[1:]), strict=True)
        ]
        cached = all(
            entry.features_key(name, self.montage) in cache for entry in entries for name, (_, cache) in sources.items()
        )
        workers = Workers(jobs=1) if cached else self.workers
        parts = []
        if len(rows) > CHECKED_EPOCHS:
            parts = workers.map("Sizing features", [tasks.pop(0)])
            _check_size(parts[0], len(rows))
        parts += workers.map("Features", tasks)
        return {view.id: np.concatenate([part[name] for part in parts]) for name, (view, _) in sources.items()}

    def caps(self, source: int | None = None) -> list[tuple[str, ...]]:
        """The distinct sets of channels that epochs were cut from: in all datasets, or in one by its number."""
        return list(dict.fromkeys(item.epochs.cap for item in self.items if source in (None, item.source)))

    def _sources(self, views: Iterable[View]) -> Extracting:
        distinct = {view.source.id: view.source for view in views}.values()
        return {identity(view): (view, cache_for(self.cache, self.data.preprocess, view)) for view in distinct}

    def _prepare(self, dataset: Dataset, source: int, scheme: Scheme) -> list[Item]:
        data = self.data
        labels = labels_of(scheme)
        with heard() as notes:
            listed = dataset.selected()
        for note in notes:
            self._say(note)
        found = len({recording.subject for recording in listed}), len(listed)
        if dataset.expected and dataset.subjects == "all" and found != dataset.expected:
            self._say(
                f"{dataset.label}: found {found[0]} subjects and {found[1]} recordings, "
                f"where a complete copy has {dataset.expected[0]} and {dataset.expected[1]}."
            )
        recordings = [recording for recording in listed if any(span.condition in labels for span in recording.spans)]
        if not recordings:
            raise NotPossibleError(
                f"No recording of '{dataset.label}' has a condition of '{data.labels}': {', '.join(labels)}."
            )
        entries = Entry.list(dataset, recordings, data.preprocess, self.cache, self.workers, companions=listed)
        prepared = prepare_all(entries, self.workers, f"Preprocessing {dataset.label}")
        pairs = zip(entries, prepared, strict=True)
        return [Item(dataset, source, labels, entry, made, made.excluded) for entry, made in pairs]

    def _find_confounds(self, datasets: tuple[Dataset, ...]) -> list[str]:
        """The target's, which void its scores. A source's can mislead a model, but cannot raise a score."""
        found = [
            find_confounds(
                (block for item in self.items if item.source == source for block in blocks_of(item)), self.classes
            )
            for source in range(len(datasets))
        ]
        for dataset, sentences in zip(datasets[1:], found[1:], strict=True):
            if sentences:
                self._say(
                    f"The classes of the source '{dataset.label}' differ in more than workload. {' '.join(sentences)}"
                )
        return found[0]

    @cached_property
    def scorable(self) -> Array:
        """A mask of the index: the epochs of which their subject has enough in that class."""
        counts = self.index.groupby(["group", "label"])["label"].transform("size")
        scarce = self.index[(counts < FEWEST_EPOCHS) & (self.index["source"] == 0)]
        sizes = scarce.groupby(["subject", "label"], sort=False).size()
        if len(sizes):
            cases = [f"{subject} ({n} of '{self.classes[label]}')" for (subject, label), n in sizes.items()]
            self._say(
                f"A score needs {FEWEST_EPOCHS} epochs of a class, so these train but are not scored: "
                f"{some(cases)}. Check whether their files were cut short."
            )
        return (counts >= FEWEST_EPOCHS).to_numpy()

    def _agree_on_montage(self, across_datasets: bool) -> None:
        first = self.items[0]
        self.rate = first.epochs.rate
        self.channels = first.epochs.channels
        for item in self.items:
            name = f"{item.entry.recording.name} ({item.dataset.label})"
            if (item.epochs.rate, item.prepared.seconds) != (self.rate, first.prepared.seconds):
                raise MindloadError(
                    f"{name} gives epochs at {item.epochs.rate:g} Hz, but {first.entry.recording.name} at "
                    f"{self.rate:g} Hz, or of another length. End the preprocessing with a step that resamples."
                )
            self.channels = tuple(channel for channel in self.channels if channel in item.epochs.channels)
            if len(self.channels) < min(2, len(first.epochs.channels)):
                raise NotPossibleError(
                    f"{name} shares fewer than two channels with the other recordings: it has "
                    f"{' '.join(item.epochs.channels)}. Leave it out."
                )
        differ = any(item.epochs.channels != self.channels for item in self.items)
        # Set where epochs are cut down to shared channels, and referenced to their average again.
        self.montage = self.channels if differ or across_datasets else None
        if self.preprocess.id != self.data.preprocess.id:
            self._say(
                f"The datasets share few sites, so all are compared on {' '.join(self.channels)}. Where a dataset "
                "lacks one of these, it is interpolated; qc.csv says where."
            )
        elif differ:
            self._say(
                f"The recordings are compared on their {len(self.channels)} shared channels: {' '.join(self.channels)}."
            )

    def _index(self, schemes: list[Scheme]) -> pd.DataFrame:
        groups = {key: number for number, key in enumerate(dict.fromkeys(item.subject for item in self.items))}
        people = {key: number for number, key in enumerate(dict.fromkeys(item.person for item in self.items))}
        no_baselines = list(map(_no_baselines, self.data.datasets, schemes))
        parts, blocks = [], 0
        for place, item in enumerate(self.items):
            recording, kept = item.entry.recording, item.epochs[item.epochs.kept]
            conditions = np.array([span.condition for span in recording.spans], object)[kept.spans]
            columns: dict[str, Any] = {
                "dataset": item.dataset.label,
                "source": item.source,
                "subject": recording.subject,
                "group": groups[item.subject],
                "person": people[item.person],
                "session": recording.session,
                "recording": recording.name,
                "block": blocks + kept.spans,
                "onset": kept.onsets,
                "end": kept.onsets + item.prepared.seconds,
                "condition": conditions,
                "label": np.array([item.labels.get(condition, -1) for condition in conditions]),
                "baseline": np.array([name not in no_baselines[item.source] for name in conditions], bool),
                "place": place,
                "epoch": np.arange(len(kept)),
            }
            parts.append({name: np.broadcast_to(value, len(kept)) for name, value in columns.items()})
            blocks += len(recording.spans)
        index = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
        index = index[index["label"] >= 0].reset_index(drop=True)
        self._places, self._epochs = index.pop("place").to_numpy(), index.pop("epoch").to_numpy()
        return index

    def _say(self, note: str) -> None:
        log.warning(note)
        self.notes.append(note)


def _all_excluded(dataset: Dataset, items: list[Item]) -> str:
    [(reason, _)] = Counter(item.excluded for item in items).most_common(1)
    message = f"Every recording of '{dataset.label}' was excluded, for instance: {reason}."
    longest = max(item.longest_span for item in items)
    if longest > SHORT_SPAN or any(item.prepared.notes.get("epochs") for item in items):
        return message
    return (
        f"{message} Its longest labelled stretch lasts {longest:.3g} s, and an epoch must fit into one. Give longer "
        f"stretches, or set epochs.length={math.floor(10 * longest + 1e-6) / 10:g}."
    )


def _no_baselines(dataset: Dataset, scheme: Scheme) -> set[str]:
    """The conditions of the lowest class that cannot serve as a baseline. Of several, only those named can."""
    lowest = next(iter(scheme.values()))
    for name in dataset.baseline:
        known = [condition.casefold() for own in dataset.schemes().values() for condition in labels_of(own)]
        if name.casefold() not in known:
            raise MindloadError(
                f"{dataset.label}.baseline names '{name}', which is no condition. {suggestion(name, known)}"
            )
    named = {name.casefold() for name in dataset.baseline}
    return {name for name in lowest if name.casefold() not in named} if len(lowest) > 1 else set()


def _check_size(sample: dict[str, Array], epochs: int) -> None:
    import psutil

    needed = COPIES_OF_FEATURES * epochs * sum(values[0].nbytes for values in sample.values())
    if needed > (total := psutil.virtual_memory().total):
        raise NotPossibleError(
            f"Working on the features of {epochs:,} epochs would take {needed / 1e9:.0f} GB, and this machine has "
            f"{total / 1e9:.0f} GB. Lower --epochs-per-subject, or use fewer subjects or channels."
        )


def _quality(item: Item, classes: tuple[str, ...], data: Data) -> dict[str, Any]:
    recording = item.entry.recording
    row: dict[str, Any] = {
        "dataset": item.dataset.label,
        "preprocess": data.preprocess.label,
        "labels": data.labels,
        "subject": recording.subject,
        "session": recording.session,
        "recording": recording.name,
        "conditions": " ".join(dict.fromkeys(span.condition for span in recording.spans)),
        "status": "excluded" if item.excluded else "kept",
        "reason": item.excluded,
        "duplicate": item.duplicate,
        **item.prepared.notes,
    }
    if item.prepared.reading_notes:
        row["reading_notes"] = " ".join(item.prepared.reading_notes)
    if item.prepared.epochs is not None:
        labels = item.span_labels[item.epochs.spans]
        for label in np.unique(labels[labels >= 0]):
            row[f"epochs_{classes[label]}"] = int((labels == label).sum())
            row[f"kept_{classes[label]}"] = 0 if item.excluded else int(item.epochs.kept[labels == label].sum())
    return row | {f"rating_{name}": value for name, value in recording.ratings.items()} | _other_columns(recording)


def _other_columns(recording: Recording) -> dict[str, float | str]:
    """Under a prefix, as the user's names could be any of ours. What differs between events is listed in time order."""
    columns = dict(recording.columns)
    for name in dict.fromkeys(name for event in recording.events for name in event.columns if name not in columns):
        values = [event.columns.get(name, "n/a") for event in recording.events]
        columns[name] = "; ".join(value if isinstance(value, str) else f"{value:.15g}" for value in values)
    return {f"info_{name}": value for name, value in columns.items()}
