"""COG-BCI: rest, N-back, MATB, vigilance and flanker tasks in three sessions, from Zenodo."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from mindload import MindloadError, Recording, Scheme, Span
from mindload.lazy import mne

from .downloads import Download, PublicDataset
from .eeglab import eeglab_files, read_eeglab
from .tables import as_number, cells_of, separator_of

RESTS = ("RS_Beg_EO", "RS_Beg_EC", "RS_End_EO", "RS_End_EC")
TASKS = {  # by file name, each with its name in RSME.txt
    "MATBeasy": "matb_easy",
    "MATBmed": "matb_med",
    "MATBdiff": "matb_diff",
    "zeroBACK": "zeroback",
    "oneBACK": "oneback",
    "twoBACK": "twoback",
    "PVT": "pvt",
    "Flanker": "flanker",
}
_CONDITIONS = {condition.lower(): condition for condition in (*RESTS, *TASKS)}
_HEADER = re.compile(rf".*sub-(\d+).*/ses-s(\d+)/eeg/({'|'.join(_CONDITIONS)})\.set", re.IGNORECASE)
_ARCHIVE = re.compile(r"sub-\d+.*\.zip", re.IGNORECASE)
_RECORDS = "https://zenodo.org/api/records"
_FIRST = Download((f"{_RECORDS}/6874129",), "zenodo", 31_700_000_000, r"sub-(\d+)\.zip|.*\.(?:txt|pdf|mat)", "1")


class CogBci(PublicDataset):
    """COG-BCI: 29 people in three sessions of rest, N-back, MATB, vigilance and flanker tasks, 62 or 63 channels.

    PATH holds sub-01.zip, sub-02.zip, ... of either Zenodo release, or their unpacked sub-01/ses-S1/eeg/PVT.set and so
    on, at any depth. Both releases file some people under several numbers; the lowest number of each is kept.
    """

    name = "cog-bci"
    device_class = "research"
    licence = "CC BY 4.0"
    citation = "Hinss et al. 2023, Scientific Data 10:85; doi:10.5281/zenodo.6874128"
    expected = (29, 1044)
    download = replace(_FIRST, addresses=(f"{_RECORDS}/7413650",), release="4", other_releases=(_FIRST,))
    sites = tuple(  # from sub-10 on there is Cz as well
        """Fp1 Fz F3 F7 FT9 FC5 FC1 C3 T7 CP5 CP1 Pz P3 P7 O1 Oz O2 P4 P8 TP10 CP6 CP2 FCz C4 T8 FT10 FC6 FC2 F4 F8 Fp2
        AF7 AF3 AFz F1 F5 FT7 FC3 C1 C5 TP7 CP3 P1 P5 PO7 PO3 POz PO4 PO8 P6 P2 CPz CP4 TP8 C6 C2 FC4 FT8 F6 AF8 AF4
        F2""".split()
    )

    baseline: tuple[str, ...] = Field(("RS_Beg_EO",), description="The conditions that serve as a person's baseline.")

    def schemes(self) -> Mapping[str, Scheme]:
        return {
            "binary": {
                "low": (*RESTS, "MATBeasy", "zeroBACK"),
                "high": ("MATBmed", "MATBdiff", "oneBACK", "twoBACK", "PVT", "Flanker"),
            },
            "extreme": {"low": RESTS, "high": ("MATBdiff", "twoBACK")},
            "matb": {"easy": ("MATBeasy",), "medium": ("MATBmed",), "difficult": ("MATBdiff",)},
            "nback": {"0-back": ("zeroBACK",), "1-back": ("oneBACK",), "2-back": ("twoBACK",)},
        }

    def recordings(self) -> Iterator[Recording]:
        walk = os.walk(self.location, followlinks=True)
        files = sorted(Path(folder, name) for folder, _, names in walk for name in names)
        archives = [file for file in files if _ARCHIVE.fullmatch(file.name)]
        ratings = _Ratings.among(files)
        zipped = [
            recording
            for archive in ([self.location] if self.location.is_file() else archives)
            for recording in _zipped(archive, ratings)
        ]
        in_archives = {recording.name for recording in zipped}
        # An archive wins over its unpacked files: it has checksums, and cannot be half unpacked.
        yield from zipped
        yield from (recording for recording in _unpacked(files, ratings) if recording.name not in in_archives)


class _Ratings(NamedTuple):
    """Scores by subject number, session number and the questionnaire's name for the occasion."""

    effort: dict[tuple[int, int, str], float]
    sleepiness: dict[tuple[int, int, str], float]

    @staticmethod
    def among(files: list[Path]) -> _Ratings:
        by_name = {file.name.lower(): file for file in files}
        return _Ratings(_scores(by_name.get("rsme.txt"), 3), _scores(by_name.get("kss.txt"), 2))

    def of(self, subject: int, session: int, condition: str) -> dict[str, float]:
        if condition in TASKS:
            name, score = "rsme", self.effort.get((subject, session, TASKS[condition]))
        else:
            name, score = "kss", self.sleepiness.get((subject, session, "beginning" if "Beg" in condition else "end"))
        return {} if score is None else {name: score}


