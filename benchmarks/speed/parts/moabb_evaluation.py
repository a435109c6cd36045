"""One specialist through MOABB's cross-subject evaluation. It prints the mean score.

Its arguments are the specialist, a folder whose recordings.csv gives each file's number of epochs, and as JSON the
numbers of folds and of workers.
"""

import json
import sys
import warnings
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from moabb.datasets.base import BaseDataset
from moabb.evaluations import CrossSubjectEvaluation
from moabb.paradigms import MotorImagery
from pyriemann.estimation import Covariances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import stock


def evaluate(name, scratch, folds, jobs):
    table = pd.read_csv(scratch / "recordings.csv")
    people = dict(enumerate((own for _, own in table.groupby("subject")), 1))
    events = {f"load{label}": int(label) + 1 for label in table["label"].unique()}

    class Recordings(BaseDataset):
        def __init__(self):
            super().__init__(list(people), 1, events, "Recordings", [0, 2], "imagery")

        def data_path(self, subject, *arguments, **options):
            return list(people[subject]["file"])

        def _get_single_subject_data(self, subject):
            runs = {}
            for row in people[subject].itertuples():
                raw = stock.read(Path(row.file))
                onsets = np.sort(np.random.default_rng(subject).permutation(int(raw.times[-1]) - 1)[: row.epochs])
                runs[str(len(runs))] = raw.set_annotations(mne.Annotations(onsets, 2, f"load{row.label}"))
            return {"0": runs}

    warnings.simplefilter("ignore")
    view = FunctionTransformer(stock.band_power) if name == "spectral" else Covariances("oas")
    paradigm = MotorImagery(n_classes=len(events), events=list(events), fmin=0.5, fmax=45, tmax=1.998, resample=128)
    evaluation = CrossSubjectEvaluation(
        paradigm, [Recordings()], n_jobs=jobs, n_splits=folds, overwrite=True, hdf5_path=str(scratch)
    )
    print(evaluation.process({name: make_pipeline(view, stock.SPECIALISTS[name])})["score"].mean())


if __name__ == "__main__":
    evaluate(sys.argv[1], Path(sys.argv[2]), *json.loads(sys.argv[3]))
