"""What the benchmarks run on: EEGMAT, or a simulated cohort that is first saved as files, so that peers can read it."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

import mindload


class Size(NamedTuple):
    simulated: dict  # settings of that dataset
    budget: int | str = 100  # epochs a subject
    folds: int | None = None  # None leaves one subject out


SIZES = {
    "4ch-10": Size({"channels": 4, "subjects": 10, "rate": 256}),
    "14ch-36-3class": Size({"channels": 14, "subjects": 36, "classes": 3, "seconds": 40}),
    "64ch-10-all": Size({"channels": 64, "subjects": 10, "seconds": 150, "rate": 250}, "all"),
    "14ch-360": Size({"channels": 14, "subjects": 360}, folds=10),
}


class Input(NamedTuple):
    dataset: dict  # as an experiment names it
    recordings: pd.DataFrame  # file, subject and label; one recording a class
    budget: int | str = 100
    folds: int | None = None

    def experiment(self, **settings):
        evaluator = {"use": "kfold", "folds": self.folds} if self.folds else "loso"
        usual = {"dataset": self.dataset, "evaluators": [evaluator], "epochs_per_subject": self.budget, "seeds": 1}
        return mindload.Experiment(**usual | {"preprocess": "paper", "models": "stack"} | settings)


def eegmat(folder):
    files = sorted(Path(folder).glob("Subject*.edf"))
    rows = [{"file": file, "subject": file.stem[:-2], "label": int(file.stem[-1]) - 1} for file in files]
    return Input({"use": "eegmat", "path": Path(folder).absolute()}, pd.DataFrame(rows))


def simulated(size, folder, **changes):
    folder.mkdir(parents=True)
    dataset = mindload.Dataset.named({"use": "simulated", "continuous": False, **SIZES[size].simulated, **changes})
    classes, rows = list(next(iter(dataset.schemes().values()))), []
    for recording in dataset.selected():
        recording.load().save(file := folder / f"{recording.name}_eeg.fif", verbose="error")
        rows.append({"file": file, "subject": recording.subject, "label": classes.index(recording.spans[0].condition)})
    (recordings := pd.DataFrame(rows)).to_csv(table := folder / "recordings.csv", index=False)
    return Input({"use": "files", "path": table}, recordings, *SIZES[size][1:])


def named(name, scratch):
    """One of SIZES, or else EEGMAT's folder."""
    return simulated(name, scratch / "input") if name in SIZES else eegmat(name)
