"""Measuring the raw recordings of datasets. Nothing is cleaned or fitted, and a bad file does not stop the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from mindload import Array, Dataset, MindloadError, Recording, Scheme, Span
from mindload.datasets import labels_of
from mindload.engine import (
    KEPT,
    Acquisition,
    Block,
    Filed,
    Fingerprint,
    Workers,
    acquisition_traits,
    check_people,
    copies,
    faulty_sites,
    find_confounds,
    fingerprint,
    is_duplicate,
    load_signal,
    person,
)
from mindload.lazy import np, pd
from mindload.signals import Electrodes
from mindload_datasets.own import OwnRecordings, Problem
from mindload_datasets.units import amplitude
from mindload_preprocessing import electrodes
from mindload_preprocessing.dropouts import without_signal
from mindload_preprocessing.montage import parse_channel

FLAT_VOLTS = 1e-6  # peak to peak
FLAT_SHARE = 0.2  # of the recording, for a channel that is constant only in stretches
CONSTANT_SECONDS = 0.25
SATURATED_SHARE = 0.001
BYTES_PER_FILE_BYTE = 6


@dataclass(eq=False)
class Measured:
    """One recording. If it could not be read, only `error` is filled in."""

    dataset: str
    subject: str
    session: str
    name: str
    error: str = ""
    seconds: float = 0.0
    rate: float = 0.0
    microvolts: float = 0.0  # RMS at 1 to 40 Hz
    lost_seconds: float = 0.0  # constant or missing in every channel
    conditions: dict[str, float] = field(default_factory=dict)  # seconds of each
    sites: tuple[str, ...] = ()
    unplaced: tuple[str, ...] = ()
    flat: tuple[str, ...] = ()
    saturated: tuple[str, ...] = ()
    marked_bad: tuple[str, ...] = ()
    spans: tuple[Span, ...] = ()  # ending with the signal, at the latest
    usable: tuple[float, ...] = ()  # the share of each span that has a signal and is not marked bad
    acquisition: Acquisition | None = None
    electrodes: Electrodes | None = None
    fingerprint: Fingerprint | None = None
    copy_of: Measured | None = None
    is_exact_copy: bool = False


@dataclass(frozen=True)
class Audited:
    dataset: Dataset
    recordings: list[Measured]
    scheme: Scheme  # empty if the labels are at fault
    errors: list[str]  # what would stop a run

    def faulty_sites(self) -> dict[str, tuple[str, ...]]:
        """By subject: the electrodes that are loose, bridged, interpolated or at another gain in one class."""
        measured: dict[str, list[tuple[Electrodes, Array]]] = {}
        labels = labels_of(self.scheme)
        for found in self.recordings:
            if found.electrodes:
                by_span = np.array([labels.get(span.condition, -1) for span in found.spans])
                measured.setdefault(found.subject, []).append((found.electrodes, by_span))
        return faulty_sites(measured)

    def confounds(self) -> list[str]:
        """What follows the class in the raw files, a sentence each."""
        labels = labels_of(self.scheme)
        blocks = [
            Block(
                found.subject,
                labels[span.condition],
                span.end - span.start,
                acquisition_traits(found.acquisition, found.electrodes, place) | {KEPT: 100 * found.usable[place]},
            )
            for found in self.recordings
            if found.acquisition and not found.copy_of
            for place, span in enumerate(found.spans)
            if span.condition in labels
        ]
        return find_confounds(blocks, list(self.scheme))


@dataclass(frozen=True)
class Audit:
    datasets: list[Audited]

    @property
    def errors(self) -> list[str]:
        return [error for part in self.datasets for error in part.errors]

    def table(self) -> pd.DataFrame:
        """A row per recording."""
        return pd.DataFrame(
            {"dataset": found.dataset, "subject": found.subject, "session": found.session, "recording": found.name}
            | ({} if found.error else _cells(found))
            | {"error": found.error}
            for part in self.datasets
            for found in part.recordings
        )


def audit(datasets: Sequence[Dataset], labels: str = "", workers: Workers = Workers()) -> Audit:  # noqa: B008 (frozen)
    """Read every recording once. `labels` is the first dataset's scheme, and that of the others where they have it."""
    parts = [_audited(dataset, labels, place == 0, workers) for place, dataset in enumerate(datasets)]
    _mark_copies(parts)
    if not any(part.errors for part in parts):
        try:
            check_people(datasets)
        except MindloadError as error:
            parts[-1].errors.append(str(error))
    return Audit(parts)


def _mark_copies(parts: Sequence[Audited]) -> None:
    read = [
        (found, Filed(source, found.subject, person(part.dataset, found.subject), found.spans))
        for source, part in enumerate(parts)
        for found in part.recordings
        if found.fingerprint
    ]
    prints = [found.fingerprint for found, _ in read if found.fingerprint]
    for match in reversed(copies(prints)):
        (original, theirs), (copy, ours) = read[match.original], read[match.copy]
        if is_duplicate(match, theirs, ours, prints[match.copy]):
            copy.copy_of, copy.is_exact_copy = original, match.offset is None


