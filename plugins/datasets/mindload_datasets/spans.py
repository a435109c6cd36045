"""From the rows of one recording to its labelled stretches, each with the columns that belong to it."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from mindload import MindloadError, Span
from mindload.datasets import Event

from .info import Columns, other_columns
from .markers import OVERLAP, TIME_SYNONYMS, Marker, TableMarker, listed, markers_beside, matches, unused
from .origins import OnDisk, Origin
from .own import OwnRecordings
from .rows import interval, located
from .stored import Reading
from .tables import TABLE_SUFFIXES, Row, read_table

_IN_THE_FILE = ("", "annotations", "markers", "embedded", "file", "yes", "true")


class Labeller:
    """Labels one recording by its rows. Each span's condition is still its label as it was typed."""

    def __init__(self, dataset: OwnRecordings, origin: Origin, rows: Sequence[Row], reading: Reading) -> None:
        self.dataset, self.origin, self.rows, self.reading = dataset, origin, rows, reading
        self._markers: set[Marker] = set()
        self._ends: set[float] = set()  # the times at which a span ends
        self._used: set[Marker] = set()

    def events(self) -> list[tuple[Row, Event]]:
        """Every labelled stretch, with the row that gives it."""
        found = [(row, event) for row in self.rows for event in self._events_of(row)]
        stated = sorted(((event.span, row) for row, event in found if is_stated(row)), key=lambda pair: pair[0][1:])
        for (earlier, one), (later, other) in itertools.pairwise(stated):
            if earlier.end > later.start + OVERLAP:
                raise MindloadError(
                    f"{other}: this row and {one.place} cover the same stretch of {self.origin.name}. Delete one, "
                    "or give both an onset and a duration in seconds."
                )
        return found

    def unused_markers(self) -> list[Marker]:
        """After `events`: the markers that neither start nor end a stretch."""
        return unused(sorted(self._markers - self._used), self._ends)

    def _events_of(self, row: Row) -> list[Event]:
        label, (start, end) = row.text("label"), interval(row)
        if (start, end) != (0, math.inf) and self.origin.epochs(self.reading):
            raise MindloadError(f"{row}: Epochs take no onset or duration. Empty those cells, and crop the Epochs.")
        if is_stated(row):
            return [Event(Span(label, start, end), {})]
        beside = self._events_file(row)
        markers = markers_beside(beside, self.dataset.event_column) if beside else self.origin.markers(self.reading)
        self._markers.update(markers)
        events = self._named(row, markers) if label else self._marked(row, markers, beside)
        if not events:
            remedy = f"Give it a label, or map markers to labels with {self.dataset.address}.events"
            raise MindloadError(
                f"{row}: no marker of {(beside or self.origin).name} gives it a label. It has {listed(markers)}. "
                f"{'Correct its events cell' if label else remedy}."
            )
        return events

    def _events_file(self, row: Row) -> Path | None:
        """The table of markers that a row names, if it names one."""
        cell = row.text("events")
        if cell.lower() in _IN_THE_FILE or OnDisk(located(row, "events")) == self.origin:
            return None
        is_table = cell.lower().endswith(TABLE_SUFFIXES)
        if is_table and row.text("label"):
            raise MindloadError(f"{row}: it has both a label and an events file. Empty one of the two cells.")
        if not is_table and not row.text("label"):
            raise MindloadError(
                f"{row}: the events cell '{cell}' is no CSV, TSV or XLSX file. If it names a marker, give the row a "
                "label."
            )
        return located(row, "events") if is_table else None

    def _marked(self, row: Row, markers: Sequence[Marker], beside: Path | None) -> list[Event]:
        """The stretches that markers label, within the row's own span."""
        start, end = interval(row)
        marking, where = self.dataset.marking, beside or self.origin
        label_of = marking.by_deciding_column(markers, self.dataset.quick_label_of(), where)
        spans = marking.spans(markers, label_of, where)
        labelled = list(filter(label_of, markers))
        # One that is over before the recording starts labels nothing.
        self._note_use((m for m in labelled if not m.duration or m.onset + m.duration > 0), spans)
        onsets, columns = [marker.onset for marker in labelled], _columns_of(labelled, beside)
        events = []
        for span in spans:  # a bad stretch may have cut a marker's span into several
            own = columns[bisect.bisect_right(onsets, span.start) - 1]
            events.append(Event(span._replace(start=max(span.start, start), end=min(span.end, end)), own))
        return events

    def _named(self, row: Row, markers: Sequence[Marker]) -> list[Event]:
        """The stretches of the marker that a row names, from which its onset counts. Other rows' markers end them."""
        start, end = interval(row)
        is_fixed = math.isfinite(end)
        names = [other["events"] for other in self.rows if other.text("label") and other["events"]]
        marking = replace(self.dataset.marking, seconds=end - start) if is_fixed else self.dataset.marking

        def name_of(marker: Marker) -> str | None:
            return next((name for name in names if matches(marker, name)), None)

        spans = marking.spans(markers, name_of, self.origin)
        spans = [span for span in spans if span.condition == row["events"]]
        self._note_use((marker for marker in markers if matches(marker, row["events"])), spans)
        shift = start if is_fixed else 0
        return [Event(Span(row.text("label"), span.start + start, span.end + shift), {}) for span in spans]

    def _note_use(self, starting: Iterable[Marker], spans: Iterable[Span]) -> None:
        self._used.update(starting)
        self._ends.update(span.end for span in spans)


def is_stated(row: Row) -> bool:
    """Whether a row gives its label and its times itself, without markers."""
    return bool(row.text("label")) and not row.text("events")


def _columns_of(markers: Sequence[Marker], file: Path | None) -> list[Columns]:
    """For each marker, the other cells of its row, if it comes from this table of events."""
    if file is None:
        return [{} for _ in markers]
    by_line = {row.line: row for row in read_table(file, ("onset",), TIME_SYNONYMS)}
    rows = [by_line[marker.line] for marker in markers if isinstance(marker, TableMarker)]
    return list(other_columns(rows, ("onset", "duration", "end", "label")).values())
