"""Each single specialist from raw files to scores: mindload beside MOABB's cross-subject evaluation.

Both band-pass, resample to 128 Hz and take as many epochs of 2 s, from an empty cache. MOABB has no ICA, channel repair
or rejection, so neither side does those.

    python benchmarks/against_moabb.py EEGMAT_FOLDER
"""

import json
import os
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import inputs
from measure import measure

STEPS = ["channels", "dropouts", "downsample", "notch", "bandpass", "epochs", "harmonise"]


def with_moabb(name, scratch, folds, jobs):
    import mne
    import numpy as np
    from moabb.datasets.base import BaseDataset
    from moabb.evaluations import CrossSubjectEvaluation
    from moabb.paradigms import MotorImagery
    from pyriemann.estimation import Covariances
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    import stock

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


def compare(name, data, jobs, scratch):
    experiment = data.experiment(models=name, preprocess=STEPS, set={"harmonise.channels": "all"})
    (file := scratch / "experiment.toml").write_text(experiment.to_toml())
    ours = measure("run", file, f"--jobs={jobs}", f"--cache={scratch / 'cache'}", f"--out={scratch / 'out'}")
    scored = pd.read_parquet(scratch / "out/predictions.parquet")["recording"].map(lambda name: Path(name).stem)
    epochs = [(scored == file.stem).sum() for file in data.recordings["file"]]
    data.recordings.assign(epochs=epochs).to_csv(scratch / "recordings.csv")
    os.environ |= {"MNE_DATA": str(scratch), "_MNE_FAKE_HOME_DIR": str(scratch)}  # MOABB writes MNE's configuration
    theirs = measure("--peer", name, scratch, json.dumps([data.folds, jobs]), program=[sys.executable, __file__])
    metric = "auc" if data.recordings["label"].nunique() == 2 else "balanced_accuracy"  # MOABB then gives accuracy
    print(
        f"{name}: mindload {ours.seconds:.1f} s ({metric} {pd.read_csv(scratch / 'out/scores.csv')[metric].mean():.3f})"
        f", MOABB {theirs.seconds:.1f} s ({float(theirs.output.split()[-1]):.3f})"
        f": {theirs.seconds / ours.seconds:.1f} times",
        flush=True,
    )


def main(scratch):
    parser = inputs.parser_for_one(__doc__)
    parser.add_argument("--only", nargs="+", default=["spectral", "riemann", "csp"], help="specialists")
    given = parser.parse_args()
    data = inputs.chosen(given, scratch)
    for name in given.only:
        (scratch / name).mkdir()
        compare(name, data, given.jobs, scratch / name)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        with_moabb(sys.argv[2], Path(sys.argv[3]), *json.loads(sys.argv[4]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
