"""The user's own recordings: those in a folder, in a table or in a DataFrame."""

from __future__ import annotations

import bisect
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from mindload import MindloadError, Recording, Span
from mindload.constants import LEVELS
from mindload.datasets import Event
from mindload.engine import heard

from .folders import Folder
from .frames import TITLE, Frame, is_frame, read_frame
from .info import Columns, Info, other_columns
from .labels import Labelling, plain
from .origins import OnDisk, Origin
from .own import OwnRecordings, Problem, long_enough, path_beside
from .patterns import Pattern
from .rows import COLUMNS, REQUIRED, SYNONYMS, check_rows, is_there, origin_of, spellings
from .spans import Labeller, is_stated
from .stored import Reading, marker_text
from .tables import TABLE_SUFFIXES, Row, as_number, folded, read_table

USUAL_TABLES = ("recordings.csv", "recordings.tsv", "recordings.xlsx")  # a folder's own, which need not be named
_PLAIN_STEMS = ("recordings", "files", "table")  # say less of a study than its folder's name does


class Files(OwnRecordings):
    """Your own recordings, in a folder or listed in a table: EDF, BrainVision, EEGLAB, XDF, arrays, text and more.

    PATH is a folder, with a `pattern` that says where its paths name the subject and the label. Without one, mindload
    shows what the folder holds and suggests one.
    Or PATH is a CSV or Excel table with the columns file, subject and label, and optionally session, onset, duration,
    events, units and rate. A row is a whole file or, with onset and duration in seconds, a span of one. A recording
    without a label is a continuous session, labelled by its own markers or by those of the file that its events cell
    names. Other columns, such as ratings, stay with their recording.
    From Python, the table may be a DataFrame, whose column file may also hold MNE Raw and MNE Epochs.
    """

    name = "files"

    pattern: str | None = Field(
        None,
        description="The paths within a folder, with {subject}, {label}, {session} and * for any text, as in "
        "{subject}/{label}/*.edf.",
    )
    info: Path | None = Field(
        None,
        description="A table of ratings or the like, joined on whichever of subject, session and label it has. Its "
        "path may start in the dataset's folder.",
    )
    table: Any = Field(None, exclude=True, repr=False, description="A DataFrame in place of PATH, from Python alone.")
    fingerprint: str | None = Field(None, repr=False, description="A hash of `table`, which tells it from others.")

    @classmethod
    def settings_for(cls, value: Any) -> dict[str, Any] | None:
        return {"table": value} if is_frame(value) else None

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Such a file's other settings know the dataset as `files`."""
        return settings | {"alias": settings.get("alias") or cls.name}

    @field_validator("pattern")
    @classmethod
    def _well_formed(cls, pattern: str | None) -> str | None:
        return Pattern.parse(pattern, SYNONYMS).text if pattern else None

    @field_validator("info")
    @classmethod
    def _found(cls, file: Path | None, info: ValidationInfo) -> Path | None:
        return file and path_beside(file, info)

    @field_validator("table")
    @classmethod
    def _as_frame(cls, table: Any, info: ValidationInfo) -> Frame | None:
        if table is not None and (info.data.get("path") or info.data.get("pattern")):
            raise MindloadError("files.table lists the recordings itself. Give neither a path nor a pattern with it.")
        if table is None or isinstance(table, Frame):
            return table
        if not is_frame(table):
            raise MindloadError("files.table takes a pandas DataFrame. Give a table on disk as files.path.")
        return read_frame(table)

    @field_validator("fingerprint")
    @classmethod
    def _of_the_table(cls, stored: str | None, info: ValidationInfo) -> str | None:
        frame = info.data.get("table")
        return frame.fingerprint if frame else stored

    @property
    def label(self) -> str:
        """Without an alias, the name of its folder or table, as a word that `--set` can address."""
        if self.alias or self.path is None:
            return self.alias or ("table" if self.fingerprint else self.name)
        name = self.path.name
        if self.path.suffix.lower() in TABLE_SUFFIXES:
            name = self.path.parent.name if self.path.stem.lower() in _PLAIN_STEMS else self.path.stem
        return re.sub(r"[^\w-]+", "-", name).strip("-") or self.name

    @property
    def where(self) -> object:
        return TITLE if self.table else self.location

    @property
    def labelling(self) -> Labelling:
        if self.order or self.bins or not self.table:
            return super().labelling
        ignored = set(map(plain, self.ignore))
        return replace(super().labelling, order=[(label,) for label in self.table.order if plain(label) not in ignored])

    def labels(self) -> list[str]:
        with heard():  # what there is to say is said when the recordings are listed
            rows, _ = self._listed()
            stated = [row.text("label") for row in rows if row.text("label")]
            return stated + self._marked_labels([row for row in rows if not row.text("label")])

    def _marked_labels(self, sessions: list[Row]) -> list[str]:
        if sessions and self.events:
            return list(filter(None, self.events.values()))
        labels, problems = [], []
        for row in sessions:
            try:
                events = Labeller(self, origin_of(row), [row], self._reading(row)).events()
            except MindloadError as error:
                problems.append(error)
            else:
                labels += [event.span.condition for _, event in events]
        if problems and (self.subjects == "all" or len(problems) == len(sessions)):
            raise problems[0]
        return labels

    def listing(self) -> Iterator[Recording | Problem]:
        listed, info = self._listed()
        subjects, sessions = spellings(listed, "subject"), spellings(listed, "session")
        columns = other_columns(listed, COLUMNS)
        by_origin: dict[Origin, list[Row]] = {}
        for row in listed:
            by_origin.setdefault(origin_of(row), []).append(row)
        namesakes = Counter(origin.name for origin in by_origin)
        unused = {}
        for origin, rows in by_origin.items():
            name = _name(origin, rows[0].file.parent, namesakes)
            subject, session = subjects[rows[0]["subject"]], sessions[rows[0]["session"]]
            try:
                _check_one_recording(origin, rows)
                labeller = Labeller(self, origin, rows, self._reading(rows[0]))
                events = [(row, _with(event, row, columns[id(row)], info)) for row, event in labeller.events()]
                recording = self._recording(name, labeller, events)
            except MindloadError as error:
                yield Problem(subject, str(error))
                continue
            unused[name] = labeller.unused_markers()
            if recording:
                yield replace(recording, subject=subject, session=session)
        if info:
            info.account()
        self.warn_of_markers(unused)

    def as_table(self, folder: Path) -> list[dict[str, str]]:
        """Give the table that lists its recordings, such as that of a pattern, with the columns of `info`.

        Parameters
        ----------
        folder : Path
            Where the table will lie. The paths of files under it are relative, and the others absolute.

        Returns
        -------
        rows : list of dict
            Saved there as CSV, they list the same recordings.
        """
        with heard():
            listed, info = self._listed()
        start, table = folder.resolve(), []
        for row in listed:
            joined = info.columns(row, row["label"]) if info else {}
            # Under a name of the table's own, such as duration, a column of `info` would change the recording.
            others = {f"info_{name}" if name in SYNONYMS else name: marker_text(own) for name, own in joined.items()}
            files = {name: row.file.parent / row[name] for name in ("file", "events") if row[name]}
            paths = {name: _seen_from(start, file) for name, file in files.items()}
            table.append({**row.cells, **paths, **others})
        return table

    def _listed(self) -> tuple[Sequence[Row], Info | None]:
        """The rows that list its recordings, however they were given, and the table that is joined on."""
        title, rows = self._from_pattern(self.pattern) if self.pattern else self._from_table()
        check_rows(title, rows)
        if not self.info:
            return rows, None
        fields = rows[0].cells if self.pattern else ()
        has_markers = self.events or self.event_column or any(row.text("events") for row in rows)
        info = Info(self.info, rows, fields, may_label=not has_markers and "label" not in rows[0].cells)
        return [info.labelled(row) for row in rows], info

    def _from_pattern(self, pattern: str) -> tuple[str, Sequence[Row]]:
        if not self.location.is_dir():
            raise MindloadError(f"{self.address}.pattern is for a folder, and {self.path} is a file. Give its folder.")
        folder, besides = Folder(self.location, self.address), [self.info] if self.info else []
        if self.channels:
            besides += [folder.root / path for path, names in folder.channel_lists().items() if names == self.channels]
        labels = {plain(label) for label in itertools.chain(LEVELS, self.ignore, *self.order)}
        return f"The pattern {pattern}", folder.rows(Pattern.parse(pattern, SYNONYMS), labels, besides)

    def _from_table(self) -> tuple[str, Sequence[Row]]:
        if self.table:
            return "The DataFrame", self.table.rows
        if self.fingerprint and self.path is None:
            raise MindloadError(
                f"The dataset '{self.label}' was a DataFrame in memory, which no file holds. Run its experiment from "
                "Python, or list the recordings in a table on disk and give that with --dataset files=PATH."
            )
        file = self.location
        if file.is_dir():
            usual = [file / name for name in USUAL_TABLES if (file / name).exists()]
            if not usual:
                survey = Folder(file, self.address).survey()
                raise MindloadError(f"{file} needs a pattern, or a table of its recordings.\n{survey}")
            file = usual[0]
        return str(file), read_table(file, REQUIRED, SYNONYMS)

    def _recording(self, name: str, labeller: Labeller, found: list[tuple[Row, Event]]) -> Recording | None:
        """None if all of its labels are ignored."""
        origin, reading, first = labeller.origin, labeller.reading, labeller.rows[0]
        spans = _within(self.under_conditions([event.span for _, event in found], origin), origin.epochs(reading))
        if not spans:
            return None
        end = max((event.span.end for row, event in found if is_stated(row)), default=math.inf)
        # The cache key covers the name and the dataset's settings, so the name carries what a row overrides.
        overrides = [f"{key}={getattr(reading, key)}" for key in ("units", "rate") if first.text(key)]
        score = as_number(first["label"]) if self.bins and len(labeller.rows) == 1 else None
        events = self._events([event for _, event in found], keep_scores=score is None)
        shared = dict(set.intersection(*(set(event.columns.items()) for event in events)))
        varies = any(event.columns != shared for event in events)
        return Recording(
            name=" ".join([name, *overrides]),
            subject=first["subject"],
            spans=spans,
            load=partial(long_enough, partial(origin.read, reading), str(origin), spans[-1].start, end),
            files=origin.files(),
            ratings={} if score is None else {"workload": score},
            stored_bytes=origin.stored_bytes(),
            columns={name: value for name, value in events[0].columns.items() if name in shared},
            events=tuple(events) if varies else (),
        )

    def _events(self, found: list[Event], keep_scores: bool) -> list[Event]:
        """In time order and under their conditions. A label that `bins` cuts stays as the column `score`."""
        events, labelling = [], self.labelling
        for span, columns in sorted(found, key=lambda event: event.span[1:]):
            condition = labelling.condition(span.condition)
            score = as_number(span.condition) if self.bins and keep_scores else None
            if condition and span.end > span.start:
                scores: Columns = {} if score is None else {"score": score}
                events.append(Event(span._replace(condition=condition), {**scores, **columns}))
        return events

    def _reading(self, row: Row) -> Reading:
        rate = row.number("rate")
        if rate is not None and rate < 30:
            raise MindloadError(f"{row}: a rate of {rate:g} Hz is too low for EEG. Give it in samples a second.")
        try:
            return replace(self.reading, units=row.text("units") or self.units, rate=rate or self.rate)
        except MindloadError as error:
            raise MindloadError(f"{row}: {error}") from None


