"""Any BIDS EEG dataset. Signals go through the same readers as `files`, and mne-bids finds the sidecars."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from mindload import MindloadError, Recording, Span
from mindload.datasets import natural_order
from mindload.errors import log, suggestion
from mindload.lazy import mne

from .bids_layout import entities, sidecar
from .markers import Marker, listed, markers_beside, markers_within
from .own import OwnRecordings, Problem, Word, long_enough
from .reading import in_volts, naming, open_stored, source_files
from .stored import Reading
from .tables import read_table
from .units import unit_named

_SIGNAL = re.compile(r"sub-.*_eeg\.(edf|bdf|vhdr|set|fif)", re.I)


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
        if value is None and (root := info.data.get("path")) and (first := next(_signals(root), None)):
            stated = _description(root, first).get("PowerLineFrequency")
            value = stated if isinstance(stated, int | float) and stated > 0 else None
        return 50.0 if value is None else value

    @property
    def expected(self) -> tuple[int, int] | None:  # type: ignore[override]
        """Everyone in participants.tsv or with a folder, each with as many recordings as most have."""
        counts = Counter(recording.subject for recording in self.recordings())
        usual = max(Counter(counts.values()).most_common(), key=lambda pair: pair[::-1], default=(0, 0))[0]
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
            markers = (marker for file in self._files() for marker in self._markers(file)[0])
            yield from (marker.label for marker in markers if marker.label)
        else:
            tasks = list(dict.fromkeys(entities(file).get("task", "") for file in self._files()))
            if len(tasks) < 2:
                raise MindloadError(
                    f"{self.location} has one task, so its labels must come from events. Map them with "
                    f"{self.label}.events. The first recording has {listed(self._markers(self._files()[0])[0])}."
                )
            yield from filter(self._is_labelled_task, tasks)

    def listing(self) -> Iterator[Recording | Problem]:
        files = self._files()
        present = {entities(file).get("task", "").lower() for file in files}
        for task in (task for task in self.tasks if not any(fnmatchcase(name, task.lower()) for name in present)):
            raise MindloadError(f"{self.label}.tasks names '{task}', which no file has. {suggestion(task, present)}")
        seen: list[Marker] = []
        for file in files:
            subject = f"sub-{entities(file)['subject']}"
            try:
                if spans := self.under_conditions(self._spans(file, seen), file):
                    yield from self._recording(file, subject, spans)
            except MindloadError as error:
                yield Problem(subject, str(error))
        if seen and not any(map(self.label_of, {marker[2:]: marker for marker in seen}.values())):
            raise MindloadError(f"{self.label}.events matches no event of {self.location}. It has {listed(seen)}.")

    def _files(self) -> list[Path]:
        from mne_bids.config import ALLOWED_PATH_ENTITIES_SHORT

        if not (files := list(_signals(self.location))):
            raise MindloadError(
                f"{self.location} has no sub-*/eeg/*_eeg file. Give the folder that holds the sub-* folders."
            )
        for key, value in self.entities.items():
            full_name = ALLOWED_PATH_ENTITIES_SHORT.get(key.lower(), key.lower())
            values = {file: entities(file).get(full_name, "") for file in files}
            if not (files := [file for file in files if fnmatchcase(values[file].lower(), value.lower())]):
                hint = suggestion(value, filter(None, values.values()))
                raise MindloadError(f"{self.label}.entities: no file has {key}-{value}. {hint}")
        return files

    def _is_labelled_task(self, task: str) -> bool:
        """With `order`, the tasks that it does not list are simply not part of the contrast."""
        return bool(task) and (not self.order or self.labelling.knows(task))

    def _spans(self, file: Path, seen: list[Marker]) -> list[Span]:
        task = entities(file).get("task", "")
        if label := next((own for name, own in self.tasks.items() if fnmatchcase(task.lower(), name.lower())), None):
            return [Span(label)]
        if self.events or self.event_column:
            markers, where = self._markers(file)
            seen += markers
            return self.marked_spans(markers, where)
        return [Span(task)] if not self.tasks and self._is_labelled_task(task) else []

    def _markers(self, file: Path) -> tuple[tuple[Marker, ...], Path]:
        table = sidecar(self.location, file, "events", ".tsv")
        if table:
            return markers_beside(table, self.event_column), table
        return markers_within(file, self.reading) if file.exists() else (), file

    def _recording(self, file: Path, subject: str, spans: tuple[Span, ...]) -> Iterator[Recording]:
        if not file.exists():  # a link of DataLad's whose content was not fetched
            log.warning("%s is not downloaded, and is left out.", file)
            return
        parts = source_files(file)
        tables = list(filter(None, [sidecar(self.location, file, "channels", ".tsv")]))
        for part in (part for part in parts if not part.is_file()):
            raise MindloadError(f"{part} is missing. Restore it, or remove {file.name}.")
        # Only BrainVision can lose its end unnoticed, as its header need not state a length.
        stated = _description(self.location, file).get("RecordingDuration") if file.suffix == ".vhdr" else None
        end = stated if isinstance(stated, int | float) else math.inf
        load = partial(long_enough, partial(_read, file, self.reading, *tables), file, spans[-1].start, end)
        name = file.name.rpartition("_")[0]
        yield Recording(name, subject, spans, load, (*parts, *tables), entities(file).get("session", ""))

    def _participants(self) -> set[str]:
        table = self.location / "participants.tsv"
        rows = read_table(table, ("participant_id",)) if table.exists() else []
        folders = {folder.name for folder in self.location.glob("sub-*") if folder.is_dir()}
        return folders | {f"sub-{row['participant_id'].removeprefix('sub-')}" for row in rows}


def _read(file: Path, reading: Reading, channels: Path | None = None) -> mne.io.BaseRaw:
    """With the types and status of channels.tsv, and its units where the file states none."""
    stored = open_stored(file, reading)
    raw, rows = stored.raw, {row["name"]: row for row in read_table(channels, ("name",))} if channels else {}
    with naming(file):
        if rows and not rows.keys() & set(raw.ch_names):
            if len(rows) != len(raw.ch_names):
                raise MindloadError(f"{channels} lists other channels than it has. Correct that table")
            raw.rename_channels(dict(zip(raw.ch_names, rows, strict=True)))
        rows = {name: rows[name] for name in raw.ch_names if name in rows}
        other = [name for name, row in rows.items() if row.text("type").upper() not in ("", "EEG")]
        raw.set_channel_types(dict.fromkeys(other, "misc"), on_unit_change="ignore")
        raw.info["bads"] = list({*raw.info["bads"], *(name for name in rows if rows[name]["status"].lower() == "bad")})
        declared = [
            rows[name]["units"] if name in rows and not unit_named(unit) else unit
            for name, unit in zip(raw.ch_names, stored.declared, strict=False)
        ]
        return in_volts(stored._replace(declared=declared), reading)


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
