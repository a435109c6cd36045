"""Saving a signal and its events as they arrive, as one BIDS recording that is whole at every moment.

mne-bids writes the first second as BrainVision, with all sidecars. That format's header states no length, so later
samples are appended to it, and events to their table.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import mne
import mne_bids
import numpy as np
import pandas as pd

from mindload import Array, drafted
from mindload.engine import write_csv
from mindload_tools.live.contact import mains_of

from .clock import Arrival

HELD_SECONDS = 1.0  # of signal before the files are made
GAP = "BAD_gap"
MARK_COLUMNS = {"mark": "What begins here, as the user typed it."}


class Event(NamedTuple):
    time: float  # on the clock
    trial_type: str
    cells: Mapping[str, Any] = {}  # of the other columns
    duration: float = 0.0


class Description(NamedTuple):
    """What the sidecars say of a kind of recording."""

    task: str
    columns: Mapping[str, str]  # of events.tsv after trial_type, each with its meaning


def sidecar_of(header: Path, ending: str) -> Path:
    return header.with_name(header.name.removesuffix("eeg.vhdr") + ending)


def append_events(header: Path, rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Add rows to the events.tsv of the recording with this header."""
    table = pd.DataFrame(rows, columns=["onset", "duration", "trial_type", *columns], dtype=object)
    append_table(sidecar_of(header, "events.tsv"), table, sep="\t", na_rep="n/a")


def append_table(file: Path, table: pd.DataFrame, **options: Any) -> None:
    with file.open("a", encoding="utf-8", newline="") as opened:
        write_csv(table, opened, header=not opened.tell(), **options)


class Recorder:
    """One unbroken signal. `mains` is in Hz; if it is None, the hum tells it."""

    def __init__(
        self, path: mne_bids.BIDSPath, description: Description, first: Arrival, device: str, mains: float | None
    ) -> None:
        self.path, self.description, self.device, self.mains = path, description, device, mains
        self.header = Path(path.copy().update(suffix="eeg", extension=".vhdr").fpath)
        self.layout, self.samples = first.piece.layout, 0
        self.end = first.time  # of the last sample, on the clock
        self._held: list[Array] = []
        self._events: list[dict[str, Any]] = []
        self._volts = 0.0  # of a stored 1; known once the files are made
        self.write(first._replace(piece=first.piece._replace(lost=0.0)))

    @property
    def seconds(self) -> float:
        return self.samples / self.layout.rate

    @property
    def is_on_disk(self) -> bool:
        return bool(self._volts)

    def write(self, arrival: Arrival) -> None:
        """Add the next samples. Those that were lost before them are stored as NaN, and marked."""
        data = arrival.piece.bridged()
        lost = data.shape[1] - arrival.piece.data.shape[1]
        if lost:
            self._events.append({"onset": self.seconds, "duration": lost / self.layout.rate, "trial_type": GAP})
        self._held.append(data)
        self.samples, self.end = self.samples + data.shape[1], arrival.time
        if self.seconds >= HELD_SECONDS:
            self._flush()

    def note(self, *events: Event) -> None:
        for time, trial_type, cells, duration in events:
            onset = (self.samples - 1) / self.layout.rate + time - self.end
            self._events.append({"onset": round(onset, 4), "duration": duration, "trial_type": trial_type, **cells})
        if self.is_on_disk:
            self._flush()

    def close(self) -> None:
        """State its length. Events may still be added. Under HELD_SECONDS, nothing is kept."""
        if self.is_on_disk:
            self._describe("eeg.json", RecordingDuration=self.seconds)

    def _flush(self) -> None:
        held, self._held = self._held, []
        if held and self.is_on_disk:
            self._append(np.hstack(held))
        elif held:
            self._create(np.hstack(held))
        events, self._events = self._events, []
        if events:
            append_events(self.header, events, list(self.description.columns))

    def _append(self, data: Array) -> None:
        with sidecar_of(self.header, "eeg.eeg").open("ab", buffering=0) as file:
            size, samples = file.tell(), (data.T / self._volts).astype("<f4").tobytes()
            if file.write(samples) < len(samples):
                file.truncate(size)  # a reader would refuse part of a sample
                raise OSError("the disk is full")

    def _create(self, data: Array) -> None:
        signal = replace(self.layout, data=data)
        raw = signal.to_raw()
        raw.info["line_freq"] = self.mains or mains_of(signal)
        raw.set_meas_date(datetime.now(UTC) - timedelta(seconds=self.seconds))
        mne_bids.write_raw_bids(raw, self.path, format="BrainVision", allow_preload=True, verbose="error")
        with sidecar_of(self.header, "eeg.vmrk").open("a") as markers:  # where BrainVision keeps the time
            markers.write(f"Mk1=New Segment,,1,1,0,{raw.info['meas_date']:%Y%m%d%H%M%S%f}\n")
        # mne-bids takes the maker from the file's format, and the length would be wrong if the app were killed.
        self._describe("eeg.json", Manufacturer="n/a", ManufacturersModelName=self.device, RecordingDuration=None)
        self._describe("eeg.json", TaskDescription=self.description.task)
        meanings = {name: {"Description": text} for name, text in self.description.columns.items()}
        self._describe("events.json", **meanings)
        append_events(self.header, [], list(self.description.columns))
        channel = mne.io.read_raw_brainvision(self.header, verbose="error").info["chs"][0]
        self._volts = channel["cal"] * channel["range"]

    def _describe(self, ending: str, **entries: Any) -> None:
        """Change a sidecar's entries. None removes one."""
        file = sidecar_of(self.header, ending)
        merged = (json.loads(file.read_text("utf-8")) if file.exists() else {}) | entries
        with drafted(file) as draft:
            draft.write_text(json.dumps({key: own for key, own in merged.items() if own is not None}, indent=4))
