"""Components for tests of the core."""

from dataclasses import dataclass
from functools import partial

import mne
import numpy as np

from mindload import Dataset, Predictor, Recording, Span, Specialist, View, by_name

SITES = ["F3", "F4", "O1", "O2"]
STEPS = ["channels", "dropouts", "epochs", "reject"]  # the least that gives epochs


def write_recording(path, seed, gain=1.0, seconds=12, sites=SITES):
    data = np.random.default_rng(seed).standard_normal((len(sites), 128 * seconds)) * 1e-5
    data[-1] *= gain
    save_recording(path, data, sites)
    return data


def save_recording(path, data, sites=SITES):
    raw = mne.io.RawArray(data, mne.create_info(list(sites), 128, "eeg"), verbose=False)
    raw.save(path, overwrite=True, verbose="error")


def write_study(folder, subjects, gain=1.1):
    """Recordings named SUBJECT_CONDITION.fif, in which the last channel grows under load."""
    folder.mkdir(exist_ok=True)
    for number, subject in enumerate(subjects):
        write_recording(folder / f"{subject}_rest.fif", 2 * number)
        write_recording(folder / f"{subject}_task.fif", 2 * number + 1, gain)
    return Folder(path=folder)


class Folder(Dataset):
    """Reads what `write_study` writes."""

    name = "folder"
    swapped: str = ""  # a subject whose two labels change places

    def schemes(self):
        return {"binary": {"low": ("rest",), "high": ("task",)}}

    def recordings(self):
        for file in self.location.glob("*.fif"):
            subject, condition = file.stem.split("_")[:2]
            if subject == self.swapped:
                condition = {"rest": "task", "task": "rest"}[condition]
            yield Recording(file.stem, subject, (Span(condition),), partial(mne.io.read_raw_fif, file), (file,))


@dataclass(frozen=True, eq=False)
class Coin(Predictor):
    def predict(self, features):
        Spy.seen.append(("predict", features))
        return np.full((len(next(iter(features.values()))), 2), 0.5)

    def adapt(self, features, labels):
        Spy.seen.append(("adapt", features, labels))
        return self


class Spy(Specialist):
    """Notes all that it is handed."""

    name = "spy"
    view: View = by_name("covariance")

    def fit(self, cohort, context):
        Spy.seen.append(("fit", cohort))
        return Coin()


Spy.seen = []


class CuriousSpy(Spy):
    name = "curious-spy"
    own_access = "unlabelled"
