"""The stack from raw files to scores: mindload beside the stock recipe, on the same cores.

python benchmarks/against_stock.py EEGMAT_FOLDER
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import inputs
import stock
from measure import measure
from mindload import Cohort, Context, Epochs, Specialist
from mindload.engine import Workers, score

MODELS = ["spectral", "riemann", "csp", "stack", "vote"]


def held_out(split, cohort):
    train, test, context = cohort[split[0]], cohort[split[1]], Context()
    answers = {name: context.fit(Specialist.named(name), train).predict(test.features) for name in MODELS}
    people = [test.groups == group for group in np.unique(test.groups)]
    return [{"model": name, **score(test.labels[own], answers[name][own])} for name in MODELS for own in people]


def on_the_same_epochs(signals, labels, subjects, splits, jobs):
    """Our models' scores on the very epochs that the stock recipe drew."""
    groups, zeros = np.unique(subjects, return_inverse=True)[1], np.zeros(len(labels), int)
    channels, classes = (tuple(map(str, range(count))) for count in (signals.shape[1], labels.max() + 1))
    epochs = Epochs(signals, 128.0, channels, zeros, zeros, np.full(len(labels), ""))
    features = {view.source.id: view.extract(epochs) for view in Specialist.named("stack").views()}
    cohort = Cohort(features, labels, zeros, groups, groups, groups, zeros, classes, channels, 128.0)
    folds = Workers(jobs).map("Folds", [partial(held_out, split) for split in splits], shared=cohort)
    return pd.DataFrame([row for fold in folds for row in fold])


def main(given, scratch):
    data = inputs.chosen(given, scratch)
    experiment = data.experiment(set={"harmonise.channels": "all"})
    (file := scratch / "experiment.toml").write_text(experiment.to_toml())
    words = ["run", file, "--model=stack", "--model=vote", f"--jobs={given.jobs}", f"--cache={scratch / 'cache'}"]
    ours = measure(*words, "--out", scratch / "first")
    rerun = measure(*words, "--out", scratch / "again")
    added = measure(*words, "--model=psd-linear", "--out", scratch / "added")
    print(f"mindload: {ours.seconds:.1f} s, largest process {ours.largest_gb:.2f} GB")
    print(f"unchanged rerun: {rerun.seconds:.1f} s; with psd-linear added: {added.seconds:.1f} s", flush=True)

    started = time.perf_counter()
    cleaned = Parallel(given.jobs)(delayed(stock.preprocess)(file) for file in data.recordings["file"])
    signals, labels, subjects = stock.draw(data.recordings, cleaned, data.budget)
    preprocessing = time.perf_counter() - started
    features, splits = stock.features_for("stack", signals), stock.splits(subjects, data.folds)
    folds = Parallel(given.jobs)(delayed(stock.fold)("stack", features, labels, subjects, *split) for split in splits)
    seconds = time.perf_counter() - started
    print(f"stock: {seconds:.0f} s ({preprocessing:.0f} s preprocessing), {seconds / ours.seconds:.1f} times ours")

    scores = {
        "stock": pd.DataFrame([row for fold in folds for row in fold]),
        "mindload": on_the_same_epochs(signals, labels, subjects, splits, given.jobs),
    }
    means = {name: table.groupby("model")[["auc", "macro_f1"]].mean().loc[MODELS] for name, table in scores.items()}
    print("On the same epochs:", pd.concat(means, axis=1).round(4), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(inputs.parser_for_one(__doc__).parse_args(), Path(folder))
