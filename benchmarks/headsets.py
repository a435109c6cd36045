"""Decoders that are trained on EEGMAT for another headset: how well sites are interpolated, and what they score.

python benchmarks/headsets.py interpolation FOLDER
python benchmarks/headsets.py decoders FOLDER

FOLDER holds eegmat/, sam40/, dual-nback/ (Emotiv EPOC+) and letter-span/ (Muse).
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.signal
from sklearn.metrics import roc_auc_score

from mindload import Dataset, Experiment, MindloadError, Signal
from mindload.datasets import labels_of
from mindload.engine import Runner, load_signal, mean_interval
from mindload_preprocessing.montage import parse_channel
from mindload_preprocessing.splines import interpolator
from mindload_preprocessing.to_cap import neighbour_weights
from mindload_tools.decoders import train

TEN_TWENTY = tuple("Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split())
BELOW_THE_CAP = ("FT9", "FT10", "PO9", "PO10")
SHARED_WITH_EMOTIV = "F7,F3,T7,P7,O1,O2,P8,T8,F4,F8"
BASELINE_SECONDS = 30
CASES = [
    ("muse", "letter-span"),
    ("muse", "sam40"),
    ("emotiv-epoc", "dual-nback"),
    (SHARED_WITH_EMOTIV, "dual-nback"),
    ("emotiv-epoc", "sam40"),
]


def datasets(folder):
    sam40 = {"pattern": "{label}_sub_{subject}_trial{session}.mat", "rate": 128, "channels": "channels.txt"}
    settings = {
        "sam40": {**sam40, "order": ["Relax", "Arithmetic"], "ignore": ["Stroop", "Mirror_image"]},
        "dual-nback": {"path": folder / "dual-nback/two.csv"},
        "letter-span": {"pattern": "{subject}.edf", "order": ["3", "9"], "ignore": ["5", "7"]},
    }
    return {name: Dataset.named({"use": "files", "path": folder / name, **own}) for name, own in settings.items()}


def interpolation(folder):
    """SAM 40's other sites, from its 19 of the 10-20 system: the correlation with what was recorded, in 4-30 Hz."""
    rows = []
    for recording in datasets(folder)["sam40"].selected():
        signal = load_signal(recording, 50)
        band = scipy.signal.butter(4, (4, 30), "band", fs=signal.rate, output="sos")
        sites = [parse_channel(name)[0] for name in signal.channels]
        traces = dict(zip(sites, scipy.signal.sosfiltfilt(band, signal.data), strict=True))
        known = np.array([traces[site] for site in TEN_TWENTY])
        for site in set(sites) - set(TEN_TWENTY):
            spline = interpolator((*TEN_TWENTY, site), (site,))[0, :-1]
            for method, weights in {"spline": spline, "to-cap": neighbour_weights((site,), TEN_TWENTY)[0]}.items():
                r = np.corrcoef(np.array([weights @ known, traces[site]]) - known.mean(axis=0))[0, 1]
                rows.append({"where": "below" if site in BELOW_THE_CAP else "between", "method": method, "r": r})
    print(pd.DataFrame(rows).pivot_table("r", "where", "method", "median").round(2))


def cut(signal, start, end):
    return replace(signal, data=signal.data[:, signal.sample_at(start) : signal.sample_at(end)], bad_spans=())


def windows(decoder, recordings, labels):
    """One person's labelled windows. A decoder that adapts gets the start of their first recording, unscored."""
    recordings = sorted(recordings, key=lambda recording: labels.get(recording.spans[0].condition, 0))
    for place, recording in enumerate(recordings):
        signal, start = Signal.from_raw(recording.load()), 0
        if place == 0 and decoder.access != "none":
            start = BASELINE_SECONDS
            decoder = decoder.adapt({"low": cut(signal, 0, start)})
            signal = cut(signal, start, np.inf)
        if signal.data.shape[1] < 4 * signal.rate:
            continue
        table = decoder.predict(signal).assign(unchecked=replace(decoder, world=None).predict(signal)["p_high"])
        for span in recording.spans:
            inside = (table["onset"] + start).between(span.start, span.end - decoder.seconds)
            if span.condition in labels:
                yield table[inside].assign(label=labels[span.condition])


def auc(people, column):
    usable = [own.dropna(subset=column) for own in people]
    enough = [own for own in usable if np.bincount(own["label"], minlength=2).min() >= 8]
    if len(enough) < 2:
        return "-"
    aucs = np.array([roc_auc_score(own["label"], own[column]) for own in enough])
    return "{:.2f} ({:.2f} to {:.2f}), n = {n}".format(*mean_interval(aucs, False, (0, 1)), n=len(aucs))


def decoders(folder):
    targets, eegmat = datasets(folder), {"use": "eegmat", "path": folder / "eegmat"}
    for headset, name in CASES:
        labels = labels_of(targets[name].scheme("binary"))
        recordings = [own for own in targets[name].selected() if any(span.condition in labels for span in own.spans)]
        for aligners in ((), "rest-baseline"):
            experiment = Experiment(dataset=eegmat, aligners=aligners)
            decoder = train(experiment, headset=headset, score=not aligners, runner=Runner(jobs=1))
            people = []
            for subject in dict.fromkeys(recording.subject for recording in recordings):
                try:
                    people.append(pd.concat(windows(decoder, [r for r in recordings if r.subject == subject], labels)))
                except MindloadError as error:  # such as a baseline with too few usable windows
                    print(f"  {subject}: {error}")
            quality = pd.concat(people)["quality"].value_counts(normalize=True).round(2).to_dict()
            print(
                f"{headset} on {name}, {aligners or 'not adapted'}; card {decoder.card['score'].get('auc', np.nan):.2f}"
                f"\n  AUC where it answers {auc(people, 'p_high')}; without its check {auc(people, 'unchecked')}"
                f"\n  windows: {quality}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["interpolation", "decoders"])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    {"interpolation": interpolation, "decoders": decoders}[options.what](options.folder)
