"""From the markers of a continuous session, in its file or beside it, to labelled spans."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from mindload import Array, MindloadError, Span
from mindload.errors import log, some
from mindload.lazy import mne, np

from .reading import SPLICE, open_stored
from .stored import (
    SHORTEST_BLOCK,
    Mark,
    Reading,
    annotations_of,
    idle_as_zero,
    level_changes,
    marker_text,
    without_comment,
)
from .tables import Row, as_number, column_names, folded, read_table

NAME_COLUMNS = ("label", "trial_type", "condition", "value", "marker", "event", "type", "description", "marker_value")
TIME_SYNONYMS = {
    "start": "onset",
    "latency": "onset",
    "time": "onset",
    "offset": "end",
    "stop": "end",
    "length": "duration",
}
OVERLAP = 0.25  # seconds by which two conditions may overlap through rounding and jitter
SPLICE_SECONDS = 0.01  # left out at a splice, so that the spans on its two sides stay apart
_END = re.compile(r"(?<![a-z])(end|stop|break|pause|finish)", re.I)
_RESUME = re.compile("resum|continu", re.I)
_HOUSEKEEPING = re.compile(r"/muse/.*|syncstatus/.*|status", re.I)


class Marker(NamedTuple):
    onset: float  # seconds from the first sample
    duration: float
    names: tuple[str, ...]  # any of them identifies it
    label: str = ""  # from a column that holds labels


LabelOf = Callable[[Marker], str | None]


class TableMarker(Marker):
    """A row of a table of events. Until one column is chosen, it answers to the names in all of them."""

    cells: Mapping[str, str]  # its names, by column
    line: int

    def by(self, column: str) -> Marker:
        """As this column alone knows it."""
        text = self.cells.get(column, "")
        label = self.label if self.label == text else ""
        return Marker(self.onset, self.duration, names_of(text) if text else (), label)


def names_of(text: str) -> tuple[str, ...]:
    """BrainVision's `Stimulus/S  1` also answers to `S 1`."""
    text = without_comment(text)
    return tuple(dict.fromkeys((marker_text(text), text.rpartition("/")[2] or text)))


def is_bad(marker: Marker) -> bool:
    """Whether it marks a stretch that must not be used, or a splice."""
    return marker.names[0].lower().startswith("bad") or any(map(SPLICE.fullmatch, marker.names))


def bad_mark(marker: Marker) -> Mark:
    """A splice's duration is that of what was cut out."""
    if marker.names[0].lower().startswith("bad"):
        return marker.onset, marker.duration, marker.names[0]
    return marker.onset, 0.0, "boundary"


def matches(marker: Marker, pattern: str) -> bool:
    """Letter case and spaces do not count, and `*` and `?` are wildcards."""
    wanted = "".join(folded(marker_text(pattern)).split()).replace("[", "[[]")
    return any(fnmatchcase("".join(folded(name).split()), wanted) for name in marker.names)


def markers_beside(file: Path, column: str = "") -> tuple[Marker, ...]:
    """From a table of events. A marker is known by `column`, or else by any of `NAME_COLUMNS`."""
    return table_markers(file, read_table(file, ("onset", *filter(None, [column_name(column)])), TIME_SYNONYMS), column)


def column_name(column: str) -> str:
    """As `read_table` calls it."""
    return column_names([column], {})[0]


def table_markers(file: Path, rows: Sequence[Row], column: str = "") -> tuple[TableMarker, ...]:
    """In time order. Rows without a time or a name are counted in a warning."""
    columns = [column_name(column)] if column else NAME_COLUMNS
    if rows and not any(name in rows[0].cells for name in columns):
        raise MindloadError(
            f"{file} has none of the columns {', '.join(columns)}. Name one of its own with `event_column`: "
            f"{', '.join(rows[0].cells)}."
        )
    markers, skipped = [], []
    for row in rows:
        cells = {name: row.text(name) for name in columns if row.text(name)}
        onset = row.number("onset")
        if onset is None and (not row["onset"] or row["label"]):  # BIDS allows n/a
            raise MindloadError(f"{row}: it has no onset. Give one in seconds, or delete the row.")
        if onset is None or not cells:
            skipped.append(str(row.line))
            continue
        names = tuple(dict.fromkeys(name for text in cells.values() for name in names_of(text)))
        marker = TableMarker(onset, _duration(row, onset), names, row.text(column_name(column) or "label"))
        marker.cells, marker.line = cells, row.line
        markers.append(marker)
    if skipped:
        log.warning(
            "%s: %d rows have no onset or no name, and are not used: lines %s.", file, len(skipped), some(skipped)
        )
    return tuple(sorted(markers, key=_onset))


