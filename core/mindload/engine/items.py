"""The recordings of a corpus once they are preprocessed, and what must be settled among them before any fit."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..datasets import Dataset
from ..errors import some
from ..hashing import digest
from ..lazy import np
from ..preprocessors import Preprocessor
from ..signals import Array, Epochs
from .acquisition import faulty_sites
from .cache import Cache
from .confounds import CAP, DEAD, KEPT, REPAIRED, SKIPPED, Block, acquisition_traits
from .duplicates import Copy, Filed, copies, is_duplicate
from .people import Person, person
from .preparing import Entry, Prepared, prepare_all
from .workers import Workers

SHOWN_NOTES = 8
UNEQUAL_SHARE = 0.15  # a channel is dead by class if its shares of dead epochs differ by more between two classes


@dataclass(eq=False)
class Item:
    dataset: Dataset
    source: int
    labels: dict[str, int]  # by condition
    entry: Entry
    prepared: Prepared
    excluded: str
    duplicate: bool = False  # whether that is why it is excluded
    copy_of: Item | None = None
    is_exact_copy: bool = False

    @property
    def subject(self) -> tuple[int, str]:
        return self.source, self.entry.recording.subject

    @property
    def person(self) -> Person:
        return person(self.dataset, self.entry.recording.subject)

    @property
    def filed(self) -> Filed:
        return Filed(*self.subject, self.person, self.entry.recording.spans)

    @property
    def identity(self) -> list[Any]:
        recording = self.entry.recording
        # Its other columns decide no score, but results that show them are no longer the same once they change.
        shown = [dict(recording.columns), [dict(event.columns) for event in recording.events]]
        return [self.entry.key, self.subject, recording.session, recording.spans, self.labels, shown]

    @property
    def epochs(self) -> Epochs:
        assert self.prepared.epochs is not None
        return self.prepared.epochs

    @property
    def span_labels(self) -> Array:
        """The class of each span, or -1 for one outside the label scheme."""
        return np.array([self.labels.get(span.condition, -1) for span in self.entry.recording.spans])

    @property
    def longest_span(self) -> float:
        """In seconds."""
        seconds = float(self.prepared.notes["seconds"])
        return max(min(span.end, seconds) - span.start for span in self.entry.recording.spans)

    def __str__(self) -> str:
        return f"{self.entry.recording.name} ({self.dataset.label}, subject {self.entry.recording.subject})"


class Settled(NamedTuple):
    """Notes on what was done."""

    dropped: list[str]
    equalised: list[str]


def settle(items: Sequence[Item], cache: Cache, workers: Workers) -> Settled:
    """Exclude the copies, and treat each subject's classes alike."""
    dropped = list(drop_copies([item for item in items if not item.excluded], cache))
    return Settled(dropped, list(equalise([item for item in items if not item.excluded], workers)))


def reading_notes(items: Sequence[Item]) -> list[str]:
    """What the readers said of the files, without repeats and at most a screenful."""
    notes = list(dict.fromkeys(note for item in items for note in item.prepared.reading_notes))
    if len(notes) <= SHOWN_NOTES:
        return notes
    return [*notes[:SHOWN_NOTES], f"{len(notes) - SHOWN_NOTES} more such notes are in the column reading_notes."]


def _by_subject(items: Sequence[Item]) -> dict[tuple[int, str], list[Item]]:
    by_subject: dict[tuple[int, str], list[Item]] = {}
    for item in items:
        by_subject.setdefault(item.subject, []).append(item)
    return by_subject


def drop_copies(items: Sequence[Item], cache: Cache) -> Iterator[str]:
    """Exclude the copies, with a note on each.

    Of two people who share a signal, the later goes whole: their other sessions may be the same person's.
    """
    key = digest("copies", [item.entry.own.uncleaned_key for item in items])
    pairs = cache.remember(key, lambda: copies([item.prepared.fingerprint for item in items]))
    by_subject = _by_subject(items)
    for found in itertools.starmap(Copy, pairs):
        original, copy = items[found.original], items[found.copy]
        if copy.copy_of or not is_duplicate(found, original.filed, copy.filed, copy.prepared.fingerprint):
            continue
        copy.copy_of, copy.is_exact_copy = original, found.offset is None
        if copy.excluded:
            continue
        if copy.subject == original.subject:
            dropped, name = [copy], "The copy"
        else:
            dropped, name = by_subject[copy.subject], f"Subject {copy.subject[1]}"
        for item in dropped:
            item.excluded = f"duplicate: {copy} is the same signal as {original}"
            item.duplicate = True
        yield f"{copy} is the same signal as {original}. {name} is left out as a duplicate."