def _audited(dataset: Dataset, labels: str, is_target: bool, workers: Workers) -> Audited:
    recordings, problems = _listed(dataset)
    errors, scheme = [problem.message for problem in problems], {}
    try:
        schemes = dataset.schemes()
        scheme = dict(dataset.scheme(labels if labels and (is_target or labels in schemes) else next(iter(schemes))))
    except MindloadError as error:
        errors.append(str(error))
    tasks = [partial(measure, recording, dataset.label) for recording in recordings]
    measured = workers.map(
        f"Reading {dataset.label}", tasks, BYTES_PER_FILE_BYTE * max(map(Recording.size, recordings), default=0)
    )
    errors += [found.error for found in measured if found.error]
    if is_target and scheme and not errors and not _anyone_has_two_classes(measured, scheme):
        errors.append("No subject has two classes, and a score compares the classes within a person.")
    measured += [Measured(dataset.label, problem.subject, "", "", problem.message) for problem in problems]
    return Audited(dataset, measured, scheme, list(dict.fromkeys(errors)))


def _anyone_has_two_classes(recordings: Sequence[Measured], scheme: Scheme) -> bool:
    has = {
        (found.subject, name)
        for found in recordings
        for name, pool in scheme.items()
        if found.conditions.keys() & set(pool)
    }
    return len(has) > len({subject for subject, _ in has})


def _listed(dataset: Dataset) -> tuple[list[Recording], list[Problem]]:
    try:
        return dataset.selected(), []
    except MindloadError:
        listing = list(dataset.listing()) if isinstance(dataset, OwnRecordings) else []
        if not (problems := [found for found in listing if isinstance(found, Problem)]):
            raise
        return Dataset.selected(dataset) if len(problems) < len(listing) else [], problems


def measure(recording: Recording, dataset: str) -> Measured:
    found = Measured(dataset, recording.subject, recording.session, recording.name)
    try:
        signal = load_signal(recording, mains=50.0)
    except MindloadError as error:
        found.error = str(error)
        return found
    data, names = signal.data, signal.channels
    found.rate, found.seconds, found.marked_bad = signal.rate, data.shape[1] / signal.rate, signal.bad_channels
    for condition, start, end in recording.spans:
        seconds = max(0, min(end, found.seconds) - start)
        found.conditions[condition] = found.conditions.get(condition, 0) + seconds
    sites = [parse_channel(name)[0] for name in names]
    found.sites = tuple(site for site in sites if site)
    found.unplaced = tuple(name for name, site in zip(names, sites, strict=True) if not site)
    rows = [row for row, site in enumerate(sites) if site] or list(range(len(names)))
    found.microvolts = 1e6 * amplitude(lambda start, stop: data[rows, start:stop], data.shape[1], signal.rate)
    out = [_without_signal(data[row], signal.rate) for row in rows]
    lost = np.logical_and.reduce(out)
    found.lost_seconds = float(lost.sum() / signal.rate)
    faults = [
        (names[row], fault) for row, own in zip(rows, out, strict=True) for fault in _faults(data[row], own, lost)
    ]
    found.flat, found.saturated = (
        tuple(name for name, fault in faults if fault == kind) for kind in ("flat", "saturated")
    )
    if not lost.all():
        found.fingerprint, found.acquisition = fingerprint(signal), Acquisition.of(signal)
        found.electrodes = electrodes.measure(
            signal, {name: site for name, site in zip(names, sites, strict=True) if site}
        )
    found.spans = tuple(span._replace(end=max(span.start, min(span.end, found.seconds))) for span in recording.spans)
    unusable = lost | ~signal.good_samples()
    gaps = [unusable[signal.sample_at(span.start) : signal.sample_at(span.end)] for span in found.spans]
    found.usable = tuple(1 - float(own.sum()) / max(len(own), 1) for own in gaps)
    return found


def _without_signal(channel: Array, rate: float) -> Array:
    return without_signal(channel, max(2, round(CONSTANT_SECONDS * rate)))


def _faults(channel: Array, out: Array, lost: Array) -> Iterator[str]:
    """A saturated channel stays at its highest or lowest value; a flat one at any other, or at one throughout."""
    values = channel[~lost & np.isfinite(channel)]
    if not len(values) or np.ptp(values) <= FLAT_VOLTS:
        yield "flat"
        return
    at_limit = (channel == values.max()) | (channel == values.min())
    if (at_limit[1:] & (channel[1:] == channel[:-1]) & ~lost[1:]).sum() >= max(5, SATURATED_SHARE * len(values)):
        yield "saturated"
    if (out & ~at_limit)[~lost].mean() > FLAT_SHARE:
        yield "flat"


def _cells(found: Measured) -> dict[str, object]:
    return {
        "conditions": " ".join(found.conditions),
        "seconds": round(found.seconds, 3),
        "rate": found.rate,
        "channels": len(found.sites),
        "rms_uv": float(f"{found.microvolts:.3g}"),
        "lost_seconds": round(found.lost_seconds, 3),
        "flat": "; ".join(found.flat),
        "saturated": "; ".join(found.saturated),
        "marked_bad": "; ".join(found.marked_bad),
        "no_position": "; ".join(found.unplaced),
        "duplicate_of": f"{found.copy_of.name} ({found.copy_of.dataset})" if found.copy_of else "",
    }