def _duration(row: Row, onset: float) -> float:
    duration = row.number("duration")
    # Beside a column of durations, one called `stop` may hold anything.
    if duration is None and ("duration" not in row.cells or as_number(row["end"]) is not None):
        end = row.number("end")
        duration = None if end is None else end - onset
    if duration is not None and duration < 0:
        raise MindloadError(f"{row}: it ends before it starts. Correct it.")
    return duration or 0.0


def _onset(marker: Marker) -> float:
    """The sort key. Markers of one moment stay in the order in which they were written."""
    return marker.onset


def markers_within(file: Path, reading: Reading) -> tuple[Marker, ...]:
    """A recording's annotations and the codes on its trigger channels."""
    stored = open_stored(file, reading)
    if stored.marker_problem:
        raise MindloadError(
            f"Cannot use {file}: {stored.marker_problem}. Record both with LSL's clock, or give the onsets yourself, "
            "in a table of events or in rows with a label, an onset and a duration."
        )
    if not stored.epochs:
        return markers_of(stored.raw, stored.applied)
    notes = annotations_of(stored.raw.annotations, stored.raw.first_time)
    return tuple(epoch_marker(*note) for note in notes if note[2] != "BAD_edge")


def markers_of(raw: mne.io.BaseRaw, applied: Array | float = 1.0) -> tuple[Marker, ...]:
    """Those of a continuous recording, in time order. `applied` is as in `Stored`."""
    found = [*annotations_of(raw.annotations, raw.first_time), *_trigger_marks(raw, applied)]
    return tuple(sorted((Marker(float(at), float(length), names_of(text)) for at, length, text in found), key=_onset))


def epoch_marker(onset: float, duration: float, event: str, *other_names: str) -> Marker:
    """An epoch answers to its event's name, and to each of the tags that MNE joins with slashes in that."""
    return Marker(float(onset), float(duration), (str(event), *event.split("/"), *other_names), str(event))


def _trigger_marks(raw: mne.io.BaseRaw, applied: Array | float) -> Iterator[Mark]:
    for place, (name, kind) in enumerate(zip(raw.ch_names, raw.get_channel_types(), strict=True)):
        if kind == "stim" or name.lower() in ("marker", "markervalueint"):  # Emotiv's EDF calls these EEG
            scale = 1 if kind == "stim" else np.broadcast_to(applied, len(raw.ch_names))[place]
            levels = np.nan_to_num(raw.get_data([place], verbose="error")[0] / scale).round().astype(int)
            codes = idle_as_zero(levels) & 0xFFFF
            codes &= ~(np.bitwise_and.reduce(codes) & 0xFF00)  # BioSemi's unused inputs stay high
            yield from level_changes(codes, np.arange(len(codes)), raw.info["sfreq"])


def listed(markers: Iterable[Marker]) -> str:
    """The commonest markers, for a message."""
    counts = Counter(
        " = ".join(marker.names[:2]) if "/" not in marker.names[0] else marker.names[0] for marker in markers
    )
    return ", ".join(f"'{name[:60]}' ({count})" for name, count in counts.most_common(12)) or "none"


