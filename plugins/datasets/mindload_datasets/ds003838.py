"""OpenNeuro ds003838: rest and a digit span task.

mne-bids misreads its events, whose durations are in samples and whose codes it replaces by their descriptions.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field

from mindload import MindloadError, Recording, Scheme, Span
from mindload.errors import log
from mindload.lazy import mne

from .bids_layout import entities, sidecar
from .cog_bci import CogBci
from .downloads import Download, PublicDataset
from .eeglab import read_eeglab
from .tables import read_table

DIGIT_SECONDS = 2.0
RETENTION_SECONDS = 3.0  # spoken recall probably begins after this
LENGTHS = (5, 9, 13)
_SIGNAL = re.compile(r"sub-\d+_task-(rest|memory)_eeg\.set")
_DIGIT = re.compile(r"50(\d\d)(\d\d)|60(\d\d)(\d\d)[01]")  # listened to, or memorised: its place and the length
_POINTER_BYTES = 1024  # what git-annex leaves in place of a file that was not fetched is smaller


class Ds003838(PublicDataset):
    """OpenNeuro ds003838: 65 people at rest, and hearing or memorising 5, 9 or 13 digits, 63 channels.

    PATH holds sub-032/eeg/sub-032_task-memory_eeg.set, its _events.tsv, the same for task-rest, and so on. Any part of
    the dataset will do, as will a DataLad clone in which only some files were fetched.
    """

    name = "ds003838"
    device_class = "research"
    licence = "CC0"
    citation = "Pavlov et al. 2022, OpenNeuro ds003838, doi:10.18112/openneuro.ds003838.v1.0.6"
    expected = (65, 130)
    download = Download(
        ("https://s3.amazonaws.com/openneuro.org/ds003838",),
        "s3",
        size=107_000_000_000,  # the EEG only: the pupil and ECG recordings are more than half of the dataset
        pattern=r"sub-(\d+)/eeg/sub-[\w-]+\.\w+|README|CHANGES|dataset_description\.json|participants\.\w+",
    )
    sites = (*(site for site in CogBci.sites if site != "FCz"), "Cz", "TP9")  # the same cap, referenced to FCz

    baseline: tuple[str, ...] = Field(("rest",), description="The conditions that serve as a person's baseline.")
    window: Literal["digit", "sequence", "retention"] = Field(
        "digit",
        description="What counts as the task: 2 s from each digit, each whole sequence, or 3 s from its last digit.",
    )

    def schemes(self) -> Mapping[str, Scheme]:
        listening, memorising = (tuple(f"{task}-{length}" for length in LENGTHS) for task in ("listen", "memory"))
        return {
            "binary": {"low": ("rest", *listening), "high": memorising},
            "extreme": {"low": ("rest",), "high": ("memory-13",)},
            "span": {f"{length}-digits": (f"memory-{length}",) for length in LENGTHS},
        }

    def recordings(self) -> Iterator[Recording]:
        for folder, subfolders, names in os.walk(self.location, followlinks=True):
            subfolders[:] = [name for name in subfolders if name not in (".git", "derivatives")]
            files = (Path(folder, name) for name in names if _SIGNAL.fullmatch(name))
            yield from filter(None, map(self._recording, filter(_fetched, files)))

    def _recording(self, file: Path) -> Recording | None:
        name = file.name.removesuffix("_eeg.set")
        table = sidecar(self.location, file, "events", ".tsv")
        if table is None:
            log.warning("%s_events.tsv is missing, so %s is left out. Restore it.", name, file)
            return None
        events, own = _events(table), entities(file)
        spans = _rest(events) if own["task"] == "rest" else tuple(self._digits(events))
        if not spans:
            raise MindloadError(f"{table} marks no digit. Replace it with the original file.")
        cuts = [onset for onset, value in events if value == "boundary" and onset > 0]
        return Recording(name, f"sub-{own['subject']}", spans, partial(_read, file, cuts), (file, table))

    def _digits(self, events: list[tuple[float, str]]) -> Iterator[Span]:
        first = math.nan
        for onset, value in events:
            match = _DIGIT.fullmatch(value)
            if match:
                place, length = (int(group) for group in match.groups() if group)
                condition = f"{'listen' if match[1] else 'memory'}-{length}"
                first = onset if place == 1 else first
                if self.window == "digit":
                    yield Span(condition, onset, onset + DIGIT_SECONDS)
                elif place == length and self.window == "retention":
                    yield Span(condition, onset, onset + RETENTION_SECONDS)
                elif place == length and first <= onset:
                    yield Span(condition, first, onset + DIGIT_SECONDS)


def _fetched(file: Path) -> bool:
    return file.exists() and not (file.stat().st_size < _POINTER_BYTES and b"annex/objects" in file.read_bytes())


def _events(table: Path) -> list[tuple[float, str]]:
    rows = read_table(table, required=("onset", "value"))
    return [(row.number("onset") or 0.0, row["value"]) for row in rows if row.text("onset")]


def _rest(events: list[tuple[float, str]]) -> tuple[Span, ...]:
    """The eyes are closed until the first marker that says otherwise. Three subjects have none."""
    return (Span("rest", 0.0, min((onset for onset, value in events if value == "eyes opened"), default=math.inf)),)


def _read(file: Path, cuts: list[float]) -> mne.io.BaseRaw:
    """`cuts` are the times at which the recording was interrupted, and which no epoch may bridge."""
    return read_eeglab(file).set_annotations(mne.Annotations(cuts, 0.0, "BAD_boundary"))
