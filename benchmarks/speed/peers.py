"""mindload beside its peers, from raw files and an empty cache, on the same cores and in one run.

python benchmarks/speed/peers.py stock INPUT      the paper's stack and the default run, beside the plain recipe
python benchmarks/speed/peers.py moabb INPUT      each single specialist, beside MOABB's cross-subject evaluation
python benchmarks/speed/peers.py measure INPUT    `measure`, beside the same analysis written plainly

INPUT is EEGMAT's folder or, except for `measure`, the name of a simulated cohort.
"""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from mindload import Cohort, Context, Epochs, Specialist
from mindload.engine import Workers, score
from parts import inputs, plain_measure, stock
from parts.timing import around, measure, timed

JOBS = Workers().count()
# MOABB has no ICA, repair or rejection. Its steeper band-pass takes the mains out, which here needs the notch.
AS_IN_MOABB = ["channels", "dropouts", "downsample", "notch", "bandpass", "epochs", "harmonise"]
MODELS = ["spectral", "riemann", "csp", "stack", "vote"]


def held_out(split, cohort):
    train, test, context = cohort[split[0]], cohort[split[1]], Context()
    answers = {name: context.fit(Specialist.named(name), train).predict(test.features) for name in MODELS}
    people = [test.groups == group for group in np.unique(test.groups)]
    return [{"model": name, **score(test.labels[own], answers[name][own])} for name in MODELS for own in people]


def on_the_same_epochs(signals, labels, subjects, splits):
    """Our models' scores on the very epochs that the stock recipe drew."""
    groups, zeros = np.unique(subjects, return_inverse=True)[1], np.zeros(len(labels), int)
    channels, classes = (tuple(map(str, range(count))) for count in (signals.shape[1], labels.max() + 1))
    epochs = Epochs(signals, 128.0, channels, zeros, zeros, np.full(len(labels), ""))
    features = {view.source.id: view.extract(epochs) for view in Specialist.named("stack").views()}
    cohort = Cohort(features, labels, zeros, groups, groups, groups, zeros, classes, channels, 128.0)
    folds = Workers(JOBS).map("Folds", [partial(held_out, split) for split in splits], shared=cohort)
    return pd.DataFrame([row for fold in folds for row in fold])


def saved(experiment, file):
    file.write_text(experiment.to_toml())
    return file


def against_stock(data, scratch):
    def plainly():
        cleaned = Parallel(JOBS)(delayed(stock.preprocess)(file) for file in data.recordings["file"])
        signals, labels, subjects = stock.draw(data.recordings, cleaned, data.budget)
        features, splits = stock.features_for("stack", signals), stock.splits(subjects, data.folds)
        folds = Parallel(JOBS)(delayed(stock.fold)("stack", features, labels, subjects, *split) for split in splits)
        return folds, (signals, labels, subjects, splits)

    default = ["run", saved(data.experiment(preprocess="stream", models="multiband"), scratch / "default.toml")]
    paper = saved(data.experiment(set={"harmonise.channels": "all"}), scratch / "paper.toml")
    stack = ["run", paper, "--model=stack", "--model=vote"]
    *_, rerun = (measure(*stack, f"--cache={scratch / 'cache'}", f"--out={scratch / out}") for out in ("one", "two"))
    (seconds, (folds, epochs)), our_stack, our_default = around(partial(timed, plainly), stack, default)
    print(f"mindload's stack: {our_stack:.1f} s; from the cache: {rerun}; the default run: {our_default:.1f} s")
    print(f"stock: {seconds:.0f} s, {seconds / our_stack:.1f} times our stack, {seconds / our_default:.0f} the default")

    scores = {
        "stock": pd.DataFrame([row for fold in folds for row in fold]),
        "mindload": on_the_same_epochs(*epochs),
    }
    means = {name: table.groupby("model")[["auc", "macro_f1"]].mean().loc[MODELS] for name, table in scores.items()}
    print("On the same epochs:", pd.concat(means, axis=1).round(4), sep="\n")


def against_moabb(data, scratch):
    os.environ |= {"MNE_DATA": str(scratch), "_MNE_FAKE_HOME_DIR": str(scratch)}  # MOABB writes MNE's configuration
    peer = [sys.executable, Path(__file__).parent / "parts/moabb_evaluation.py"]
    metric = "auc" if data.recordings["label"].nunique() == 2 else "balanced_accuracy"  # MOABB then gives accuracy
    for name in ("spectral", "riemann", "csp"):
        folder = scratch / name
        folder.mkdir()
        experiment = data.experiment(models=name, preprocess=AS_IN_MOABB, set={"harmonise.channels": "all"})
        words = ["run", saved(experiment, folder / "experiment.toml")]
        measure(*words, f"--cache={folder / 'cache'}", f"--out={folder / 'out'}")
        scored = pd.read_parquet(folder / "out/predictions.parquet")["recording"].map(lambda file: Path(file).stem)
        epochs = [(scored == file.stem).sum() for file in data.recordings["file"]]
        data.recordings.assign(epochs=epochs).to_csv(folder / "recordings.csv")
        theirs, ours = around(partial(measure, name, folder, json.dumps([data.folds, JOBS]), program=peer), words)
        our_score, their_score = pd.read_csv(folder / "out/scores.csv")[metric].mean(), float(theirs.output.split()[-1])
        print(
            f"{name}: mindload {ours:.1f} s ({metric} {our_score:.3f}), MOABB {theirs.seconds:.1f} s "
            f"({their_score:.3f}), {theirs.seconds / ours:.1f} times ours",
            flush=True,
        )


def against_plain_measure(data, scratch):
    folder = data.dataset["path"]
    ours = measure("measure", f"--dataset=eegmat={folder}", f"--cache={scratch / 'cache'}", f"--out={scratch / 'out'}")
    print(f"mindload: {ours}", flush=True)
    tests = {"mindload": pd.read_csv(scratch / "out/comparisons.csv", index_col="measure")[["difference", "p"]]}
    for rate in (500, 128):  # as recorded, and as `clean` works
        seconds, expected = timed(partial(plain_measure.plain, folder, JOBS, rate))
        tests[f"plain at {rate} Hz"] = expected[["difference", "p"]]
        print(f"plain at {rate} Hz: {seconds:.0f} s, {seconds / ours.seconds:.1f} times ours", flush=True)
    print(pd.concat(tests, axis=1).to_string())


PEERS = {"stock": against_stock, "moabb": against_moabb, "measure": against_plain_measure}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("input", help=f"EEGMAT's folder, or one of {', '.join(inputs.SIZES)}")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        PEERS[given.peer](inputs.named(given.input, Path(temporary)), Path(temporary))
