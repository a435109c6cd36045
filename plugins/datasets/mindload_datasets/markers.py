"""From the markers of a continuous session, in its file or beside it, to labelled spans."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mindload import MindloadError, Span
from mindload.lazy import np

from .reading import SPLICE, open_stored, source_files
from .stored import SHORTEST_BLOCK, Reading, level_changes, marker_text
from .tables import folded, read_table

NAME_COLUMNS = ("label", "trial_type", "condition", "value", "marker", "event", "type", "description", "marker_value")
TIME_SYNONYMS = {
    "start": "onset",
    "latency": "onset",
    "time": "onset",
    "offset": "end",
    "stop": "end",
    "length": "duration",
}
REMEMBERED_FILES = 4096
OVERLAP = 0.25  # seconds by which two conditions may overlap through rounding and jitter
_END = re.compile(r"(?<![a-z])(end|stop|break|pause|finish)", re.I)
_RESUME = re.compile("resum|continu", re.I)
_HOUSEKEEPING = re.compile(r"bad.*|/muse/.*|syncstatus/.*|status", re.I)


class Marker(NamedTuple):
    onset: float  # seconds from the first sample
    duration: float
    names: tuple[str, ...]  # any of them identifies it
    label: str = ""  # from a column that holds labels


def matches(marker: Marker, pattern: str) -> bool:
    """Letter case and spaces do not count, and `*` and `?` are wildcards."""
    wanted = "".join(folded(marker_text(pattern)).split()).replace("[", "[[]")
    return any(fnmatchcase("".join(folded(name).split()), wanted) for name in marker.names)


def markers_beside(file: Path, column: str = "") -> tuple[Marker, ...]:
    """From a table such as a BIDS events.tsv. A marker is known by `column` or else by any of `NAME_COLUMNS`."""
    return _markers_beside(file, column, _version([file]))


@lru_cache(REMEMBERED_FILES)
def _markers_beside(file: Path, column: str, version: object) -> tuple[Marker, ...]:
    column = re.sub(r"[\s-]+", "_", column.lower())
    markers = []
    for row in read_table(file, ("onset", column) if column else ("onset",), TIME_SYNONYMS):
        if not any(name in row.cells for name in (column, *NAME_COLUMNS) if name):
            raise MindloadError(
                f"{file} has none of the columns {', '.join(NAME_COLUMNS)}. Name one with `event_column`."
            )
        names = tuple(marker_text(text) for name in ((column,) if column else NAME_COLUMNS) if (text := row.text(name)))
        onset, duration, end = (row.number(name) for name in ("onset", "duration", "end"))
        if onset is None and (not row["onset"] or row["label"]):  # BIDS allows n/a
            raise MindloadError(f"{row}: it has no onset. Give one in seconds, or delete the row.")
        if onset is not None and names:
            length = end - onset if duration is None and end is not None else duration or 0
            if length < 0:
                raise MindloadError(f"{row}: it ends before it starts. Correct it.")
            markers.append(Marker(onset, length, names, row.text(column or "label")))
    return tuple(sorted(markers))


def markers_within(file: Path, reading: Reading) -> tuple[Marker, ...]:
    """A recording's annotations and the codes on its trigger channels."""
    return _markers_within(file, reading, _version(source_files(file)))


def _version(files: Iterable[Path]) -> object:
    """Changes when a file does. A run lists its recordings several times, and should read their markers once."""
    return tuple((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in (file.stat() for file in files if file.exists()))


@lru_cache(REMEMBERED_FILES)
def _markers_within(file: Path, reading: Reading, version: object) -> tuple[Marker, ...]:
    raw, applied, *_ = open_stored(file, reading)
    notes = raw.annotations
    found = list(zip(notes.onset - raw.first_time, np.nan_to_num(notes.duration), notes.description, strict=True))
    for place, (name, kind) in enumerate(zip(raw.ch_names, raw.get_channel_types(), strict=True)):
        if kind == "stim" or name.lower() in ("marker", "markervalueint"):  # Emotiv's EDF calls these EEG
            scale = 1 if kind == "stim" else np.broadcast_to(applied, len(raw.ch_names))[place]
            codes = np.nan_to_num(raw.get_data([place], verbose="error")[0] / scale).round().astype(int) & 0xFFFF
            codes &= ~(np.bitwise_and.reduce(codes) & 0xFF00)  # BioSemi's unused inputs stay high
            found += level_changes(codes, np.arange(len(codes)), raw.info["sfreq"])
    # BrainVision's `Stimulus/S  1` also answers to `S 1`.
    names = {text: tuple(dict.fromkeys((marker_text(text), text.rpartition("/")[2] or text))) for *_, text in found}
    return tuple(sorted(Marker(float(onset), float(length), names[text]) for onset, length, text in found))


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

    def spans(self, markers: Sequence[Marker], label_of: Callable[[Marker], str | None], where: Path) -> list[Span]:
        """A span per labelled marker, with its label in place of a condition."""
        markers = [
            m
            for m in markers
            if label_of(m) or not (SPLICE.fullmatch(m.names[0]) or _HOUSEKEEPING.fullmatch(m.names[0]))
        ]
        starts = [(place, label) for place, marker in enumerate(markers) if (label := label_of(marker))]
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

    def _closing(self, start: Marker, between: list[Marker], where: Path) -> list[Marker]:
        if self.ends is not None:
            return [marker for marker in between if any(matches(marker, pattern) for pattern in self.ends)]
        if between and not _is_plain_end(between[0], between[1:]):
            raise MindloadError(
                f"{where}: it is unclear where '{start.names[0]}' at {start.onset:g} s ends, because markers without a "
                f"label follow it: {listed(between)}. List those that end a condition in {self.owner}.ends ([] if "
                f"none does), or give each a fixed length with {self.owner}.event_seconds."
            )
        return between


def _is_plain_end(marker: Marker, later: Sequence[Marker]) -> bool:
    """Called an end, and neither that of one trial among many nor that of a pause within the block."""
    goes_on = any(other.names == marker.names or any(map(_RESUME.search, other.names)) for other in later)
    return any(map(_END.search, marker.names)) and not goes_on


def joined(spans: Iterable[Span], where: object) -> tuple[Span, ...]:
    """In time order, with touching spans of one condition merged. Two conditions at one time are refused."""
    done: list[Span] = []
    for condition, start, end in sorted(spans, key=lambda span: span[1:]):
        if end <= (start := max(start, 0.0)):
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
