"""Seconds for preprocessing and every built-in model, on simulated cohorts from small to large, beside stock.

Models start from cached epochs, with one seed, and the stock recipe gets the same epochs. Networks make one pass over
the data, and dann has one λ. The API and the stock recipe have their workers running and their libraries loaded; the
command line has not.

    python benchmarks/matrix_models.py [--size NAME ...] [--only NAME ...] [--patience SECONDS]
"""

import argparse
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import inputs
import mindload.engine
import stock
from measure import measure, timed
from mindload_evaluation.splits import draw

JOBS = mindload.engine.Workers().count()
ALL_CHANNELS = {"harmonise.channels": "all"}
NETWORK = """from torch import nn
def linear(n_features, n_outputs): return nn.Sequential(nn.Flatten(), nn.Linear(n_features, n_outputs))"""
TOO_SLOW_FOR_STOCK = {("14ch-360", "stack")}  # each fold fits the slowest model eleven times


def built_in_models(scratch):
    (file := scratch / "network.py").write_text(NETWORK)
    settings = {"custom": {"view": "psd", "classifier": "lda"}, "network": {"file": file}, "dann": {"lambdas": 0.1}}
    for cls in mindload.Registry.installed().classes("specialist"):
        if cls.name != "cbramod":  # it needs weights, and does the same work as cbramod-random
            one_pass = {"passes": 1} if "passes" in cls.model_fields else {}
            yield mindload.Specialist.named({"use": cls.name, **settings.get(cls.name, {}), **one_pass})


def by_stock(tasks, patience):
    """Seconds for all tasks, and the results of those that ran. Past `patience` the time is scaled up instead."""
    Parallel(JOBS)(delayed(stock.splits)(np.arange(2), None) for _ in range(4 * JOBS))  # loads the libraries
    started, done = time.perf_counter(), []
    while len(done) < len(tasks) and (elapsed := time.perf_counter() - started) < patience:
        rounds = max(1, int(len(done) / JOBS * (patience - elapsed) / elapsed))  # as many as still fit
        done += Parallel(JOBS)(delayed(task)() for task in tasks[len(done) :][: rounds * JOBS])
    return (time.perf_counter() - started) * len(tasks) / len(done), done


def stock_model(name, corpus, data, patience):
    view, drawn = mindload.View.named("waveform"), draw(corpus.index, data.budget, 0)
    signals = view.of(corpus.features([view], drawn.index.to_numpy())).astype(float) * 1e-6
    labels, subjects = drawn["label"].to_numpy(), drawn["group"].to_numpy()
    extracting, features = timed(partial(stock.features_for, name, signals))
    tasks = [
        partial(stock.fold, name, features, labels, subjects, *rows) for rows in stock.splits(subjects, data.folds)
    ]
    seconds, done = by_stock(tasks, patience)
    auc = pd.DataFrame([row for fold in done for row in fold]).query("model == @name")["auc"].mean()
    return f"stock {extracting + seconds:.2f} s from {len(done)} of {len(tasks)} folds, AUC {auc:.3f}"


def ours(experiment, small, epochs, scratch):
    """Through both routes, each from its own copy of the cached epochs."""
    (file := scratch / "experiment.toml").write_text(experiment.to_toml())
    caches = [shutil.copytree(epochs, scratch / route, copy_function=os.link) for route in ("api", "cli")]
    mindload.run(small, cache=scratch / "warm-up")
    api, results = timed(partial(mindload.run, experiment, cache=caches[0]))
    cli = measure("run", file, "--cache", caches[1], "--out", scratch / "out")
    auc = results.scores.groupby("arm", sort=False)["auc"].mean().iloc[0]
    return f"API {api:.2f} s, command line {cli.seconds:.1f} s and {cli.total_gb:.1f} GB, AUC {auc:.3f}"


def rows(size, given, scratch):
    data = inputs.simulated(size, scratch / "target")
    source = inputs.simulated(size, scratch / "source", seed=1, subjects=4)
    small = inputs.simulated(size, scratch / "small", seed=2, subjects=4, seconds=20)._replace(folds=None)
    runner = mindload.engine.Runner(epochs := scratch / "epochs")
    runner.corpus(source.experiment(set=ALL_CHANNELS).data()[0])
    seconds, _ = timed(partial(runner.corpus, data.experiment(set=ALL_CHANNELS).data()[0]))
    if not given.only or "preprocessing" in given.only:
        theirs, done = by_stock([partial(stock.preprocess, file) for file in data.recordings["file"]], given.patience)
        share = f"{len(done)} of {len(data.recordings)} files"
        yield f"preprocessing: API {seconds:.2f} s; stock {theirs:.2f} s from {share}"
    own_cache = shutil.copytree(epochs, scratch / "for-stock", copy_function=os.link)
    corpus = mindload.engine.Runner(own_cache).corpus(data.experiment(set=ALL_CHANNELS).data()[0])
    for model in built_in_models(scratch):
        if given.only and model.name not in given.only:
            continue
        settings = {"models": [model], "set": ALL_CHANNELS}
        settings["sources"] = {"other": source.dataset} if model.needs_source else {}
        with tempfile.TemporaryDirectory(dir=scratch) as own:
            line = ours(data.experiment(**settings), small.experiment(**settings), epochs, Path(own))
        if model.name in stock.MODELS and (size, model.name) not in TOO_SLOW_FOR_STOCK:
            line += f"; {stock_model(model.name, corpus, data, given.patience)}"
        yield f"{model.name}: {line}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", nargs="+", choices=inputs.SIZES, default=list(inputs.SIZES))
    parser.add_argument("--only", nargs="+", help="models, or preprocessing")
    parser.add_argument("--patience", type=float, default=30, help="seconds after which stock's time is scaled up")
    given = parser.parse_args()
    for size in given.size:
        with tempfile.TemporaryDirectory() as scratch:
            for line in rows(size, given, Path(scratch)):
                print(size, line, flush=True)


if __name__ == "__main__":
    main()