def equalise(items: Sequence[Item], workers: Workers) -> Iterator[str]:
    """Preprocess a subject again if their classes differ in the cap or in a dead channel, and say so.

    A rebuilt channel is a sum of the others, which any model can see. So it is rebuilt in all of their recordings.
    """
    by_subject = _by_subject(items)
    changed: list[Item] = []
    narrowed: list[str] = []
    blanked: list[str] = []
    measured = {
        key: [(item.prepared.electrodes, item.span_labels) for item in own if item.prepared.electrodes]
        for key, own in by_subject.items()
    }
    faulty = faulty_sites({key: own for key, own in measured.items() if own})
    for (source, subject), own in by_subject.items():
        sites, dead = _shared_cap(own), tuple(dict.fromkeys([*_dead_by_class(own), *faulty.get((source, subject), ())]))
        preprocess = own[0].entry.preprocess
        alike = preprocess.treating_alike(sites, dead) if sites or dead else preprocess
        if alike.id == preprocess.id:
            continue
        for item in own:
            item.entry = item.entry.under(alike)
        changed += own
        if sites:
            narrowed.append(f"{subject} ({len(sites)} channels)")
        if dead:
            blanked.append(f"{subject} ({' '.join(dead)})")
    if narrowed:
        yield f"Where a subject's classes have different caps, all use the shared channels: {some(narrowed)}."
    if blanked:
        yield f"A channel that is dead or faulty in one class is blanked in all of that subject's: {some(blanked)}."
    _prepare_again(changed, workers, "Treating classes alike")


def join_caps(items: Sequence[Item], preprocess: Preprocessor, workers: Workers) -> Preprocessor:
    """Preprocess again where the datasets' caps share too few sites as they are. Returns what was used."""
    sources = dict.fromkeys(item.source for item in items)
    caps = [_shared_sites([item for item in items if item.source == source]) for source in sources]
    joined = preprocess.joining(caps) if len(caps) > 1 else preprocess
    if joined.id != preprocess.id:
        for item in items:
            item.entry = item.entry.under(item.entry.preprocess.joining(caps))
        _prepare_again(items, workers, "Bringing the datasets onto one cap")
    return joined


def _prepare_again(items: Sequence[Item], workers: Workers, title: str) -> None:
    for item, made in zip(items, prepare_all([item.entry for item in items], workers, title), strict=True):
        item.prepared, item.excluded = made, made.excluded


def _shared_sites(items: Sequence[Item]) -> tuple[str, ...]:
    return tuple(site for site in items[0].epochs.cap if all(site in item.epochs.cap for item in items))


def _shared_cap(items: Sequence[Item]) -> tuple[str, ...]:
    """The sites that all of one subject's recordings have, if their classes were recorded with different caps."""
    caps = defaultdict[int, set[frozenset[str]]](set)
    for item in items:
        for label in set(item.span_labels.tolist()) - {-1}:
            caps[label].add(frozenset(item.epochs.cap))
    if len(set(map(frozenset, caps.values()))) < 2:
        return ()
    shared = _shared_sites(items)
    return shared if len(shared) > 1 else ()


def _dead_by_class(items: Sequence[Item]) -> tuple[str, ...]:
    sites = _shared_sites(items)
    labels, dead = [], []
    for item in items:
        kept = item.epochs[item.epochs.kept]
        if kept.dead is None:
            return ()
        labels.append(item.span_labels[kept.spans])
        dead.append(kept.dead[:, [kept.cap.index(site) for site in sites]])
    classes, marks = np.concatenate(labels), np.concatenate(dead)
    shares = [marks[classes == label].mean(axis=0) for label in np.unique(classes[classes >= 0])]
    if len(shares) < 2:
        return ()
    return tuple(site for site, gap in zip(sites, np.ptp(shares, axis=0), strict=True) if gap > UNEQUAL_SHARE)


def blocks_of(item: Item) -> Iterator[Block]:
    """Its labelled spans, with all that should not follow the class."""
    epochs = item.epochs
    whole = {
        CAP: len(epochs.cap),
        REPAIRED: 100 * item.prepared.repaired,
        SKIPPED: item.prepared.skipped,
    }
    kept = epochs.kept
    for span, label in enumerate(item.span_labels.tolist()):
        own = epochs.spans == span
        if label < 0 or not own.any():
            continue
        traits = acquisition_traits(item.prepared.acquisition, item.prepared.electrodes, span) | whole
        traits[KEPT] = 100 * kept[own].mean()
        if epochs.dead is not None and (own & kept).any():
            traits[DEAD] = epochs.dead[own & kept].sum(axis=1).mean()
        yield Block(item.entry.recording.subject, label, int(own.sum()), traits)
