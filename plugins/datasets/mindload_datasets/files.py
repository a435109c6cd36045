"""A table of the user's own recordings."""

from __future__ import annotations

import bisect
import itertools
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from mindload import MindloadError, Recording, Span
from mindload.datasets import natural_order

from .frames import TITLE, Frame, FrameRow, is_frame, read_frame
from .labels import Labelling, plain
from .markers import OVERLAP, TIME_SYNONYMS, Marker, Marking, listed, markers_beside, matches
from .origins import HeldEpochs, OnDisk, Origin
from .own import OwnRecordings, Problem, long_enough
from .stored import Reading, marker_text
from .tables import Row, as_number, folded, read_table

COLUMNS = ("file", "subject", "label", "session", "onset", "duration", "end", "events", "units", "rate")
_REQUIRED = ("file", "subject")
_SYNONYMS = {
    **{name: name for name in COLUMNS},
    **dict.fromkeys(("filename", "file_name", "path"), "file"),
    **dict.fromkeys(("subject_id", "participant", "participant_id"), "subject"),
    **{synonym: name for synonym, name in TIME_SYNONYMS.items() if synonym in ("start", "stop")},
    "condition": "label",
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_IN_THE_FILE = ("", "annotations", "markers", "embedded", "file", "yes", "true")


class Files(OwnRecordings):
    """Your own recordings, listed in a table: EDF, BDF, BrainVision, EEGLAB, FIF, XDF, or a headset's text export.

    PATH is a CSV table with the columns file, subject and label, and optionally session, onset, duration, events,
    units and rate. A row is a whole file or, with onset and duration in seconds, a span of one. A row without a label
    is a continuous session, labelled by its own markers or by those of the file that its events cell names.
    From Python, the table may be a DataFrame, whose column file may also hold MNE Raw and MNE Epochs.
    """

    name = "files"

    table: Any = Field(None, exclude=True, repr=False, description="A DataFrame in place of PATH, from Python alone.")
    fingerprint: str | None = Field(None, repr=False, description="A hash of `table`, which tells it from others.")

    @classmethod
    def settings_for(cls, value: Any) -> dict[str, Any] | None:
        return {"table": value} if is_frame(value) else None

    @field_validator("table")
    @classmethod
    def _as_frame(cls, table: Any, info: ValidationInfo) -> Frame | None:
        if table is not None and info.data.get("path"):
            raise MindloadError("files has both a path and a table. Give one of them.")
        if table is None or isinstance(table, Frame):
            return table
        if not is_frame(table):
            raise MindloadError("files.table takes a pandas DataFrame. Give a table on disk as files.path.")
        return read_frame(table, _REQUIRED, _SYNONYMS)

    @field_validator("fingerprint")
    @classmethod
    def _of_the_table(cls, stored: str | None, info: ValidationInfo) -> str | None:
        frame = info.data.get("table")
        return frame.fingerprint if frame else stored

    @property
    def where(self) -> object:
        return TITLE if self.table else self.location

    @property
    def labelling(self) -> Labelling:
        if self.order or self.bins or not self.table:
            return super().labelling
        ignored = set(map(plain, self.ignore))
        return replace(super().labelling, order=[(label,) for label in self.table.order if plain(label) not in ignored])

    def labels(self) -> Iterator[str]:
        rows = self._rows()
        yield from (row.text("label") for row in rows if row.text("label"))
        sessions = [row for row in rows if not row.text("label")]
        if sessions and self.events:
            yield from filter(None, self.events.values())
        elif sessions:
            problems = []
            for row in sessions:
                try:
                    yield from (span.condition for span in self._row_spans(row, [row]))
                except MindloadError as error:
                    problems.append(error)
            if problems and (self.subjects == "all" or len(problems) == len(sessions)):
                raise problems[0]

    def listing(self) -> Iterator[Recording | Problem]:
        rows = self._rows()
        subjects, sessions = _spellings(rows, "subject"), _spellings(rows, "session")
        by_origin: dict[Origin, list[Row]] = {}
        for row in rows:
            by_origin.setdefault(_origin(row), []).append(row)
        namesakes = Counter(map(_short_name, by_origin))
        for origin, own in by_origin.items():
            name, folder = _short_name(origin), own[0].file.parent
            if isinstance(origin, OnDisk) and origin.file.is_relative_to(folder):
                name = origin.file.relative_to(folder).as_posix()
            elif isinstance(origin, OnDisk) and namesakes[name] > 1:
                name = origin.file.as_posix()
            subject = subjects[own[0]["subject"]]
            try:
                if recording := self._recording(name, own):
                    yield replace(recording, subject=subject, session=sessions[own[0]["session"]])
            except MindloadError as error:
                yield Problem(subject, str(error))

    def _table_rows(self) -> tuple[object, Sequence[Row]]:
        if self.table:
            return "The DataFrame", self.table.rows
        if self.fingerprint and self.path is None:
            raise MindloadError(
                f"The dataset '{self.label}' was a DataFrame in memory, which no file holds. Run its experiment from "
                "Python, or list the recordings in a table on disk and give that with --dataset files=PATH."
            )
        table = self.location
        if table.is_dir() and not (table := table / "recordings.csv").exists():
            raise MindloadError(f"{self.location} is a folder without a recordings.csv. Give the path of the table.")
        return table, read_table(table, _REQUIRED, _SYNONYMS)

    def _rows(self) -> Sequence[Row]:
        table, rows = self._table_rows()
        if not rows:
            raise MindloadError(f"{table} lists no recording. Add a row for each under its header.")
        absent = [name for name in COLUMNS if name not in rows[0].cells]
        for name in (name for name in rows[0].cells if name not in COLUMNS):
            # Ignoring a misspelt `onset`, or one in milliseconds, would give a whole file the label of a part.
            timed = [known for known in ("onset", "duration") if known in absent and name.startswith(f"{known}_")]
            if meant := timed or get_close_matches(name, absent, n=1, cutoff=0.82):
                unit = " and give it in seconds" * bool(timed)
                raise MindloadError(
                    f"{table} has a column '{name}'. Call it '{meant[0]}'{unit}, or something unlike it."
                )
        for row, column in itertools.product(rows, _REQUIRED):
            if not row[column]:
                raise MindloadError(f"{row}: its {column} is empty. Fill it in, or delete the row.")
        return rows

    def _recording(self, name: str, rows: list[Row]) -> Recording | None:
        first, origin = rows[0], _origin(rows[0])
        for row, column in itertools.product(rows, ("subject", "session", "units", "rate")):
            if folded(marker_text(row[column])) != folded(marker_text(first[column])):
                raise MindloadError(
                    f"{row}: {_short_name(origin)} has another {column} on {first.place}. A file has only one."
                )
        files = origin.files()
        for part in (part for part in files if not part.is_file()):
            raise MindloadError(f"{first}: {part} is missing. Restore it, or delete its rows.")
        stated = [(span, row) for row in rows if _is_stated(row) for span in self._row_spans(row, rows)]
        ordered = sorted(stated, key=lambda pair: pair[0][1:])
        for (earlier, one), (later, other) in itertools.pairwise(ordered):
            if earlier.end > later.start + OVERLAP:
                raise MindloadError(
                    f"{other}: this row and {one.place} cover the same stretch of {_short_name(origin)}. Delete one, "
                    "or give both an onset and a duration in seconds."
                )
        marked = [span for row in rows if not _is_stated(row) for span in self._row_spans(row, rows)]
        spans = _within(self.under_conditions([*(span for span, _ in stated), *marked], origin), origin.stretches())
        if not spans:
            return None
        reading = self._reading(first)
        end = max((span.end for span, _ in stated), default=math.inf)
        # The cache key covers the name and the dataset's settings, so the name carries what a row overrides.
        own = [f"{key}={getattr(reading, key)}" for key in ("units", "rate") if first.text(key)]
        score = as_number(first["label"]) if self.bins and len(rows) == 1 else None
        return Recording(
            name=" ".join([name, *own]),
            subject=first["subject"],
            spans=spans,
            load=partial(long_enough, partial(origin.read, reading), str(origin), spans[-1].start, end),
            files=files,
            ratings={} if score is None else {"workload": score},
            stored_bytes=origin.stored_bytes(),
        )

    def _reading(self, row: Row) -> Reading:
        if (rate := row.number("rate")) is not None and rate < 30:
            raise MindloadError(f"{row}: a rate of {rate:g} Hz is too low for EEG. Give it in samples a second.")
        try:
            return replace(self.reading, units=row.text("units") or self.units, rate=rate or self.rate)
        except MindloadError as error:
            raise MindloadError(f"{row}: {error}") from None

    def _row_spans(self, row: Row, siblings: list[Row]) -> list[Span]:
        """A row's spans, under their labels. `siblings` are all rows of its file."""
        label, (start, end) = row.text("label"), _interval(row)
        origin = _origin(row)
        if isinstance(origin, HeldEpochs) and (start, end) != (0, math.inf):
            raise MindloadError(f"{row}: Epochs take no onset or duration. Empty those cells, and crop the Epochs.")
        if _is_stated(row):
            return [Span(label, start, end)]
        events = row.text("events")
        is_inside = events.lower() in _IN_THE_FILE or _origin(row, "events") == origin
        is_beside = not is_inside and Path(events).suffix.lower() in _TABLE_SUFFIXES
        if is_beside and label:
            raise MindloadError(f"{row}: it has both a label and an events file. Empty one of the two cells.")
        where = _origin(row, "events") if is_beside else origin
        markers: Sequence[Marker]
        if is_beside:
            markers = markers_beside(_located(row, "events"), self.event_column)
        else:
            markers = origin.markers(self._reading(row))
        if label:  # the events cell names the marker, and onset and duration count from it
            spans = self._named_spans(row, siblings, markers, end - start)
            spans = [Span(label, span.start + start, span.end + start * math.isfinite(end)) for span in spans]
        elif not is_inside and not is_beside:
            raise MindloadError(
                f"{row}: the events cell '{events}' is no CSV or TSV file. If it names a marker, give the row a label."
            )
        else:
            spans = self.marked_spans(markers, where)
            spans = [Span(name, max(first, start), min(last, end)) for name, first, last in spans]
        if not spans:
            remedy = (
                "Correct its events cell"
                if label
                else f"Give the row a label, or map markers to labels with {self.label}.events"
            )
            raise MindloadError(
                f"{row}: no marker of {_short_name(where)} gives it a label. It has {listed(markers)}. {remedy}."
            )
        return spans

    def _named_spans(self, row: Row, siblings: list[Row], markers: Sequence[Marker], seconds: float) -> list[Span]:
        """The spans of the marker that a row names. Those that the file's other rows name end them."""
        names = [other["events"] for other in siblings if other.text("label")]
        marking = Marking(self.label, seconds if math.isfinite(seconds) else self.event_seconds, self.ends)
        where: Any = _origin(row)
        spans = marking.spans(markers, lambda m: next((n for n in names if n and matches(m, n)), None), where)
        return [span for span in spans if span.condition == row["events"]]


def _origin(row: Row, column: str = "file") -> Origin:
    if column == "file" and isinstance(row, FrameRow) and row.held:
        return row.held
    return OnDisk(Path(os.path.normpath(_located(row, column))))


def _short_name(origin: Origin) -> str:
    return origin.file.name if isinstance(origin, OnDisk) else str(origin)


def _within(spans: Sequence[Span], stretches: Sequence[tuple[float, float]]) -> tuple[Span, ...]:
    """The parts of the spans that lie in one stretch each. Both come in time order."""
    ends = [end for _, end in stretches]
    parts = []
    for span in spans:
        for start, end in stretches[bisect.bisect_right(ends, span.start) :]:
            if start >= span.end:
                break
            parts.append(span._replace(start=max(span.start, start), end=min(span.end, end)))
    return tuple(parts)


def _is_stated(row: Row) -> bool:
    return bool(row.text("label")) and not row.text("events")


def _interval(row: Row) -> tuple[float, float]:
    start, duration, end = row.number("onset") or 0.0, row.number("duration"), row.number("end")
    if duration is not None and end is not None and abs(start + duration - end) > OVERLAP:
        raise MindloadError(f"{row}: its onset, duration and end disagree. Correct them, or empty one.")
    end = start + duration if duration is not None else math.inf if end is None else end
    if not 0 <= start < end:
        raise MindloadError(f"{row}: a span needs an onset of 0 s or more and a duration above 0. Correct it.")
    return start, end


def _located(row: Row, column: str) -> Path:
    """A path as it was typed, also on Windows, where slashes lean the other way and letter case does not count."""
    typed = row.file.parent / Path(row[column].replace("\\", "/")).expanduser()
    if typed.exists():
        return typed
    found = Path(typed.anchor)
    for part in typed.parts[1:]:
        others = found.iterdir() if found.is_dir() and not (found / part).exists() else ()
        alike = [other for other in others if folded(other.name) == folded(part)]
        found = alike[0] if len(alike) == 1 else found / part
    return found


def _spellings(rows: Iterable[Row], column: str) -> dict[str, str]:
    """One spelling for `S1` and `s1`: as two subjects, one person would be in both the training and the test set."""
    first: dict[object, tuple[str, Row]] = {}
    spellings = {}
    for row in rows:
        text = marker_text(row[column])
        spelling, earlier = first.setdefault(natural_order(folded(text)), (text, row))
        if folded(spelling) != folded(text):
            raise MindloadError(
                f"{row}: is the {column} '{text}' the same as '{spelling}' on {earlier.place}? Spell them alike, "
                "or clearly apart."
            )
        spellings[row[column]] = spelling
    return spellings