def _seen_from(folder: Path, file: Path) -> str:
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()


def _name(origin: Origin, folder: Path, namesakes: Counter[str]) -> str:
    if isinstance(origin, OnDisk) and (origin.file.is_relative_to(folder) or namesakes[origin.name] > 1):
        return _seen_from(folder, origin.file)
    return origin.name


def _check_one_recording(origin: Origin, rows: list[Row]) -> None:
    first = rows[0]
    for row, column in itertools.product(rows, ("subject", "session", "units", "rate")):
        if folded(marker_text(row[column])) != folded(marker_text(first[column])):
            raise MindloadError(f"{row}: {origin.name} has another {column} on {first.place}. A file has only one.")
    is_missing = isinstance(origin, OnDisk) and not is_there(origin.file)
    missing = [origin] if is_missing else [part for part in origin.files() if not is_there(part)]
    if missing:
        raise MindloadError(f"{first}: {missing[0]} is missing. Restore it, or leave the recording out.")


def _with(event: Event, row: Row, columns: Columns, info: Info | None) -> Event:
    """An event with the other columns of its row and of `info`."""
    merged: Columns = {}
    for own in (columns, event.columns, info.columns(row, event.span.condition) if info else {}):
        for name, value in own.items():
            if merged.setdefault(name, value) != value:
                raise MindloadError(
                    f"{row}: two tables give it the column '{name}', as {merged[name]} and as {value}. Rename one."
                )
    return event._replace(columns=merged)


def _within(spans: Sequence[Span], epochs: Sequence[tuple[float, float]]) -> tuple[Span, ...]:
    """The parts of the spans that lie in one epoch each, if there are epochs. Both come in time order."""
    if not epochs:
        return tuple(spans)
    starts, ends = zip(*epochs, strict=True)
    return tuple(
        span._replace(start=max(span.start, start), end=min(span.end, end))
        for span in spans
        for start, end in epochs[bisect.bisect_right(ends, span.start) : bisect.bisect_left(starts, span.end)]
    )
