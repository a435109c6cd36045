"""How often `measure` finds workload where there is none: both conditions are a minute of one person's rest in EEGMAT.

python benchmarks/measure_null.py null EEGMAT_FOLDER [--cohorts 40] [--first 0]
python benchmarks/measure_null.py artefacts EEGMAT_FOLDER [--cohorts 5]
python benchmarks/measure_null.py auc EEGMAT_FOLDER

`artefacts` adds simulated blinks or muscle noise to one condition. `auc` deals alternate 10 s pieces of rest to two
recordings, and gives the SD of a person's AUC under `paper` and under `clean`.
"""

import argparse
import itertools
import logging
from pathlib import Path

import mne
import numpy as np
import pandas as pd

import mindload
from mindload.engine import load_signal
from mindload_features import artefacts
from mindload_measure import measure

RATE = 250
CAPS = {"19 channels": None, "4 channels": ["Fp1", "Fp2", "O1", "O2"], "4 like a headband": ["F7", "F8", "T7", "T8"]}


def rests(folder):
    """Each person's rest, if it has two minutes."""
    recordings = mindload.Dataset.named({"use": "eegmat", "path": folder}).selected()
    named = mindload.Preprocessor.named("channels")
    raws = {
        r.subject: named.apply(load_signal(r, 50), {}).to_raw() for r in recordings if r.spans[0].condition == "rest"
    }
    return {subject: raw.resample(RATE) for subject, raw in raws.items() if raw.times[-1] > 125}


def with_artefact(raw, kind, generator):
    layout = tuple(raw.ch_names), RATE, raw.n_times
    if kind == "blinks":
        added = generator.uniform(0.6, 1.4) * artefacts.blinks(*layout, generator.uniform(12, 30))
    else:
        added = artefacts.muscle(*layout, generator)
    return mne.io.RawArray(raw.get_data() + added, raw.info)


def cohort(people, seed, size, kind=None, sites=None):
    generator, rows = np.random.default_rng(seed), []
    for subject in generator.choice(list(people), size, replace=False):
        for label, start in zip("ab", generator.permutation([0, 60]), strict=True):
            raw = people[subject].copy().crop(start, start + 60, include_tmax=False).pick(sites)
            rows.append((with_artefact(raw, kind, generator) if kind and label == "b" else raw, subject, label))
    return pd.DataFrame(rows, columns=["file", "subject", "label"])


def on_workload(measured):
    tests = measured.comparisons
    return tests[(tests["p_holm"] < 0.05) & ~tests["measure"].isin(["blink-rate", "muscle"])]


def null(people, options):
    answers = anywhere = 0
    for seed in range(options.first, options.first + options.cohorts):
        found = on_workload(measure(cohort(people, seed, options.people), jobs=options.jobs))
        answers, anywhere = answers + found["primary"].any(), anywhere + bool(len(found))
    print(f"Of {options.cohorts} null cohorts, {answers} get a finding, and {anywhere} a finding or a lead.")


def spoilt(people, options):
    for kind, (cap, sites) in itertools.product(("blinks", "muscle"), CAPS.items()):
        found = unexplained = unnamed = 0
        shifts = []
        for seed in range(options.first, options.first + options.cohorts):
            measured = measure(cohort(people, seed, options.people, kind, sites), jobs=options.jobs)
            word = kind.removesuffix("s")
            has_finding = bool(len(on_workload(measured)))
            found += has_finding
            unexplained += has_finding and not any(word in doubt.lower() for doubt in measured.doubts)
            unnamed += not any(word in text.lower() for text in (*measured.doubts, *measured.provenance["notes"]))
            shifts.append(measured.comparisons.set_index("measure").at["frontal-theta", "difference"])
        print(
            f"{kind}, {cap}: a measure differs in {found} of {options.cohorts} cohorts, {unexplained} without blaming "
            f"it; {unnamed} never name it. Frontal theta moves by {np.mean(shifts):+.2f} dB.",
            flush=True,
        )


def auc_spread(people, options):
    rows = []
    for place, (subject, raw) in enumerate(people.items()):
        pieces = np.split(
            raw.get_data()[:, : (raw.n_times // (20 * RATE) * 20 - 20) * RATE],
            raw.n_times // (20 * RATE) * 2 - 2,
            axis=1,
        )
        for turn, label in enumerate(("low", "high")[:: 1 if place % 2 else -1]):
            rows.append((mne.io.RawArray(np.hstack(pieces[turn::2]), raw.info), subject, label))
    table = pd.DataFrame(rows, columns=["file", "subject", "label"])
    experiment = mindload.Experiment(
        dataset=table, preprocess=("paper", "clean"), models=["multiband", "riemann"], seeds=1
    )
    print(mindload.run(experiment, jobs=options.jobs).scores.groupby("arm")["auc"].agg(["mean", "std"]).round(3))


if __name__ == "__main__":
    questions = {"null": null, "artefacts": spoilt, "auc": auc_spread}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("question", choices=questions)
    parser.add_argument("path", type=Path, help="of EEGMAT")
    parser.add_argument("--cohorts", type=int, default=40)
    parser.add_argument("--first", type=int, default=0, help="seed of the first cohort")
    parser.add_argument("--people", type=int, default=12, help="in a cohort")
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    mne.set_log_level("error")
    logging.getLogger("mindload").setLevel(logging.ERROR)
    questions[given.question](rests(given.path), given)
