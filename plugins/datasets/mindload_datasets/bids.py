"""Any BIDS EEG dataset. Signals go through the same readers as `files`, and mne-bids finds the sidecars."""

from __future__ import annotations

import json
import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field, ValidationInfo, field_validator

from mindload import MindloadError, Recording, Span
from mindload.datasets import Event, natural_order
from mindload.errors import log, suggestion

from .bids_layout import entities, sidecar
from .bids_tables import bad_stretches, event_markers, event_rows, read_described
from .info import other_columns
from .markers import LabelOf, Marker, TableMarker, is_bad, listed, unused
from .origins import OnDisk
from .own import OwnRecordings, Problem, Word, long_enough
from .reading import source_files
from .tables import Row, read_table

_SIGNAL = re.compile(r"sub-.*_eeg\.(edf|bdf|vhdr|set|fif|gdf|cnt|cdt|mff|xdf)", re.I)


class _Listed(NamedTuple):
    """A signal file, with its table of events if it has one."""

    file: Path
    table: Path | None
    rows: Sequence[Row]
    markers: Sequence[Marker]  # empty if its task labels it


class Bids(OwnRecordings):
    """Any BIDS EEG dataset, labelled by task or by events.

    PATH is the dataset's root. `tasks` gives whole recordings a label, and `events` labels spans of the others by
    their events.tsv. Without either, the tasks' names are the labels.
    """

    name = "bids"
    licence = "see its dataset_description.json"

    tasks: dict[Word, Word] = Field(
        {},
        description="The label of each task, as in {rest = 'low', nback = 'high'}. Other tasks are left to `events`.",
    )
    entities: dict[Word, Word] = Field(
        {}, description="Use only the files with these entities, as in {task = 'nback', ses = '1'}; * is a wildcard."
    )
    mains: float = Field(
        None, gt=0, description="Mains frequency in Hz. Unset, the sidecars' PowerLineFrequency, or 50."
    )  # type: ignore[assignment]

    @field_validator("mains", mode="before")
    @classmethod
    def _from_the_sidecars(cls, value: Any, info: ValidationInfo) -> Any:
        root = info.data.get("path")
        first = next(_signals(root), None) if root and value is None else None
        if root and first:
            stated = _description(root, first).get("PowerLineFrequency")
            value = stated if isinstance(stated, int | float) and stated > 0 else None
        return 50.0 if value is None else value

    @property
    def expected(self) -> tuple[int, int] | None:  # type: ignore[override]
        """Everyone in participants.tsv or with a folder, each with as many recordings as most have."""
        counts = Counter(recording.subject for recording in self.recordings())
        usual = max(statistics.multimode(counts.values()), default=0)
        people = self._participants() | counts.keys()
        return len(people), sum(max(counts[person], usual) for person in people)

    def selected(self) -> list[Recording]:
        chosen = super().selected()
        absent = sorted(self._participants() - {recording.subject for recording in chosen}, key=natural_order)
        if absent and self.subjects == "all":
            log.warning("%s: no labelled EEG was found for %s.", self.label, ", ".join(absent))
        return chosen

    def labels(self) -> Iterator[str]:
        if self.tasks or self.events:
            yield from filter(None, [*self.tasks.values(), *self.events.values()])
        elif self.event_column:
            markers = (marker for file in self._files() for marker in self._listed(file).markers)
            yield from (marker.label for marker in markers if marker.label)
        else:
            tasks = list(dict.fromkeys(entities(file).get("task", "") for file in self._files()))
            if len(tasks) < 2:
                first = self._listed(self._files()[0], with_markers=True)
                raise MindloadError(
                    f"{self.location} has one task, so its labels must come from events. Map them with "
                    f"{self.address}.events. The first recording has {listed(first.markers)}."
                )
            yield from filter(self._is_labelled_task, tasks)

    def listing(self) -> Iterator[Recording | Problem]:
        files = self._files()
        present = {entities(file).get("task", "").lower() for file in files}
        for task in self.tasks:
            if not any(fnmatchcase(name, task.lower()) for name in present):
                hint = suggestion(task, present)
                raise MindloadError(f"{self.address}.tasks names '{task}', which no file has. {hint}")
        found = []
        for file in files:
            try:
                found.append(self._listed(file))
            except MindloadError as error:
                yield Problem(_subject(file), str(error))
        yield from self._recordings(found)

    def _recordings(self, found: list[_Listed]) -> Iterator[Recording | Problem]:
        """One column gives the labels of the whole dataset, since a file may lack the events that tell two apart."""
        markers = [marker for own in found for marker in own.markers]
        labelled = self.marking.by_deciding_column(markers, self.quick_label_of(), self.location)
        if markers and not any(map(labelled, markers)):
            raise MindloadError(f"{self.address}.events matches no event of {self.location}. It has {listed(markers)}.")
        left_over = {}
        for own in found:
            try:
                spans = self._whole(own.file) or self.marking.spans_of(own.markers, labelled, own.table or own.file)
                others = (marker for marker in own.markers if not labelled(marker))
                left_over[own.file.name] = unused(others, {span.end for span in spans})
                yield from self._recording(own, spans, labelled)
            except MindloadError as error:
                yield Problem(_subject(own.file), str(error))
        self.warn_of_markers(left_over)

    def _files(self) -> list[Path]:
        from mne_bids.config import ALLOWED_PATH_ENTITIES_SHORT

        files = list(_signals(self.location))
        if not files:
            raise MindloadError(
                f"{self.location} has no sub-*/eeg/*_eeg file. Give the folder that holds the sub-* folders."
            )
        for key, value in self.entities.items():
            full_name = ALLOWED_PATH_ENTITIES_SHORT.get(key.lower(), key.lower())
            values = {file: entities(file).get(full_name, "") for file in files}
            files = [file for file in files if fnmatchcase(values[file].lower(), value.lower())]
            if not files:
                hint = suggestion(value, filter(None, values.values()))
                raise MindloadError(f"{self.address}.entities: no file has {key}-{value}. {hint}")
        return files

    def _is_labelled_task(self, task: str) -> bool:
        """With `order`, the tasks that it does not list are simply not part of the contrast."""
        return bool(task) and (not self.order or self.labelling.knows(task))

    def _whole(self, file: Path) -> list[Span]:
        """The one span of a recording that its task labels."""
        task = entities(file).get("task", "")
        labels = [label for name, label in self.tasks.items() if label and fnmatchcase(task.lower(), name.lower())]
        if not (self.tasks or self.events or self.event_column) and self._is_labelled_task(task):
            labels = [task]
        return [Span(label) for label in labels[:1]]

    def _listed(self, file: Path, with_markers: bool = False) -> _Listed:
        with_markers = with_markers or (bool(self.events or self.event_column) and not self._whole(file))
        table = sidecar(self.location, file, "events", ".tsv")
        if not (with_markers or self._whole(file)):
            return _Listed(file, None, (), ())
        try:
            rows = event_rows(table) if table else []
        except MindloadError as error:
            if with_markers:
                raise
            log.warning("%s Any bad stretches that it marks are not known.", error)
            rows = []
        markers: Sequence[Marker] = ()
        if with_markers and table:
            markers = event_markers(table, rows, self.event_column)
        elif with_markers and file.exists():
            markers = OnDisk(file).markers(self.reading)
        return _Listed(file, table, rows, markers)

    def _recording(self, own: _Listed, labelled: list[Span], label_of: LabelOf) -> Iterator[Recording]:
        file, spans = own.file, self.under_conditions(labelled, own.file)
        if not spans:
            return
        if not file.exists():  # a link of DataLad's whose content was not fetched
            log.warning("%s is not downloaded, and is left out.", file)
            return
        parts, channels = source_files(file), sidecar(self.location, file, "channels", ".tsv")
        for part in parts:
            if not part.is_file():
                raise MindloadError(f"{part} is missing. Restore it, or remove {file.name}.")
        # Only BrainVision can lose its end unnoticed, as its header need not state a length.
        stated = _description(self.location, file).get("RecordingDuration") if file.suffix == ".vhdr" else None
        end = stated if isinstance(stated, int | float) else math.inf
        used = {marker.onset for marker in own.markers if is_bad(marker) and label_of(marker)}
        bad = [mark for mark in bad_stretches(own.rows) if mark[0] not in used]
        read = partial(read_described, file, self.reading, channels, bad)
        rated = [row for row in own.rows if row["trial_type"] == "rating" and not own.markers]
        yield Recording(
            name=file.name.rpartition("_")[0],
            subject=_subject(file),
            spans=spans,
            load=partial(long_enough, read, file, spans[-1].start, end),
            files=(*parts, *filter(None, [channels, own.table if bad else None])),
            session=entities(file).get("session", ""),
            columns=other_columns(rated, ("onset", "duration", "trial_type"))[id(rated[-1])] if rated else {},
            events=tuple(self._events(own, labelled, label_of)),
        )

    def _events(self, own: _Listed, labelled: list[Span], label_of: LabelOf) -> Iterator[Event]:
        """Each labelled row of events.tsv, with its other columns."""
        columns = other_columns(own.rows, ("onset", "duration"))
        by_line = {row.line: columns[id(row)] for row in own.rows}
        starts = [marker for marker in own.markers if label_of(marker)]
        for marker, span in zip(starts, labelled, strict=False):
            condition = self.labelling.condition(span.condition)
            if isinstance(marker, TableMarker) and condition and span.end > max(span.start, 0):
                yield Event(Span(condition, max(span.start, 0.0), span.end), by_line[marker.line])

    def _participants(self) -> set[str]:
        table = self.location / "participants.tsv"
        rows = read_table(table, ("participant_id",)) if table.exists() else []
        folders = {folder.name for folder in self.location.glob("sub-*") if folder.is_dir()}
        return folders | {f"sub-{row['participant_id'].removeprefix('sub-')}" for row in rows}


def _subject(file: Path) -> str:
    return f"sub-{entities(file)['subject']}"


def _signals(root: Path) -> Iterator[Path]:
    """Not those under derivatives/ or sourcedata/, and of a split FIF file only the first part."""
    for file in sorted([*root.glob("sub-*/eeg/sub-*"), *root.glob("sub-*/ses-*/eeg/sub-*")]):
        if _SIGNAL.fullmatch(file.name) and entities(file).get("split", "1").lstrip("0") == "1":
            yield file


def _description(root: Path, file: Path) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for found in filter(None, (sidecar(root, file, "eeg", ".json", of_study) for of_study in (True, False))):
        try:
            merged |= json.loads(found.read_text("utf-8-sig", "replace"))
        except (OSError, ValueError, TypeError) as error:
            raise MindloadError(f"Cannot read {found}: {error}. Replace it with an intact copy.") from None
    return merged
