"""The SAM 40 dataset as a mindload plugin."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from mindload import Dataset, Recording, Scheme, Span, hookimpl
from mindload.lazy import mne, scipy

CHANNELS = """Cz Fz Fp1 F7 F3 FC1 C3 FC5 FT9 T7 CP5 CP1 P3 P7 PO9 O1 Pz Oz O2 PO10 P8 P4 CP2 CP6 T8 FT10 FC6 C4 FC2 F4
F8 Fp2""".split()


class Sam40(Dataset):
    """SAM 40: relaxing and mental arithmetic, three trials of 25 s each, 32 channels.

    PATH holds the cleaned files Relax_sub_1_trial1.mat, Arithmetic_sub_1_trial1.mat and so on. A trial is a session.
    """

    name = "sam40"
    device_class = "consumer"
    sites = tuple(CHANNELS)
    licence = "CC BY 4.0"
    citation = "Ghosh et al. 2022, SAM 40, doi:10.6084/m9.figshare.14562090.v1"

    def schemes(self) -> Mapping[str, Scheme]:
        classes = {"low": ("relax",), "high": ("arithmetic",)}
        return {"binary": classes, "extreme": classes}

    def recordings(self) -> Iterator[Recording]:
        for file in self.location.rglob("*.mat"):
            if match := re.fullmatch(r"(relax|arithmetic)_sub_(\d+)_trial(\d+)", file.stem.lower()):
                condition, subject, trial = match.groups()
                yield Recording(file.stem, f"sub-{subject}", (Span(condition),), partial(read, file), (file,), trial)


def read(file: Path) -> mne.io.BaseRaw:
    microvolts = scipy.io.loadmat(file)["Clean_data"]
    return mne.io.RawArray(microvolts * 1e-6, mne.create_info(CHANNELS, 128.0, "eeg"))


@hookimpl
def mindload_datasets() -> list[type[Dataset]]:
    return [Sam40]
