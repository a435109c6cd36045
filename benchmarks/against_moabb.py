"""Each single specialist on EEGMAT, from raw files to scores: mindload beside MOABB's cross-subject evaluation.

Both band-pass, resample to 128 Hz and take 100 epochs of 2 s a subject, from an empty cache. MOABB has no ICA, channel
repair or rejection, so neither side does those.

    python benchmarks/against_moabb.py EEGMAT_FOLDER
"""

import argparse
import os
import sys
import tempfile
import warnings
from pathlib import Path

import joblib

from measure import measure

STEPS = ["channels", "dropouts", "downsample", "bandpass", "epochs", "harmonise"]


def with_moabb(folder, name, subjects, jobs):
    import mne
    import numpy as np
    from moabb.datasets.base import BaseDataset
    from moabb.evaluations import CrossSubjectEvaluation
    from moabb.paradigms import MotorImagery
    from pyriemann.estimation import Covariances
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    import stock

    class Eegmat(BaseDataset):
        def __init__(self):
            super().__init__(list(range(1, subjects + 1)), 1, {"low": 1, "high": 2}, "Eegmat", [0, 2], "imagery")

        def data_path(self, subject, *arguments, **options):
            return [folder / f"Subject{subject - 1:02}_{part}.edf" for part in (1, 2)]

        def _get_single_subject_data(self, subject):
            runs = {}
            for file, label, count in zip(self.data_path(subject), ("low", "high"), (75, 25), strict=True):
                raw = mne.io.read_raw_edf(file, preload=True, exclude=["EEG A2-A1", "ECG ECG"], verbose="error")
                onsets = np.sort(np.random.default_rng(subject).permutation(int(raw.times[-1]) - 3)[:count])
                runs[str(len(runs))] = raw.set_annotations(mne.Annotations(onsets, 2, label))
            return {"0": runs}

    warnings.simplefilter("ignore")
    view = FunctionTransformer(stock.band_power) if name == "spectral" else Covariances("oas")
    paradigm = MotorImagery(n_classes=2, events=["low", "high"], fmin=0.5, fmax=45, tmax=1.998, resample=128)
    evaluation = CrossSubjectEvaluation(
        paradigm, [Eegmat()], n_jobs=jobs, overwrite=True, hdf5_path=os.environ["MNE_DATA"]
    )
    print(evaluation.process({name: make_pipeline(view, stock.SPECIALISTS[name])})["score"].mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--subjects", type=int, default=36)
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    parser.add_argument("--peer", help="run this specialist in MOABB, and nothing else")
    given = parser.parse_args()
    if given.peer:
        return with_moabb(given.folder, given.peer, given.subjects, given.jobs)
    import pandas as pd

    for name in ("spectral", "riemann", "csp"):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ |= {"MNE_DATA": scratch, "_MNE_FAKE_HOME_DIR": scratch}  # MOABB writes MNE's configuration
            words = f"run --model {name} --seeds 1 --jobs {given.jobs} --set eegmat.subjects={given.subjects}".split()
            words += [f"--preprocess={step}" for step in STEPS]
            ours = measure(
                *words, f"--dataset=eegmat={given.folder}", f"--cache={scratch}/cache", f"--out={scratch}/out"
            )
            auc = pd.read_csv(f"{scratch}/out/scores.csv")["auc"].mean()
            theirs = measure(*sys.argv[1:], "--peer", name, program=[sys.executable, __file__])
        print(
            f"{name}: mindload {ours.seconds:.1f} s (AUC {auc:.3f}), MOABB {theirs.seconds:.1f} s "
            f"(AUC {float(theirs.output.split()[-1]):.3f}): {theirs.seconds / ours.seconds:.1f} times",
            flush=True,
        )
    return None


if __name__ == "__main__":
    main()
