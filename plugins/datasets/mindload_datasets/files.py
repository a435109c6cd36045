"""A table of the user's own recordings."""

from __future__ import annotations

import itertools
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from mindload import MindloadError, Recording, Span
from mindload.datasets import natural_order

from .markers import OVERLAP, TIME_SYNONYMS, Marker, Marking, listed, markers_beside, markers_within, matches
from .own import OwnRecordings, Problem, long_enough
from .reading import read_raw, source_files
from .stored import Reading, marker_text
from .tables import Row, as_number, folded, read_table

COLUMNS = ("file", "subject", "label", "session", "onset", "duration", "end", "events", "units", "rate")
_SYNONYMS = {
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
    """

    name = "files"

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
        by_file: dict[Path, list[Row]] = {}
        for row in rows:
            by_file.setdefault(Path(os.path.normpath(_located(row, "file"))), []).append(row)
        namesakes = Counter(file.name for file in by_file)
        for file, own in by_file.items():
            if file.is_relative_to(folder := own[0].file.parent):
                name = file.relative_to(folder).as_posix()
            else:
                name = file.name if namesakes[file.name] == 1 else file.as_posix()
            subject = subjects[own[0]["subject"]]
            try:
                if recording := self._recording(name, own):
                    yield replace(recording, subject=subject, session=sessions[own[0]["session"]])
            except MindloadError as error:
                yield Problem(subject, str(error))

    def _rows(self) -> list[Row]:
        table = self.location
        if table.is_dir() and not (table := table / "recordings.csv").exists():
            raise MindloadError(f"{self.location} is a folder without a recordings.csv. Give the path of the table.")
        rows = read_table(table, ("file", "subject"), _SYNONYMS | dict(zip(COLUMNS, COLUMNS, strict=True)))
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
        for row, column in itertools.product(rows, ("file", "subject")):
            if not row[column]:
                raise MindloadError(f"{row}: its {column} is empty. Fill it in, or delete the row.")
        return rows

    def _recording(self, name: str, rows: list[Row]) -> Recording | None:
        first, file = rows[0], _located(rows[0], "file")
        for row, column in itertools.product(rows, ("subject", "session", "units", "rate")):
            if folded(marker_text(row[column])) != folded(marker_text(first[column])):
                raise MindloadError(
                    f"{row}: {file.name} has another {column} on line {first.line}. A file has only one."
                )
        files = source_files(file)
        for part in (part for part in files if not part.is_file()):
            raise MindloadError(f"{first}: {part} is missing. Restore it, or delete its rows.")
        stated = [(span, row) for row in rows if _is_stated(row) for span in self._row_spans(row, rows)]
        ordered = sorted(stated, key=lambda pair: pair[0][1:])
        for (earlier, one), (later, other) in itertools.pairwise(ordered):
            if earlier.end > later.start + OVERLAP:
                raise MindloadError(
                    f"{other}: this row and line {one.line} cover the same stretch of {file.name}. Delete one, or give "
                    "both an onset and a duration in seconds."
                )
        marked = [span for row in rows if not _is_stated(row) for span in self._row_spans(row, rows)]
        if not (spans := self.under_conditions([*(span for span, _ in stated), *marked], file)):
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
            load=partial(long_enough, partial(read_raw, file, reading), file, spans[-1].start, end),
            files=files,
            ratings={} if score is None else {"workload": score},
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
        if _is_stated(row):
            return [Span(label, start, end)]
        file, events = _located(row, "file"), row.text("events")
        if Path(events).suffix.lower() in _TABLE_SUFFIXES and (beside := _located(row, "events")) != file:
            if label:
                raise MindloadError(f"{row}: it has both a label and an events file. Empty one of the two cells.")
            markers, where = markers_beside(beside, self.event_column), beside
        else:
            markers, where = markers_within(file, self._reading(row)), file
        if label:  # the events cell names the marker, and onset and duration count from it
            spans = self._named_spans(row, siblings, markers, end - start)
            spans = [Span(label, span.start + start, span.end + start * math.isfinite(end)) for span in spans]
        elif where == file and events.lower() not in _IN_THE_FILE and _located(row, "events") != file:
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
                f"{row}: no marker of {where.name} gives it a label. It has {listed(markers)}. {remedy}."
            )
        return spans

    def _named_spans(self, row: Row, siblings: list[Row], markers: Sequence[Marker], seconds: float) -> list[Span]:
        """The spans of the marker that a row names. Those that the file's other rows name end them."""
        names = [other["events"] for other in siblings if other.text("label")]
        marking = Marking(self.label, seconds if math.isfinite(seconds) else self.event_seconds, self.ends)
        spans = marking.spans(
            markers, lambda m: next((n for n in names if n and matches(m, n)), None), _located(row, "file")
        )
        return [span for span in spans if span.condition == row["events"]]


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
                f"{row}: is the {column} '{text}' the same as '{spelling}' on line {earlier.line}? Spell them alike, "
                "or clearly apart."
            )
        spellings[row[column]] = spelling
    return spellings