@dataclass(frozen=True)
class Marking:
    """How long a labelled marker holds."""

    owner: str  # the dataset's name, for messages
    seconds: float | None
    ends: Sequence[str] | None

    def spans(self, markers: Sequence[Marker], label_of: LabelOf, where: object) -> list[Span]:
        """A span per labelled marker, with its label in place of a condition. A table's bad stretches are cut out."""
        spans = self.spans_of(markers, label_of, where)
        for marker in markers:
            if isinstance(marker, TableMarker) and is_bad(marker) and not label_of(marker):
                spans = _without(spans, *bad_mark(marker)[:2])
        return spans

    def by_deciding_column(self, markers: Iterable[Marker], label_of: LabelOf, where: object) -> LabelOf:
        """`label_of`, where each label comes from one column alone: the first that gives it.

        MNE-BIDS numbers the kinds of event in `value`, so its 2 may be another event than the 2 in `trial_type`.
        """
        kinds = list({tuple(row.cells.items()): row for row in markers if isinstance(row, TableMarker)}.values())
        names = dict.fromkeys([*NAME_COLUMNS, *(name for row in kinds for name in row.cells)])
        decided: dict[tuple[tuple[str, str], ...], str] = {}
        first = ""
        for column in names:
            labels = {tuple(row.cells.items()): label_of(row.by(column)) for row in kinds}
            given = {cells: label for cells, label in labels.items() if label}
            # Where words are labels by themselves, the codes beside them are not.
            is_code = all(label == marker_text(dict(cells)[column]) for cells, label in given.items())
            if first and (first == "label" or is_code or given.items() <= decided.items()):
                continue
            if given.keys() & decided.keys() or set(given.values()) & set(decided.values()):
                raise MindloadError(
                    f"{where}: the columns '{first}' and '{column}' label the events differently. Say which decides, "
                    f"as in {self.owner}.event_column={first}."
                )
            decided |= given
            if given and not first:
                first = column
        return lambda row: decided.get(tuple(row.cells.items())) if isinstance(row, TableMarker) else label_of(row)

    def spans_of(self, markers: Sequence[Marker], label_of: LabelOf, where: object) -> list[Span]:
        """One for each labelled marker, in their order. Any of a marker's names may make it an end."""
        markers = [marker for marker in markers if label_of(marker) or not _is_housekeeping(marker)]
        starts = [(place, label) for place, label in enumerate(map(label_of, markers)) if label]
        spans = []
        for (place, label), (following, _) in zip(starts, [*starts[1:], (len(markers), "")], strict=False):
            marker = markers[place]
            if self.seconds or (marker.duration >= SHORTEST_BLOCK and self.ends is None):
                end = marker.onset + (self.seconds or marker.duration)
            else:
                between = [other for other in markers[place + 1 : following] if other.onset > marker.onset]
                closing = self._closing(marker, between, where) or markers[following : following + 1]
                end = closing[0].onset if closing else math.inf
            spans.append(Span(label, marker.onset, end))
        return spans

    def _closing(self, start: Marker, between: list[Marker], where: object) -> list[Marker]:
        if self.ends is not None:
            return [marker for marker in between if any(matches(marker, pattern) for pattern in self.ends)]
        if between and not _is_plain_end(between[0], between[1:]):
            raise MindloadError(
                f"{where}: it is unclear where '{start.names[0]}' at {start.onset:g} s ends, because markers without a "
                f"label follow it: {listed(between)}. List those that end a condition in {self.owner}.ends ([] if "
                f"none does), or give each a fixed length with {self.owner}.event_seconds."
            )
        return between


def _is_housekeeping(marker: Marker) -> bool:
    """Whether it comes from the device or its software, and says nothing of the task."""
    return is_bad(marker) or bool(_HOUSEKEEPING.fullmatch(marker.names[0]))


def unused(others: Iterable[Marker], ends: Collection[float]) -> list[Marker]:
    """Of the markers that start no label, those that end none either. `ends` are the times at which a span does."""
    telling = (marker for marker in others if not _is_housekeeping(marker))
    return [marker for marker in telling if marker.onset not in ends or marker.duration > OVERLAP]


def _without(spans: Iterable[Span], onset: float, duration: float) -> list[Span]:
    resumes = onset + max(duration, SPLICE_SECONDS)
    parts = []
    for span in spans:
        if span.start >= resumes or span.end <= onset or (onset <= span.start and not duration):
            parts.append(span)
        else:
            parts += [span._replace(end=onset), span._replace(start=resumes)]
    return [part for part in parts if part.end > part.start]


def _is_plain_end(marker: Marker, later: Sequence[Marker]) -> bool:
    """Called an end, and neither that of one trial among many nor that of a pause within the block."""
    goes_on = any(other.names == marker.names or any(map(_RESUME.search, other.names)) for other in later)
    return any(map(_END.search, marker.names)) and not goes_on


def joined(spans: Iterable[Span], where: object) -> tuple[Span, ...]:
    """In time order, with touching spans of one condition merged. Two conditions at one time are refused."""
    done: list[Span] = []
    for condition, start, end in sorted(spans, key=lambda span: span[1:]):
        start = max(start, 0.0)
        if end <= start:
            continue
        if done and done[-1].condition == condition and start <= done[-1].end + 1e-3:
            done[-1] = done[-1]._replace(end=max(end, done[-1].end))
            continue
        if done and done[-1].end > start + OVERLAP:
            raise MindloadError(
                f"{where}: '{done[-1].condition}' from {done[-1].start:g} s still runs when '{condition}' starts at "
                f"{start:g} s. Correct the durations, which are in seconds, or set `event_seconds` or `ends`."
            )
        if done and done[-1].end > start:
            done[-1] = done[-1]._replace(end=start)
        done.append(Span(condition, start, end))
    return tuple(done)
