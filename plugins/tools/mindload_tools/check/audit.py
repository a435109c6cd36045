"""Rehearsing a run with the engine's own code. Nothing is cleaned or fitted, and a bad file stops no other."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from mindload import Arm, Dataset, Experiment, MindloadError, Preprocessor, Recording, Scheme
from mindload.datasets import labels_of
from mindload.engine import (
    Cache,
    Corpus,
    Entry,
    FoldSchedule,
    Item,
    Prepared,
    Runner,
    blocks_of,
    find_confounds,
    heard,
    reading_notes,
    settle,
)
from mindload.jobs import Fold, Skip
from mindload.lazy import pd
from mindload_datasets.own import OwnRecordings, Problem

from .uncleaned import Uncleaned

BYTES_PER_FILE_BYTE = 6
TRIED_FOLDS = 100  # of an arm; laying out all of a leave-one-out would grow with the square of the cohort
MEASURES = ("seconds", "rate", "channels", "rms_uv", "lost_seconds", "flat", "saturated", "marked_bad", "no_position")


class Failure(NamedTuple):
    """A recording that could not be listed or read."""

    subject: str
    message: str
    recording: Recording | None = None


@dataclass
class Audited:
    dataset: Dataset
    scheme: Scheme = field(default_factory=dict)  # empty if the labels are at fault
    items: list[Item] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # what else would stop a run
    notes: list[str] = field(default_factory=list)  # what a run would say

    def confounds(self) -> list[str]:
        """What follows the class in the raw files, a sentence each."""
        blocks = (block for item in self.items if not item.excluded for block in blocks_of(item))
        return find_confounds(blocks, list(self.scheme))

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Keep what is said or refused meanwhile, and go on."""
        with heard() as said:
            try:
                yield
            except MindloadError as error:
                if str(error) not in (*self.refusals, *(failure.message for failure in self.failures)):
                    self.refusals.append(str(error))
        self.notes += [note for note in said if note not in self.notes]


@dataclass(frozen=True)
class Audit:
    datasets: list[Audited]

    @property
    def errors(self) -> list[str]:
        """All that would stop a run."""
        return [error for part in self.datasets for error in (*(f.message for f in part.failures), *part.refusals)]

    def table(self) -> pd.DataFrame:
        """A row per recording."""
        rows = []
        for part in self.datasets:
            rows += [_about(part, item.entry.recording) | _cells(item) | {"error": ""} for item in part.items]
            rows += [
                _about(part, recording) | {"subject": subject, "error": message}
                for subject, message, recording in part.failures
            ]
        return pd.DataFrame(rows)


def audit(experiment: Experiment, runner: Runner | None = None) -> Audit:
    """Read every recording of an experiment once, and find what would stop its run.

    Parameters
    ----------
    experiment : Experiment
        Its datasets, and the preprocessing and evaluators that they are held against.
    runner : mindload.engine.Runner, optional
        For another cache or number of workers.

    Returns
    -------
    audit : Audit
        With `errors` and a `table()`. `summary(audit)` gives it as text.
    """
    runner = runner or Runner()
    cache = runner.cache.for_one_run()
    parts = [Audited(dataset) for dataset in (experiment.dataset, *experiment.sources)]
    for source, part in enumerate(parts):
        recordings: list[Recording] = []
        with part.noting():
            recordings = _listed(part)
        with part.noting():
            part.scheme = _scheme(part.dataset, experiment.labels, is_target=source == 0)
        with part.noting():
            _read(part, source, recordings, _uncleaned(experiment.preprocess[0]), cache, runner)
    with parts[0].noting():
        parts[0].notes += settle([item for part in parts for item in part.items], cache, runner.workers).equalised
    if not Audit(parts).errors:
        with parts[-1].noting(), heard():  # the notes of a run would repeat those above
            _rehearse(experiment, cache, runner)
    return Audit(parts)


def _uncleaned(recipe: Preprocessor) -> Preprocessor:
    return Uncleaned.model_validate({"recipe": recipe, "alias": recipe.label})


def _listed(part: Audited) -> list[Recording]:
    """Those that can be listed. The others become failures."""
    dataset = part.dataset
    try:
        return dataset.selected()
    except MindloadError:
        listing = list(dataset.listing()) if isinstance(dataset, OwnRecordings) else []
        part.failures += [Failure(*found) for found in listing if isinstance(found, Problem)]
        if not part.failures:
            raise
        usable = [found for found in listing if isinstance(found, Recording)]
        return dataset.selected_among(usable) if usable else []


def _scheme(dataset: Dataset, labels: str, is_target: bool) -> Scheme:
    schemes = {name.lower(): scheme for name, scheme in dataset.schemes().items()}
    if labels and is_target and labels.lower() not in schemes:
        return dataset.scheme(labels)
    return schemes.get(labels.lower()) or next(iter(schemes.values()))


def _read(
    part: Audited, source: int, recordings: list[Recording], step: Preprocessor, cache: Cache, runner: Runner
) -> None:
    entries = Entry.list(part.dataset, recordings, step, cache, runner.workers)
    made = {entry.key: entry.cache.get(entry.key) for entry in entries}
    anew = [entry for entry in entries if made[entry.key] is None]
    memory = BYTES_PER_FILE_BYTE * max(map(Recording.size, recordings), default=0)
    attempts = runner.workers.map(f"Reading {part.dataset.label}", [partial(_attempt, own) for own in anew], memory)
    made |= {entry.key: attempt for entry, attempt in zip(anew, attempts, strict=True)}
    labels = labels_of(part.scheme)
    for entry in entries:
        prepared = made[entry.key]
        if isinstance(prepared, MindloadError):
            part.failures.append(Failure(entry.recording.subject, str(prepared), entry.recording))
        else:
            part.items.append(Item(part.dataset, source, labels, entry, prepared, prepared.excluded))
    part.notes += reading_notes(part.items)


def _attempt(entry: Entry) -> Prepared | MindloadError:
    try:
        return entry.prepare()[entry.key]
    except MindloadError as error:
        return MindloadError(str(error))  # without its traceback, which would keep the signal alive


def _rehearse(experiment: Experiment, cache: Cache, runner: Runner) -> None:
    """Plan the run, gather its epochs and lay out its folds. That raises what the run would."""
    plan, _ = runner.plan(experiment)
    jobs = [job for job in plan.values() if not isinstance(job, Skip) and not job.optional]
    for data, own in itertools.groupby(jobs, lambda job: job.data):
        corpus = Corpus(replace(data, preprocess=_uncleaned(data.preprocess)), cache, runner.workers)
        schedule = FoldSchedule(corpus, seeds=1)
        for job in own:
            if isinstance(job, Arm):
                schedule.add(replace(job, folds=partial(_first_folds, job.folds)))


def _first_folds(
    folds: Callable[[pd.DataFrame, int], Iterable[Fold]], index: pd.DataFrame, seed: int
) -> Iterable[Fold]:
    return itertools.islice(folds(index, seed), TRIED_FOLDS)


def _about(part: Audited, recording: Recording | None) -> dict[str, object]:
    subject, session, name = (recording.subject, recording.session, recording.name) if recording else ("", "", "")
    return {"dataset": part.dataset.label, "subject": subject, "session": session, "recording": name}


def _cells(item: Item) -> dict[str, object]:
    original = item.copy_of
    return {
        "conditions": " ".join(dict.fromkeys(span.condition for span in item.entry.recording.spans)),
        **{name: item.prepared.notes[name] for name in MEASURES},
        "reading_notes": " ".join(item.prepared.reading_notes),
        "duplicate_of": f"{original.entry.recording.name} ({original.dataset.label})" if original else "",
    }
