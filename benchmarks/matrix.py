"""Seconds for every command and built-in model, on simulated cohorts from small to large.

Models start from cached epochs, with one seed. Networks make one pass over the data instead of their default number.

    python benchmarks/matrix.py [--size NAME ...] [--only NAME ...] [--through api|cli]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import mne
import pandas as pd

import mindload
from measure import measure

SIZES = {  # the dataset's settings, the epoch budget and the evaluator
    "4ch-10": ({"channels": 4, "subjects": 10}, 100, "loso"),
    "14ch-36-3class": ({"channels": 14, "subjects": 36, "classes": 3, "seconds": 40}, 100, "kfold"),
    "64ch-10-all": ({"channels": 64, "subjects": 10, "seconds": 150, "rate": 250}, "all", "loso"),
    "14ch-360": ({"channels": 14, "subjects": 360, "seconds": 52}, 100, "kfold"),
}
NOT_ALONE = {"custom", "network", "cbramod"}  # they need a view, a file or weights
SOURCE = {"use": "simulated", "alias": "other", "seed": 1, "subjects": 4}


def one_pass(part):
    return part.updated({"passes": 1}) if "passes" in type(part).model_fields else part


def timed(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def experiment_for(size, model="psd-linear"):
    dataset, budget, evaluator = SIZES[size]
    model = mindload.Specialist.named(model).rewritten(one_pass)
    return mindload.Experiment(
        dataset={"use": "simulated", **dataset},
        sources=[dataset | SOURCE] if model.needs_source else [],
        models=[model],
        evaluators=[evaluator],
        epochs_per_subject=budget,
        seeds=1,
        set={"harmonise.channels": "all"},
    )


def models(size, root, wanted, routes):
    runner = mindload.Runner(root / "epochs")
    yield "preprocessing", "api", timed(lambda: runner.corpus(experiment_for(size).data()[0]))
    for name in (cls.name for cls in mindload.Registry.installed().classes("specialist")):
        if name in NOT_ALONE or not wanted(name):
            continue
        experiment = experiment_for(size, name)
        (file := root / "experiment.toml").write_text(experiment.to_toml())
        for route in routes:
            cache = shutil.copytree(root / "epochs", root / "cache")
            if route == "api":
                yield name, route, timed(lambda: mindload.run(file, cache=cache))  # noqa: B023
            else:
                yield name, route, measure("run", file, "--cache", cache, "--out", root / name).seconds
            shutil.rmtree(cache)


def commands(size, root, wanted):
    experiment = experiment_for(size)
    (file := root / "experiment.toml").write_text(experiment.to_toml())
    experiment.dataset.selected()[0].load().save(recording := root / "recording_eeg.fif")
    settings = [f"--set=simulated.{key}={value}" for key, value in SIZES[size][0].items()]
    cache, decoder = f"--cache={root / 'epochs'}", root / "decoder"
    mindload.run(experiment, root / "results", cache=root / "epochs")
    if wanted("predict") or wanted("live"):
        measure(
            "train", *settings, "--set=simulated.subjects=4", "--model=multiband", "--no-score", cache, "--out", decoder
        )
    lines = {
        "list": [],
        "describe": ["stack"],
        "new-plugin": ["view", "mine", "--out", root],
        "check": [file],
        "run": [file, cache, "--out", root / "rerun"],
        "report": [root / "results"],
        "train": [*settings, "--model=multiband", "--no-score", cache, "--out", root / "everyone"],
        "card": [root / "everyone"],
        "predict": [decoder, recording],
        "live": [decoder, "--replay", recording, "--speed=0", "--no-publish"],
    }
    for name, words in lines.items():
        if wanted(name):
            yield f"mindload {name}", "cli", measure(name, *words).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", help="models and commands")
    parser.add_argument("--through", nargs="+", choices=["api", "cli"], default=["api", "cli"], help="for models")
    given = parser.parse_args()
    mne.set_log_level("error")

    def wanted(name):
        return given.only is None or name in given.only

    table = {}
    for size in given.size:
        with tempfile.TemporaryDirectory() as scratch:
            for rows in (models(size, Path(scratch), wanted, given.through), commands(size, Path(scratch), wanted)):
                for name, route, seconds in rows:
                    table.setdefault(size, {})[name, route] = seconds
                    print(f"{size} {name} {route}: {seconds:.1f} s", flush=True)
    print(pd.DataFrame(table).round(1).to_string())


if __name__ == "__main__":
    main()
