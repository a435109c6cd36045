"""EEGMAT: rest and mental arithmetic, from PhysioNet."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from mindload import Recording, Scheme, Span
from mindload.lazy import mne

from .downloads import Download, PublicDataset

CONDITIONS = {"1": "rest", "2": "arithmetic"}


class Eegmat(PublicDataset):
    """EEGMAT: 36 people at rest and doing serial subtraction, 19 channels.

    PATH is a folder that holds Subject00_1.edf (rest), Subject00_2.edf (arithmetic) and so on, at any depth.
    """

    name = "eegmat"
    device_class = "research"
    licence = "ODC-By 1.0"
    citation = "Zyma et al. 2019, EEG During Mental Arithmetic Tasks, PhysioNet, doi:10.13026/C2JQ1P"
    sites = tuple("Fp1 Fp2 F3 F4 F7 F8 T7 T8 C3 C4 P7 P8 P3 P4 O1 O2 Fz Cz Pz".split())
    order_in_time = ("rest", "arithmetic")
    expected = (36, 72)
    download = Download(
        # PhysioNet's bucket is far faster than its own site.
        ("https://physionet-open.s3.amazonaws.com/eegmat/1.0.0", "https://physionet.org/files/eegmat/1.0.0"),
        "sha256sums",
        size=184_000_000,
        pattern=r"Subject(\d+)_[12]\.edf|subject-info\.csv",
    )

    def schemes(self) -> Mapping[str, Scheme]:
        return dict.fromkeys(("binary", "extreme"), {"low": ("rest",), "high": ("arithmetic",)})  # noqa: RUF024

    def recordings(self) -> Iterator[Recording]:
        for file in self.location.rglob("*"):
            match = re.fullmatch(r"subject(\d+)_([12])\.edf", file.name.lower())
            if match:
                subject, spans = f"Subject{match[1]}", (Span(CONDITIONS[match[2]]),)
                yield Recording(f"{subject}_{match[2]}", subject, spans, partial(_read, file), (file,))


def _read(file: Path) -> mne.io.BaseRaw:
    return mne.io.read_raw_edf(file)
