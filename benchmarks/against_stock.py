"""The stack on EEGMAT, from raw files to scores: mindload beside the stock recipe, on the same cores.

python benchmarks/against_stock.py EEGMAT_FOLDER
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import stock
from measure import measure
from mindload import Cohort, Context, Epochs, Specialist, Workers, score

MODELS = ["spectral", "riemann", "csp", "stack", "vote"]


def held_out(group, cohort):
    train, test, context = cohort[cohort.groups != group], cohort[cohort.groups == group], Context()
    answers = {name: context.fit(Specialist.named(name), train).predict(test.features) for name in MODELS}
    return [{"model": name, **score(test.labels, answer)} for name, answer in answers.items()]


def on_the_same_epochs(signals, labels, subjects, jobs):
    """Our models' scores on the very epochs that the stock recipe drew."""
    groups, zeros = np.unique(subjects, return_inverse=True)[1], np.zeros(len(labels), int)
    channels = tuple(map(str, range(signals.shape[1])))
    epochs = Epochs(signals, 128.0, channels, zeros, zeros, np.full(len(labels), ""))
    features = {view.source.id: view.extract(epochs) for view in Specialist.named("stack").views()}
    cohort = Cohort(features, labels, zeros, groups, groups, groups, zeros, ("low", "high"), channels, 128.0)
    folds = Workers(jobs).map("Folds", [partial(held_out, group) for group in np.unique(groups)], shared=cohort)
    return pd.DataFrame([row for fold in folds for row in fold])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--subjects", type=int, default=36)
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        command = f"run --model stack --model vote --seeds 1 --jobs {given.jobs} --set eegmat.subjects={given.subjects}"
        words = [*command.split(), "--dataset", f"eegmat={given.folder}", "--cache", Path(scratch, "cache")]
        ours = measure(*words, "--out", Path(scratch, "first"))
        rerun = measure(*words, "--out", Path(scratch, "again"))
        added = measure(*words, "--model", "psd-linear", "--out", Path(scratch, "added"))
    print(f"mindload: {ours.seconds:.1f} s, largest process {ours.largest_gb:.2f} GB")
    print(f"unchanged rerun: {rerun.seconds:.1f} s; with psd-linear added: {added.seconds:.1f} s", flush=True)

    started = time.perf_counter()
    drawn = stock.draw(stock.load(given.folder, given.subjects, given.jobs))
    preprocessing = time.perf_counter() - started
    theirs = stock.evaluate(*drawn, given.jobs)
    seconds = time.perf_counter() - started
    print(
        f"stock: {seconds:.0f} s, of which {preprocessing:.0f} s preprocessing; {seconds / ours.seconds:.1f} times ours"
    )

    scores = {"stock": theirs, "mindload": on_the_same_epochs(*drawn, given.jobs)}
    means = {name: table.groupby("model")[["auc", "macro_f1"]].mean().loc[MODELS] for name, table in scores.items()}
    print("On the same epochs:", pd.concat(means, axis=1).round(4), sep="\n")


if __name__ == "__main__":
    main()
