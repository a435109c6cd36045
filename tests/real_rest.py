"""Real resting EEG from EEGMAT, and null studies made from it: both classes are rest."""

from functools import cache

import mne
import numpy as np

from mindload import Dataset
from mindload.engine import load_signal
from mindload_preprocessing.channels import Channels

LONG_RESTS = [number for number in range(36) if number not in (4, 31)]


@cache
def _signal(folder, number, condition):
    recordings = Dataset.named({"use": "eegmat", "path": folder / "eegmat", "subjects": [number]}).selected()
    recording = next(found for found in recordings if found.spans[0].condition == condition)
    return Channels().apply(load_signal(recording, 50), {})


def eegmat(folder, number, condition="rest", start=0, seconds=58):
    """An MNE Raw with 10-05 names, and without the padding at the file's end."""
    return _signal(folder, number, condition).to_raw().crop(start, start + seconds, include_tmax=False)


def null_study(real_data, folder, spoil=lambda raw: raw, people=8, seed=0):
    """Two stretches of each person's rest, in an order by chance. `spoil` changes the class high."""
    generator, rows = np.random.default_rng(seed), ["file,subject,label"]
    for number in generator.choice(LONG_RESTS, people, replace=False).tolist():
        for start, (label, change) in zip(
            generator.permutation([0, 40]), {"low": lambda raw: raw, "high": spoil}.items(), strict=True
        ):
            with mne.use_log_level("error"):
                change(eegmat(real_data, number, start=start, seconds=40)).save(folder / f"{number}_{label}_raw.fif")
            rows.append(f"{number}_{label}_raw.fif,p{number},{label}")
    (folder / "recordings.csv").write_text("\n".join(rows))
    return {"use": "files", "path": folder}
