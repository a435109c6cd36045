"""STEW: rest and the SIMKAP multitasking test, on an Emotiv EPOC."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath

from mindload import MindloadError, Recording, Scheme, Span
from mindload.constants import EMOTIV
from mindload.lazy import mne, np

from .downloads import Download, PublicDataset

RATE = 128.0
_PAGE = "https://ieee-dataport.org/open-access/stew-simultaneous-task-eeg-workload-dataset"
CONDITIONS = {"lo": "rest", "hi": "simkap"}
_RECORDING = re.compile(r"sub(\d+)_(lo|hi)\.txt")


class Stew(PublicDataset):
    """STEW: 48 people at rest and multitasking, 14 channels of a consumer headset.

    PATH is `STEW Dataset.zip`, or a folder that holds it or its files sub01_lo.txt, sub01_hi.txt, ... and ratings.txt.
    """

    name = "stew"
    device_class = "consumer"
    licence = "open access, with citation"
    citation = "Lim et al. 2018, STEW: Simultaneous Task EEG Workload Data Set, doi:10.21227/44r8-ya50"
    sites = EMOTIV
    expected = (48, 96)
    download = Download((_PAGE,), "by-hand", size=54_811_358, pattern="STEW Dataset.zip")

    def schemes(self) -> Mapping[str, Scheme]:
        return dict.fromkeys(("binary", "extreme"), {"low": ("rest",), "high": ("simkap",)})  # noqa: RUF024

    def recordings(self) -> Iterator[Recording]:
        members = self._members()
        ratings = next((_ratings(*member) for name, member in members if name == "ratings.txt"), {})
        for name, (file, inside) in members:
            match = _RECORDING.fullmatch(name)
            if match:
                rated = ratings.get((int(match[1]), match[2]))
                yield Recording(
                    name=name.removesuffix(".txt"),
                    subject=f"sub{match[1]}",
                    spans=(Span(CONDITIONS[match[2]]),),
                    load=partial(_read, file, inside),
                    files=(file,),
                    ratings={} if rated is None else {"workload": rated},
                )

    def _members(self) -> list[tuple[str, tuple[Path, str]]]:
        """Each file's lower-case name, with where it lies: a file and, if that is a zip, the member."""
        files = sorted(self.location.rglob("*")) if self.location.is_dir() else [self.location]
        if any(_RECORDING.fullmatch(file.name.lower()) for file in files):
            return [(file.name.lower(), (file, "")) for file in files]
        members = []
        for archive in (file for file in files if file.suffix.lower() == ".zip"):
            try:
                with zipfile.ZipFile(archive) as opened:
                    members += [(PurePosixPath(name).name.lower(), (archive, name)) for name in opened.namelist()]
            except zipfile.BadZipFile:
                raise MindloadError(f"{archive} is not a whole zip file. Download it again (55 MB).") from None
        return members


def _lines(file: Path, inside: str) -> list[str]:
    return (zipfile.Path(file, inside) if inside else file).read_text("utf-8-sig").splitlines()


def _ratings(file: Path, inside: str) -> dict[tuple[int, str], float]:
    """By subject number and condition. Three subjects have no row, so rows cannot be matched by position."""
    rows = [re.findall(r"\d+", line) for line in _lines(file, inside)]
    return {
        (int(row[0]), key): float(value)
        for row in rows
        if len(row) == 3
        for key, value in zip(CONDITIONS, row[1:], strict=True)
    }


def _read(file: Path, inside: str) -> mne.io.BaseRaw:
    try:
        microvolts = np.loadtxt(_lines(file, inside), ndmin=2).T
        if len(microvolts) != len(EMOTIV):
            raise ValueError(f"it has {len(microvolts)} columns, not {len(EMOTIV)}")
    except ValueError as error:
        cause = str(error).partition("; use `usecols`")[0].rstrip(".")
        raise MindloadError(f"Cannot read {file / inside}: {cause}. Replace it with the original file.") from None
    centred = microvolts - np.nanmedian(microvolts, axis=1, keepdims=True)
    return mne.io.RawArray(centred * 1e-6, mne.create_info(list(EMOTIV), RATE, "eeg"))