def _scores(file: Path | None, column: int) -> dict[tuple[int, int, str], float]:
    """Read by position: each file has two columns whose names differ only in case, and with opposite meanings."""
    rows = [[cell.strip() for cell in cells] for _, cells in cells_of(file, separator_of(file))] if file else []
    rows = [row for row in rows if len(row) >= 5 and row[0].isdecimal() and row[1].isdecimal()]
    scores = {(int(row[0]), int(row[1]), row[4].lower()): as_number(row[column]) for row in rows}
    return {key: score for key, score in scores.items() if score is not None}


def _recording(
    match: re.Match[str], ratings: _Ratings, load: partial[mne.io.BaseRaw], files: tuple[Path, ...], size: int | None
) -> Recording:
    number, session, condition = int(match[1]), int(match[2]), _CONDITIONS[match[3].lower()]
    subject, rated = f"sub-{number:02}", ratings.of(number, session, condition)
    name = f"{subject}_ses-S{session}_{condition}"
    return Recording(name, subject, (Span(condition),), load, files, f"S{session}", rated, stored_bytes=size)


def _unpacked(files: list[Path], ratings: _Ratings) -> Iterator[Recording]:
    for file in files:
        match = _HEADER.fullmatch(file.as_posix())
        if match:
            yield _recording(match, ratings, partial(read_eeglab, file), eeglab_files(file), None)


def _zipped(archive: Path, ratings: _Ratings) -> Iterator[Recording]:
    try:
        with zipfile.ZipFile(archive) as opened:
            members = {member.filename.lower(): member for member in opened.infolist()}
    except (zipfile.BadZipFile, OSError):
        raise MindloadError(
            f"{archive} is not a whole zip file. Delete it, and download it again with `mindload fetch cog-bci` "
            "(1.1 GB for each subject that is missing)."
        ) from None
    for name in members:
        match = _HEADER.fullmatch(f"{archive.stem}/{name}")
        if match:
            pair = [members[key] for key in (name, name.removesuffix(".set") + ".fdt") if key in members]
            load = partial(_read_members, archive, tuple(member.filename for member in pair))
            yield _recording(match, ratings, load, (archive,), sum(member.file_size for member in pair))


def _read_members(archive: Path, members: tuple[str, ...]) -> mne.io.BaseRaw:
    """The reader needs real files, so this one recording is unpacked while it is read."""
    with tempfile.TemporaryDirectory(prefix="mindload-") as scratch, zipfile.ZipFile(archive) as opened:
        try:
            for member in members:
                with opened.open(member) as source, Path(scratch, Path(member).name).open("wb") as copy:
                    shutil.copyfileobj(source, copy, 1 << 22)
        except OSError as error:
            raise MindloadError(
                f"Cannot unpack a recording of {archive} in {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, or set TMPDIR to another folder."
            ) from None
        try:
            return read_eeglab(Path(scratch, Path(members[0]).name)).load_data()
        except MindloadError as error:
            raise MindloadError(str(error).replace(scratch, str((archive / members[0]).parent))) from None
